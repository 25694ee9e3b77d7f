"""Arithmetic on changes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from backtrail.protocol.steps import Change, File, State, Step, paths_of


class Shown(NamedTuple):
    """A change as people see it: a rename is one."""

    old_path: str
    path: str
    before: State
    after: State


def shown(changes: Sequence[Change]) -> list[Shown]:
    by_path = {change.path: change for change in changes}
    sources = {change.renamed_from for change in changes}
    result = []
    for path in paths_of(tuple(changes)):
        change = by_path[path]
        if path not in sources:
            source = by_path.get(change.renamed_from or path, change)
            result.append(Shown(source.path, path, source.before, change.after))
    return result


def inverse(changes: Sequence[Change]) -> list[Change]:
    renamed_to = {change.renamed_from: change.path for change in changes}
    return [Change(c.path, c.after, c.before, renamed_to.get(c.path), c.uncertain) for c in changes]


def net(changes: Iterable[Change]) -> list[Change]:
    """Each path's first state and its last, given changes in the order they happened."""
    merged: dict[str, Change] = {}
    for change in changes:
        first = merged.get(change.path, change)
        uncertain = first.uncertain or change.uncertain
        source = merged.get(change.renamed_from or "")
        origin = (source and source.renamed_from) or change.renamed_from or first.renamed_from
        merged[change.path] = Change(change.path, first.before, change.after, origin, uncertain)
    return real_changes(merged)


def real_changes(merged: Mapping[str, Change]) -> list[Change]:
    """Those that change something, by path, with only the renames that still pair two of them."""
    return [
        change if _is_rename(change, merged) else replace(change, renamed_from=None)
        for _, change in sorted(merged.items())
        if change.before != change.after
    ]


def sum_of(steps: Sequence[Step]) -> list[list[Change]]:
    """The steps' net changes, in rounds: a new one wherever a step not given came in between."""
    rounds: list[list[Change]] = [[]]
    last: dict[str, Change] = {}
    for step in steps:
        if any(c.path in last and last[c.path].after != c.before for c in step.changes):
            rounds.append([])
            last = {}
        rounds[-1] += step.changes
        last |= {change.path: change for change in step.changes}
    return [net(changes) for changes in rounds]


def _is_rename(change: Change, merged: Mapping[str, Change]) -> bool:
    source = merged.get(change.renamed_from or "")
    if source is None or source.after or change.before:
        return False
    return isinstance(source.before, File) and isinstance(change.after, File)
