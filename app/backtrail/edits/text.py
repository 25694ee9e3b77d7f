"""Bytes as text and back, with nothing lost on the way."""

import codecs
import io

from backtrail.edits.errors import EditRefused
from backtrail.protocol.value import Value

# The mark of UTF-32 LE begins with that of UTF-16 LE, so it is tried first.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SNIFFED = 8000


class Text(Value, frozen=True):
    """A file's text, without its byte-order mark and with its line ends as they are."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def wide(self) -> bool:
        """Whether even ASCII takes several bytes a character."""
        return self.mark in _WIDE_MARKS

    def encode(self, new_text: str) -> bytes:
        """`new_text` in this encoding, with this mark. Refuses a character that it lacks."""
        try:
            return self.mark + new_text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = new_text[error.start]
            raise EditRefused(
                f"The file is encoded as {self.encoding.upper()}, which has no {character!r} "
                f"(U+{ord(character):04X}). Use an escape sequence or another character."
            ) from None


def decode(data: bytes) -> Text:
    """Read any bytes, so that `encode` gives them back: Latin-1 is the reading of last resort."""
    for mark, encoding in _WIDE_MARKS.items():
        if data.startswith(mark):
            try:
                return Text(data[len(mark) :].decode(encoding), encoding, mark)
            except UnicodeDecodeError:
                continue
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    body = data[len(mark) :]
    try:
        return Text(body.decode(), "utf-8", mark)
    except UnicodeDecodeError:
        return Text(body.decode("latin-1"), "latin-1", mark)


def is_binary(data: bytes) -> bool:
    """Git's test, a NUL near the start, except that UTF-16 and UTF-32 with a mark are text."""
    if data.startswith(tuple(_WIDE_MARKS)):
        return "\0" in decode(data).text[:_SNIFFED]
    return b"\0" in data[:_SNIFFED]


def line_end(text: str) -> str:
    """The end of the first line. A lone CR ends lines only in a text with no line feed."""
    feed = text.find("\n")
    if feed < 0:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.endswith("\r", 0, feed) else "\n"


def split_lines(text: str) -> list[str]:
    """The lines, with their ends. Unlike `str.splitlines`, a form feed or U+2028 ends none."""
    return io.StringIO(text, newline=line_end(text)[-1]).readlines()


def without_end(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def with_line_feeds(text: str) -> str:
    """`text` with every line end, as `split_lines` sees them, turned into a line feed."""
    return text.replace("\r" if line_end(text) == "\r" else "\r\n", "\n")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def has_words(text: str) -> bool:
    """Whether it is more than blank space and punctuation, which say little about a place."""
    return any(map(str.isalnum, text))
