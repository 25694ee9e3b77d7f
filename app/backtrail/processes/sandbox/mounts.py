"""What a confined command finds at each path."""

from collections.abc import Sequence
from pathlib import Path


class Mounts:
    """The deeper path wins, whatever the order of the calls; for one path, the later call does."""

    def __init__(self) -> None:
        self._at: dict[Path, Sequence[str]] = {}

    def put(self, target: Path, arguments: Sequence[str]) -> None:
        self._at[target] = arguments

    def update(self, other: "Mounts") -> None:
        self._at |= other._at

    def writable(self, target: Path, source: Path | None = None) -> None:
        self.put(target, ("--bind-try", str(source or target), str(target)))

    def read_only(self, target: Path, source: Path | None = None) -> None:
        self.put(target, ("--ro-bind-try", str(source or target), str(target)))

    def empty(self, folder: Path) -> None:
        self.put(folder, ("--perms", "0555", "--tmpfs", str(folder)))

    def shows_host(self, path: Path) -> bool:
        """Whether the machine's own file is what would be found there."""
        for each in (path, *path.parents):
            if arguments := self._at.get(each):
                return list(arguments[1:]) == [str(each)] * 2 or "--overlay-src" in arguments
        return True

    def arguments(self) -> list[str]:
        shallowest_first = sorted(self._at, key=lambda path: len(path.parts))
        return [word for path in shallowest_first for word in self._at[path]]
