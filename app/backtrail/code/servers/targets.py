"""Finding a symbol by its name and perhaps a line, since models cannot count columns."""

import re
from typing import NamedTuple

from backtrail.code.outline import outline
from backtrail.code.servers.connection import Json
from backtrail.code.servers.documents import Lines
from backtrail.protocol.errors import BacktrailError

_MOST_TRIED = 40
_SEPARATOR = re.compile(r"\.|::|->")


class Target(NamedTuple):
    path: str
    name: str  # perhaps qualified, as in `Cart.total`
    line: int | None = None  # from 1

    @property
    def word(self) -> str:
        return _parts(self.name)[-1]


def whole_word(word: str) -> str:
    return rf"(?<!\w){re.escape(word)}(?!\w)"


def positions(target: Target, text: str) -> list[Json]:
    """Where the name stands, the likeliest first. Some may be in comments or strings."""
    lines, pattern = Lines(text), re.compile(whole_word(target.word))
    found = [(n, m.start()) for n, line in enumerate(lines.all) for m in pattern.finditer(line)]
    if not found or not target.word:
        raise BacktrailError(f"{target.name!r} is not in {target.path}.", "Use search to find it.")
    if target.line:
        elsewhere = listed([line + 1 for line, _ in found])
        if not (found := [place for place in found if place[0] == target.line - 1]):
            raise BacktrailError(
                f"{target.word!r} is not on line {target.line} of {target.path}.",
                f"It is on {elsewhere}.",
            )
    owner = tuple(_parts(target.name)[-2:-1])
    defined = {
        symbol.line - 1: symbol.parents[-1:] == owner
        for symbol in outline(text.encode())
        if symbol.name == target.word
    }

    def rank(place: tuple[int, int]) -> tuple[bool, ...]:
        line, column = place
        written = re.search(r"(\w*)(?:\.|::|->)$", lines.all[line][max(0, column - 100) : column])
        as_named = (written.groups() if written else ()) == owner
        return not defined.get(line), not (owner and as_named), line not in defined, not as_named

    return [lines.position(*place) for place in sorted(found, key=rank)[:_MOST_TRIED]]


def listed(lines: list[int]) -> str:
    numbers = [str(number) for number in sorted(set(lines))]
    shown = ", ".join(numbers[:10] + ["…"] * (len(numbers) > 10))
    return f"line{'s' * (len(numbers) > 1)} {shown}"


def _parts(name: str) -> list[str]:
    return _SEPARATOR.split(name.strip().removesuffix("()"))
