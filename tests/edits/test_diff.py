import codecs
import subprocess
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.edits import DiffLine, EditRefused, hunks, revert_hunks, similarity, unified

NUMBERS = b"".join(b"line %d\n" % n for n in range(1, 41))
PIECES = [b"a\n", b"b\n", b"b\r\n", b"\n", b"}\n", b"\xe9\n", b"c", b"\r", codecs.BOM_UTF8]
files = st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join)


def signed(before, after):
    lines = (line for hunk in hunks(before, after) for line in hunk.lines)
    return [line.sign + line.text for line in lines if line.sign != " "]


def test_a_hunk_numbers_its_lines_on_both_sides():
    (hunk,) = hunks(b"a\nb\nc\n", b"a\nB\nB2\nc\n", context=1)

    assert hunk.header == "@@ -1,3 +1,4 @@"
    assert hunk.lines == (
        DiffLine(" ", "a", 1, 1),
        DiffLine("-", "b", 2, None),
        DiffLine("+", "B", None, 2),
        DiffLine("+", "B2", None, 3),
        DiffLine(" ", "c", 3, 4),
    )


@pytest.mark.parametrize(
    "after", [b"a\r\n", b"a", codecs.BOM_UTF8 + b"a\n", "a\n".encode("utf-16")]
)
def test_an_invisible_change_still_has_a_hunk(after):
    assert signed(b"a\n", after) == ["-a", "+a"]
    assert revert_hunks(b"a\n", after, [1]) == b"a\n"


def test_an_added_function_is_shown_whole():
    first, second, third = (b"/**\n * %d\n */\nf%d() {\n  go();\n}\n\n" % (n, n) for n in range(3))

    added = signed(first + third, first + second + third)

    assert added == ["+/**", "+ * 1", "+ */", "+f1() {", "+  go();", "+}", "+"]


def test_changes_among_identical_lines_are_shown_in_place():
    after = b"x\n" * 10 + b"one\n" + b"x\n" * 20 + b"two\n" + b"x\n" * 8

    assert signed(b"x\n" * 40, after) == ["-x", "+one", "-x", "+two"]


def test_one_hunk_is_taken_back_alone():
    after = NUMBERS.replace(b"line 2\n", b"two\r\n").replace(b"line 30\n", b"")

    assert revert_hunks(NUMBERS, after, [2]) == NUMBERS.replace(b"line 2\n", b"two\r\n")
    assert revert_hunks(NUMBERS, after, []) == after
    with pytest.raises(EditRefused, match="no hunk 3: the change has 2 hunks"):
        revert_hunks(NUMBERS, after, [3])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(files, files)
def test_taking_back_every_hunk_gives_the_old_bytes(before, after):
    numbers = range(1, len(hunks(before, after)) + 1)
    assert revert_hunks(before, after, numbers) == before


@pytest.mark.parametrize("distinct", [7, 10**9])
def test_a_file_too_large_to_compare_exactly_still_gets_a_short_diff(distinct):
    random = Random(1)
    lines = [b"%d\n" % random.randrange(distinct) for _ in range(60_000)]
    before = b"".join(lines)
    for at in range(59_000, 0, -2_900):
        lines[at : at + 2] = [lines[5]]
    after = b"".join(lines)

    assert len(signed(before, after)) <= 3 * 21
    assert revert_hunks(before, after, range(1, len(hunks(before, after)) + 1)) == before


def test_absent_and_binary_sides():
    created = "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file\n"

    assert unified(None, "a", b"", b"x") == created
    assert unified("a", "a", b"\0", b"\0\0") == "Binary files a/a and b/a differ\n"
    assert unified("a", "a", b"x", b"x") == ""
    assert hunks(b"\0", b"x") == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (NUMBERS, NUMBERS.replace(b"line 3\n", b"").replace(b"line 40\n", b"end")),
        (b"a\r\nb", b"a\r\nc\r\n"),
        (codecs.BOM_UTF8 + b"a\nb\n", codecs.BOM_UTF8 + b"a\nc\n"),
        (codecs.BOM_UTF8 + b"a\nb\n", codecs.BOM_UTF8 + b"new\na\nb\n"),
    ],
)
def test_git_applies_a_unified_diff(tmp_path, before, after):
    (tmp_path / "f").write_bytes(before)

    patch = unified("f", "f", before, after).encode()
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True, capture_output=True)

    assert (tmp_path / "f").read_bytes() == after


def test_similarity_tells_a_rename_from_another_file():
    assert similarity(NUMBERS, NUMBERS) == 1
    assert similarity(NUMBERS * 9, NUMBERS * 9 + b"more\n") > 0.9
    assert similarity(b"print('hello, world')\n", b"print('hello, there')\n") > 0.5
    assert similarity(NUMBERS, b"import os\nprint(os.name)\n") < 0.2
    assert similarity(b"", NUMBERS) == 0
