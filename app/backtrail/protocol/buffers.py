"""What editors hold of the project's files."""

from collections.abc import Sequence

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.value import Value

LONGEST_BUFFER = 5_000_000  # characters; a longer one is guarded, and its text is not sent


class Buffer(Value, frozen=True, forbid_unknown_fields=True):
    """A file as an editor has it open."""

    file: str  # absolute, or relative to the project
    version: int = 0  # rises with each report, since reports can overtake one another
    text: str | None = None  # None: it is too long
    clean: str = ""  # from the last `Standing`, which so outlives a change of owner


class Standing(Value, frozen=True):
    """What the owner makes of a buffer."""

    path: str  # in the project; empty for a file outside it
    unsaved: bool = False
    clean: str = ""  # stands for the text that the editor last read or saved


class Unsaved(BacktrailError):
    def __init__(self, paths: Sequence[str]) -> None:
        has, it = ("has", "it") if len(paths) == 1 else ("have", "them")
        super().__init__(
            f"{', '.join(paths)} {has} unsaved changes in an editor, so nothing was written.",
            f"Save {it} there, or discard the changes, and try again.",
        )
