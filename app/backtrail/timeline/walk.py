"""Listing what the timeline covers, without reading any file."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from backtrail.protocol.steps import Unkept
from backtrail.timeline.disk import Disk, drop_if_left_over
from backtrail.timeline.ignores import Ignores

IGNORED_FOLDER = Unkept("it is an ignored folder")
UNREADABLE_FOLDER = Unkept("the folder cannot be read")


class Listing(NamedTuple):
    folder: str
    files: list[tuple[str, os.stat_result]]  # links too
    closed: Unkept | None = None  # why the folder was not entered


def walk(disk: Disk, ignores: Ignores, top: str = "") -> Iterator[Listing]:
    """`top` and each folder in it, parents first. Removes a dead process's scratch files."""
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if ignores.skipped(folder):
            yield Listing(folder, [], IGNORED_FOLDER)
            continue
        prefix = f"{folder}/" if folder else ""
        files, folders = [], []
        try:
            with os.scandir(disk.full(folder)) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if ignores.invisible(path):
                        drop_if_left_over(entry.path)
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(path)
                    else:
                        with suppress(FileNotFoundError):
                            if is_content(info := entry.stat(follow_symlinks=False)):
                                files.append((path, info))
        except OSError as error:
            if not folder:
                raise
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                yield Listing(folder, [], UNREADABLE_FOLDER)
            continue
        yield Listing(folder, files)
        waiting += sorted(folders, reverse=True)


def is_content(info: os.stat_result) -> bool:
    """Sockets, pipes and devices hold nothing to keep."""
    return stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)
