"""Whether a server suits this project, and how it may be started here."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from backtrail.code.servers.catalog import Kind
from backtrail.code.servers.results import ServerStatus
from backtrail.processes.programs import find_program
from backtrail.protocol.value import Value
from backtrail.settings.paths import home, read_small
from backtrail.timeline.paths import ancestors

# Finding ty reads these. Before Python 3.12, a thread could find them half loaded by another.
sysconfig.get_config_vars()

_PROJECT_PROGRAMS = (".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts", "node_modules/.bin")


class Launch(Value, frozen=True):
    kind: Kind
    command: tuple[str, ...]
    variables: dict[str, str]


def launch_of(
    kind: Kind, root: Path, environment: dict[str, str], trusted: bool
) -> Launch | ServerStatus:
    """How to start it, or why it cannot be."""
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    every = [str(root / folder) for folder in (*_PROJECT_PROGRAMS, *folders)]
    # The server's own PATH matters too: `#!/usr/bin/env node` would find a `.venv/bin/node`.
    allowed = folders if trusted else [f for f in folders if not _is_inside(root, f)]
    program = _program(kind, root, every if trusted else allowed)
    if program and not trusted and _is_inside(root, program):
        program = None
    program = program or _bundled(kind)
    if not program and not _program(kind, root, every):
        why = f"{kind.command[0]} is not installed."
        if kind.command[0] == "tsc":
            why = "It needs TypeScript 7, or for an older one, typescript-language-server."
        return ServerStatus(kind.name, "missing", why)
    if not program or (kind.needs_trust and not trusted):
        why = "It runs the project's code, so it starts once the project is trusted."
        return ServerStatus(kind.name, "untrusted", why)
    cache = home() / "servers" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    variables = {name: value.format(cache=cache) for name, value in kind.variables.items()}
    variables["PATH"] = os.pathsep.join(allowed)
    if sys.platform == "win32":  # else a .cmd shim would take a `node.bat` in the project for Node
        variables["NoDefaultCurrentDirectoryInExePath"] = "1"
    return Launch(kind, (program, *kind.command[1:]), environment | variables)


def is_configured(kind: Kind, root: Path, path: str = "") -> bool:
    """Whether the project has set this checker up, for `path` or as a whole."""
    # Python's checkers read their configuration at the top alone.
    folders = ["", *([] if kind.tables else ancestors(path))]
    if any(os.path.isfile(root / folder / name) for folder in folders for name in kind.markers):
        return True
    table = rf"(?m)^\s*\[+tool\.({'|'.join(kind.tables)})[.\]]"
    return bool(kind.tables and re.search(table, _text_of(root / "pyproject.toml")))


def has_old_typescript(root: Path, path: str) -> bool:
    """Whether the project compiles this file with a version before 7.

    Version 7 has other defaults and ignores options such as `baseUrl`, so it sees false errors.
    """
    return _is_before_7(
        root / f / "node_modules/typescript" for f in reversed(["", *ancestors(path)])
    )


def _program(kind: Kind, root: Path, folders: list[str]) -> str | None:
    name = os.path.expanduser(kind.command[0])
    found = find_program(str(root / name) if os.path.dirname(name) else name, folders)
    if not found or (kind.command[:2] == ("tsc", "--lsp") and _is_old_typescript(Path(found))):
        return None
    return str(root / found)


def _is_old_typescript(program: Path) -> bool:
    """Before version 7 `tsc` is no server. Its package tells, with nothing being run."""
    near = program.parent  # where a package manager puts a script in place of a link
    packages = program.resolve().parent.parent, near.parent / "typescript"
    return _is_before_7((*packages, near / "node_modules" / "typescript"))


def _is_before_7(packages: Iterable[Path]) -> bool:
    """Of the first of these that is installed."""
    manifest = next(filter(None, (_text_of(each / "package.json") for each in packages)), "")
    return bool(re.search(r'"version":\s*"[0-6]\.', manifest))


def _bundled(kind: Kind) -> str | None:
    if kind.command[0] == "ty":
        with suppress(ImportError, FileNotFoundError):
            from ty import find_ty_bin

            return find_ty_bin()
    return None


def _is_inside(root: Path, path: str) -> bool:
    """Relative paths are, since a server runs in the project."""
    full = root / path
    return any(
        Path(form(full)).is_relative_to(root) for form in (os.path.abspath, os.path.realpath)
    )


def _text_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return read_small(file).decode(errors="replace").replace("\r\n", "\n")
    return ""
