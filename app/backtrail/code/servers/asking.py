"""Asking a server about a name.

`mentions` are files that hold the name. They are opened first, since a server may know nothing of
the others: clangd without an index, or TypeScript outside a tsconfig.json.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from backtrail.code.servers.client import Client
from backtrail.code.servers.connection import Json, Refused
from backtrail.code.servers.targets import Target, positions

MOST_MENTIONS = 100


class Spot(NamedTuple):
    path: str
    position: Json


def ask_at(client: Client, spot: Spot, method: str, **params: Json) -> Json:
    return client.ask(f"textDocument/{method}", spot.path, position=spot.position, **params)


def ask_about(
    client: Client, target: Target, method: str, **params: Json
) -> tuple[Spot | None, Json]:
    """The first position of the name that the server has an answer for, and that answer."""
    refusal = None
    for position in positions(target, open_files(client, [target.path]).get(target.path, "")):
        try:
            answer = ask_at(client, spot := Spot(target.path, position), method, **params)
        except Refused as error:
            refusal = refusal or error
            continue
        if answer:
            return spot, answer
    if refusal:
        raise refusal
    return None, None


def open_files(client: Client, paths: Iterable[str]) -> dict[str, str]:
    texts = client.show(paths)
    for path in () if client.pulls else texts:
        client.errors(path)  # once it has those, it has parsed the file
    return texts


def open_mentions(client: Client, mentions: Sequence[str]) -> None:
    if len(mentions) > MOST_MENTIONS and client.kind.sees_only_open_files:
        raise Refused(f"the name is in over {MOST_MENTIONS} files, which is too many for it")
    open_files(client, mentions[:MOST_MENTIONS])


def missed_uses(client: Client, spot: Spot | None, word: str, paths: set[str]) -> Iterator[Spot]:
    """A use of the same symbol in each of `paths`. clangd follows no static one between files."""
    if spot and client.kind.sees_only_open_files:
        meant = ask_at(client, spot, "definition")
        for path in sorted(paths & client.open.keys()):
            spots = (Spot(path, at) for at in positions(Target(path, word), client.open[path].text))
            yield from islice(
                (s for s in spots if meant and ask_at(client, s, "definition") == meant), 1
            )


def locations(answer: Json) -> list[Json]:
    return [answer] if isinstance(answer, dict) else answer or []
