import subprocess
from collections import Counter
from random import Random

import pytest

from backtrail.edits import Overlap, merge

SOURCE = "".join(
    f"// Step {n}.\nfunction step{n}(cart) {{\n  if (!cart) {{\n    return null;\n  }}\n\n"
    f"  for (const item of cart) {{\n    add(item, {n});\n  }}\n  return cart;\n}}\n\n"
    for n in range(4)
).encode()


def lines(words):
    """One line a word; "_" is a blank line."""
    return "".join(f"{word}\n" for word in words.split()).replace("_", "").encode()


def cleanly(base, mine, theirs):
    merged = merge(base, mine, theirs)
    assert merged.clean
    assert (merged.taking_theirs, merged.overlaps) == (merged.keeping_mine, ())
    return merged.keeping_mine


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "result"),
    [
        ("a b c", "A b c", "a b C", "A b C"),
        ("a b c", "A b c", "a B c", "A B c"),
        ("a b c", "a new b c", "a B c", "a new B c"),
        ("a b c", "a b new c", "a c", "a new c"),
        ("a b c d", "a B c D", "a B c d", "a B c D"),
        ("a b c d e", "a b d e", "a e", "a e"),
        ("a x x b", "a x x x b c", "a x x x b", "a x x x b c"),
        ("one=1 two=1", "one=2 two=2", "one=2 two=1", "one=2 two=2"),
        ("one=1 two=1", "one=1 new two=1", "one=2 two=2", "one=2 new two=2"),
        ("one=1 end", "one=2 new end", "one=1 new end", "one=2 new end"),
        ("a } _ f } _ z", "a } _ f } _ g } _ z", "a } _ z", "a } _ g } _ z"),
    ],
)
def test_independent_changes_merge_either_way_round(base, mine, theirs, result):
    assert cleanly(lines(base), lines(mine), lines(theirs)) == lines(result)
    assert cleanly(lines(base), lines(theirs), lines(mine)) == lines(result)


@pytest.mark.parametrize(
    ("base", "mine", "theirs"),
    [
        ("a b c", "a mine c", "a theirs c"),
        ("a b c", "a B c", "a c"),
        ("a b", "a mine b", "a theirs b"),
        ("a b c d", "a b mine c d", "a d"),
        ("x x x x x", "x x x x", "x x y x x"),
        ("x x x x x", "x x x x x x", "x x y x x"),
        ("x x x x x", "x x x x", "y x x x x"),
        ("", "mine", "theirs"),
    ],
)
def test_overlaps_and_ambiguous_positions_conflict(base, mine, theirs):
    merged = merge(lines(base), lines(mine), lines(theirs))

    assert not merged.clean
    assert (merged.keeping_mine, merged.taking_theirs) == (lines(mine), lines(theirs))


def test_both_results_of_a_conflict_hold_the_clean_parts():
    merged = merge(lines("a b c d e"), lines("new a b mine d e"), lines("a b theirs d E"))

    assert merged.keeping_mine == lines("new a b mine d E")
    assert merged.taking_theirs == lines("new a b theirs d E")
    assert merged.overlaps == (Overlap(4, "mine\n", "theirs\n", "c\n"),)


@pytest.mark.parametrize(("step", "later"), [([2], [40, 80]), ([40], [2, 80]), ([2, 60], [30, 80])])
def test_in_place_changes_among_identical_lines_merge(step, later):
    def file(*changed):
        return lines(" ".join(f"line{n}" if n in changed else "same" for n in range(100)))

    assert cleanly(file(*step), file(*step, *later), file()) == file(*later)
    assert cleanly(file(), file(*later), file(*step)) == file(*step, *later)


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "result"),
    [
        (b"a\nb\n", b"a\r\nb\r\n", b"a\nB\nc\n", b"a\r\nB\r\nc\r\n"),
        (b"a\nb\n", b"a\nB\n", b"a\r\nb\r\n", b"a\r\nB\r\n"),
        (b"a\r\nb\nc\n", b"A\r\nb\nc\n", b"a\r\nb\nC\n", b"A\r\nb\nC\n"),
        (b"a\nb", b"a\nb\nc", b"a\nB", b"a\nB\nc"),
        (b"a\nb\n", b"a\nb\nc\n", b"a\nB", b"a\nB\nc"),
        (b"a\rb\r", b"A\rb\r", b"a\rB\r", b"A\rB\r"),
        (b"a\nb\n", b"\xef\xbb\xbfa\nb\n", b"A\nb\n", b"\xef\xbb\xbfA\nb\n"),
        (
            b"\xc3\xa9\nb\nc\n",
            b"\xc3\xa9\n\xff\nc\n",
            b"\xc3\xa9!\nb\nc\n",
            b"\xc3\xa9!\n\xff\nc\n",
        ),
        (b"a\nb\n", "a\né\n".encode("utf-16"), b"A\nb\n", "A\né\n".encode("utf-16")),
    ],
)
def test_line_ends_and_encodings_merge_too(base, mine, theirs, result):
    assert cleanly(base, mine, theirs) == result


def test_binary_files_merge_only_trivially():
    base, mine, theirs = b"\0\na\nb\nc\n", b"\0\nA\nb\nc\n", b"\0\na\nb\nC\n"
    merged = merge(base, mine, theirs)

    assert (merged.clean, merged.keeping_mine, merged.taking_theirs) == (False, mine, theirs)
    assert cleanly(base, base, theirs) == theirs
    assert cleanly(base, mine, base) == mine


def edited(random, author):
    """The source with a few lines deleted, added or replaced; half the new ones are copies."""
    text = SOURCE.splitlines(keepends=True)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        own = b"  %s%d();\n" % (author, random.randrange(10**6))
        new = [random.choice([own, random.choice(text)]) for _ in range(random.randint(0, 3))]
        text[at : at + random.randint(0, 3)] = new
    return b"".join(text)


def test_the_merge_agrees_with_git_and_keeps_my_lines(tmp_path):
    random = Random(1)
    outcomes = Counter()
    (tmp_path / "base").write_bytes(SOURCE)
    for _ in range(600):
        mine, theirs = edited(random, b"mine"), edited(random, b"theirs")
        (tmp_path / "mine").write_bytes(mine)
        (tmp_path / "theirs").write_bytes(theirs)
        command = ["git", "merge-file", "-p", "mine", "base", "theirs"]
        git = subprocess.run(command, cwd=tmp_path, capture_output=True)

        merged = merge(SOURCE, mine, theirs)

        outcomes[git.returncode == 0, merged.clean] += 1
        assert all(line in merged.keeping_mine for line in mine.splitlines() if b"mine" in line)
        if merged.clean and git.returncode == 0:
            assert merged.keeping_mine == git.stdout
    assert outcomes[True, False] < outcomes[True, True] / 100
    assert outcomes[False, True] > 0
