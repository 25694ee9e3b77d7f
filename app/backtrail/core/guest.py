"""A connection to the process that owns a folder."""

import asyncio
import itertools
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from backtrail.core.address import Streams, address_of
from backtrail.core.commands import result_of
from backtrail.core.wire import Call, Failure, Moved
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event
from backtrail.protocol.models import KEY_VARIABLES
from backtrail.protocol.value import Value
from backtrail.store.database import pack

_EVENT: Any = Event  # a union is no `type` to mypy
_PATIENCE = 10  # seconds, for the owner's first word
_SECONDS_TO_STOP = 5


class Hello(Value, frozen=True):
    token: str
    brings_variables: bool = False  # its next line has the models' keys and addresses
    wants_folder: bool = False  # it is a window


async def greet(root: Path, wants_folder: bool = False) -> Streams | None:
    """None if no owner listens. Raises the owner's refusal."""
    if not ((address := address_of(root)) and (address.socket or address.port)):
        return None
    try:
        reader, writer = await address.connect()
    except OSError:
        return None
    answer, is_owner = {}, False
    try:
        writer.write(f"{pack(Hello(address.token, not wants_folder, wants_folder))}\n".encode())
        answer = json.loads(await asyncio.wait_for(reader.readline(), _PATIENCE))
        is_owner = answer.get("hello") == address.proof
    except TimeoutError:
        import psutil

        if psutil.pid_exists(address.process):
            raise BacktrailError(
                f"The Backtrail that has {root} open, process {address.process}, does not answer.",
                "If it is suspended or waits for a pager, let it go on. Or end it.",
            ) from None
    except (OSError, ValueError, AttributeError):  # it is closing, or is some other program
        answer = {}
    finally:
        if not is_owner:
            writer.close()
    if "error" in answer:
        with suppress(msgspec.ValidationError):
            raise msgspec.convert(answer["error"], Failure).error
    if is_owner and not wants_folder:
        names = (name for name in os.environ if name in KEY_VARIABLES or name.endswith("_BASE_URL"))
        writer.write(f"{pack({name: os.environ[name] for name in names})}\n".encode())
    return (reader, writer) if is_owner else None


class Guest:
    def __init__(self, streams: Streams, listen: Callable[[Event], None]) -> None:
        self._reader, self._writer = streams
        self._listen, self._numbers = listen, itertools.count(1)
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self.goodbye = ""  # the owner's; it has none if it died
        self.ended = asyncio.create_task(self._read())

    async def perform(self, command: str, arguments: dict[str, Any]) -> object:
        if self.ended.done():
            raise Moved
        number = next(self._numbers)
        self._send(Call(number, command, arguments))
        answered = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            answer = await asyncio.shield(answered)
        except asyncio.CancelledError:
            self._send(Call(number, cancel=True))
            # As in one process, the work has stopped when this returns, if the owner is awake.
            await asyncio.wait([answered], timeout=_SECONDS_TO_STOP)
            raise
        if "result" in answer:
            return msgspec.convert(answer["result"], result_of(command))
        if "error" in answer:
            raise msgspec.convert(answer["error"], Failure).error
        if self.goodbye:
            raise Moved
        raise BacktrailError(
            "The Backtrail that had this folder open has ended.",
            "Nothing is lost. See `backtrail log`, and try again.",
        )

    async def close(self) -> None:
        self._writer.close()
        self.ended.cancel()
        await asyncio.wait([self.ended])

    def _send(self, call: Call) -> None:
        self._writer.write(f"{pack(call)}\n".encode())

    async def _read(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            with suppress(OSError, ValueError):
                while line := await self._reader.readline():
                    if "event" in (heard := json.loads(line)):
                        with suppress(msgspec.ValidationError):  # of a newer Backtrail's
                            loop.call_soon(self._listen, msgspec.convert(heard["event"], _EVENT))
                    elif answered := self._waiting.pop(heard.get("id"), None):
                        answered.set_result(heard)
                    self.goodbye = heard.get("bye", "")
        finally:
            self._writer.close()
            while self._waiting:
                self._waiting.popitem()[1].set_result({})
