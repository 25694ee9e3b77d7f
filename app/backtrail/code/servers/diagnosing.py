"""The errors in files, and which of them a change brought."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from backtrail.code.servers.choosing import has_old_typescript, is_configured
from backtrail.code.servers.client import Client
from backtrail.code.servers.connection import Json, Refused
from backtrail.code.servers.documents import Lines, extension
from backtrail.edits.diff import line_changes
from backtrail.protocol.problems import Frame, Problem

_MOST_NEIGHBOURS = 8


class Findings(NamedTuple):
    problems: list[Problem]
    texts: dict[str, str]  # what they are true of


def present(
    client: Client, paths: Collection[str], instead: Mapping[str, str | None] | None = None
) -> Findings:
    texts = client.show(paths, instead)
    problems: list[Problem] = []
    for path, text in texts.items():
        if errors := client.errors(path):
            lines, advice = Lines(text), client.kind.advice
            if advice is None:
                advice = not _is_configured(client, path)
            found = (_problem(client, path, lines, error, advice) for error in errors)
            kept = (p for p in found if not (p.advice and _says(p, client.kind.groundless)))
            problems += sorted(kept, key=lambda p: (p.frames[0].line, p.frames[0].column))
    return Findings(problems, texts)


def introduced(client: Client, before: Mapping[str, str | None]) -> Findings:
    """Shows it the earlier text and then the present one. Usually the first is known already."""
    # A server that pushes would have to parse each of the others anew.
    others = [path for path in client.open if client.pulls and path not in before]
    paths = [*others[-_MOST_NEIGHBOURS:], *before]
    old = present(client, paths, before)
    new = present(client, paths)
    problems = sorted(_new_problems(old, new), key=lambda p: p.frames[0].file not in before)
    return Findings(problems, new.texts)


def foreseen(client: Client, after: Mapping[str, str | None]) -> list[Problem]:
    """What `introduced` would find if the files held these texts."""
    try:
        return _new_problems(present(client, after), present(client, after, after))
    finally:
        client.show(after)


def _is_configured(client: Client, path: str) -> bool:
    """A configuration may leave a file out, as many do with tests. The server then guesses."""
    if not is_configured(client.kind, client.root, path):
        return False
    if client.kind.names_configuration:
        if has_old_typescript(client.root, path):
            return False
        with suppress(Refused):
            return bool(client.ask("custom/projectInfo", path)["configFilePath"])
    return True


def _says(problem: Problem, pattern: str) -> bool:
    return re.match(pattern, f"{problem.kind}: {problem.message}") is not None


def _problem(client: Client, path: str, lines: Lines, error: Json, advice: bool) -> Problem:
    start, code = error["range"]["start"], error.get("code", "")
    language = client.kind.languages[extension(path)].removesuffix("react")
    numbered = isinstance(code, int) and language in ("typescript", "javascript")
    kind, message = f"TS{code}" if numbered else str(code or ""), error["message"].strip()
    frame = Frame(
        path, start["line"] + 1, lines.column(start) + 1, code=lines.line(start["line"]).strip()
    )
    problem = Problem(kind, message, (frame,), language=language, tool=client.kind.name)
    return replace(problem, advice=advice and not _says(problem, client.kind.syntax))


def _new_problems(old: Findings, new: Findings) -> list[Problem]:
    """An error is old if it was at the same place, or on a line like its own that has moved."""
    if not (old.problems and new.problems):
        return new.problems
    files = {problem.frames[0].file for problem in (*old.problems, *new.problems)}
    places = {f: _places(old.texts.get(f, ""), new.texts.get(f, "")) for f in files}

    def place(frame: Frame, side: int) -> Hashable:
        return frame.file, places[frame.file][side].get(frame.line or 0)

    gone, come = _unpaired(old.problems, new.problems, place)
    return _unpaired(gone, come, lambda frame, _: frame.code)[1]


def _unpaired(
    old: list[Problem], new: list[Problem], where: Callable[[Frame, int], Hashable]
) -> list[list[Problem]]:
    sides = [
        [((p.kind, p.message, where(p.frames[0], side)), p) for p in problems]
        for side, problems in enumerate((old, new))
    ]
    left: list[list[Problem]] = [[], []]
    for side, keyed in enumerate(sides):
        partners = Counter(key for key, _ in sides[1 - side])
        for key, problem in keyed:
            partners[key] -= 1
            if partners[key] < 0:
                left[side].append(problem)
    return left


def _places(old: str, new: str) -> tuple[dict[int, int], dict[int, int]]:
    """For the lines of each, from 1: a number shared by an unchanged line, or a changed block."""
    sides = [[line.encode() for line in Lines(text).all] for text in (old, new)]
    before: list[int] = []
    after: list[int] = []

    def unchanged(stop: int) -> None:
        same = range(len(before), stop)
        before.extend(same)
        after.extend(same)

    for number, span in enumerate(line_changes(*sides), 1):
        unchanged(span.start)
        before += [-number] * (span.stop - span.start)
        after += [-number] * (span.new_stop - span.new_start)
    unchanged(len(sides[0]))
    return dict(enumerate(before, 1)), dict(enumerate(after, 1))
