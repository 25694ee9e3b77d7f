"""Writing the layer that turns the project into a variant of it."""

import os
import stat
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from posixpath import dirname
from typing import Literal

# A file's content and mode, a link's target, a folder, or nothing.
Overlaid = tuple[bytes, int] | str | Literal[True] | None


def stage(files: Mapping[str, Overlaid], root: Path, layer: Path) -> None:
    """Each folder is looked at once. Paths are strings, as a layer may have many thousands."""

    @cache
    def can_hold(folder: str) -> bool:
        return not folder or (files.get(folder, True) is True and can_hold(dirname(folder)))

    @cache
    def real_mode(folder: str) -> int | None:
        """None unless the project has that folder, behind no link."""
        if folder and real_mode(dirname(folder)) is None:
            return None
        with suppress(OSError):
            mode = os.lstat(f"{root}/{folder}").st_mode
            return stat.S_IMODE(mode) if stat.S_ISDIR(mode) else None
        return None

    @cache
    def make_folder(folder: str) -> None:
        if folder:
            make_folder(dirname(folder))
            os.mkdir(f"{layer}/{folder}")
            if (mode := real_mode(folder)) is not None:
                os.chmod(f"{layer}/{folder}", mode | stat.S_IRWXU)

    layer.mkdir()
    for path, entry in files.items():
        if not {"", ".", ".."}.isdisjoint(path.split("/")):
            raise ValueError(f"{path!r} is not a path in the project")
        if not can_hold(folder := dirname(path)):
            continue  # what held it is gone, or is now a file or a link
        real, staged = f"{root}/{path}", f"{layer}/{path}"
        if entry is None and (real_mode(folder) is None or not os.path.lexists(real)):
            continue
        make_folder(folder)
        match entry:
            case None:
                if sys.platform == "linux":
                    os.mknod(staged, stat.S_IFCHR, 0)  # how an overlay spells "deleted"
            case True:
                make_folder(path)
            case str(target):
                os.symlink(target, staged)
            case (content, mode):
                with open(staged, "xb") as file:
                    file.write(content)
                os.chmod(staged, stat.S_IMODE(mode))
                _make_newer(staged, real)


def _make_newer(staged: str, real: str) -> None:
    """Python and mypy trust their caches if a file's size and whole second are unchanged."""
    if os.path.isfile(real):
        moment = max(time.time(), int(os.stat(real).st_mtime) + 1)
        os.utime(staged, (moment, moment))
