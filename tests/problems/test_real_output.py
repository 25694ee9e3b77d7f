"""`samples/` is the real output of tiny broken programs. What is expected is model-labelled."""

from pathlib import Path

import pytest

from backtrail.problems import headline, location, parse, unparse

SAMPLES = Path(__file__).with_name("samples")
ROOT = "/home/dev/depot"

CRATES = [
    ("test_crates.py:8", "OSError: dock is shut", "test_crates.py::test_dock"),
    ("test_crates.py:26", "fixture 'lorry' not found", "test_crates.py::test_absent"),
    ("crates.py:5", "ValueError: no weight", "test_crates.py::TestScale::test_weigh[a - b]"),
    ("test_crates.py:19", "AssertionError: assert [1, 2] == [1, 3]", "test_crates.py::test_list"),
]
BROKEN = [("bad/broken.py:1", "Expected a parameter"), ("bad/broken.py:1", "Expected `)`")]
LINTED = [("typed.py:1", "F401"), ("typed.py:5", "F821")]
TYPED = [("typed.py:5", "nope"), ("typed.py:6", "str")]
NODE_TESTS = [("lib.js:1", "TypeError: Cannot read", "top"), ("n.test.js:5", "deep-equal", "same")]
GO_TESTS = [
    ("a_test.go:5", "got 1\nwant 2", "example.com/yard TestBays/two_rows"),
    ("g/a_test.go:7", "nil pointer", "example.com/yard TestNil"),
]
HALVES = ("src/lib.rs:5", "of four", "halves")
TSC = [("ts/[id] (new)/a.ts:1", "are incompatible"), ("ts/[id] (new)/a.ts:2", "TS2304: Cannot")]

# For each sample: the place, a part of the message, and the test if it is one.
EXPECTED = {
    **{f"pytest-{style}": CRATES for style in ("auto", "short", "native", "verbose", "all")},
    "pytest-line": [("", *CRATES[0][1:]), *CRATES[1:]],
    "pytest-no": [("", *row[1:]) for row in (*CRATES[2:], CRATES[0])] + [("", "", CRATES[1][2])],
    "pytest-conftest": [("conf/conftest.py:1", "ModuleNotFoundError")],
    "pytest-doctest": [("crates.py:10", "Got:\n    4", "crates.py::crates.double")],
    "pytest-syntax": [("bad/broken.py:1", "SyntaxError: invalid syntax", "bad/test_b.py")],
    "ctest-unity": [
        ("crates.c:4", "Expected 3 Was 2", "weighs"),
        ("", "Exception: SegFault", "crash"),
        ("", "Failed", "silent"),
        ("", "aborted", "aborts"),
    ],
    "doctest": [("crates.py:10", "Got:\n    4", "crates.double")],
    "unittest": [
        ("ut/test_v.py:1", "No module named", "unittest.loader._FailedTest.test_v"),
        ("ut/test_u.py:12", "2 != 1", "test_u.Bays.test_each (n=2)"),
        ("ut/test_u.py:7", "First differing element", "test_u.Bays.test_rows"),
    ],
    "django-test": [("dj/yard/tests.py:5", "NOT NULL", "yard.tests.T.test_bay")],
    "django-check": [("", "fields.E130: yard.Bay.d"), ("", "fields.E132")],
    "python-bare-cause": [("from.py:1", "RuntimeError: late")],
    "python-crash": [("segv.py:3", "Segmentation fault")],
    "python-group": [("group.py:9", "ExceptionGroup: unhandled")],
    "python-syntax": [("bad/broken.py:1", "SyntaxError")],
    **{f"ruff-{f}": BROKEN + LINTED for f in ("full", "concise", "grouped", "pylint", "github")},
    "ruff-format": [("calm.py:2", "would be reformatted")],
    "flake8": LINTED,
    **dict.fromkeys(("mypy-pretty", "pyright", "ty-full", "ty-concise"), TYPED),
    "node-assert": [("a.js:1", "AssertionError: Expected values")],
    "node-custom": [("c.js:3", "Full: no room")],
    "node-esm-missing": [("", "Cannot find module")],
    "node-export": [("e.mjs:1", "does not provide an export")],
    "node-missing": [("m.js:1", "Cannot find module './gone'")],
    "node-throw": [("t.js:1", "plain")],
    **dict.fromkeys(("node-spec", "node-tap"), NODE_TESTS),
    "jest": [
        ("lib.js:1", "TypeError: Cannot read", "j/a.test.js › stack › top"),
        ("j/a.test.js:3", '+   "a": 1', "j/a.test.js › stack › same"),
        ("j/b.test.js:1", "SyntaxError", "j/b.test.js"),
        ("j/c.test.js:1", "Cannot find module", "j/c.test.js"),
    ],
    "vitest": [
        ("v/b.test.ts:1", "Expected identifier", "v/b.test.ts"),
        ("v/a.test.ts:3", "outer", "v/a.test.ts > stack > top 1"),
        ("v/a.test.ts:3", "outer", "v/a.test.ts > stack > top 2"),
        ("v/a.test.ts:4", "to deeply equal", "v/a.test.ts > stack > same"),
    ],
    "mocha": [("lib.js:1", "TypeError", "stack › top"), ("mo/a.js:4", "a: 2", "stack › same")],
    **dict.fromkeys(("tsc-plain", "tsc-pretty"), TSC),
    "esbuild": [("v/b.test.ts:1", "Expected identifier")],
    "eslint": [("j/b.test.js:1", "Parsing error"), ("l.js:1", "no-undef: 'b' is not defined")],
    "javac": [("B.java:1", "method g(int)")],
    "java-custom": [("BayTest.java:4", "yard.BayTest$Full")],
    "junit": [("BayTest.java:3", "expected:<1> but was:<2>", "yard.BayTest.counts")],
    **{
        name: [("src/lib.rs:1", "E0277: can't compare"), ("src/lib.rs:1", "found `&str`")]
        for name in ("cargo-build", "cargo-short")
    },
    "cargo-backtrace": [HALVES],
    "cargo-test": [
        HALVES,
        ("src/lib.rs:7", "did not panic", "panics"),
        ("", "ParseIntError", "parses"),
        ("src/lib.rs:5", "right: 3", "src/lib.rs - half"),
    ],
    "c-assert": [("a.c:4", "Assertion `1 == 2' failed")],
    "clang": [("cl.cpp:5", "undeclared identifier"), ("cl.cpp:2", "no member named")],
    "gxx": [("t.cpp:6", "no match for")],
    "ld": [("a.c:None", "undefined reference to `gone'")],
    "leak": [("k.c:3", "LeakSanitizer: detected memory leaks")],
    "ubsan": [("u.c:3", "signed integer overflow")],
    "make-rule": [("", "No rule to make target 'gone.c'")],
    "make-separator": [("Makefile:2", "missing separator")],
    "go-build": [("./b.go:2", "imported and not used"), ("./b.go:3", "have (number)")],
    **dict.fromkeys(("go-test", "go-verbose"), GO_TESTS),
    "perl-die": [("a.pl:5", "no bay")],
    "perl-syntax": [("c.pl:2", "syntax error")],
    "perl-test": [("a.t:2", "expected: '2'", "counts")],
    "perl-use": [("b.pl:1", "Can't locate Gone.pm")],
    "php": [("a.php:2", "Exception: no bay")],
    "ruby": [("a.rb:2", "RuntimeError: two\nlines")],
    "ruby-require": [("c.rb:1", "LoadError")],
    "ruby-syntax": [("b.rb:2", "syntax error")],
    "minitest": [("d.rb:3", "Actual: 2", "BayTest#test_a"), ("d.rb:4", "nil", "BayTest#test_b")],
    "lua": [("a.lua:1", "no bay")],
    "lua-require": [("b.lua:1", "module 'gone' not found")],
    **{name: [("a.sh:2", "not found"), ("a.sh:3", "GONE")] for name in ("bash", "dash")},
    "awk": [("a.awk:1", "missing )")],
    "clean-python": [],
    "clean-cargo-nocapture": [],
}
every_sample = pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES.iterdir()))


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text(encoding="utf-8")


def substance(problem):
    return problem.kind, problem.message, problem.frames, [*map(substance, problem.causes)]


@every_sample
def test_each_error_is_found_once_at_its_place(name):
    # Runners vary the order of their tests.
    problems = sorted(parse(sample(name)), key=lambda problem: problem.test)
    expected = sorted(((*row, "")[:3] for row in EXPECTED[name]), key=lambda row: row[2])

    for problem, (where, words, test) in zip(problems, expected, strict=True):
        frame = location(problem, ROOT)
        assert (f"{frame.file.removeprefix(f'{ROOT}/')}:{frame.line}" if frame else "") == where
        assert words in headline(problem)
        assert problem.test == test


@every_sample
def test_what_is_unparsed_is_parsed_back(name):
    problems = parse(sample(name))

    again = [[*map(substance, parse(unparse(problem)))] for problem in problems]

    assert again == [[substance(problem)] for problem in problems]


@pytest.mark.parametrize(
    "wrapping",
    [
        "{}\r\n",
        "\x1b[1;31m{}\x1b[0m\x1b[K\n",
        "api-1  | {}\ndb-1   | checkpoint complete\n",
        "2031-05-06T07:08:09.1234567Z {}\n",
        "#9 1.25 {}\n",
        "web:test: {}\n",
        "May  6 07:08:09 host api[31]: {}\n",
    ],
)
def test_terminals_and_log_collectors_change_nothing(wrapping):
    for text in map(sample, EXPECTED):
        assert parse("".join(map(wrapping.format, text.split("\n")))) == parse(text)


@every_sample
def test_output_that_was_cut_short_adds_no_place_of_its_own(name):
    text = sample(name)
    lines = text.splitlines(keepends=True)
    for cut in range(1, len(lines), 1 + len(lines) // 12):
        problems = parse("".join(lines[:cut])) + parse("".join(lines[cut:]))
        assert all(frame.file in text for problem in problems for frame in problem.frames)


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("pytest-auto", ["KeyError: 'kg'"]),
        ("pytest-native", ["KeyError: 'kg'"]),
        ("python-bare-cause", ["KeyError: 'k'"]),
        ("python-group", ["ValueError: 1", "ValueError: 2"]),
        ("vitest", ["TypeError: inner"] * 2),
        ("php", ["DivisionByZeroError: Division by zero"]),
    ],
)
def test_causes_belong_to_the_error_that_was_finally_raised(name, causes):
    assert [headline(cause) for p in parse(sample(name)) for cause in p.causes] == causes
