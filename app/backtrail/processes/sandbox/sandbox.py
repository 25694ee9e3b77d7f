"""One project's sandbox."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from backtrail.processes.sandbox.bubblewrap import Namespaces, overlay_mount, support
from backtrail.processes.sandbox.confinement import Confinement
from backtrail.processes.sandbox.folders import remove, scratch
from backtrail.processes.sandbox.layout import Layout, project_mounts
from backtrail.processes.sandbox.mounts import Mounts
from backtrail.processes.sandbox.staging import Overlaid, stage
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.permissions import ACCESS_WORDS

_TMP_KEPT_SECONDS = 7 * 24 * 3_600


class Sandbox:
    """Its methods block, and raise BacktrailError rather than let a command run unconfined."""

    def __init__(self, root: Path, private: Path, layout: Callable[[], Layout]) -> None:
        self._root, self._private, self._layout = root.resolve(), private.resolve(), layout
        self._shared: Namespaces | None = None
        self._lock = threading.Lock()

    def confine(self, access: Collection[str] = ()) -> Confinement:
        """For commands that change the real project. They share one loopback and one /tmp."""
        granted = _checked(access, support().sandbox)
        with self._lock:
            shared = self._shared = self._shared or Namespaces()
        mounts = project_mounts(self._root, self._layout(), granted)
        tmp = self._private / "tmp"
        return Confinement(self._root, self._private, tmp, granted, mounts, shared)

    @contextmanager
    def overlay(
        self, files: Mapping[str, Overlaid], access: Collection[str] = ()
    ) -> Iterator[Confinement]:
        """The project with `files` replaced. Only its own commands see what they write."""
        granted = _checked(access, support().overlay)
        root, private = self._root, self._private
        mounts = Mounts()
        mounts.writable(root)  # nothing needs protecting from writes that vanish
        with scratch(private) as folder:
            try:
                stage(files, root, folder / "layer")
            except OSError as error:
                raise BacktrailError(f"The trial could not be set up: {error}") from error
            with closing(Namespaces(overlay_mount(root, root, folder / "layer"))) as own:
                yield Confinement(root, private, folder / "tmp", granted, mounts, own, trial=True)

    def close(self) -> None:
        """Commands that are still running go on; end them first."""
        with self._lock:
            if self._shared:
                self._shared.close()
            self._shared = None


def _checked(access: Collection[str], supported: bool) -> frozenset[str]:
    if not supported:
        raise BacktrailError(support().why)
    if unknown := sorted(set(access) - set(ACCESS_WORDS)):
        known = ", ".join(ACCESS_WORDS)
        raise BacktrailError(f"There is no access called {unknown[0]}: use {known}.")
    return frozenset(access)


def end_leftovers(private: Path) -> None:
    """End the processes, and remove the folders, that a killed Backtrail left behind. Blocks."""
    from backtrail.processes import trees  # psutil is slow to import

    trees.end(trees.orphans)
    for folder in private.glob("scratch/*-*"):
        owner = folder.name.partition("-")[0]
        if owner.isdecimal() and int(owner) not in trees.everyone():
            remove(folder)
    for entry in private.glob("tmp/*"):
        with suppress(OSError):
            if entry.lstat().st_mtime < time.time() - _TMP_KEPT_SECONDS:
                remove(entry)
