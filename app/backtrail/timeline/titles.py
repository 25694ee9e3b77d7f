"""A useful title for any changes, at once and with no model."""

import posixpath
import re
from collections.abc import Callable, Sequence

from backtrail.edits import changed_names
from backtrail.protocol.steps import Change, File, Folder, Link
from backtrail.protocol.value import counted
from backtrail.timeline.changes import Shown, shown
from backtrail.timeline.git import Move
from backtrail.timeline.paths import name, parent
from backtrail.timeline.secrets import is_secret

Read = Callable[[str, str], bytes]


def title_of(changes: Sequence[Change], read: Read) -> str:
    files = shown(changes)
    if len(files) == 1:
        return _of_one(files[0], read)
    verbs = {verb_of(file) for file in files}
    if "Rename" in verbs and (moved := _moved_folder(files)):
        return moved
    verb = verbs.pop() if len(verbs) == 1 else "Change"
    if len(files) == 2 and name(files[0].path) != name(files[1].path):
        return f"{verb} {name(files[0].path)} and {name(files[1].path)}"
    folder = posixpath.commonpath([parent(file.path) for file in files]) if files else ""
    return f"{verb} {counted(len(files), 'file')}" + (f" in {folder}/" if folder else "")


def in_words(changes: Sequence[Change]) -> tuple[tuple[str, str], ...]:
    """For each file, a verb and its path."""
    return tuple(
        (verb_of(file).lower(), f"{file.old_path} to " * (file.old_path != file.path) + file.path)
        for file in shown(changes)
    )


def verb_of(file: Shown) -> str:
    if file.old_path != file.path:
        return "Rename"
    return "Create" if file.before is None else "Delete" if file.after is None else "Edit"


def _of_one(file: Shown, read: Read) -> str:
    short = name(file.path)
    if file.old_path != file.path:
        if name(file.old_path) == short:
            return f"Move {short} to {parent(file.path) or '.'}/"
        return f"Rename {name(file.old_path)} to {short}"
    match file.before, file.after:
        case (None, Folder()) | (Folder(), None):
            return f"{verb_of(file)} folder {short}"
        case _, Link(target):
            return f"Link {short} to {target}"
        case File(old, old_mode), File(new, mode) if old == new:
            if (old_mode ^ mode) & 0o100:
                return f"Make {short} {'' if mode & 0o100 else 'not '}executable"
            return f"Change the permissions of {short}"
        case File(old), File(new) if not is_secret(file.path):
            names = [f"`{n}`" for n in changed_names(read(old, file.path), read(new, file.path))]
            if len(names) > 2:
                names = [names[0], f"{len(names) - 1} more"]
            if names:
                return f"Edit {' and '.join(names)} in {short}"
    return f"{verb_of(file)} {short}"


def _moved_folder(files: Sequence[Shown]) -> str | None:
    """The title for files that all moved with one folder."""
    moves = set()
    for file in files:
        if Folder() not in (file.before, file.after):
            old, new = file.old_path.split("/"), file.path.split("/")
            while min(len(old), len(new)) > 1 and old[-1] == new[-1]:
                del old[-1], new[-1]
            moves.add(("/".join(old), "/".join(new)))
    return "Rename {}/ to {}/".format(*moves.pop()) if len(moves) == 1 else None


def git_title(moves: Sequence[Move]) -> str | None:
    """What Git did, going by HEAD's log. None if it only committed."""
    for move in reversed(moves):
        action, _, subject = move.message.partition(": ")
        verb, *arguments = action.split() or [""]
        match verb:
            case "pull":
                return "Git: pull"
            case "rebase":
                start = next((m for m in reversed(moves) if "(start)" in m.message), None)
                if "(abort)" in action:
                    return "Git: abort the rebase"
                return "Git: rebase" + (f" onto {start.message.split()[-1]}" if start else "")
            case "checkout" if move.old != move.new:
                return f"Git: check out {_short(subject.rpartition(' to ')[2])}"
            case "merge":
                return f"Git: merge {_short(' '.join(arguments))}"
            case "reset":
                return f"Git: reset to {_short(subject.rpartition(' to ')[2])}"
            case "cherry-pick" | "revert" | "am":
                return f"Git: {verb} “{subject}”"
    return None


def _short(revision: str) -> str:
    return revision[:7] if re.fullmatch(r"[0-9a-f]{40,}", revision) else revision
