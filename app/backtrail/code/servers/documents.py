"""Files as the protocol sees them: addresses, and text with columns in UTF-16 units."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from backtrail.code.servers.connection import Json, Refused
from backtrail.edits import decode, is_binary
from backtrail.timeline.disk import Disk
from backtrail.timeline.secrets import is_secret

_LARGEST_FILE = 2_000_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")


def extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def address_of(root: Path, path: str) -> str:
    return (root / path).as_uri()


def path_of(root: Path, address: str) -> str:
    """Relative if it is in the project. What is no file keeps its address."""
    parts = urlsplit(address)
    if parts.scheme != "file":
        return address
    name = os.fsdecode(unquote_to_bytes(parts.path))
    if os.name == "nt":
        name = f"//{parts.netloc}{name}" if parts.netloc else name.removeprefix("/")
    full = Path(name)
    return (full.relative_to(root) if full.is_relative_to(root) else full).as_posix()


def text_of(data: bytes | None) -> str | None:
    """None for what no server is shown."""
    if data is None or len(data) > _LARGEST_FILE or is_binary(data):
        return None
    return decode(data).text


def read(disk: Disk, path: str) -> str | None:
    with suppress(OSError):
        info = None if is_secret(path) else disk.stat(path)
        if info and stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_FILE:
            return text_of(disk.read(path, info)[2])
    return None


class Lines:
    """Lines and columns count from 0. A column is in characters; a position is the protocol's."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.all: list[str] = _LINE.findall(text)

    def line(self, number: int) -> str:
        return self.all[number].rstrip("\r\n") if 0 <= number < len(self.all) else ""

    def position(self, line: int, column: int) -> Json:
        return {"line": line, "character": len(self.line(line)[:column].encode("utf-16-le")) // 2}

    def column(self, position: Json) -> int:
        units = self.line(position["line"]).encode("utf-16-le")[: 2 * position["character"]]
        return len(units.decode("utf-16-le", "ignore"))

    def offset(self, position: Json) -> int:
        return self._starts[min(int(position["line"]), len(self.all))] + self.column(position)

    def span(self, edit: Json) -> tuple[int, int]:
        return self.offset(edit["range"]["start"]), self.offset(edit["range"]["end"])

    def edited(self, edits: Iterable[Json]) -> str:
        pieces, done = [], 0
        # A file that belongs to two of a server's projects gets each edit twice.
        for (start, end), new in sorted({(self.span(edit), edit["newText"]) for edit in edits}):
            if not done <= start <= end:
                raise Refused("its edits overlap")
            pieces += [self.text[done:start], new]
            done = end
        return "".join([*pieces, self.text[done:]])

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.all))]
