"""The owner's end: an open project, which other processes may use too."""

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from backtrail.core import address
from backtrail.core.commands import Core
from backtrail.core.guest import Hello
from backtrail.core.wire import Calls, Failure, Moved, read_json
from backtrail.models.providers import JOINED
from backtrail.project import Project
from backtrail.project.building import ServerUse
from backtrail.protocol.errors import BacktrailError, Stopped
from backtrail.protocol.events import Event, Trouble
from backtrail.store.database import to_json

_MOST_UNSENT = 100_000  # events; a guest that is this far behind has stopped reading
_SECONDS_TO_SAY = 2  # hello or goodbye


class Host:
    project: Project

    def __init__(self, listen: Callable[[Event], None]) -> None:
        self._listen = listen
        # Set by an owner that leaves the folder to a window, to close this.
        self.give_way: Callable[[], Awaitable[None]] | None = None
        self._server: asyncio.Server | None = None
        self._address = address.new_address()
        self._guests: dict[_Outbox, asyncio.Task[Any]] = {}
        self._performing, self._is_closed, self._goodbye = 0, False, "closed"
        self._at_rest = asyncio.Event()

    @classmethod
    async def open(
        cls,
        folder: Path,
        listen: Callable[[Event], None],
        *,
        watch: bool = True,
        allow_broad: bool = False,
        servers: ServerUse = "for the model",
    ) -> "Host":
        """Closing its project closes it. One that does not `watch` is brief, and has no socket."""
        host = cls(listen)
        project = host.project = await Project.open(
            folder, host._tell, watch=watch, allow_broad=allow_broad, servers=servers
        )
        project.before_closing.append(host._close)
        try:
            if watch:
                host._server = await address.listen(project.root, host._address, host._serve)
            else:
                address.occupy(project.root, host._address)
        except (OSError, BacktrailError) as error:
            listen(Trouble(f"Editors and commands cannot join this Backtrail: {error}"))
        except BaseException:
            await project.close()
            raise
        return host

    @property
    def is_busy(self) -> bool:
        return self._performing > 0

    async def perform(self, core: Core, command: str, arguments: dict[str, Any]) -> object:
        if self._is_closed:
            raise Moved
        self._performing += 1
        joined = JOINED.set(core._variables)
        try:
            return await getattr(core, command)(**arguments)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Stopped("The work was stopped.") from None
        finally:
            JOINED.reset(joined)
            self._performing -= 1
            self._at_rest.set()

    async def finish(self) -> None:
        """Wait until no command runs, and take no more."""
        while self.is_busy:
            self._at_rest.clear()
            await self._at_rest.wait()
        self._is_closed = True

    def _tell(self, event: Event) -> None:
        self._listen(event)
        for outbox in self._guests:
            outbox.send({"event": event})

    async def _close(self) -> None:
        self._is_closed = True
        address.withdraw(self.project.root)
        if self._server:
            self._server.close()
        for task in self._guests.values():
            task.cancel()
        await asyncio.gather(*self._guests.values(), return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        outbox = _Outbox(writer)
        try:
            with suppress(OSError, ValueError, BacktrailError):  # it has gone, or makes no sense
                line = await asyncio.wait_for(reader.readline(), _SECONDS_TO_SAY)
                hello = msgspec.convert(read_json(line), Hello)
                if self._is_closed or not hmac.compare_digest(
                    ascii(hello.token), ascii(self._address.token)
                ):
                    return
                if hello.wants_folder:
                    outbox.send(await self._make_way())
                else:
                    self._guests[outbox] = guest = asyncio.create_task(
                        self._attend(hello, reader, outbox)
                    )
                    await asyncio.wait([guest])
        finally:
            self._guests.pop(outbox, None)
            await outbox.close()

    async def _attend(self, hello: Hello, reader: asyncio.StreamReader, outbox: "_Outbox") -> None:
        variables: dict[str, str] = {}
        core = Core(self.project, variables)
        calls = Calls(partial(self.perform, core), outbox.send)
        try:
            outbox.send({"hello": self._address.proof})
            with suppress(OSError, ValueError):
                if hello.brings_variables:
                    variables |= msgspec.convert(
                        json.loads(await reader.readline()), dict[str, str]
                    )
                while line := await reader.readline():
                    calls.take(line)
        finally:
            await calls.close()
            await core._leave()
            outbox.send({"bye": self._goodbye})
            await outbox.close()

    async def _make_way(self) -> dict[str, object]:
        with suppress(TimeoutError):
            if self.give_way and not (self.project.is_working or self.project.commands.has_jobs):
                await asyncio.wait_for(self.finish(), _SECONDS_TO_SAY)
        root = self.project.root
        if not self.give_way:
            error = BacktrailError(
                f"{root} is already open in another Backtrail.", "Use that one, or close it first."
            )
        elif not self._is_closed:
            error = BacktrailError(
                f"Another Backtrail is at work in {root}.", "Wait for it, or stop it."
            )
        else:
            self._goodbye = "to the window"
            await self.give_way()
            return {"hello": self._address.proof}
        return {"error": Failure.of(error)}


class _Outbox:
    """Keeps the order of what is sent, and the encoding of it off the event loop."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._unsent: list[dict[str, object]] = []
        self._sending: asyncio.Task[None] | None = None

    def send(self, message: dict[str, object]) -> None:
        if len(self._unsent) > _MOST_UNSENT:
            self._writer.transport.abort()
        if not self._writer.is_closing():
            self._unsent.append(message)
            if not self._sending or self._sending.done():
                self._sending = asyncio.create_task(self._send_all())

    async def close(self) -> None:
        try:
            if self._sending:
                await asyncio.wait_for(self._sending, _SECONDS_TO_SAY)
        except TimeoutError:
            self._writer.transport.abort()
        self._sending = None
        self._writer.close()

    async def _send_all(self) -> None:
        with suppress(OSError):
            while self._unsent:
                batch, self._unsent = self._unsent, []
                lines = await asyncio.to_thread(b"".join, (to_json(each) + b"\n" for each in batch))
                self._writer.write(lines)
                await self._writer.drain()
