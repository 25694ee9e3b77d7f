"""The project's own files: neither ignored nor in an ignored folder."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from backtrail.timeline.disk import Disk
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.paths import name
from backtrail.timeline.walk import walk


def project_files(
    disk: Disk, ignores: Ignores, folder: str, glob: str = ""
) -> Iterator[tuple[str, os.stat_result]]:
    for listing in walk(disk, ignores, folder):
        for path, info in sorted(listing.files):
            if matches(path, glob) and not ignores.ignored(path):
                yield path, info


def matches(path: str, glob: str) -> bool:
    """A glob without a slash is matched against the name. Takes `**/` and `{a,b}`."""
    head, brace, rest = glob.partition("{")
    if brace and "}" in rest:
        alternatives, _, tail = rest.partition("}")
        return any(matches(path, head + one + tail) for one in alternatives.split(","))
    if "/" not in glob:
        return not glob or fnmatchcase(name(path), glob)
    return fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", ""))
