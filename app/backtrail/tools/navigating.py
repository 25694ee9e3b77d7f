"""Tools that know what a name means, through a language server."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import groupby, islice
from typing import Annotated, Literal, TypeVar

from backtrail.code.outline import outline
from backtrail.code.search import search
from backtrail.code.servers import lookups, renaming
from backtrail.code.servers.asking import MOST_MENTIONS
from backtrail.code.servers.client import Client
from backtrail.code.servers.documents import Lines
from backtrail.code.servers.lookups import Place
from backtrail.code.servers.manager import NoAnswer
from backtrail.code.servers.targets import Target, whole_word
from backtrail.edits import EditRefused, decode
from backtrail.problems.output import indentation
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.steps import Change, File
from backtrail.store.contents import name_of
from backtrail.timeline.secrets import is_secret
from backtrail.tools.reading import missing
from backtrail.tools.tool import Show, Write, described, tool
from backtrail.tools.workspace import Workspace

T = TypeVar("T")
_SECONDS, _OUTLINE_SECONDS = 30, 3  # an outline can be had without the server
_MOST_PLACES, _MOST_SYMBOLS, _LONGEST_LINE, _LONGEST_HOVER = 100, 400, 160, 4_000
_LONGEST_BODY = 40

Line = Annotated[int, described("A line that has the name, if it is ambiguous", ge=0)]
Action = Annotated[
    Literal["definition", "references", "hover", "symbols"],
    described("definition, references, hover or symbols", extra_json_schema={"type": "string"}),
]


@tool
def look_up(
    workspace: Workspace, action: Action, path: str = "", name: str = "", line: Line = 0
) -> Show:
    """Find the definition, references or type (hover) of a name that occurs in the file `path`.
    `symbols` outlines a file, or given only a name, finds definitions in the project."""
    path = workspace.path(path)
    target = Target(path, name, line or None)
    if action == "symbols" and (name or not workspace.disk.is_folder(path)):
        return Show(_definitions_of(workspace, target) if name else _outline(workspace, path))
    if not (name and path):
        raise BacktrailError(
            "Give a file's path" + (" or" if action == "symbols" else " and") + " a name."
        )
    _source(workspace, path)
    if action == "hover":
        text = _ask(workspace, path, partial(lookups.hover, target=target))
        text = workspace.timeline.secrets.mask(text)[:_LONGEST_HOVER]
    elif action == "definition":
        mentions = partial(_mentions, workspace, target)
        places = _ask(
            workspace, path, partial(lookups.definition, target=target, mentions=mentions)
        )
        text = _shown(workspace, places) + (_body(workspace, places[0]) if len(places) == 1 else "")
    else:
        job = partial(lookups.references, target=target, mentions=_mentions(workspace, target))
        text = _shown(workspace, _ask(workspace, path, job))
    return Show(text or f"The language server knows nothing of {name} there. Use search.")


@tool
def rename_symbol(
    workspace: Workspace, path: str, name: str, new_name: str, line: Line = 0
) -> Write:
    """Rename a symbol that occurs in the file `path`, in all code that uses it. Strings and
    comments may keep the old name."""
    target = Target(workspace.path(path), name, line or None)
    _source(workspace, target.path)
    if not re.fullmatch(r"[#']?(?!\d)[\w$]+", new_name):
        raise BacktrailError(f"{new_name!r} is not a name.", "Give the bare new name.")
    mentions = _mentions(workspace, target)
    job = partial(renaming.rename, target=target, new=new_name, mentions=mentions)
    changes, contents = [], {}
    for changed, (old, new) in sorted(_ask(workspace, target.path, job).items()):
        if workspace.path(changed) != changed or not workspace.ignores.covers(changed):
            raise BacktrailError(f"That would change {changed}, which is not the project's own.")
        file, data = _source(workspace, changed)
        if (source := decode(data)).text != old:
            raise BacktrailError(f"{changed} changed meanwhile. Nothing was renamed.", "Try again.")
        try:
            data = source.encode(new)
        except EditRefused as error:
            raise BacktrailError(f"{changed}: {error}") from error
        contents[name_of(data)] = data
        changes.append(Change(changed, file, File(name_of(data), file.mode)))
    if not changes:
        raise BacktrailError(f"The language server cannot rename {name}.", "Use search and edits.")
    return Write(tuple(changes), contents)


def _ask(
    workspace: Workspace, path: str, job: Callable[[Client], T], seconds: float = _SECONDS
) -> T:
    if workspace.servers is None:
        raise NoAnswer("Language servers are off.", "Use search instead.")
    return workspace.servers.ask(path, job, seconds)


def _source(workspace: Workspace, path: str) -> tuple[File, bytes]:
    file, data = workspace.file(path)
    if file is None:
        raise missing(workspace, path)
    if is_secret(path):
        raise BacktrailError(f"{path} is a secret file.", "read_file shows the names in it.")
    return file, data


def _files_with(workspace: Workspace, pattern: str, within: str = "", glob: str = "") -> list[str]:
    """One more than a server is shown, if there are so many."""
    matches = search(workspace.disk, workspace.ignores, pattern, within, glob)
    paths = (path for path, _ in groupby(match.path for match in matches))
    return list(islice(paths, MOST_MENTIONS + 1))


def _mentions(workspace: Workspace, target: Target) -> list[str]:
    extensions = workspace.servers.extensions_like(target.path) if workspace.servers else []
    if not (extensions and target.word):
        return []
    return _files_with(workspace, whole_word(target.word), glob=f"*{{{','.join(extensions)}}}")


def _outline(workspace: Workspace, path: str) -> str:
    data, symbols = _source(workspace, path)[1], []
    with suppress(NoAnswer):
        symbols = _ask(workspace, path, partial(lookups.outline, path=path), _OUTLINE_SECONDS)
    lines = Lines(decode(data).text)
    depths = {symbol.line: len(symbol.parents) for symbol in reversed(symbols or outline(data))}
    shown = [
        f"{line}\t{'  ' * depth}{_code(workspace, lines, line)}"
        for line, depth in sorted(depths.items())[:_MOST_SYMBOLS]
    ]
    shown += ["(There are more.)"] * (len(depths) > _MOST_SYMBOLS)
    return "\n".join(shown) or f"No definitions were found in {path}. Use read_file."


def _definitions_of(workspace: Workspace, target: Target) -> str:
    word = target.word
    paths = _files_with(workspace, f"(?i){re.escape(word)}", target.path)
    if cut_short := len(paths) > MOST_MENTIONS:
        # The name is common, so look only where a line seems to define something.
        defining = r"(?i)\b(def|class|fn|func|function|struct|enum|interface|trait|type)\b.*"
        paths = _files_with(workspace, defining + re.escape(word), target.path)
    places: list[Place] = []
    unanswered = set(paths)
    for group in workspace.servers.by_server(paths) if workspace.servers else []:
        with suppress(NoAnswer):
            job = partial(lookups.symbols, query=word, mentions=group)
            places += _ask(workspace, group[0], job, _OUTLINE_SECONDS)
            unanswered -= set(group)
    for path in unanswered:
        with suppress(BacktrailError):
            symbols = outline(_source(workspace, path)[1])
            places += [Place(path, s.line) for s in symbols if word.lower() in s.name.lower()]
    text = (
        _shown(workspace, sorted(set(places))) or f"No definition of {word} was found. Use search."
    )
    return text + "\n(The name is common, so some may be missing. Give a folder.)" * cut_short


def _shown(workspace: Workspace, places: list[Place]) -> str:
    @cache
    def lines_of(path: str) -> Lines | None:
        with suppress(BacktrailError):  # it is secret, or outside the project
            return Lines(decode(_source(workspace, workspace.path(path))[1]).text)
        return None

    shown = [
        f"{path}:{line}:{_code(workspace, lines, line)}"
        if (lines := lines_of(path))
        else f"{path}:{line} (not readable here; hover tells its type)"
        for path, line in places[:_MOST_PLACES]
    ]
    more = len(places) - len(shown)
    return "\n".join(shown + [f"(There are {more:,} more.)"] * bool(more))


def _body(workspace: Workspace, place: Place) -> str:
    """The rest of a definition, by its indentation. It would be the model's next request."""
    try:
        text = decode(_source(workspace, workspace.path(place.path))[1]).text
    except BacktrailError:
        return ""
    lines = Lines(workspace.timeline.secrets.mask(text))
    depth, last = indentation(lines.line(place.line - 1)), place.line
    for number in range(place.line + 1, place.line + _LONGEST_BODY + 2):
        if code := (line := lines.line(number - 1)).strip():
            if indentation(line) <= depth and (indentation(line) < depth or code[0] not in "{})]"):
                break
            last = number
    numbers = range(place.line + 1, min(last, place.line + _LONGEST_BODY) + 1)
    shown = "".join(f"\n{n}\t{_shortened(lines.line(n - 1))}" for n in numbers)
    return shown + "\n(It may go on.)" * (last >= place.line + _LONGEST_BODY - 2)


def _code(workspace: Workspace, lines: Lines, number: int) -> str:
    return _shortened(workspace.timeline.secrets.mask(lines.line(number - 1)).strip())


def _shortened(code: str) -> str:
    return code if len(code) <= _LONGEST_LINE else f"{code[:_LONGEST_LINE]}…"
