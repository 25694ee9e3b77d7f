"""A commit holds the chosen steps, and nothing else."""

import pytest

from backtrail.protocol.errors import BacktrailError
from support.harness import Folder, edit, run
from support.timeline_bench import lines


async def commit(bench, *ids):
    history = bench.project.history
    return await history.commit_to_git(ids, await history.commit_message(ids, None))


async def test_other_edits_to_the_file_and_what_is_staged_stay_out(bench):
    await bench.start({"a": lines(), "b": "b\n"}, git=True)
    await bench.person_writes("a", lines(l90="mine"))
    step = await bench.model_does(edit("a", "line 2;", "new"))
    bench.shell("echo staged > b; git add b")

    short, left_out = await commit(bench, step.id)

    assert (bench.git("log", "-1", "--format=%h %s"), left_out) == (f"{short} Edit a", [])
    assert bench.git("show", "HEAD:a") == lines(l2="new").strip()
    assert bench.read("a") == lines(l2="new", l90="mine")
    assert bench.git("status", "--porcelain").split("\n") == ["M a", "M  b"]


@pytest.mark.parametrize("subfolder", [False, True])
async def test_every_kind_of_change_is_committed(bench, subfolder):
    bench.shell("mkdir d; echo 1 | tee a b c d/e; printf '1\\r\\n' > crlf")
    bench.write(".gitattributes", "crlf text eol=crlf\n")
    repository = Folder(bench.root.parent) if subfolder else bench
    repository.commit_all()
    await bench.open()
    await bench.model_does(
        run("mv a z; chmod +x b; rm -r c d; mkdir c; ln -s ../b c/l; echo > d"),
        edit("crlf", "1", "2"),
    )

    await commit(bench, 1, 2)

    assert repository.git("status", "--porcelain") == ""


async def test_the_first_commit_leaves_out_secrets_ignored_files_and_nested_repositories(bench):
    bench.shell("git init; git init nested")
    await bench.open()
    await bench.model_does(run("echo '*.log' > .gitignore; touch a .env x.log nested/n"))

    _, left_out = await commit(bench, 1)

    assert bench.git("ls-files").split() == [".gitignore", "a"]
    assert left_out == [".env", "nested/n", "x.log"]


async def test_my_hooks_run_without_the_models_key_and_may_refuse(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    await bench.start({"a": "1\n"}, git=True)
    bench.write(".git/hooks/pre-commit", "#!/bin/sh\ngit diff --cached --name-only\nexit 1\n")
    bench.write(
        ".git/hooks/commit-msg", '#!/bin/sh\necho "\nChecked: yes$OPENAI_API_KEY" >> "$1"\n'
    )
    bench.shell("chmod +x .git/hooks/*")
    await bench.model_does(edit("a", "1", "2"))

    with pytest.raises(BacktrailError, match=r"git commit failed\. a"):
        await commit(bench, 1)
    assert (bench.git("rev-list", "--count", "@"), bench.git("diff", "--cached")) == ("1", "")

    bench.shell("rm .git/hooks/pre-commit")
    await commit(bench, 1)
    assert bench.git("log", "-1", "--format=%b") == "Checked: yes"


@pytest.mark.parametrize(
    ("before", "step", "message"),
    [
        ("", 2, "build on others that are not committed"),
        ("git add a", 1, "a has staged changes"),
        ("echo 2 > a; git commit -am Done", 1, "Git already has those changes"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", 1, "in the middle of a merge"),
        ("rm -rf .git", 1, "not in a Git repository"),
    ],
)
async def test_a_commit_that_would_be_wrong_is_refused(bench, before, step, message):
    await bench.start({"a": "1\n"}, git=True)
    await bench.model_does(edit("a", "1", "2"), edit("a", "2", "3"))
    bench.shell(before)

    with pytest.raises(BacktrailError, match=message):
        await commit(bench, step)
