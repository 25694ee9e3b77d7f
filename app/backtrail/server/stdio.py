"""Standard input and output, kept for the protocol alone."""

import asyncio
import os
import socket
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

_CHUNK, _SECONDS_TO_FLUSH = 1 << 16, 2


@asynccontextmanager
async def private_streams() -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """From here on, whatever a plugin or a child prints goes to standard error.

    The SDKs' own streams would not do: they block, or write to `sys.stdout` as it is at the time.
    """
    if os.isatty(0):
        print("This is for an editor to start. Ctrl+C ends it.", file=sys.stderr)
    source, sink = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    near, far = socket.socketpair()

    def take_in() -> None:
        with suppress(OSError):
            try:
                while data := os.read(source, _CHUNK):
                    far.sendall(data)
            finally:
                far.shutdown(socket.SHUT_WR)

    def give_out() -> None:
        with suppress(OSError), far, open(sink, "wb") as output:
            while data := far.recv(_CHUNK):
                output.write(data)
                output.flush()

    threading.Thread(target=take_in, daemon=True).start()
    (giving := threading.Thread(target=give_out, daemon=True)).start()
    reader, writer = await asyncio.open_connection(sock=near)
    try:
        yield reader, writer
    finally:
        writer.close()
        await asyncio.to_thread(giving.join, _SECONDS_TO_FLUSH)
