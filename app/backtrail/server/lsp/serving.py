"""Running the server on standard input and output."""

import asyncio
import os
import tempfile
import threading
from argparse import Namespace
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from lsprotocol import types
from pygls.io_ import run_async
from pygls.lsp.server import LanguageServer

from backtrail.processes.signals import cancel_on_signals
from backtrail.protocol.terms import Wishes
from backtrail.server.lsp.door import Door
from backtrail.server.lsp.screen import Screen

_INTERRUPTED = 130


def run_command(arguments: Namespace) -> int:
    # The protocol gets copies, so that no plugin's print and no child process can reach it.
    source, sink = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with (
        tempfile.TemporaryDirectory(prefix="backtrail-answers-") as pages,
        suppress(KeyboardInterrupt, asyncio.CancelledError),
    ):
        return asyncio.run(_serve(arguments, source, _Output(os.fdopen(sink, "wb")), Path(pages)))
    return _INTERRUPTED


async def _serve(arguments: Namespace, source: int, output: "_Output", pages: Path) -> int:
    task, server = cancel_on_signals(), LanguageServer("backtrail", version("backtrail"))
    wishes = Wishes(arguments.model, arguments.budget, arguments.token_budget)
    door = Door(server, Screen(server, pages), arguments.project, wishes, arguments.allow_broad)
    shut_down, exited = threading.Event(), threading.Event()
    # Its own would end the process before the folder is closed.
    del server.protocol.fm.builtin_features[types.EXIT]
    server.feature(types.EXIT)(lambda _: exited.set())
    server.feature(types.SHUTDOWN)(lambda _: shut_down.set())
    server.protocol.set_writer(output)
    try:
        with suppress(asyncio.IncompleteReadError):
            await run_async(exited, _reader(source), server.protocol)
    finally:
        await door.close(patiently=not task.cancelling())
    return 0 if shut_down.is_set() else 1


def _reader(source: int) -> asyncio.StreamReader:
    """Fed by a daemon thread, so that ending need not wait for the editor."""
    reader, loop = _Input(), asyncio.get_running_loop()

    def feed() -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                while data := os.read(source, 1 << 20):
                    loop.call_soon_threadsafe(reader.feed_data, data)
            loop.call_soon_threadsafe(reader.feed_eof)

    threading.Thread(target=feed, daemon=True).start()
    return reader


class _Input(asyncio.StreamReader):
    async def readexactly(self, n: int) -> bytes:
        """Vim passes a file's invalid bytes on, and a message that is dropped may be a save."""
        return (await super().readexactly(n)).decode(errors="replace").encode()


class _Output:
    """An editor that has died is noticed by the end of its input."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            self._stream.write(data)
            self._stream.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._stream.close()
