"""Searching the project's text.

Which files count and which lines match is decided here alone. Where ripgrep is installed, it only
spares us reading the files that have no match, so the answers do not depend on it.
"""

import stat
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from backtrail.code.files import Listings, project_files
from backtrail.code.ripgrep import sifted
from backtrail.edits import decode, is_binary
from backtrail.edits.text import with_line_feeds
from backtrail.protocol.errors import BacktrailError
from backtrail.timeline.disk import Disk
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.paths import name, parent
from backtrail.timeline.secrets import is_secret

if TYPE_CHECKING:
    from regex import Pattern

_SECONDS = 30
_LARGEST_FILE = 10_000_000


class Match(NamedTuple):
    path: str
    line: int
    text: str
    start: int  # where in the line it begins


def search(
    disk: Disk,
    ignores: Ignores,
    pattern: str,
    within: str,
    glob: str,
    unsaved: Mapping[str, str] = {},
) -> Iterator[Match]:
    """Matching lines, in a fixed order. Secret, binary and very large files are not searched."""
    import regex  # unlike `re`, it can time out, and lets the window's thread run meanwhile

    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, ValueError, RecursionError) as error:
        raise BacktrailError(
            f"That pattern is not valid: {error}.", "Put a backslash before a literal ( [ or {."
        ) from error
    deadline = time.monotonic() + _SECONDS

    def sift(listings: Listings) -> Listings:
        """What is on the disk says nothing of an unsaved text."""
        for folder, names in sifted(
            disk, pattern, _LARGEST_FILE, partial(_left, deadline), listings
        ):
            typed = [name(path) for path in unsaved if parent(path) == folder]
            yield folder, list({*names, *typed}) if typed else names

    try:
        for path, info in project_files(disk, ignores, within, glob, sift):
            if stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_FILE and not is_secret(path):
                text = with_line_feeds(unsaved[path]) if path in unsaved else _text_of(disk, path)
                yield from _matches_in(path, text, compiled, deadline)
    except (TimeoutError, subprocess.TimeoutExpired):
        raise BacktrailError(
            "The search took too long.", "Simplify the pattern or narrow the path."
        ) from None


def _text_of(disk: Disk, path: str) -> str:
    with suppress(OSError), open(disk.full(path), "rb") as file:
        data = file.read()
        return "" if is_binary(data) else with_line_feeds(decode(data).text)
    return ""


def _matches_in(path: str, text: str, pattern: "Pattern[str]", deadline: float) -> Iterator[Match]:
    start, number = 0, 1
    while start < len(text):
        found = pattern.search(text, start, concurrent=True, timeout=_left(deadline))
        if not found:
            return
        number += text.count("\n", start, found.start())
        first = text.rfind("\n", 0, found.start()) + 1
        start = text.find("\n", found.start()) + 1 or len(text)
        line = text[first:start].removesuffix("\n")
        # `\s` and the like can run on into the next line, so the line has to match by itself.
        if first < start and (found := pattern.search(line, timeout=_left(deadline))):
            yield Match(path, number, line, found.start())
        number += 1


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds
