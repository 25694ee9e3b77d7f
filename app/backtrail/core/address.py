"""Where the owner of a folder listens, and the token that it asks for.

Both are in the data folder, which only the user can read and the sandbox hides.
"""

import asyncio
import hashlib
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.value import Value
from backtrail.settings.paths import home, write_whole
from backtrail.store.database import pack, unpack

LONGEST_LINE = 1 << 30  # bytes; a command may carry 200 MB of saved output
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Address(Value, frozen=True):
    token: str
    proof: str = ""  # the owner's answer to it; after a crash, anyone may listen here
    process: int = 0
    socket: str = ""
    port: int = 0  # on loopback, for Windows, where asyncio has no Unix sockets

    async def connect(self) -> Streams:
        if sys.platform == "win32":
            return await asyncio.open_connection("127.0.0.1", self.port, limit=LONGEST_LINE)
        return await asyncio.open_unix_connection(self.socket, limit=LONGEST_LINE)


def address_of(root: Path) -> Address | None:
    """Its owner may have died."""
    with suppress(OSError, ValueError):
        return unpack(_file(root).read_text("utf-8"), Address)
    return None


def new_address() -> Address:
    return Address(secrets.token_hex(16), secrets.token_hex(16), os.getpid())


async def listen(
    root: Path,
    address: Address,
    serve: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]],
) -> asyncio.Server:
    """Only for the folder's owner."""
    withdraw(root)  # what a crash has left
    with ExitStack() as on_failure:
        if sys.platform == "win32":
            server = await asyncio.start_server(serve, "127.0.0.1", 0, limit=LONGEST_LINE)
            address = replace(address, port=server.sockets[0].getsockname()[1])
        else:
            # Not in the data folder: a socket's path has room for about 100 bytes.
            within = None if len(tempfile.gettempdirb()) < 70 else "/tmp"
            folder = tempfile.mkdtemp(prefix="backtrail-door-", dir=within)
            on_failure.callback(shutil.rmtree, folder)
            address = replace(address, socket=os.path.join(folder, "s"))
            server = await asyncio.start_unix_server(serve, address.socket, limit=LONGEST_LINE)
        on_failure.callback(server.close)
        write_whole(_file(root), pack(address))
        on_failure.pop_all()
    return server


def occupy(root: Path, address: Address) -> None:
    """For an owner too brief to listen. Those who wait can tell that the queue moves."""
    withdraw(root)
    with suppress(BacktrailError):
        write_whole(_file(root), pack(address))


def withdraw(root: Path) -> None:
    with suppress(OSError):
        if address := address_of(root):
            _file(root).unlink()
            if address.socket:
                Path(address.socket).unlink(missing_ok=True)
                Path(address.socket).parent.rmdir()


def _file(root: Path) -> Path:
    return home() / "owners" / hashlib.sha256(os.fsencode(root)).hexdigest()[:32]
