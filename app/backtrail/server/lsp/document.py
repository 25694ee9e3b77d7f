"""An editor's text, kept as lines so that a keystroke costs one line.

pygls's own documents copy the whole text at each change, and end lines at a form feed too.
A lone CR ends no line here, as in Vim and Helix.
"""

from lsprotocol import types

from backtrail.protocol.buffers import LONGEST_BUFFER

_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Document:
    """Past `LONGEST_BUFFER` it has no text, until the editor sends a shorter whole.

    Nor has one whose only line ends are CRs, as editors differ on how to count its lines.
    """

    def __init__(self, text: str | None, encoding: str) -> None:
        self._codec, self._width = _UNITS[encoding]
        self._lines: list[str] | None = None
        self.size = 0
        self.replace(text)

    @property
    def text(self) -> str | None:
        return None if self._lines is None else "".join(self._lines)

    def replace(self, text: str | None) -> None:
        self.size, self._lines = len(text or ""), None
        if text is not None and self.size <= LONGEST_BUFFER and ("\n" in text or "\r" not in text):
            self._lines = _split(text)
            # In a file with mixed ends, Vim shows the CR of a CRLF too.
            self._end = "\r\n" if text.count("\r\n") == len(self._lines) - 1 else "\n"

    def change(self, change: types.TextDocumentContentChangeEvent) -> None:
        if not isinstance(change, types.TextDocumentContentChangePartial):
            self.replace(change.text)
        elif (lines := self._lines) is not None:
            (first, start), (last, end) = sorted(
                map(self.place, (change.range.start, change.range.end))
            )
            new = lines[first][:start] + change.text + lines[last][end:]
            self.size += len(new) - sum(map(len, lines[first : last + 1]))
            # Only the text's last line lacks an end.
            lines[first : last + 1] = _split(new)[: None if last == len(lines) - 1 else -1]
            if self.size > LONGEST_BUFFER:
                self._lines = None

    def place(self, position: types.Position) -> tuple[int, int]:
        """A line and a column in characters, both from 0 and within the text."""
        if (lines := self._lines) is None:
            return position.line, position.character
        if position.line >= len(lines):
            return len(lines) - 1, len(lines[-1])
        units = (
            lines[position.line]
            .removesuffix(self._end)
            .removesuffix("\n")
            .encode(self._codec, "replace")
        )
        head = units[: position.character * self._width]
        return position.line, len(head.decode(self._codec, "ignore"))

    def part(self, selected: types.Range) -> str:
        """What is selected, if that is less than one line."""
        (first, start), (last, end) = self.place(selected.start), self.place(selected.end)
        line = self._lines[first] if self._lines and first == last else ""
        return "" if line[start:end].strip() == line.strip() else line[start:end]


def _split(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [*(f"{line}\n" for line in ended), last]
