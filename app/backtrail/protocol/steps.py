"""What happened to a folder: states, changes and steps.

A path is relative to the project and has forward slashes. Like `os.fsdecode`, it carries the bytes
of a name that is not UTF-8 as surrogates.
"""

from typing import Literal

from backtrail.protocol.value import Value


class File(Value, frozen=True, tag="file"):
    content: str  # SHA-256, in hex
    mode: int = 0o644


class Link(Value, frozen=True, tag="link"):
    target: str


class Folder(Value, frozen=True, tag="folder"):
    pass


class Unkept(Value, frozen=True, tag="unkept"):
    """A file whose bytes the store does not hold. It is never overwritten or deleted."""

    why: str
    stamp: str = ""  # tells one version from the next


State = File | Link | Folder | Unkept | None  # None: absent
Author = Literal["human", "model", "command"]
Kind = (
    Literal["edit", "git", "option", "check", "undo", "redo", "rewind", "restore", "replay"]
    | Literal["switch", "trial", "tried"]  # a trial in the real folder, and its end
)


class Change(Value, frozen=True):
    path: str
    before: State
    after: State
    renamed_from: str | None = None  # on the new name; the old name has a change of its own
    uncertain: bool = False  # made during a long command, so perhaps by the person


class GitPoint(Value, frozen=True):
    branch: str | None  # None: a detached HEAD
    head: str | None  # None: no commit yet


class Hunk(Value, frozen=True):
    """One hunk of a step's diff, or with no number, the file's whole change."""

    path: str
    number: int | None = None  # from 1, within the file


class Part(Value, frozen=True):
    """A described share of a mixed step."""

    title: str
    hunks: tuple[Hunk, ...]


class Step(Value, frozen=True):
    author: Author
    title: str
    changes: tuple[Change, ...] = ()
    kind: Kind = "edit"
    id: int = 0  # 0 until the timeline has it
    time: float = 0
    git: GitPoint | None = None
    detail: str = ""  # the commits that explain it, or the titles of the steps that it replays
    command: str = ""
    status: int | None = None  # the command's exit status
    turn: int | None = None  # the person's message that led to it; one turn's steps are a group
    takes_back: tuple[int, ...] = ()
    brings_back: tuple[int, ...] = ()  # what taking back an undo puts in effect again
    left: int | None = None  # for a rewind: the message that was its chat's last
    quiet: bool = False  # a person's change to ignored files alone: kept, and not listed
    # The rest changes after the step was appended.
    undone: bool = False
    pruned: bool = False  # its contents were dropped to keep the store within its limit
    label: str = ""
    parts: tuple[Part, ...] = ()

    @property
    def paths(self) -> list[str]:
        return paths_of(self.changes)


class StepFilter(Value, frozen=True):
    """Which steps to list."""

    author: Author | None = None
    path: str = ""  # a file, followed through renames, or a folder
    text: str = ""  # in a title, a label, a path or a changed line
    commands: bool = False  # also commands that changed no file
    quiet: bool = False


def paths_of(changes: tuple[Change, ...]) -> list[str]:
    """The changed paths, less the folders that came or went with something in them."""
    holders = {change.path.rpartition("/")[0] for change in changes}
    return [
        change.path
        for change in changes
        if change.path not in holders or {change.before, change.after} - {None, Folder()}
    ]
