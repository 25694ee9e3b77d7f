"""Searching the project's text, with ripgrep where it is installed."""

import base64
import json
import os
import shutil
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from backtrail.code.files import matches, project_files
from backtrail.edits import decode, is_binary
from backtrail.protocol.errors import BacktrailError
from backtrail.timeline.disk import Disk
from backtrail.timeline.ignores import DEFAULTS, Ignores
from backtrail.timeline.secrets import is_secret

_SECONDS = 30
_LARGEST_FILE = 10_000_000
_TOO_SLOW = "The search took too long. Simplify the pattern or narrow the path."


class Match(NamedTuple):
    path: str
    line: int
    text: str


Matches = Generator[Match, None, None]


def search(disk: Disk, ignores: Ignores, pattern: str, within: str, glob: str) -> Matches:
    """Matching lines, as they are found. Secret files are not searched. Close it when done."""
    ripgrep = shutil.which("rg")
    found = (
        _with_ripgrep(ripgrep, disk, pattern, within)
        if ripgrep
        else _in_python(disk, ignores, pattern, within, glob)
    )
    asked_for_ignored = ignores.skipped(within) or not ignores.covers(within)
    with closing(found):
        for match in found:
            wanted = matches(match.path, glob) and not is_secret(match.path)
            if wanted and (asked_for_ignored or ignores.covers(match.path)):
                yield match


def _with_ripgrep(program: str, disk: Disk, pattern: str, within: str) -> Matches:
    options = ["--json", "--no-config", "--hidden", "--no-require-git", "--no-messages"]
    options += [f"--max-filesize={_LARGEST_FILE}", "--glob=!.git", "--crlf"]
    if not any(f"/{folder}" in f"/{within}/" for folder in DEFAULTS):
        options += [f"--glob=!{folder}" for folder in DEFAULTS]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [program, *options, f"--regexp={pattern}", "--", f"./{within}"],
            cwd=disk.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process,
    ):
        timer = threading.Timer(_SECONDS, process.kill)
        timer.start()
        try:
            for line in process.stdout or ():
                if line.startswith(b'{"type":"match"') and line.endswith(b"\n"):
                    data = json.loads(line)["data"]
                    path = os.fsdecode(_bytes(data["path"])).replace(os.sep, "/")
                    text = decode(_bytes(data["lines"])).text
                    yield Match(path.removeprefix("./"), data["line_number"], text)
            if process.wait() < 0:
                raise BacktrailError(_TOO_SLOW)
        finally:
            timer.cancel()
            process.kill()
        errors.seek(0)
        if process.returncode > 1 and (said := errors.read(1000).decode(errors="replace")):
            raise BacktrailError(f"That pattern is not valid: {said.strip()}")


def _bytes(field: dict[str, Any]) -> bytes:
    return str(field["text"]).encode() if "text" in field else base64.b64decode(field["bytes"])


def _in_python(disk: Disk, ignores: Ignores, pattern: str, within: str, glob: str) -> Matches:
    import regex  # unlike `re`, it can time out, and lets the window's thread run meanwhile

    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except regex.error as error:
        raise BacktrailError(f"That pattern is not valid: {error}") from error
    deadline = time.monotonic() + _SECONDS
    only = None if disk.is_folder(within) else disk.stat(within)
    for path, info in [(within, only)] if only else project_files(disk, ignores, within, glob):
        data = b""
        if stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_FILE:
            with suppress(OSError), open(disk.full(path), "rb") as file:
                data = file.read()
        text = "" if is_binary(data) else decode(data).text.replace("\r\n", "\n")
        start, line = 0, 1
        while start < len(text):
            try:
                left = max(deadline - time.monotonic(), 1e-6)
                found = compiled.search(text, start, concurrent=True, timeout=left)
            except TimeoutError:
                raise BacktrailError(_TOO_SLOW) from None
            if not found:
                break
            line += text.count("\n", start, found.start())
            first = text.rfind("\n", 0, found.start()) + 1
            start = text.find("\n", found.start()) + 1 or len(text)
            yield Match(path, line, text[first:start])
            line += 1
