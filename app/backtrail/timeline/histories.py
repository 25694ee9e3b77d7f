"""Finding a folder's history, and owning it."""

import os
import secrets
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from backtrail.protocol.errors import AlreadyOpen, BacktrailError, NeedsConsent
from backtrail.settings.paths import home
from backtrail.store.database import Database
from backtrail.timeline.disk import Disk
from backtrail.timeline.index import Index
from backtrail.timeline.names import as_listed, folded

_SAMPLE, _SAME_SHARE = 40, 0.6


def open_history(root: Path, cleanup: ExitStack, allow_broad: bool = False) -> Database:
    """The folder's store, locked for this process until `cleanup` closes or the process dies."""
    folder = as_listed(home()) / "histories"
    if root.is_relative_to(folder) or root == folder.parent:
        raise BacktrailError(f"{root} is Backtrail's own data.", "Choose a project folder.")
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder / "lock"):
            place = _claim(root, folder, cleanup, allow_broad)
    except OSError as error:
        raise BacktrailError(
            f"Backtrail's data folder {home()} cannot be written: {error.strerror}.",
            "Make room or check its permissions, or set BACKTRAIL_HOME.",
        ) from error
    return cleanup.enter_context(closing(Database(place / "history.db")))


def _claim(root: Path, folder: Path, cleanup: ExitStack, allow_broad: bool) -> Path:
    known = {_project_of(file, root): file.parent for file in folder.glob("*/folder")}
    for other, place in known.items():
        if (other.is_relative_to(root) or root.is_relative_to(other)) and _is_open(place):
            which = f"{root} is" if other == root else f"{root} overlaps {other}, which is"
            raise (AlreadyOpen if other == root else BacktrailError)(
                f"{which} already open in another Backtrail.", "Use that one, or close it first."
            )
    if root not in known:
        if not allow_broad and (root == root.parent or Path.home().resolve().is_relative_to(root)):
            raise NeedsConsent(
                f"{root} holds far more than a project, and all of it would be copied into"
                " the history."
            )
        gone = [place for other, place in known.items() if not other.exists()]
        if any(_is_open(place) and _was_at(place, root) for place in gone):
            raise BacktrailError(
                f"{root} was moved here while another Backtrail had it open.",
                "Close that one, or the editor that runs it, and its history will follow.",
            )
        moved = (place for place in gone if _describes(place, root))
        place = known[root] = next(moved, None) or folder / secrets.token_hex(8)
        place.mkdir(mode=0o700, exist_ok=True)
        (place / "folder.new").write_bytes(os.fsencode(root))
        (place / "folder.new").replace(place / "folder")
    cleanup.enter_context(_lock(known[root]))
    if not _was_at(known[root], root):
        with suppress(OSError):  # a full disk must not keep the history from being read
            (known[root] / "inode").write_text(_identity(root))
    return known[root]


def _was_at(place: Path, root: Path) -> bool:
    """Whether `root` is the very folder that this history was last opened for, by any name."""
    with suppress(OSError):
        return (place / "inode").read_text() == _identity(root)
    return False


def _identity(root: Path) -> str:
    info = root.stat()
    return f"{info.st_dev} {info.st_ino}"


def _project_of(file: Path, root: Path) -> Path:
    """Its case may have changed since. Only one near `root` is looked up: a share can hang."""
    project = Path(os.fsdecode(file.read_bytes()))
    near = all(folded(a) == folded(b) for a, b in zip(project.parts, root.parts, strict=False))
    return as_listed(project) if near else project


def _lock(place: Path) -> FileLock:
    return FileLock(place / "lock", timeout=0, thread_local=False)


def _is_open(place: Path) -> bool:
    with suppress(Timeout), _lock(place):
        return False
    return True


def _describes(place: Path, root: Path) -> bool:
    """Whether a history whose folder has gone is that of `root`, going by its files."""
    if _is_open(place):
        return False
    with suppress(BacktrailError), closing(Database(place / "history.db")) as database:
        sample, disk = Index(database).sample(_SAMPLE), Disk(root)
        same = sum(disk.state(path) == state for path, state in sample)
        return same > 0 and same >= _SAME_SHARE * len(sample)
    return False
