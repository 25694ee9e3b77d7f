"""Forms that no program on Linux prints, written out from their tools' known formats."""

import pytest

from backtrail.problems import headline, location, parse, place
from backtrail.problems.output import Output


def found(text, root=""):
    return [((f := location(p, root)) and place(f), headline(p)) for p in parse(text)]


WINDOWS = {
    r"C:\My Shop\cart.py:5": r"""Traceback (most recent call last):
  File "C:\My Shop\cart.py", line 5, in load
    json.loads(text)
  File "C:\Users\a\AppData\Local\Programs\Python\Python312\Lib\json\tool.py", line 3, in main
  File "C:\My Shop\.venv\Lib\site-packages\x.py", line 1, in f
ValueError: wrong""",
    r"tests\test_cart.py:7": "____ test_a ____\n"
    "tests\\test_cart.py:7: in test_a\nE   OSError: wrong",
    r"C:\Shop (old)\a.js:3:9": r"""TypeError: wrong
    at f (C:\Shop (old)\node_modules\x\index.js:1:1)
    at Object.<anonymous> (C:\Shop (old)\a.js:3:9)""",
    "C:/My Shop/a.mjs:2:1": "Error: wrong\n    at file:///C:/My%20Shop/a.mjs:2:1",
    r"C:\Shop\a.cpp:12:5": r"C:\Shop\a.cpp(12,5): error C2065: wrong [C:\Shop\shop.vcxproj]",
    r"C:\My Shop\a.c:3:1": r"C:\My Shop\a.c:3:1: error: wrong",
    r"\\server\share\a.py:3": r"\\server\share\a.py:3: error: wrong  [misc]",
    r"c:\shop\a.py:5:11": r"  c:\shop\a.py:5:11 - error: wrong (reportCallIssue)",
    r"src\main.rs:2:5": "error[E0308]: wrong\n --> src\\main.rs:2:5",
    r"src\lib.rs:4:1": "thread 'main' panicked at src\\lib.rs:4:1:\nwrong",
    r"C:\Shop\a.js:1:9": "C:\\Shop\\a.js\n  1:9  error  wrong  no-undef",
    r".\main.go:6:2": r".\main.go:6:2: wrong",
    "C:/shop/main.go:9": "panic: wrong\n\ngoroutine 1 [running]:\nstrings.Repeat()\n"
    "\tC:/Program Files/Go/src/strings/strings.go:5 +0x1\nmain.main()\n\tC:/shop/main.go:9 +0x2",
    r"C:\Shop\Cart.cs:12": "Unhandled exception. System.IO.IOException: wrong\n"
    "   at System.IO.File.Open(String path)\n   at Shop.Cart.Load() in C:\\Shop\\Cart.cs:line 12",
    "/C:/shop/A.java:9:16": "[ERROR] /C:/shop/A.java:[9,16] wrong",
    r"C:\shop\a.py:2": r"""python : Traceback (most recent call last):
At line:1 char:1
+ python a.py
+ ~~~~~~~~~~~
    + FullyQualifiedErrorId : NativeCommandError

  File "C:\shop\a.py", line 2, in <module>
KeyError: 'wrong'""",
}


@pytest.mark.parametrize("where", WINDOWS)
def test_windows_paths(where):
    [(place_found, message)] = found(WINDOWS[where].replace("\n", "\r\n"))

    assert place_found == where and "wrong" in message


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("schema.proto:4:9: Expected a field name.", "schema.proto:4:9"),
        ("A.hs:3:5: error:\n    Variable not in scope: x", "A.hs:3:5"),
        ("e: file:///shop/A.kt:3:5 Unresolved reference: x", "/shop/A.kt:3:5"),
        ("CMake Error at CMakeLists.txt:3 (add):\n  Unknown command", "CMakeLists.txt:3"),
        ("Error: Unsupported argument\n\n  on main.tf line 7, in resource:", "main.tf:7"),
        ("weave: error: bad token in 'rules.cfg', line 12, column 3", "rules.cfg:12:3"),
        ("ERROR in ./src/a.ts:3:5\nTS2304: Cannot find name", "./src/a.ts:3:5"),
        ("error: bad pattern\n  ┌─ src/a.gleam:2:3", "src/a.gleam:2:3"),
        ("fatal: could not reach db.example.com:5432", None),
        ("ModuleNotFoundError: No module named 'x'", None),
    ],
)
def test_unknown_tools(text, where):
    assert [place_found for place_found, _ in found(text)] == [where]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a.c:3:1: warning: error may be unused",
        "a.py:3: DeprecationWarning: invalid escape",
        "a.py:3:0: C0114: Missing module docstring (missing-module-docstring)",
        "warning: unused import\n --> src/a.rs:1:5",
        "a.py:7:    raise ValueError('x')\nb.js:2: * Error handling",
        "2031/05/06 07:08:09 main.go:12: cannot find a cache, so making one",
        "INFO: serve.py:4: 0 failed",
        "Use of uninitialized value $x in addition (+) at a.pl line 2.",
        "(node:7) DeprecationWarning: old\n    at f (/shop/a.js:1:1)",
        "not ok 1 - later # TODO",
        "Found 0 errors in 12:30:45",
    ],
)
def test_warnings_logs_and_searches_are_not_problems(text):
    assert parse(text) == []


@pytest.mark.parametrize(
    ("text", "test"),
    [
        (
            "FAILED tests/my cart/test_a.py::test_b[x] - KeyE...",
            "tests/my cart/test_a.py::test_b[x]",
        ),
        ("[gw1] [ 50%] FAILED test_a.py::test_b", "test_a.py::test_b"),
        ("test cart::empty ... FAILED", "cart::empty"),
        ("--- FAIL: TestEmpty (0.00s)", "TestEmpty"),
        ("not ok 3 - empty cart", "empty cart"),
        (
            "CartTest > empty() FAILED\n    java.lang.AssertionError at CartTest.java:9",
            "CartTest.empty",
        ),
        (
            "[ERROR] shop.CartTest.empty -- Time elapsed: 0.01 s <<< FAILURE!\n"
            "java.lang.AssertionError\n\tat shop.CartTest.empty(CartTest.java:9)",
            "shop.CartTest.empty",
        ),
    ],
)
def test_a_failing_test_is_named_even_with_little_else(text, test):
    assert [problem.test for problem in parse(text)] == [test]


def test_tests_of_one_name_in_two_files_are_told_apart():
    blocks = "".join(f"___ test_x ___\n{f}.py:1: in test_x\nE   assert 0\n" for f in "ab")
    summary = "=== short test summary info ===\nFAILED a.py::test_x\nFAILED b.py::test_x\n"

    named = [(problem.frames[0].file, problem.test) for problem in parse(blocks + summary)]

    assert named == [("a.py", "a.py::test_x"), ("b.py", "b.py::test_x")]


@pytest.mark.parametrize("margin", ["    ", "> ", "[07:08:0{}] worker: "])
def test_a_pasted_traceback_may_have_any_margin(margin):
    lines = ["Traceback (most recent call last):", '  File "a.py", line 2, in f', "KeyError: 1"]
    text = "\n".join(margin.format(number) + line for number, line in enumerate(lines))

    assert found(f"Why this?\n{text}") == [("a.py:2", "KeyError: 1")]


def test_a_message_of_several_lines_ends_at_other_output():
    text = 'File "a.py", line 2, in f\nsave()\nKeyError: taken\nDETAIL: by 7\nb.c:1:1: error: no'

    assert found(text) == [("a.py:2", "KeyError: taken\nDETAIL: by 7"), ("b.c:1:1", "no")]


def test_one_programs_output_does_not_swallow_the_next():
    frame = '  File "a.py", line {}, in f\n'.format
    chain = f"KeyError: 2\n\nDuring handling of the above exception\n\n{frame(3)}OSError: 3"

    places = [where for where, _ in found(f"b.c:1:1: error: no\n{frame(1)}OSError: 1\n{chain}")]

    assert places == ["b.c:1:1", "a.py:1", "a.py:3"]


def test_causes_are_listed_nearest_first():
    text = "a.Top: 1\n\tat a.A.f(A.java:1)\nCaused by: a.Mid: 2\n\t... 1 more\nCaused by: a.Low: 3"

    assert [cause.kind for cause in parse(text)[0].causes] == ["a.Mid", "a.Low"]


def test_a_huge_line_hides_nothing_after_it():
    assert found("a:1 (" * 200_000 + "\na.c:1:1: error: no") == [("a.c:1:1", "no")]


@pytest.mark.parametrize(
    "unit",
    [
        '  File "a.py", line 1, in f\nKeyError: 1\n\nDuring handling of the above exception\n\n',
        "    at f (a.js:1:1)\nwords\n",
        "Error: x\n  more\n",
        "Caused by: a.B\n\tat a.A.f(A.java:1)\n",
        "panic: x\n",
        "___ title ___\n",
        "a.rb:1:in 'f': x (Error)\n",
        "a.c:1:1: error: x\n",
    ],
)
def test_repetition_costs_no_more_than_its_length(unit, monkeypatch):
    class Counted(list):
        def __getitem__(self, at):
            got = super().__getitem__(at)
            reads[-1] += len(got) if isinstance(at, slice) else 1
            return got

    reads = []
    monkeypatch.setattr(
        "backtrail.problems.parsing.Output", lambda lines, *more: Output(Counted(lines), *more)
    )
    for times in (200, 800):
        reads.append(0)
        parse(unit * times)

    assert 0 < reads[1] < 5 * reads[0]
