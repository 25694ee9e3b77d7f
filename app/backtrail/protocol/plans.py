"""What the person asks to have applied, and what applying it would do."""

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.steps import Hunk, Step
from backtrail.protocol.value import Value


class Undo(Value, frozen=True, tag="undo"):
    steps: tuple[int, ...] = ()  # none: the newest model or command step in effect
    hunks: tuple[Hunk, ...] = ()  # only these files or hunks


class Redo(Value, frozen=True, tag="redo"):
    pass


class Restore(Value, frozen=True, tag="restore"):
    step: int  # 0: the folder as it was first opened


class Rewind(Value, frozen=True, tag="rewind"):
    """Make a message the last of its chat. It may lie on another branch."""

    message: int


class Replay(Value, frozen=True, tag="replay"):
    file: str


class Choose(Value, frozen=True, tag="choose"):
    """Answer a chat's open fork."""

    chat: int
    option: int  # from 1


class Switch(Value, frozen=True, tag="switch"):
    """Take another option of an answered fork, and keep the later steps."""

    fork: int  # its message
    option: int


Request = Undo | Redo | Restore | Rewind | Replay | Choose | Switch


class Choices(Value, frozen=True):
    """What the person has decided about the paths of a plan."""

    leave_out: frozenset[str] = frozenset()
    keep_mine: frozenset[str] = frozenset()  # in overlaps; the rest of the file is still merged
    take_back: frozenset[str] = frozenset()


class Clash(Value, frozen=True):
    """The two sides of one overlap."""

    line: int
    mine: str
    theirs: str


class Conflict(Value, frozen=True):
    path: str
    why: str
    clashes: tuple[Clash, ...] = ()
    can_take: bool = True  # False: only keeping mine settles it


class Plan(Value, frozen=True):
    step: Step  # as it would be appended; each change starts from the file as it is now
    contents: dict[str, bytes] = {}  # merged contents that the store does not have yet
    conflicts: tuple[Conflict, ...] = ()  # unsettled; a plan that has any cannot be committed
    confirm: tuple[str, ...] = ()  # what the person must agree to first
    notes: tuple[str, ...] = ()  # what it does not cover
    request: Request | None = None


class Conflicted(BacktrailError):
    def __init__(self, conflicts: tuple[Conflict, ...]) -> None:
        causes = " ".join(f"{conflict.path}: {conflict.why}." for conflict in conflicts[:10])
        super().__init__(causes, "Nothing was written.")
        self.conflicts = conflicts


class Stale(BacktrailError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed just now, so nothing was written.", "Try again.")
