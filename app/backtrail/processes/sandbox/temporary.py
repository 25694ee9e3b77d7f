"""A /tmp of the command's own, with what it needs from the machine's /tmp shown inside."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from backtrail.processes.sandbox.mounts import Mounts

_TMP = Path("/tmp")
# Not /tmp itself, where a name that a program picks (pytest-of-me) may be a read-only one.
_TMPDIR = "/tmp/sandboxed"
_NAMES_PLACES = re.compile(r".*(PATH|HOME|ROOT|PREFIX|_ENV|_DIR|_FILE)")
_NAMED = re.compile(r"(>\s*['\"]?)?(?<![\w./-])(/tmp/[^\s'\";:|&<>()]+)")
_PROJECT_MARKS = ("pyvenv.cfg", ".git", "pyproject.toml", "package.json", "go.mod", "Cargo.toml")


def own_tmp(
    mounts: Mounts, folder: Path, root: Path, text: str, variables: Mapping[str, str]
) -> dict[str, str]:
    """Show `folder` as /tmp, and return the variables to set."""
    (folder / Path(_TMPDIR).name).mkdir(mode=0o700, parents=True, exist_ok=True)
    mounts.writable(_TMP, folder)
    places = {str(root), *_in_variables(variables), *_in_command(text, folder)}
    interpreters = {f"{place}/{name}" for place in places for name in ("python", "bin/python")}
    found = {place for place in places | interpreters if os.path.exists(place)}
    for place in found | set(map(os.path.realpath, found)):
        if place.startswith("/tmp/") and (name := place.split("/")[2]).strip("."):
            if (folder / name).is_symlink():  # bubblewrap would follow it to mount
                (folder / name).unlink()
            mounts.read_only(_TMP / name)
    return dict.fromkeys(("TMPDIR", "TMP", "TEMP"), _TMPDIR)


def _in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if _NAMES_PLACES.fullmatch(name):
            yield from (place for place in value.split(os.pathsep) if place.startswith("/"))


def _in_command(text: str, folder: Path) -> Iterator[str]:
    """Files and projects that it names, unless it writes them or has its own of that name."""
    for redirected, place in _NAMED.findall(text):
        own = folder / place.removeprefix("/tmp/").lstrip("/")
        is_project = any(os.path.exists(f"{place}/{mark}") for mark in _PROJECT_MARKS)
        has_own = os.path.isfile(own) and os.path.getsize(own)  # mounting leaves an empty one
        if (is_project or os.path.isfile(place)) and not (redirected or has_own):
            yield place
