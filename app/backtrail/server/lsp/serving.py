"""Running the server on standard input and output."""

import asyncio
import tempfile
import threading
from argparse import Namespace
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.io_ import run_async
from pygls.lsp.server import LanguageServer

from backtrail.processes.signals import cancel_on_signals
from backtrail.protocol.terms import Wishes
from backtrail.server.lsp.door import Door
from backtrail.server.lsp.screen import Screen
from backtrail.server.stdio import private_streams


async def serve(arguments: Namespace) -> int:
    task, server = cancel_on_signals(), LanguageServer("backtrail", version("backtrail"))
    wishes = Wishes(arguments.model, arguments.budget, arguments.token_budget)
    shut_down, exited = threading.Event(), threading.Event()
    # Its own would end the process before the folder is closed.
    del server.protocol.fm.builtin_features[types.EXIT]
    server.feature(types.EXIT)(lambda _: exited.set())
    server.feature(types.SHUTDOWN)(lambda _: shut_down.set())
    with tempfile.TemporaryDirectory(prefix="backtrail-answers-") as pages:
        screen = Screen(server, Path(pages))
        door = Door(server, screen, arguments.project, wishes, arguments.allow_broad)
        async with private_streams() as (reader, writer):
            server.protocol.set_writer(writer)
            try:
                with suppress(asyncio.IncompleteReadError, ConnectionError):
                    await run_async(exited, _Input(reader), server.protocol)
            finally:
                await door.close(patiently=not task.cancelling())
    return 0 if shut_down.is_set() else 1


class _Input:
    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader

    async def readline(self) -> bytes:
        return await self._reader.readline()

    async def readexactly(self, n: int) -> bytes:
        """Vim passes a file's invalid bytes on, and a message that is dropped may be a save."""
        return (await self._reader.readexactly(n)).decode(errors="replace").encode()
