"""Export files: changes, with their contents, to be replayed in another copy of the project."""

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Literal

import msgspec

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Plan
from backtrail.protocol.steps import Change, File, Link, Step, Unkept
from backtrail.protocol.value import Value, counted, printable
from backtrail.settings.config import MB
from backtrail.store.contents import Contents, name_of
from backtrail.store.database import to_json, unpack
from backtrail.timeline.changes import sum_of
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.planner import Planner
from backtrail.timeline.secrets import Secrets, is_secret

LARGEST_MB = 1000
_LONGEST_PATH, _DEEPEST = 4096, 100  # each folder above a path is looked at, and perhaps made


class Export(Value, frozen=True):
    backtrail_export: Literal[1]
    titles: tuple[str, ...]
    rounds: tuple[tuple[Change, ...], ...]  # applied one after another
    contents: dict[str, bytes]

    @property
    def unpacked_size(self) -> int:
        """A content is held once, however many files it becomes."""
        written = (change.after for changes in self.rounds for change in changes)
        return sum(len(self.contents.get(s.content, b"")) for s in written if isinstance(s, File))


def export(steps: Sequence[Step], file: Path, contents: Contents, secrets: Secrets) -> list[str]:
    """Write the file. Returns the paths that were left out: secret, or not kept."""
    rounds = sum_of(steps)
    values = [value.encode() for value in secrets.values()]
    data: dict[str, bytes] = {}
    left_out: set[str] = set()
    for change in (change for changes in rounds for change in changes):
        sides = (change.before, change.after)
        names = [side.content for side in sides if isinstance(side, File)]
        data |= {name: contents.get(name, change.path) for name in names}
        if (
            is_secret(change.path)
            or is_secret(change.renamed_from or "")
            or any(isinstance(side, Unkept) for side in sides)
            or any(value in data[name] for name in names for value in values)
        ):
            left_out.add(change.path)
    kept = tuple(_without(changes, left_out) for changes in rounds)
    wanted = {
        s.content for r in kept for c in r for s in (c.before, c.after) if isinstance(s, File)
    }
    titles = tuple(secrets.mask(step.title) for step in steps)
    exported = Export(1, titles, kept, {name: data[name] for name in sorted(wanted)})
    if max(len(text := to_json(exported)), exported.unpacked_size) > LARGEST_MB * MB:
        raise BacktrailError(f"That export is over {LARGEST_MB} MB.", "Choose fewer steps.")
    try:
        file.write_bytes(text)
    except OSError as error:
        raise BacktrailError(f"{file} cannot be written: {error.strerror}.") from error
    return sorted(left_out)


def replay(file: Path, planner: Planner, ignores: Ignores) -> Plan:
    exported = _read(file)
    for data in exported.contents.values():
        planner.add(data)
    for changes in exported.rounds:
        if problem := next(filter(None, (_flaw(c, planner, ignores) for c in changes)), ""):
            raise BacktrailError(f"{file} cannot be replayed: {problem}.", "Nothing was changed.")
        planner.apply(changes)
    title = f"Replay {counted(len(exported.titles), 'step')} from {file.name}"
    detail = printable("\n".join(exported.titles))
    plan = planner.plan(Step("human", title, kind="replay", detail=detail))
    if not (plan.step.changes or plan.conflicts):
        raise BacktrailError("This folder already has those changes.")
    return plan


def _without(changes: Sequence[Change], paths: set[str]) -> tuple[Change, ...]:
    """Half a rename would delete a file and put nothing in its place."""
    for change in changes:
        if change.renamed_from and not paths.isdisjoint((change.path, change.renamed_from)):
            paths |= {change.path, change.renamed_from}
    return tuple(change for change in changes if change.path not in paths)


def _read(file: Path) -> Export:
    try:
        if file.exists() and not file.is_file():  # reading a pipe or a device may never end
            raise BacktrailError(f"{file} is not an ordinary file.")
        if file.stat().st_size > LARGEST_MB * MB:
            raise BacktrailError(f"{file} is over the limit of {LARGEST_MB} MB for an export.")
        exported = unpack(file.read_text(encoding="utf-8-sig"), Export)
    except OSError as error:
        raise BacktrailError(f"{file} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise BacktrailError(
            f"{file} is not an export that this Backtrail reads: {error}.",
            "Make one with `backtrail export`.",
        ) from error
    if any(name_of(data) != name for name, data in exported.contents.items()):
        raise BacktrailError(f"{file} is damaged.", "Export it again.")
    if exported.unpacked_size > LARGEST_MB * MB:
        raise BacktrailError(f"{file} would write over the limit of {LARGEST_MB} MB for an export.")
    return exported


def _flaw(change: Change, planner: Planner, ignores: Ignores) -> str:
    """What is wrong with a change that came from outside, if anything."""
    path, parts = change.path, change.path.split("/")
    if len(path) > _LONGEST_PATH or len(parts) > _DEEPEST:
        return f"{path[:80]!r}… is over {_LONGEST_PATH:,} characters, or {_DEEPEST} folders deep"
    odd_on_windows = os.name == "nt" and ("\\" in path or PureWindowsPath(path).drive)
    if {"", ".", ".."} & set(parts) or odd_on_windows or not _is_nameable(path):
        return f"{path!r} is not a path inside the project"
    if ignores.off_limits(path):
        return f"Backtrail never writes to {path}"
    if change.renamed_from == path:
        return f"{path} is renamed to itself"
    for side in (change.before, change.after):
        if isinstance(side, File) and (side.content not in planner.contents or side.mode >> 9):
            return f"the content of {path} is missing"
        if isinstance(side, Link) and not _is_nameable(side.target):
            return f"the link {path} has no valid target"
    return ""


def _is_nameable(text: str) -> bool:
    try:
        return bool(text) and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False
