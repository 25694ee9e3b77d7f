"""Caches that commands can write to, without changing the user's own.

A cache of downloads is the user's, with this project's private layer over it. Only a command with
the network adds to that layer: an overlay that keeps its writes flushes the whole disk when it is
unmounted, and two cannot share an upper folder.
"""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from backtrail.processes.sandbox.bubblewrap import obstacle, overlay_mount, support
from backtrail.processes.sandbox.folders import merge, scratch
from backtrail.processes.sandbox.hiding import user_home
from backtrail.processes.sandbox.mounts import Mounts

# Each variable that moves a cache of downloads, and where that is otherwise, in the home folder.
_DOWNLOADS = {
    "XDG_CACHE_HOME": ".cache",
    "npm_config_cache": ".npm",
    "GOMODCACHE": "go/pkg/mod",
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "NUGET_PACKAGES": ".nuget/packages",
    "PUB_CACHE": ".pub-cache",
    "MAVEN_USER_HOME": ".m2",
}
_ONLY_IF_SET = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "YARN_CACHE_FOLDER")
# Builds read from these, so without overlays the user's own are worth more than empty ones.
_READ_IN_PLACE = ("GOMODCACHE", "CARGO_HOME", "NUGET_PACKAGES", "PUB_CACHE", "MAVEN_USER_HOME")
_BUILD_RESULTS = ("GOCACHE", "CCACHE_DIR", "ZIG_GLOBAL_CACHE_DIR")
_BUILD_RESULTS_IF_SET = ("CARGO_TARGET_DIR", "PYTHONPYCACHEPREFIX", "MYPY_CACHE_DIR")


class Caches:
    def __init__(self, root: Path, private: Path, network: bool, trial: bool) -> None:
        self._root, self._private, self._network, self._trial = root, private, network, trial

    def provide(
        self, mounts: Mounts, variables: Mapping[str, str], cleanup: ExitStack
    ) -> dict[str, str]:
        """Returns the variables to set. `cleanup` is to be closed when the command has ended."""
        own = self._private / "caches" / "own"
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._trial:
            mounts.put(own, overlay_mount(own, own))
        else:
            mounts.writable(own)
        moved = [*_BUILD_RESULTS]
        moved += [name for name in _BUILD_RESULTS_IF_SET if self._is_outside(variables.get(name))]
        for name, theirs in _download_folders(variables).items():
            if self._is_outside(str(theirs)) and not self._share(mounts, name, theirs, cleanup):
                moved.append(name)
        # Links cannot cross mounts, and uv would warn of that each time.
        return {name: str(own / name.lower()) for name in moved} | {"UV_LINK_MODE": "copy"}

    def _is_outside(self, place: str | None) -> bool:
        return bool(place) and not (self._root / str(place)).is_relative_to(self._root)

    def _share(self, mounts: Mounts, name: str, theirs: Path, cleanup: ExitStack) -> bool:
        """Let the command use the user's cache, if there is one and a way."""
        used_own = (self._private / "caches" / "own" / name.lower()).exists()
        if not theirs.is_dir():
            return False
        keeps = self._network and not self._trial
        if not self._can_layer(theirs := theirs.resolve()) or (keeps and not _keeps(self._private)):
            return name in _READ_IN_PLACE and not (keeps or used_own)
        layer = self._private / "caches" / name.lower()
        layer.mkdir(exist_ok=True)
        kept = _upper_and_work(cleanup.enter_context(scratch(self._private))) if keeps else []
        if kept:
            cleanup.callback(merge, kept[0], layer)
        mounts.put(theirs, overlay_mount(theirs, theirs, layer, kept=kept))
        return True

    def _can_layer(self, folder: Path) -> bool:
        """The kernel refuses layers that hold each other, or that have mounts inside."""
        has_mounts = os.fsencode(f" {folder}/") in Path("/proc/self/mounts").read_bytes()
        return support().overlay and not has_mounts and not self._private.is_relative_to(folder)


def _download_folders(variables: Mapping[str, str]) -> dict[str, Path]:
    usual = {name: user_home(variables) / place for name, place in _DOWNLOADS.items()}
    if go_path := variables.get("GOPATH"):
        usual["GOMODCACHE"] = Path(go_path.split(os.pathsep)[0], "pkg/mod")
    return usual | {n: Path(variables[n]) for n in (*usual, *_ONLY_IF_SET) if variables.get(n)}


def _upper_and_work(folder: Path) -> list[Path]:
    folders = [folder / "upper", folder / "work"]
    for each in folders:
        each.mkdir()
    return folders


@cache
def _keeps(private: Path) -> bool:
    """Whether its file system can take an overlay's writes. NFS and a container's cannot."""
    with scratch(private) as lower, scratch(private) as folder:
        return not obstacle(overlay_mount(lower, lower, kept=_upper_and_work(folder)))
