"""A small map of the project. Both its size and the work of making it have a fixed limit."""

import os
import re
import stat
from bisect import bisect
from collections import deque
from contextlib import suppress
from itertools import accumulate, islice
from typing import NamedTuple

from backtrail.code.files import inside
from backtrail.edits.names import definitions
from backtrail.protocol.value import counted, printable
from backtrail.timeline.disk import Disk, is_subfolder
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.secrets import is_secret

_ROOM = 1_500  # characters
_MOST_ENTRIES, _MOST_IN_FOLDER, _MOST_FOLDERS = 600, 150, 40
_MOST_OUTLINED, _MOST_BYTES, _MOST_NAMES = 30, 60_000, 6
_TOP_FILES_ROOM, _MOST_LISTED = 400, 30
_KEY_FILE = re.compile(
    r"README.*|AGENTS\.md|pyproject\.toml|setup\.py|manage\.py|requirements\.txt|package\.json"
    r"|tsconfig\.json|Cargo\.toml|go\.mod|Makefile|CMakeLists\.txt|pom\.xml|build\.gradle.*"
    r"|Gemfile|Dockerfile"
)
_ASIDE = {"test", "tests", "__tests__", "docs", "examples", "dist", "build", "vendor"}
_SOURCE = re.compile(r".*\.(py|[cm]?[jt]sx?|go|rs|[ch](pp)?|cc|java|kt|cs|rb|php|swift|lua)")


class _Folder(NamedTuple):
    files: list[str]
    folders: list[str]  # as paths
    whole: bool  # false if it has more entries than were looked at


def project_map(disk: Disk, ignores: Ignores) -> str:
    """A line for each folder, in as much detail as fits: definitions, file names, or counts."""
    folders = _survey(disk, ignores)
    if all(f.whole and set(f.folders) <= folders.keys() for f in folders.values()):
        paths = [inside(path, file) for path, folder in folders.items() for file in folder.files]
        for names in (_top_level_names(disk, paths), {}):
            if len(text := _in_full(folders, names)) <= _ROOM:
                return text or "The project has no files."
    return _in_brief(folders)


def _survey(disk: Disk, ignores: Ignores) -> dict[str, _Folder]:
    """Shallow folders first, until the allowance is spent."""
    found: dict[str, _Folder] = {}
    waiting, left = deque([""]), _MOST_ENTRIES
    while waiting and left > 0 and len(found) < _MOST_FOLDERS:
        folder, entries = waiting.popleft(), []
        with suppress(OSError), os.scandir(disk.full(folder)) as listing:
            entries = list(islice(listing, _MOST_IN_FOLDER + 1))
        left -= len(entries)
        here = found[folder] = _Folder([], [], len(entries) <= _MOST_IN_FOLDER)
        for entry in sorted(entries, key=lambda entry: (entry.name[0] == ".", entry.name)):
            if ignores.invisible(path := inside(folder, entry.name)):
                continue
            if not is_subfolder(entry):
                here.files.extend([entry.name] * (not ignores.ignored(path)))
            elif not ignores.skipped(path):
                here.folders.append(path)
        waiting += here.folders
    return found


def _top_level_names(disk: Disk, paths: list[str]) -> dict[str, str]:
    sources = [path for path in paths if _SOURCE.fullmatch(path) and not is_secret(path)]
    names, left = {}, _MOST_BYTES
    for path in sources if len(sources) <= _MOST_OUTLINED else ():
        with suppress(OSError):
            info = disk.stat(path)
            if info and stat.S_ISREG(info.st_mode) and info.st_size <= left:
                left -= info.st_size
                found = definitions(disk.read(path, info)[2] or b"", outermost=True)
                public = list(dict.fromkeys(name for _, _, name in found if name[0] != "_"))
                shown = public[:_MOST_NAMES] + ["…"] * (len(public) > _MOST_NAMES)
                names[path] = f" ({' '.join(shown)})" if shown else ""
    return names


def _in_full(folders: dict[str, _Folder], names: dict[str, str]) -> str:
    return printable(
        "\n".join(
            f"{path or '.'}/: " + ", ".join(f + names.get(inside(path, f), "") for f in here.files)
            for path, here in sorted(folders.items())
            if here.files
        )
    )


def _in_brief(folders: dict[str, _Folder]) -> str:
    top = folders[""]
    named, room = [], _TOP_FILES_ROOM
    for file in sorted(top.files, key=lambda file: not _KEY_FILE.fullmatch(file)):
        if (room := room - len(printable(file)) - 2) >= 0:
            named.append(printable(file))
    more = ["…"] * (len(named) < len(top.files) or not top.whole)
    lines = {"": f"./: {', '.join(named + more)}"} if top.files else {}
    ending = "(Not all is shown.)"
    room = _ROOM - len(lines.get("", "")) - len(ending) - 1
    for path, here in folders.items():
        inner = {each: printable(f"{each}/{_summary(folders.get(each))}") for each in here.folders}
        sizes = list(accumulate(len(line) + 1 for line in inner.values()))
        if not path:
            inner = dict(islice(inner.items(), bisect(sizes, room)))
        elif not (inner and path in lines and sizes[-1] <= room and inner.keys() <= folders.keys()):
            continue  # below the top, a folder's count says more than some of its folders would
        elif here.whole and not here.files:
            room += len(lines.pop(path)) + 1  # it only leads to the others
        lines |= inner
        room -= sum(len(line) + 1 for line in inner.values())
    for path, here in folders.items():  # what room is left names the files of the code itself
        if path and path in lines and _is_code(path, here):
            line = printable(f"{path}/: {', '.join(here.files)}")
            line += f", and {counted(len(here.folders), 'folder')}" * bool(here.folders)
            if (longer := len(line) - len(lines[path])) <= room:
                lines[path], room = line, room - longer
    return "\n".join([*(lines[path] for path in sorted(lines)), ending])


def _is_code(path: str, folder: _Folder) -> bool:
    sources = sum(bool(_SOURCE.fullmatch(file)) for file in folder.files)
    is_aside = not _ASIDE.isdisjoint(path.split("/"))
    return folder.whole and len(folder.files) < 2 * sources <= 2 * _MOST_LISTED and not is_aside


def _summary(folder: _Folder | None) -> str:
    if folder is None:
        return ""
    counts = {"file": len(folder.files), "folder": len(folder.folders)}
    parts = [
        ("" if folder.whole else "over ") + counted(n, noun) for noun, n in counts.items() if n
    ]
    return f": {', '.join([*parts, *filter(_KEY_FILE.fullmatch, folder.files)]) or 'empty'}"
