"""Tools that only read."""

import re
from collections import Counter
from difflib import get_close_matches
from itertools import islice
from typing import Annotated

from backtrail.code import search as searching
from backtrail.code.files import project_files
from backtrail.edits import decode, is_binary, split_lines
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.value import counted
from backtrail.timeline.paths import name, parent
from backtrail.timeline.secrets import MASK, is_secret, names_in
from backtrail.tools.tool import Reveal, Show, described, tool
from backtrail.tools.workspace import Workspace

_MOST_LINES, _MOST_CHARACTERS, _LONGEST_LINE = 2_000, 80_000, 2_000
_MOST_MATCHES, _LONGEST_MATCH, _AROUND_MATCH = 100, 300, 50
_MOST_FILES, _MOST_COUNTED = 200, 20_000
_UNTIL_SAVED = "Until the user saves, it cannot be edited, and commands see the saved file."
CLIPPED = re.compile(r"\[… [\d,]+ more characters\]")

ProjectPath = Annotated[str, described("Relative to the project")]
Glob = Annotated[str, described("Only files that match, such as *.py or src/**/*.{ts,tsx}")]


@tool
def read_file(
    workspace: Workspace,
    path: ProjectPath,
    start: Annotated[int, described("First line, from 1", ge=0)] = 1,
    lines: Annotated[int, described("How many lines", ge=1)] = _MOST_LINES,
) -> Show:
    """Read a text file. Each line is shown after its number and a tab, which are not part of the
    file."""
    path = workspace.path(path)
    file, data = workspace.file(path)
    if unsaved := workspace.timeline.buffers.unsaved(path):
        typed = unsaved.text
        shown = _read(
            workspace, path, data if typed is None else typed.encode(errors="replace"), start, lines
        )
        which = "as it was saved" if typed is None else "with them"
        note = f"{path} has unsaved changes in the user's editor, and is shown {which}."
        return Show(f"({note} {_UNTIL_SAVED})\n{shown.text}")
    if file is None:
        raise missing(workspace, path)
    if workspace.servers:
        workspace.servers.warm(path)  # an edit is likely to follow
    return _read(workspace, path, data, start, lines, {path: file.content})


def _read(
    workspace: Workspace,
    path: str,
    data: bytes,
    start: int,
    lines: int,
    saw: dict[str, str] | None = None,
) -> Show:
    if is_binary(data):
        return Show(f"{path} is a binary file of {counted(len(data), 'byte')}.")
    text = decode(data).text
    if is_secret(path):
        names = "".join(f"\n{name}={MASK}" for name in names_in(text))
        return Show(f"{path} is a secret file. Only the names in it are shown.{names}")
    every = split_lines(workspace.timeline.secrets.mask(text))
    first, room, shown = max(start, 1), _MOST_CHARACTERS, []
    for number, line in enumerate(every[first - 1 : first - 1 + lines], first):
        shown.append(f"{number}\t{_clipped(line, _LONGEST_LINE)}")
        if (room := room - len(shown[-1])) < 0:
            break
    if len(shown) == len(every):
        return Show("\n".join(shown) or "(The file is empty.)", saw or {})
    span = f"Lines {first} to {first + len(shown) - 1}" if shown else f"There is no line {first}"
    return Show("\n".join([*shown, f"({span}. The file has {counted(len(every), 'line')}.)"]))


@tool
def reveal_secret(workspace: Workspace, path: ProjectPath) -> Reveal:
    """Ask the user to show you a secret file's values. Only if the task cannot be done without."""
    file, data = workspace.file(path := workspace.path(path))
    if file is None:
        raise missing(workspace, path)
    if not is_secret(path) or is_binary(data):
        raise BacktrailError(f"{path} is not a secret text file.", "Use read_file.")
    return Reveal(path, decode(data).text[:_MOST_CHARACTERS])


@tool
def search(
    workspace: Workspace,
    pattern: Annotated[str, described("A regex, within one line; (?i) ignores case", min_length=1)],
    path: Annotated[str, described("A file or folder; the whole project by default")] = "",
    glob: Glob = "",
) -> Show:
    """Find the lines that match a pattern, as path:line:text. Secret files are skipped, and so
    are ignored ones unless `path` names them."""
    path = _existing(workspace, path)
    typed = workspace.timeline.buffers.texts()
    found = searching.search(workspace.disk, workspace.ignores, pattern, path, glob, typed)
    matches = list(islice(found, _MOST_MATCHES + 1))
    shown = [f"{m.path}:{m.line}:{_matched(workspace, m)}" for m in matches[:_MOST_MATCHES]]
    more = ["(There are more. Narrow the search.)"] * (len(matches) > _MOST_MATCHES)
    if unsaved := sorted(typed.keys() & {match.path for match in matches}):
        more.append(
            f"(Searched with the unsaved changes in the user's editor: {', '.join(unsaved)}.)"
        )
    return Show("\n".join(shown + more) or "No line matches.")


@tool
def list_files(
    workspace: Workspace,
    path: Annotated[str, described("A folder; the whole project by default")] = "",
    glob: Glob = "",
) -> Show:
    """List the files in a folder and its subfolders. Ignored files are skipped unless `path`
    names them. Where there are too many, subfolders are shown with a count."""
    path = _existing(workspace, path)
    found = project_files(workspace.disk, workspace.ignores, path, glob)
    paths = [file for file, _ in islice(found, _MOST_COUNTED)]
    if len(paths) <= _MOST_FILES:
        return Show("\n".join(paths) or "No file matches.")
    # Go as deep as fits.
    entries: Counter[str] = Counter()
    for depth in range(path.count("/") + 1 + bool(path), 20):
        deeper = Counter(_cut(file, depth) for file in paths)
        if entries and len(deeper) > _MOST_FILES:
            break
        entries = deeper
    shown = [f"{e} ({counted(n, 'file')})" if e.endswith("/") else e for e, n in entries.items()]
    cut_short = len(shown) > _MOST_FILES or len(paths) == _MOST_COUNTED
    return Show("\n".join(shown[:_MOST_FILES] + ["(There are more. Narrow it.)"] * cut_short))


def missing(workspace: Workspace, path: str) -> BacktrailError:
    folder = parent(path)
    nearby = []
    if workspace.disk.is_folder(folder):
        nearby = [name(entry) for entry in workspace.timeline.tracker.writer.inside(folder)]
    close = get_close_matches(name(path), nearby[:2_000], n=1)
    hint = (
        f"Did you mean {path.removesuffix(name(path))}{close[0]}?"
        if close
        else "Use list_files or search to find it."
    )
    return BacktrailError(f"{path} does not exist.", hint)


def _existing(workspace: Workspace, given: str) -> str:
    path = workspace.path(given)
    if not workspace.disk.exists(path):
        raise missing(workspace, path)
    return path


def _cut(path: str, depth: int) -> str:
    parts = path.split("/")
    return path if len(parts) <= depth else "/".join(parts[:depth]) + "/"


def _matched(workspace: Workspace, match: searching.Match) -> str:
    """The line, or where the match lies far into it, as in a bundle, a little around that."""
    mask = workspace.timeline.secrets.mask  # before clipping, which could cut a secret in two
    line = mask(match.text)
    if len(line) <= _LONGEST_MATCH or match.start < _LONGEST_MATCH - _AROUND_MATCH:
        return _clipped(line, _LONGEST_MATCH)
    start = max(len(mask(match.text[: match.start])) - _AROUND_MATCH, 0)
    return f"…{_clipped(line[start:], 3 * _AROUND_MATCH)}"


def _clipped(line: str, most: int) -> str:
    line = line.rstrip("\r\n")
    return line if len(line) <= most else f"{line[:most]}[… {len(line) - most:,} more characters]"
