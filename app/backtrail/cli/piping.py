"""Output that was saved, or is piped in."""

import os
import stat
import sys
import threading
from contextlib import nullcontext, suppress

from backtrail.cli.console import warn
from backtrail.processes.output import plain
from backtrail.protocol.errors import BacktrailError

LARGEST_MB = 200
_EACH_END = 1_000_000  # characters
_QUIET_SECONDS = 3


def read_output(name: str) -> str:
    """Of a file, or with `-`, of standard input."""
    if not (data := _read(name)):
        return ""
    from backtrail.edits import decode

    return decode(data).text


def read_piped() -> str:
    """What a pipe or a file has for standard input. Questions are then asked on the terminal."""
    mode = os.fstat(sys.stdin.fileno()).st_mode if sys.stdin else 0
    if not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
        return ""
    hint = "Reading standard input to its end. To give none, add `< /dev/null`."
    timer = threading.Timer(_QUIET_SECONDS, warn, [hint])
    timer.start()
    try:
        text = read_output("-")
    finally:
        timer.cancel()
    if "\0" in text:
        raise BacktrailError("The piped input is not text.", "Pipe in a program's output.")
    if sys.stderr.isatty():
        with suppress(OSError), open("CONIN$" if sys.platform == "win32" else "/dev/tty") as keys:
            os.dup2(keys.fileno(), 0)
    if len(text) > 2 * _EACH_END:  # all of it would hold up the folder's owner for seconds
        text = f"{text[:_EACH_END]}\n[…]\n{text[-_EACH_END:]}"
    return plain(text)


def _read(name: str) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            data = file.read(LARGEST_MB * 1_000_000 + 1)
    except OSError as error:
        action = "Name a file of saved output, or - for standard input."
        raise BacktrailError(f"Cannot read {name}: {error.strerror}.", action) from error
    if len(data) > LARGEST_MB * 1_000_000:
        what, action = "The input" if name == "-" else name, "as with `tail -n 100000`"
        raise BacktrailError(
            f"{what} is larger than {LARGEST_MB} MB.", f"Pass the part with the errors, {action}."
        )
    return data
