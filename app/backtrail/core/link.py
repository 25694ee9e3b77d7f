"""A door's way to a folder: it joins the owner, or becomes it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from backtrail.core.address import address_of
from backtrail.core.commands import COMMANDS, Core, named
from backtrail.core.guest import Guest, greet
from backtrail.core.wire import Moved, Perform
from backtrail.protocol.errors import AlreadyOpen, BacktrailError
from backtrail.protocol.events import Event, Trouble
from backtrail.timeline.folders import checked_folder

if TYPE_CHECKING:
    from backtrail.core.host import Host
    from backtrail.project import Project

_PATIENCE = 5  # seconds, for an owner that is starting, closing, or too brief to listen
_PAUSE, _LONG_PAUSE = 0.03, 2


class Link:
    """`core` takes commands, whichever process owns the folder at the time."""

    def __init__(
        self,
        folder: Path,
        listen: Callable[[Event], None] = lambda _: None,
        *,
        watch: bool = True,
        language_servers: bool = True,
        allow_broad: bool = False,
        reached: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        """A door that stays passes `reached`. It is called for each new owner, and that one is
        sought at once, so that events go on.
        """
        self.root, self.core = checked_folder(folder), cast(Core, _Forwarding(self))
        self._listen, self._reached = listen, reached
        self._watch, self._servers, self._allow_broad = watch, language_servers, allow_broad
        self._host: Host | None = None
        self._guest: Guest | None = None
        self._perform: Perform | None = None
        self._reaching, self._lost = asyncio.Lock(), asyncio.Event()
        self._promised_until = 0.0  # the folder is on its way to a window
        self._staying: asyncio.Task[None] | None = None

    async def open(self) -> "Link":
        await self._reach()
        if self._reached:
            self._staying = asyncio.create_task(self._stay(self._reached))
        return self

    async def perform(self, command: str, arguments: dict[str, Any]) -> Any:
        while True:
            perform = await self._reach()
            with suppress(Moved):
                return await perform(command, arguments)
            await asyncio.sleep(_PAUSE)

    async def close(self, waiting: Callable[[], object] | None = None) -> None:
        """With `waiting`, an owner first ends its indexing, and other processes' commands.

        It is called if there are such commands.
        """
        if self._staying:
            self._staying.cancel()
            await asyncio.wait([self._staying])
        try:
            if waiting and (host := self._host):
                with suppress(BacktrailError):  # it has been reported as trouble
                    await host.project.indexed()
                if host.is_busy:
                    waiting()
                await host.finish()
        finally:
            async with self._reaching:
                await self._let_go()

    async def _reach(self) -> Perform:
        async with self._reaching:
            if self._guest and self._guest.ended.done():
                if self._guest.goodbye == "to the window":
                    self._promised_until = time.monotonic() + _PATIENCE
                await self._let_go()
            ahead: object = self  # no owner has been met yet
            end, pause = 0.0, _PAUSE
            while True:
                try:
                    if perform := self._perform or await self._join() or await self._own():
                        self._perform = perform
                        return perform
                except AlreadyOpen:
                    if ahead != (ahead := address_of(self.root)):  # each owner in turn gets as long
                        end = time.monotonic() + _PATIENCE
                    elif time.monotonic() > end:
                        raise
                # Less and less often, or many who wait would starve the owner.
                await asyncio.sleep(pause := min(pause * 1.5, 10 * _PAUSE))

    async def _join(self) -> Perform | None:
        if not (streams := await greet(self.root)):
            return None
        self._guest, self._promised_until = Guest(streams, self._listen), 0
        self._guest.ended.add_done_callback(lambda _: self._lost.set())
        return self._guest.perform

    async def _own(self) -> Perform | None:
        if time.monotonic() < self._promised_until:
            return None
        from backtrail.core.host import Host

        host = self._host = await Host.open(
            self.root,
            self._listen,
            watch=self._watch,
            allow_broad=self._allow_broad,
            servers="for the model" if self._servers else "off",
        )
        host.give_way = self._give_way
        return partial(host.perform, Core(host.project))

    async def _give_way(self) -> None:
        async with self._reaching:
            await self._let_go()
            self._promised_until = time.monotonic() + _PATIENCE
        self._lost.set()

    async def _let_go(self) -> None:
        host, guest = self._host, self._guest
        self._host = self._guest = self._perform = None
        if host:
            await host.project.close()
        if guest:
            await guest.close()

    async def _stay(self, reached: Callable[[], Awaitable[object]]) -> None:
        told = ""
        while await self._lost.wait():
            self._lost.clear()
            try:
                await self._reach()
                await reached()
                told = ""
            except BacktrailError as error:
                if told != (told := error.cause):
                    self._listen(Trouble(error.cause, error.action))
                await asyncio.sleep(_LONG_PAUSE)
                self._lost.set()


class _Forwarding:
    def __init__(self, link: Link) -> None:
        self._link = link

    def __getattr__(self, command: str) -> Callable[..., Awaitable[object]]:
        if command not in COMMANDS:
            raise AttributeError(f"There is no command {command!r}.")
        return lambda *given, **more: self._link.perform(command, named(command, given, more))


async def take_over(root: Path, listen: Callable[[Event], None], allow_broad: bool) -> "Project":
    """For a window, which needs the project in its own process. An idle owner gives way."""
    from backtrail.core.host import Host

    end = time.monotonic() + _PATIENCE
    while True:
        try:
            return (
                await Host.open(root, listen, allow_broad=allow_broad, servers="always")
            ).project
        except AlreadyOpen:
            if time.monotonic() > end:
                raise
        if streams := await greet(root, wants_folder=True):
            streams[1].close()
            end = time.monotonic() + _PATIENCE
        else:
            await asyncio.sleep(_PAUSE)
