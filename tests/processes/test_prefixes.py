import pytest

from backtrail.processes.prefixes import prefix_of, starts_with


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("pytest -k 'a or (b)' tests/test_*.py", "pytest"),
        ("npm run test -- --silent", "npm run test"),
        ('git commit -m "Fix; tidy & more"', "git commit"),
        ("python -m pytest -x", "python -m pytest"),
        ("python3.12 -m pip install x", "python3.12 -m pip install"),
        ("python manage.py test", "python manage.py"),
        ("uv run python -m pytest", "uv run python -m pytest"),
        ("npx vitest run", "npx vitest"),
        ("go test ./...", "go test"),
        ("./scripts/check --all", "./scripts/check"),
    ],
)
def test_what_is_remembered(command, prefix):
    assert prefix_of(command) == prefix
    assert starts_with(command, prefix)


@pytest.mark.parametrize(
    "command",
    [
        *("", "A=1 pytest", "bash -c ls", "python -c 1", "python", "/usr/bin/env ls", "sudo ls"),
        *("xargs ls", "uv run", "uv run python -c 1", "uv run --with x pytest", "npm run", "git"),
        *("git -c a=b status", "node -e 1", "timeout 5 ls", "docker run x", "python -m timeit 1"),
    ],
)
def test_a_prefix_that_would_allow_anything_is_not_offered(command):
    assert prefix_of(command) is None


@pytest.mark.parametrize(
    "rest",
    [
        *("; ls", " && ls", " | cat", " &", "\nls", " $(ls)", " `ls`", ' "$(ls)"', " >a", " <(ls)"),
        *(" $X", " 'open", " # '\nls '", " \\' ; ls \\'", ' "\\"" ; ls "', " {a,b}"),
    ],
)
def test_nothing_rides_on_an_approval(rest):
    assert prefix_of(f"pytest{rest}") is None
    assert not starts_with(f"pytest{rest}", "pytest")


def test_a_prefix_is_whole_words():
    assert starts_with("git  'commit' -a", "git commit")
    assert not starts_with("git commit-tree", "git commit")
    assert not starts_with("git", "git commit")
    assert not starts_with("ls", "")
