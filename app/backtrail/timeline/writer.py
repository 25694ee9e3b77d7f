"""Changing the project's files. The timeline has journalled the changes before it calls this."""

import glob
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Stale
from backtrail.protocol.steps import Change, File, Folder, Link, State
from backtrail.settings.locks import LOCKED, is_locked, patiently
from backtrail.timeline.disk import Disk, drop_if_left_over, held_error, is_held, scratch_name
from backtrail.timeline.names import folded
from backtrail.timeline.paths import ancestors, name, parent
from backtrail.timeline.swapping import start_writing, swap

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class Writer:
    def __init__(self, disk: Disk, read: Callable[[str, str], bytes]) -> None:
        self._disk, self._read = disk, read

    def write(self, changes: Sequence[Change]) -> None:
        """Make `changes`, which are sorted by path. If it raises, call `roll_back`.

        Everything that needs space is written aside first, so a full disk or a folder without
        write permission stops it before the first file is touched.
        """
        staged: dict[str, str] = {}
        change = changes[0] if changes else None
        try:
            for change in changes:
                if isinstance(change.after, File | Link):
                    self._stage(change.path, change.after, staged)
            for change in reversed(changes):
                if _needs_clearing(change):
                    patiently(partial(self._remove, change))
                    self._disk.forget(change.path)
            vacated = {folded(c.path) for c in changes if _needs_clearing(c)}
            for change in changes:
                if change.after is not None:
                    self._check_free(change, vacated)
                    patiently(partial(self._place, change, staged))
        except OSError as error:
            why = f"{LOCKED}, or access is denied" if is_locked(error) else error.strerror
            raise BacktrailError(
                f"{change and change.path} cannot be written: {why}.",
                "No file was changed.",
            ) from error
        finally:
            for scratch in staged.values():
                with suppress(OSError), _unprotected(scratch):
                    os.unlink(scratch)

    def roll_back(self, changes: Sequence[Change]) -> None:
        """Put back what a broken-off `write` did. A path in any other state is the person's."""
        # A sweep does this too, but never enters an ignored folder.
        for folder in {"", *(folder for c in changes for folder in ancestors(c.path))}:
            if self._disk.state(folder) == Folder():
                with suppress(OSError):
                    for entry in os.listdir(self._disk.full(folder)):
                        drop_if_left_over(os.path.join(self._disk.full(folder), entry))
        back: dict[str, Change] = {}
        held = []
        for change in reversed(changes):
            if is_held(now := self._disk.state(change.path)):
                held.append(change.path)
            if now == change.before or not (
                now == change.after or (now is None and _needs_clearing(change))
            ):
                continue
            if now != Folder() or all(path in back for path in self.inside(change.path)):
                back[change.path] = Change(change.path, now, change.before)

        def is_reachable(path: str) -> bool:
            return all(
                back[folder].after == Folder() if folder in back else self._disk.is_folder(folder)
                for folder in ancestors(path)
            )

        self.write([c for _, c in sorted(back.items()) if c.after is None or is_reachable(c.path)])
        if held:  # it may be one that was written
            raise held_error(held[0])

    def inside(self, folder: str) -> list[str]:
        """What would keep a folder from being removed. Bytecode does not."""
        full = self._disk.full(folder)
        try:
            names = os.listdir(full)
            cache = os.path.join(full, "__pycache__")
            if self._disk.is_folder(f"{folder}/__pycache__") and all(
                entry.endswith(".pyc") for entry in os.listdir(cache)
            ):
                names.remove("__pycache__")
        except OSError:
            names = ["something unreadable"]
        return [f"{folder}/{entry}" for entry in names]

    def _expect(self, path: str, state: State) -> None:
        """The last look, just before a path is touched."""
        if (now := self._disk.state(path)) != state:
            raise held_error(path) if is_held(now) else Stale(path)

    def _check_free(self, change: Change, vacated: set[str]) -> None:
        """A new name must not land on a file that goes by another, whatever the disk's rules."""
        if change.before is not None:
            return
        if folded(change.path) in vacated and self._disk.ignores_case:
            vacated.remove(folded(change.path))  # a network disk may still remember the old name
        elif self._disk.exists(change.path):
            self._expect(change.path, None)
            raise BacktrailError(
                f"{change.path} is another name for something that is there already.",
                "No file was changed.",
            )

    def _stage(self, path: str, state: File | Link, staged: dict[str, str]) -> None:
        folder = ""
        for candidate in ancestors(path):  # the nearest that exists: a rename needs the same disk
            if not self._disk.is_folder(candidate):
                break
            folder = candidate
        scratch = staged[path] = os.path.join(self._disk.full(folder), scratch_name())
        if isinstance(state, Link):
            self._link(path, state.target, scratch)
            return
        data = self._read(state.content, path)
        with open(os.open(scratch, _CREATE, 0o600), "wb") as file:
            file.write(data)
            if old := self._disk.stat(path):
                file.flush()
                start_writing(file.fileno())
        if sys.platform != "win32" and old:
            with suppress(PermissionError):
                os.chown(scratch, old.st_uid, old.st_gid)
        with suppress(PermissionError):  # some file systems have no modes
            os.chmod(scratch, state.mode)

    def _link(self, path: str, target: str, scratch: str) -> None:
        to_folder = os.path.isdir(self._disk.root / parent(path) / target)  # Windows has two kinds
        try:
            os.symlink(target, scratch, to_folder)
        except OSError as error:
            allow = ", or turn on Developer Mode" if sys.platform == "win32" else ""
            raise BacktrailError(
                f"The link {path} cannot be made: {error.strerror}. No file was changed.",
                f"Leave it out{allow}.",
            ) from error

    def _remove(self, change: Change) -> None:
        self._expect(change.path, change.before)  # at each try: whoever holds it may be saving
        if change.before == Folder():
            self._drop_bytecode(change.path, "*")
            os.rmdir(self._disk.full(change.path))
        else:
            self._drop_bytecode_of(change.path)
            with _unprotected(full := self._disk.full(change.path)):
                os.unlink(full)

    def _place(self, change: Change, staged: dict[str, str]) -> None:
        self._expect(change.path, None if _needs_clearing(change) else change.before)
        if change.after == Folder():
            os.mkdir(self._disk.full(change.path))
            return
        full, scratch = self._disk.full(change.path), staged[change.path]
        if change.before and not _needs_clearing(change) and swap(full, scratch):
            aside = os.path.join(parent(change.path), os.path.basename(scratch))
            if self._disk.read(aside, os.lstat(scratch))[0] != change.before:
                swap(full, scratch)
                raise Stale(change.path)
            os.unlink(scratch)
        else:
            with _unprotected(full):
                os.replace(scratch, full)
        del staged[change.path]
        self._drop_bytecode_of(change.path)

    def _drop_bytecode_of(self, path: str) -> None:
        # Python trusts bytecode whose source has the same size and the same whole second.
        if path.endswith(".py"):
            self._drop_bytecode(parent(path), glob.escape(name(path)[:-3]) + ".*")

    def _drop_bytecode(self, folder: str, pattern: str) -> None:
        cache = f"{folder}/__pycache__".lstrip("/")
        caches = [self._disk.full(cache)] if self._disk.is_folder(cache) else []
        if elsewhere := os.environ.get("PYTHONPYCACHEPREFIX"):
            caches.append(os.path.join(elsewhere, *Path(self._disk.full(folder)).parts[1:]))
        for full in caches:
            with suppress(OSError):
                for entry in glob.glob(f"{pattern}.pyc", root_dir=full, include_hidden=True):
                    os.unlink(os.path.join(full, entry))
                os.rmdir(full)


@contextmanager
def _unprotected(full: str) -> Iterator[None]:
    """Windows neither deletes nor replaces a read-only file. One that stays keeps its flag."""
    protected = sys.platform == "win32" and os.path.isfile(full) and not os.path.islink(full)
    if protected := protected and not os.access(full, os.W_OK):
        os.chmod(full, stat.S_IWRITE)
    try:
        yield
    except OSError:
        if protected:
            os.chmod(full, stat.S_IREAD)
        raise


def _needs_clearing(change: Change) -> bool:
    """Whether the old thing has to go first. A file or a link is replaced in one move."""
    if change.before is None:
        return False
    return change.after is None or Folder() in (change.before, change.after)
