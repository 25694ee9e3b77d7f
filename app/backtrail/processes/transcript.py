"""The whole of a command's output, kept out of memory."""

import tempfile
import threading
import weakref
from bisect import bisect_left

from backtrail.processes.output import NOT_UTF8, less_last_word, plain

MOST_BYTES = 128 << 20
_IN_MEMORY = _BETWEEN_LANDMARKS = 1 << 16
_LONGEST_LINE = 10_000


class Transcript:
    """In a file without a name, which no one else can open and which goes when we do."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = self._newlines = 0
        self._landmarks = [(0, 0)]  # how many newlines come before which offset
        self._open_line = self._full = False
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return self._size

    def add(self, data: bytes) -> None:
        with self._lock:
            self._full |= self._size + len(data) > MOST_BYTES
            if self._full:
                return
            try:
                self._file.seek(self._size)
                self._file.write(data)
            except OSError:  # the disk is full
                self._full = True
                return
            self._size += len(data)
            self._newlines += data.count(b"\n")
            self._open_line = not data.endswith(b"\n")
            if self._size - self._landmarks[-1][1] >= _BETWEEN_LANDMARKS:
                self._landmarks.append((self._newlines, self._size))

    def lines(self, start: int, count: int) -> tuple[list[str], int]:
        """Lines from `start`, counting from 0, and how many there are in all."""
        start = max(start, 0)
        with self._lock:
            # Where it was cut off, the last line says so, and may not show half of a secret.
            kept = self._newlines + (self._open_line and not self._full)
            number, offset = self._landmarks[max(bisect_left(self._landmarks, (start, 0)) - 1, 0)]
            self._file.seek(offset)
            for _ in range(number, min(start, kept)):
                self._next_line()
            lines = [_shown(*self._next_line()) for _ in range(start, min(start + count, kept))]
            if self._full and start <= kept < start + count:
                lines.append(f"[only the first {self._size:,} bytes of output were kept]")
            return lines, kept + self._full

    def _next_line(self) -> tuple[bytes, bool]:
        """Its beginning, and whether there was more."""
        line = piece = self._file.readline(_LONGEST_LINE)
        cut = False
        while piece and not piece.endswith(b"\n"):
            piece = self._file.readline(_IN_MEMORY)
            cut |= bool(piece.strip())
        return line, cut


def _shown(line: bytes, cut: bool) -> str:
    text = plain(line.decode(errors=NOT_UTF8)).rstrip("\n").replace("\n", " ")
    return f"{less_last_word(text)} [the line goes on]".strip() if cut else text
