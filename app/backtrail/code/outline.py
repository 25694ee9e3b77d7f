"""A file's outline, from its text alone."""

from typing import NamedTuple

from backtrail.edits.names import definitions


class Symbol(NamedTuple):
    line: int  # from 1
    name: str
    parents: tuple[str, ...] = ()  # outermost first


def outline(data: bytes) -> list[Symbol]:
    """The functions, classes and types of most languages, or the headings of Markdown."""
    symbols = []
    around: list[tuple[int, str]] = []
    for line, depth, name in definitions(data):
        around = [outer for outer in around if outer[0] < depth]
        symbols.append(Symbol(line, name, tuple(outer for _, outer in around)))
        around.append((depth, name))
    return symbols
