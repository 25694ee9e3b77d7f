import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.edits import EditRefused, apply_edit, decode, is_binary, rewrite, split_lines

ENCODINGS = [
    (b"", "utf-8"),
    (b"", "latin-1"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
]


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from([mark for mark, _ in ENCODINGS]), st.binary())
def test_any_bytes_survive_decoding(mark, body):
    source = decode(mark + body)
    assert source.encode(source.text) == mark + body


@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
def test_an_edit_keeps_the_encoding_and_the_mark(mark, encoding):
    before = mark + "café = 1\r\nthé = 2\r\n".encode(encoding)
    after = mark + "café = 3\r\nthé = 2\r\n".encode(encoding)

    assert not is_binary(before)
    assert decode(before).text == "café = 1\r\nthé = 2\r\n"
    assert apply_edit(before, "café = 1\n", "café = 3\n") == after
    assert rewrite(before, "café = 3\nthé = 2\n") == after


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(EditRefused, match=r"LATIN-1.*U\+1F600"):
        apply_edit("café = 1\n".encode("latin-1"), "1", "'😀'")


def test_a_nul_marks_a_binary_file():
    assert is_binary(b"\x89PNG\0\0")
    assert not is_binary(b"")
    with pytest.raises(EditRefused, match="binary"):
        apply_edit(b"a\0b", "a", "c")


@pytest.mark.parametrize(
    "lines",
    [[], ["a\n", "b\r\n", "c"], ["a\r", "b\r"], ["a\fb\u2028c\x85\n"], ["a\rb\n", "\n"]],
)
def test_lines_end_only_at_line_ends(lines):
    assert split_lines("".join(lines)) == lines
