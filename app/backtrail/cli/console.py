"""Writing to the terminal, asking on it, and the exit statuses."""

import asyncio
import json
import os
import re
import sys
import threading
from argparse import Namespace
from concurrent.futures import Future
from typing import TextIO

from backtrail.protocol.errors import BacktrailError, NeedsConsent, WrongUsage

DONE, FAILED, WRONG_USAGE, WAITING = range(4)
INTERRUPTED = 130
# Text from files and models stays text: it may not move the cursor or retitle the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def write(text: str, end: str = "\n", stream: TextIO | None = None) -> None:
    text = _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
    print(text, end=end, file=stream or sys.stdout, flush=True)


def report_error(error: BacktrailError, arguments: Namespace) -> int:
    """Returns the exit status."""
    warn(f"backtrail: {error}")
    if arguments.json:
        print(json.dumps({"error": error.cause, "action": error.action}), flush=True)
    if isinstance(error, NeedsConsent):
        return WAITING
    return WRONG_USAGE if isinstance(error, WrongUsage) else FAILED


def warn(text: str) -> None:
    write(text, stream=sys.stderr)


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


async def ask(question: str) -> str:
    """A line from the terminal. It is read on a daemon thread, so that Ctrl+C need not wait."""
    write(question, end=" ", stream=sys.stderr)
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(_read_line()), daemon=True).start()
    return os.fsdecode(await asyncio.wrap_future(line)).strip()


def _read_line() -> bytes:
    try:
        return os.read(0, 1 << 16)
    except OSError:  # the terminal has gone
        return b""


async def agrees(question: str) -> bool:
    return has_terminal() and (await ask(f"{question} [y/N]")).lower() in ("y", "yes")
