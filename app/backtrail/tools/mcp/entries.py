"""The `mcpServers` files: what they say, and what that comes to on this machine."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.models import KEY_VARIABLES
from backtrail.protocol.value import Value
from backtrail.settings.config import Positive
from backtrail.settings.json_files import JsonFile
from backtrail.settings.paths import home, write_whole

_LARGEST_FILE = 100_000
_LISTS = ("mcpServers", "servers")  # the second is VS Code's
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}:]++(?::[^-{}][^{}]*+)?)(?::-([^}]*+))?\}")
_ROOT_VARIABLES = ("workspaceFolder", "CLAUDE_PROJECT_DIR")
_NOT_READ = {"envFile": "env", "serverUrl": "url", "httpUrl": "url"}
_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s|sh|bash|rb|pl|php|lua|go|jar|ps1|bat|cmd|exe)$")


class Entry(Value, frozen=True, omit_defaults=True):
    type: Literal["", "stdio", "http", "streamable-http", "streamableHttp", "sse"] = ""
    command: str = ""
    args: tuple[str | int | float, ...] = ()
    env: dict[str, str | int | float | bool] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    timeout: Positive = 120  # seconds, for one call
    disabled: bool = False
    enabled: bool = True
    disabled_tools: tuple[str, ...] = msgspec.field(default=(), name="disabledTools")

    @property
    def words(self) -> list[str]:
        return [self.command, *map(str, self.args)]

    @property
    def texts(self) -> list[str]:
        others = self.cwd, self.url, *self.env.values(), *self.headers.values()
        return [*self.words, *map(str, others)]


class Configured(Value, frozen=True):
    name: str
    file: Path
    entry: Entry
    of_project: bool
    fingerprint: str  # of the entry, and of the project's scripts that a project's entry names

    @property
    def variables(self) -> list[str]:
        """Those of the person's environment that it names."""
        named = {name for text in self.entry.texts for name, _ in _VARIABLE.findall(text)}
        return sorted(named - {*_ROOT_VARIABLES, "userHome"})

    @property
    def shown(self) -> str:
        """For a project's entry, all that the person agrees to by allowing it."""
        entry = self.entry
        lines = [shlex.join(entry.words) if entry.command else entry.url]
        if self.of_project:
            lines += [f"in {entry.cwd}"] * bool(entry.cwd)
            lines += [f"with {name}={value}" for name, value in entry.env.items()]
            lines += [f"with the header {name}: {value}" for name, value in entry.headers.items()]
        return "\n".join(
            line.encode("unicode_escape").decode() if not line.isprintable() else line
            for line in lines
        )


def own_file() -> Path:
    return home() / "mcp.json"


def files(root: Path | None) -> list[Path]:
    """An earlier file's server hides a later one's, so a project cannot stand in for the person."""
    return [own_file(), *([root / ".backtrail/mcp.json", root / ".mcp.json"] if root else [])]


def read(file: Path, root: Path) -> Iterator[Configured | BacktrailError]:
    """An error for each entry that is malformed. Raises if the whole file is."""
    document = _opened(file)
    for key in _lists_in(document):
        for name in document.read(dict[str, Any], key):
            try:
                entry = _entry(document, key, name)
            except BacktrailError as error:
                yield error
            else:
                of_project = file != own_file()
                mark = fingerprint(entry, root if of_project else None)
                yield Configured(name, file, entry, of_project, mark)


def add(pasted: str) -> list[str]:
    """Put servers in the person's own file, keeping its comments. Returns their names."""
    if len(pasted) > _LARGEST_FILE:
        raise BacktrailError(f"The JSON is over {_LARGEST_FILE:,} characters.")
    pasted = re.sub(r"(?m)^```.*", "", pasted)  # copied from a README's source
    if pasted.lstrip().startswith('"'):  # copied from within a file
        pasted = f"{{{pasted}\n}}"
    given = JsonFile("The JSON", pasted, comments=True)
    place = [key for key in _LISTS if key in given.read(dict[str, Any])][:1]
    new = given.read(dict[str, Any], *place)
    if not new or any(isinstance(new.get(key), str) for key in ("command", "url")):
        raise BacktrailError("The JSON names no server.", 'Write {"NAME": {"command": …}}.')
    for name in new:
        _entry(given, *place, name)
    own = _opened(own_file())
    keys = _lists_in(own)
    if taken := [name for key in keys for name in own.read(dict[str, Any], key) if name in new]:
        raise BacktrailError(f"{own_file()} has a server {taken[0]} already.", "Rename this one.")
    if keys:
        start = own.offset_of((keys[0],)) + 1
        members = json.dumps(new, indent=2)[1:-2].replace("\n", "\n  ")
        text = own.text[:start] + members + "," * bool(own.data[keys[0]]) + own.text[start:]
    else:
        text = json.dumps(own.data | {_LISTS[0]: new}, indent=2) + "\n"
    write_whole(own_file(), text)
    return list(new)


def resolved(server: Configured, root: Path) -> Entry:
    """With its variables filled in, and a `cwd`."""
    if server.of_project and (keys := set(server.variables) & set(KEY_VARIABLES)):
        raise BacktrailError(f"It asks for {min(keys)}, and a project's server gets no model key.")

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name in _ROOT_VARIABLES:
            return str(root)
        if name == "userHome":
            return str(Path.home())
        if name.startswith("input:"):
            raise BacktrailError(f"{found[0]} is not asked for.", "Use ${A_VARIABLE} in its place.")
        if name not in os.environ and default is None:
            raise BacktrailError(f"The variable {name} is not set.", "Set it, and start Backtrail.")
        return os.environ.get(name) or default or ""

    def filled(text: object) -> str:
        return _VARIABLE.sub(value, text) if isinstance(text, str) else json.dumps(text)

    entry = server.entry
    command, cwd, *args = (
        os.path.expanduser(filled(word)) for word in (entry.command, entry.cwd, *entry.args)
    )
    return replace(
        entry,
        command=command,
        args=tuple(args),
        # `npx` and `python -m` prefer the current folder's code, which may be a stranger's.
        cwd=str(root / cwd if cwd or server.of_project else neutral_folder()),
        env={name: filled(text) for name, text in entry.env.items()},
        url=filled(entry.url),
        headers={name: filled(text) for name, text in entry.headers.items()},
    )


def neutral_folder() -> Path:
    return home() / "mcp" / "work"


def fingerprint(entry: Entry, root: Path | None) -> str:
    switched_on = replace(entry, disabled=False, enabled=True)
    digest = hashlib.sha256(ascii(msgspec.to_builtins(switched_on)).encode())

    def placed(word: str) -> str:
        return _VARIABLE.sub(lambda m: str(root) if m[1] in _ROOT_VARIABLES else m[2] or "", word)

    words = [part for word in entry.words for part in placed(word).split()]
    for word in [*map(placed, entry.words), *words] if root else ():
        if root and (word == placed(entry.command) or _SCRIPT.search(word) or ".backtrail" in word):
            path = Path(os.path.abspath(root / placed(entry.cwd) / word))
            with suppress(OSError, ValueError):
                # A link to the system's Python, as in a virtual environment, is not the project's.
                if path.is_file() and path.resolve().is_relative_to(root):
                    digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _opened(file: Path) -> JsonFile:
    try:
        if not file.is_file():
            return JsonFile(file, "")
        if file.stat().st_size > _LARGEST_FILE:
            raise BacktrailError(f"{file} is over {_LARGEST_FILE:,} bytes.", "Shorten it.")
        return JsonFile(file, file.read_bytes(), comments=True)
    except OSError as error:
        raise BacktrailError(f"{file} cannot be read: {error.strerror}.") from error


def _lists_in(document: JsonFile) -> list[str]:
    members = document.read(dict[str, Any])
    keys = [key for key in _LISTS if key in members]
    if not keys and (others := [key for key in members if key not in ("$schema", "inputs")]):
        raise document.error_at((others[0],), "Expected `mcpServers`")
    return keys


def _entry(document: JsonFile, *place: str) -> Entry:
    entry, known = document.read(Entry, *place), Entry.__struct_encode_fields__
    # Other programs' keys are common in a shared file, so only a slip of the pen is refused.
    for key in document.read(dict[str, Any], *place):
        if key in _NOT_READ:
            raise document.error_at((*place, key), f"Use `{_NOT_READ[key]}` in place of this key")
        if key not in known and (meant := get_close_matches(key.lower(), known, 1, 0.8)):
            raise document.error_at((*place, key), f"Unknown key; `{meant[0]}` is the nearest")
    if bool(entry.command) == bool(entry.url):
        raise document.error_at(place, "Expected either `command` or `url`")
    if entry.type and (entry.type == "stdio") != bool(entry.command):
        raise document.error_at((*place, "type"), "`stdio` goes with `command`, others with `url`")
    if entry.url and not entry.url.startswith(("http://", "https://", "${")):
        raise document.error_at((*place, "url"), "Expected http:// or https://")
    return entry
