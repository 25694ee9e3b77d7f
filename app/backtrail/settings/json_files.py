"""JSON that people write by hand. What is wrong with it is told with the file and the line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.value import converted, printable

T = TypeVar("T")
Place = tuple[str | int, ...]
_TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\]|\\(?s:.))*'|[][{},:]|[^][{},:\s/]+"""
)
_LINE_END = re.compile(r"\r\n?")


class JsonFile:
    def __init__(self, name: object, content: bytes | str, comments: bool = False) -> None:
        """With `comments` it may have those, and trailing commas. An empty file is `{}`."""
        self._name = name
        self.text = _LINE_END.sub("\n", self._decoded(content))
        self.data: Any = {}
        try:
            if comments and next(self._tokens(), None):
                import json5

                self.data = json5.loads(self.text)
            elif not comments and self.text.strip():
                self.data = json.loads(self.text)
        except json.JSONDecodeError as error:
            raise self._error(error.lineno, f"{error.msg} (column {error.colno})") from error
        except (ValueError, RecursionError) as error:
            found = re.fullmatch(r"<string>:(\d+) (.*)", str(error), re.DOTALL)
            line, cause = (int(found[1]), found[2]) if found else (1, str(error))
            raise self._error(line, cause) from error
        if comments:
            self._refuse_silent_losses()

    def read(self, kind: type[T], *place: str) -> T:
        """The value at `place`, as that `kind`."""
        value = self.data
        for key in place:
            value = value[key]
        try:
            return converted(value, kind)
        except msgspec.ValidationError as error:
            cause = re.sub(r" - at (`key` in )?`\$.*`$", "", str(error))
            raise self.error_at((*place, *_culprit(value, kind, str(error))), cause) from error

    def error_at(self, place: Place, cause: str) -> BacktrailError:
        return self._error_from(self.offset_of(place), place, cause)

    def offset_of(self, place: Place) -> int:
        """Where that value starts in the text, or else the nearest one that holds it."""
        return max(self._offsets.get(place[:depth], 0) for depth in range(len(place) + 1))

    @cached_property
    def _offsets(self) -> dict[Place, int]:
        return {place: token.start() for place, token in self._values()}

    def _refuse_silent_losses(self) -> None:
        """JSON5 keeps the last of two equal keys, and drops the backslashes of a Windows path."""
        seen: set[Place] = set()
        for place, token in self._values():
            if place in seen:
                raise self._error_from(token.start(), place, "This key is there twice")
            if not set(re.findall(r"\\(.)", token[0])) <= set("\"'\\/bfnrtu"):
                raise self._error_from(token.start(), place, "A backslash must be written twice")
            seen.add(place)

    def _values(self) -> Iterator[tuple[Place, re.Match[str]]]:
        """Each value's place and first token."""
        path: list[str | int] = []
        previous = ""
        for token in self._tokens():
            word, in_list = token[0], bool(path) and isinstance(path[-1], int)
            if word in ("}", "]"):
                path.pop()
            elif word == ",":
                path[-1] = path[-1] + 1 if isinstance(path[-1], int) else ""
            elif word == ":":
                path[-1] = previous.strip("\"'")
                with suppress(ValueError):
                    path[-1] = str(json.loads(previous))
            elif not path or in_list or previous == ":":
                yield tuple(path), token
                if word in ("{", "["):
                    path.append("" if word == "{" else 0)
            previous = word

    def _tokens(self) -> Iterator[re.Match[str]]:
        return (token for token in _TOKEN.finditer(self.text) if not token[0].startswith("/"))

    def _decoded(self, content: bytes | str) -> str:
        if isinstance(content, str):
            return content
        try:
            return content.decode(json.detect_encoding(content), "surrogatepass")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise self._error(line, "The text is not UTF-8 or UTF-16") from error

    def _error_from(self, offset: int, place: Place, cause: str) -> BacktrailError:
        line, where = self.text.count("\n", 0, offset) + 1, ".".join(map(str, place))
        return self._error(line, f"{cause}, at {where}" if where else cause)

    def _error(self, line: int, cause: str) -> BacktrailError:
        told = printable(f"{self._name} cannot be read: line {line}: {cause}.")
        return BacktrailError(told, "Mend it.")


def _culprit(data: Any, kind: type[Any], complaint: str) -> Place:
    """msgspec names no key of a mapping, so each is tried alone."""
    whole = part = json.loads(json.dumps(data))
    place: list[str | int] = []
    path = complaint.rpartition("`$")[2] if "`$" in complaint else ""
    path += "[...]" * ("`key` in" in complaint)
    for field, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
        key = field or (index if index == "..." else int(index))
        for name, value in list(part.items()) if key == "..." else ():
            part.clear()
            part[key := name] = value
            try:
                converted(whole, kind)
            except msgspec.ValidationError:
                break
        place.append(key)
        part = part[key]
    return (*place, *re.findall(r"unknown field `(.*?)`", complaint))
