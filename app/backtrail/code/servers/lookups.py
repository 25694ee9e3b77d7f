"""Definitions, references, types and symbols."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from backtrail.code.outline import Symbol
from backtrail.code.servers.asking import (
    ask_about,
    ask_at,
    locations,
    missed_uses,
    open_files,
    open_mentions,
)
from backtrail.code.servers.client import Client
from backtrail.code.servers.connection import Json
from backtrail.code.servers.documents import path_of
from backtrail.code.servers.targets import Target

_CALLABLES = (6, 9, 12)  # methods, constructors and functions
_HEADERS, _MOST_OPENED = (".h", ".hh", ".hpp", ".hxx"), 10
_VALUES = (13, 14)  # variables and constants


class Place(NamedTuple):
    path: str  # absolute if it is outside the project
    line: int  # from 1


def definition(
    client: Client, target: Target, mentions: Callable[[], Sequence[str]]
) -> list[Place]:
    places = _places(client, ask_about(client, target, "definition")[1])
    if client.kind.sees_only_open_files and places and places[0].path.endswith(_HEADERS):
        return _bodies(client, target.word, places[0], mentions()) or places
    return places


def _bodies(client: Client, word: str, declared: Place, mentions: Sequence[str]) -> list[Place]:
    """With no index, a server stops at a declaration. From the body, it leads back to that."""
    stem = PurePosixPath(declared.path).stem
    sources = [path for path in mentions if not path.endswith(_HEADERS)]
    sources.sort(key=lambda path: PurePosixPath(path).stem != stem)
    for path in sources[:_MOST_OPENED]:
        found = [
            Place(path, symbol.line)
            for symbol in outline(client, path)
            if symbol.name.rpartition("::")[2] == word
            and declared
            in _places(client, ask_about(client, Target(path, word, symbol.line), "definition")[1])
        ]
        if found:
            return found
    return []


def references(client: Client, target: Target, mentions: Sequence[str]) -> list[Place]:
    open_mentions(client, mentions)
    params = {"context": {"includeDeclaration": True}}
    spot, answer = ask_about(client, target, "references", **params)
    places = set(_places(client, answer))
    for missed in missed_uses(client, spot, target.word, set(mentions) - {p.path for p in places}):
        places.update(_places(client, ask_at(client, missed, "references", **params)))
    return sorted(places)


def hover(client: Client, target: Target) -> str:
    contents = (ask_about(client, target, "hover")[1] or {}).get("contents", [])
    parts = contents if isinstance(contents, list) else [contents]
    return "\n".join(part if isinstance(part, str) else part["value"] for part in parts).strip()


def outline(client: Client, path: str) -> list[Symbol]:
    client.show([path])
    return sorted(_symbols(client.ask("textDocument/documentSymbol", path) or [], ()))


def symbols(client: Client, query: str, mentions: Sequence[str]) -> list[Place]:
    """Definitions whose name holds `query`. Asking file by file spares indexing the project."""
    open_files(client, mentions)
    return [
        Place(path, symbol.line)
        for path in mentions
        if path in client.open
        for symbol in _symbols(client.ask("textDocument/documentSymbol", path) or [], ())
        if query.lower() in symbol.name.lower()
    ]


def _places(client: Client, answer: Json) -> list[Place]:
    found = locations(answer)
    return sorted({Place(path_of(client.root, at["uri"]), _line(at["range"])) for at in found})


def _symbols(found: list[Json], parents: tuple[str, ...]) -> Iterator[Symbol]:
    for each in found:
        span = each.get("selectionRange") or each["location"]["range"]
        yield Symbol(_line(span), each["name"], parents)
        if each["kind"] not in (*_CALLABLES, *_VALUES):  # what is inside those is local
            yield from _symbols(each.get("children") or [], (*parents, each["name"]))


def _line(span: Json) -> int:
    return int(span["start"]["line"]) + 1
