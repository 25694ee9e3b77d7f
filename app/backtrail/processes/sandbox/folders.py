"""Scratch folders, which commands may have filled with anything."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch(private: Path) -> Iterator[Path]:
    """Named for our process, so that after a kill the next launch knows it is abandoned."""
    (private / "scratch").mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=private / "scratch"))
    try:
        yield folder
    finally:
        remove(folder)


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def remove(path: Path) -> None:
    """As much as can be, read-only folders included. Follows no link."""
    with suppress(OSError):
        if not is_folder(path):
            path.unlink()
            return
        shutil.rmtree(path, ignore_errors=True)
        path.chmod(0o700)  # raises if that was enough
        for parent, names, _ in os.walk(path):
            for folder in filter(is_folder, (Path(parent, name) for name in names)):
                folder.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def merge(source: Path, target: Path) -> None:
    """Move what is in the folder `source` into the folder `target`. Follows no link."""
    for entry in list(source.iterdir()):
        place = target / entry.name
        with suppress(OSError):
            if is_folder(entry):
                entry.chmod(0o755)  # Go's are read-only, and could not be moved
            if is_folder(entry) and is_folder(place):
                place.chmod(0o755)
                merge(entry, place)
            else:
                remove(place)
                entry.rename(place)
