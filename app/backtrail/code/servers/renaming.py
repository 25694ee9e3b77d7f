"""Renaming a symbol across files."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from backtrail.code.servers.asking import (
    Spot,
    ask_about,
    ask_at,
    locations,
    missed_uses,
    open_files,
    open_mentions,
)
from backtrail.code.servers.client import Client
from backtrail.code.servers.connection import Json, Refused
from backtrail.code.servers.documents import Lines, extension, path_of
from backtrail.code.servers.targets import Target, listed, positions, whole_word
from backtrail.protocol.errors import BacktrailError


class Rewrite(NamedTuple):
    old: str
    new: str


def rename(client: Client, target: Target, new: str, mentions: Sequence[str]) -> dict[str, Rewrite]:
    """The text of each file before and after. Nothing is written."""
    open_mentions(client, mentions)
    if not (spot := _origin(client, target)):
        return {}
    edits = _edits(client, ask_at(client, spot, "rename", newName=new))
    if unopened := [path for path in edits if path not in client.open]:
        # It read those by itself, and may count a byte-order mark. Ours is the text that counts.
        open_files(client, [path for path in unopened if _may_open(client, path)])
        edits = _edits(client, ask_at(client, spot, "rename", newName=new))
    for missed in missed_uses(client, spot, target.word, set(mentions) - set(edits)):
        for path, its in _edits(client, ask_at(client, missed, "rename", newName=new)).items():
            edits.setdefault(path, []).extend(its)
    if edits and not target.line and target.word == target.name:
        _require_one_meaning(client, target, edits.get(target.path, []))
    rewrites = {}
    for path, its in edits.items():
        if path not in client.open:
            raise BacktrailError(f"That would change {path}, which is no source of the project.")
        lines = Lines(client.open[path].text)
        if not any(target.word in lines.line(edit["range"]["start"]["line"]) for edit in its):
            raise Refused(f"its edits do not fit {path}")
        rewrites[path] = Rewrite(lines.text, lines.edited(its))
    return rewrites


def _origin(client: Client, target: Target) -> Spot | None:
    """Where the name is defined. Renaming it where it is imported would only make an alias."""
    spot, answer = ask_about(client, target, "definition")
    if spot is None:  # some servers find no definition from the definition itself
        return ask_about(client, target, "hover")[0]
    word, refusal = whole_word(target.word), ""
    for found in locations(answer):
        path, start = path_of(client.root, found["uri"]), found["range"]["start"]
        text = open_files(client, [path]).get(path) if _may_open(client, path) else None
        if text and re.compile(word).match(text, Lines(text).offset(start)):
            return Spot(path, start)
        if text is None:
            refusal = f"{target.word!r} is defined in {path}, outside the project's sources."
        elif not (start["line"] or start["character"]):
            refusal = f"{target.word!r} is the module {path}, which would have to be moved."
    # A server would rename the uses alone, and so break them, unless the name is the file's own.
    if refusal and not re.search(rf"\bas\s+{word}", client.open[target.path].text):
        raise BacktrailError(refusal)
    return spot


def _require_one_meaning(client: Client, target: Target, edits: list[Json]) -> None:
    renamed = {edit["range"]["start"]["line"] for edit in edits}
    others = [
        position["line"] + 1
        for position in positions(target, client.open[target.path].text)
        if position["line"] not in renamed
        and ask_at(client, Spot(target.path, position), "definition")
    ]
    if others:
        raise BacktrailError(
            f"{target.word!r} names several things in {target.path}: one on "
            f"{listed([line + 1 for line in renamed])}, and more on {listed(others)}.",
            "Give the line.",
        )


def _may_open(client: Client, path: str) -> bool:
    return not os.path.isabs(path) and extension(path) in client.kind.languages


def _edits(client: Client, answer: Json) -> dict[str, list[Json]]:
    changes = (answer or {}).get("documentChanges") or []
    if any("kind" in change for change in changes):
        raise BacktrailError("That would move files.", "Do it with a command and edits.")
    pairs = [(change["textDocument"]["uri"], change["edits"]) for change in changes]
    edits: dict[str, list[Json]] = {}
    for address, its in pairs or ((answer or {}).get("changes") or {}).items():
        if its:
            edits.setdefault(path_of(client.root, address), []).extend(its)
    return edits
