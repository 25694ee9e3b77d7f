"""Changing the project's files. The timeline has journalled the changes before it calls this."""

import glob
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Stale
from backtrail.protocol.steps import Change, File, Folder, Link, State
from backtrail.timeline.disk import Disk, drop_if_left_over, scratch_name
from backtrail.timeline.paths import ancestors, name, parent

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
                    self._expect(change.path, change.before)
                    self._remove(change)
            for change in changes:
                if change.after is not None:
                    self._expect(change.path, None if _needs_clearing(change) else change.before)
                    self._place(change, staged)
        except OSError as error:
            raise BacktrailError(
                f"{change and change.path} cannot be written: {error.strerror}.",
                "No file was changed.",
            ) from error
        finally:
            for scratch in staged.values():
                with suppress(OSError):
                    os.unlink(scratch)

    def roll_back(self, changes: Sequence[Change]) -> None:
        """Put back what a broken-off `write` did. A path in any other state is the person's."""
        # A sweep does this too, but never enters an ignored folder.
        for folder in {"", *(folder for c in changes for folder in ancestors(c.path))}:
            if self._disk.state(folder) == Folder():
                with suppress(OSError):
                    for entry in os.listdir(self._disk.full(folder)):
                        drop_if_left_over(self._disk.full(os.path.join(folder, entry)))
        back: dict[str, Change] = {}
        for change in reversed(changes):
            now = self._disk.state(change.path)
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
        if self._disk.state(path) != state:
            raise Stale(path)

    def _stage(self, path: str, state: File | Link, staged: dict[str, str]) -> None:
        folder = ""
        for candidate in ancestors(path):  # the nearest that exists: a rename needs the same disk
            if not self._disk.is_folder(candidate):
                break
            folder = candidate
        scratch = staged[path] = os.path.join(self._disk.full(folder), scratch_name())
        if isinstance(state, Link):
            os.symlink(state.target, scratch)
            return
        data = self._read(state.content, path)
        with open(os.open(scratch, _CREATE, 0o600), "wb") as file:
            file.write(data)
        if hasattr(os, "chown") and (old := self._disk.stat(path)):
            with suppress(PermissionError):
                os.chown(scratch, old.st_uid, old.st_gid)
        with suppress(PermissionError):  # some file systems have no modes
            os.chmod(scratch, state.mode)

    def _remove(self, change: Change) -> None:
        if change.before == Folder():
            self._drop_bytecode(change.path, "*")
            os.rmdir(self._disk.full(change.path))
        else:
            self._drop_bytecode_of(change.path)
            os.unlink(self._disk.full(change.path))

    def _place(self, change: Change, staged: dict[str, str]) -> None:
        if change.after == Folder():
            os.mkdir(self._disk.full(change.path))
        else:
            os.replace(staged[change.path], self._disk.full(change.path))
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


def _needs_clearing(change: Change) -> bool:
    """Whether the old thing has to go first. A file or a link is replaced in one move."""
    if change.before is None:
        return False
    return change.after is None or Folder() in (change.before, change.after)
