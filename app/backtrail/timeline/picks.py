"""Picking files and hunks out of a step."""

from collections.abc import Sequence

from msgspec.structs import replace

from backtrail.edits import hunks, revert_hunks
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.steps import Change, File, Hunk, Step
from backtrail.protocol.value import counted
from backtrail.timeline.changes import shown
from backtrail.timeline.paths import ancestors
from backtrail.timeline.planner import Planner


def divide(
    step: Step, picks: Sequence[Hunk], planner: Planner
) -> tuple[list[Change], list[Change]]:
    """A step's changes as the picked ones and the rest."""
    by_path = {change.path: change for change in step.changes}
    files = {file.path: file for file in shown(step.changes)}
    picked: dict[str, Change] = {}
    for path in dict.fromkeys(pick.path for pick in picks):
        numbers = {pick.number for pick in picks if pick.path == path}
        file = files.get(path) or next((f for f in files.values() if f.old_path == path), None)
        if file is None:
            raise BacktrailError(f"Step {step.id} did not change {path}.")
        if None not in numbers and isinstance(file.before, File) and isinstance(file.after, File):
            old, new = (planner.read(side.content, path) for side in (file.before, file.after))
            _check_numbers(path, numbers, len(hunks(old, new)))
            partly = planner.add(revert_hunks(old, new, set(filter(None, numbers))))
            before = File(partly, file.after.mode)
            picked[file.path] = replace(by_path[file.path], before=before, renamed_from=None)
        else:
            _check_numbers(path, numbers - {None}, 1)
            picked |= {side: by_path[side] for side in (file.old_path, file.path)}
    # A folder that came or went with nothing but the picked files goes with them.
    shared = {
        folder
        for file in files.values()
        if picked.get(file.path) != by_path[file.path]
        for folder in (*ancestors(file.old_path), *ancestors(file.path))
    }
    folders = {folder for path in picked for folder in ancestors(path)} - shared
    picked |= {folder: by_path[folder] for folder in sorted(folders & by_path.keys())}
    rest = [c for c in step.changes if picked.get(c.path) != c]
    return list(picked.values()), rest


def _check_numbers(path: str, numbers: set[int | None], count: int) -> None:
    if not numbers <= set(range(1, count + 1)):
        raise BacktrailError(f"That step has {counted(count, 'hunk')} in {path}.")
