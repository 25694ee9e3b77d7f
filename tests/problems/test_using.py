import pytest

from backtrail.problems import for_model, identity, location, unparse
from backtrail.protocol.problems import Frame, Problem

LIBRARY = Frame("/usr/lib/python3.11/json/decoder.py", 353, function="decode")


def problem(message="no", file="a.py", line=5, function="f", **more):
    return Problem("KeyError", message, (Frame(file, line, function=function),), **more)


def source(frame):
    return None if frame.file == "secret.py" else [f"code {n}" for n in range(1, 21)]


@pytest.mark.parametrize(
    ("file", "root", "own"),
    [
        ("/usr/src/app/a.py", "", True),
        ("lib/ruby/a.rb", "", True),
        ("../../usr/include/stdio.h", "", False),
        ("<frozen importlib._bootstrap>", "", False),
        ("/shop/node_modules/x/a.js", "/shop", False),
        ("/shop-old/a.py", "/shop", False),
        ("/shop/../other/a.py", "/shop", False),
        ("/usr/share/vendor/shop/a.py", "/usr/share/vendor/shop/", True),
        ("c:/SHOP/a.py", "C:\\Shop", True),
        ("D:\\Shop\\a.py", "C:\\Shop", False),
    ],
)
def test_whose_file_it_is(file, root, own):
    outer, inner = Frame("main.py", 1), Frame(file, 2)

    assert location(Problem("", "", (outer, inner, LIBRARY)), root) == (inner if own else outer)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (problem(line=5), problem(line=50, file="./a.py")),
        (problem("<Cart at 0x7f01>"), problem("<Cart at 0x7fee>")),
        (problem("no /tmp/pytest-1/a"), problem("no /tmp/pytest-2/a")),
        (problem(r"no C:\Temp\x1\a"), problem(r"no C:\Temp\y2\a")),
        (problem("gave up after 1.52s"), problem("gave up after 2 s")),
        (problem("defined on line 3, b.py:4"), problem("defined on line 9, b.py:12")),
        (problem("one", test="t"), problem("two", file="b.py", test="t")),
    ],
)
def test_identity_outlasts_unrelated_edits(before, after):
    assert identity(before) == identity(after)


def test_different_errors_have_different_identities():
    errors = [problem(), problem("1"), problem("2"), problem(file="b.py"), problem(function="g")]

    assert len({*map(identity, [*errors, problem(test="s"), problem(test="t")])}) == 7


def test_a_language_servers_problem_is_unparsed_as_a_diagnostic():
    reported = Problem("bad-call", "No such\nmethod", (Frame("a.py", 3, 7),))

    assert unparse(reported) == "a.py:3:7: error: No such  [bad-call]\n  method\n"


def test_the_model_sees_the_projects_code_and_little_else():
    recursive = [Frame("a.py", 9, function="f")] * 900
    frames = (
        LIBRARY,
        Frame("secret.py", 1, code="KEY"),
        *recursive,
        Frame("b.py", 2),
        *[LIBRARY] * 3,
    )
    raised = Problem("ValueError", "bad", frames, (problem(),))

    assert for_model([raised, raised], source).split("\n") == [
        "ValueError: bad (2 times)",
        "  secret.py:1",
        "  a.py:9 in f (900 times)",
        "  > 9 | code 9",
        "  b.py:2",
        "    1 | code 1",
        "  > 2 | code 2",
        "    3 | code 3",
        "    4 | code 4",
        "  … 3 library frames, to /usr/lib/python3.11/json/decoder.py:353 in decode",
        "  Caused by KeyError: no",
        "    a.py:5 in f",
        "    > 5 | code 5",
    ]


def test_tests_that_fail_alike_are_shown_once():
    text = for_model([problem(test=f"t{number}") for number in range(5)], source)

    assert text.startswith("FAILED t0, t1, t2 and 2 more\nKeyError: no\n")
    assert text.count("KeyError") == 1


@pytest.mark.parametrize("limit", [100, 600, 6000])
def test_every_problem_is_shown_or_counted_within_the_limit(limit):
    text = for_model([problem(str(number)) for number in range(500)], source, limit)

    shown = text.count("KeyError")
    assert shown and len(text) <= limit
    assert text.endswith(f"… and {500 - shown} more problems")
