"""The files that a listing or a search covers."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from backtrail.timeline.disk import Disk
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.paths import name
from backtrail.timeline.walk import walk

Files = Iterator[tuple[str, os.stat_result]]


def project_files(disk: Disk, ignores: Ignores, top: str, glob: str = "") -> Files:
    """Those in `top`, in a fixed order. Ignored ones count only if `top` is ignored itself."""
    glob = glob.removeprefix("./")
    named = not disk.is_folder(top) or ignores.skipped(top)
    found = _all_in(disk, ignores, top) if named else _walked(disk, ignores, top)
    for path, info in found:
        # A glob may be meant from the project, or from the folder.
        wanted = not glob or matches(path, glob) or matches(path.removeprefix(f"{top}/"), glob)
        if wanted and (named or not ignores.ignored(path)):
            yield path, info


def _walked(disk: Disk, ignores: Ignores, top: str) -> Files:
    for listing in walk(disk, ignores, top):
        yield from sorted(listing.files)


def _all_in(disk: Disk, ignores: Ignores, path: str) -> Files:
    with suppress(OSError):
        if disk.is_folder(path):
            for entry in sorted(os.listdir(disk.full(path))):
                if not ignores.invisible(inner := f"{path}/{entry}"):
                    yield from _all_in(disk, ignores, inner)
        elif info := disk.stat(path):
            yield path, info


def matches(path: str, glob: str) -> bool:
    """A glob without a slash is matched against the name. Takes `**/` and `{a,b}`."""
    head, brace, rest = glob.partition("{")
    if brace and "}" in rest:
        alternatives, _, tail = rest.partition("}")
        return any(matches(path, head + one + tail) for one in alternatives.split(","))
    if "/" not in glob:
        return fnmatchcase(name(path), glob)
    return fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", ""))
