"""The work in hand: one piece at a time for each chat, and any number of chats at once."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from backtrail.project.forks import Forks
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, Working

T = TypeVar("T")


class Work:
    def __init__(self, forks: Forks, emit: Callable[[Event], None]) -> None:
        self._forks, self._emit = forks, emit
        self._tasks: dict[int, asyncio.Task[Any]] = {}  # by chat
        # One move at a time, or a double click would answer a question twice.
        self.moving = asyncio.Lock()

    def running(self, chat: int | None = None) -> list[asyncio.Task[Any]]:
        return [t for n, t in self._tasks.items() if chat in (None, n) and not t.done()]

    def failure(self, chat: int) -> str:
        """What the chat's latest work failed of, for whoever did not wait for it."""
        task = self._tasks.get(chat)
        error = task.exception() if task and task.done() and not task.cancelled() else None
        return str(error) if isinstance(error, BacktrailError) else ""

    @asynccontextmanager
    async def idle(self, chat: int | None) -> AsyncIterator[None]:
        """For a move of the person's in that chat, or in a new one."""
        async with self.moving:
            if chat is not None and self.running(chat):
                busy = "The model is still at work." if chat else "Checks are still running."
                raise BacktrailError(busy, "Wait for it, or stop it.")
            await self._forks.make_way(chat)
            yield

    async def do(self, chat: int, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async with self.idle(chat):
            task = asyncio.create_task(work())
            self._tasks[chat] = task
            self._emit(Working(chat, True))
            task.add_done_callback(lambda _: self._ended(chat, task))
        return await task

    async def stop(self, chat: int | None) -> None:
        if running := self.running(chat):
            for task in running:
                if not task.cancelling():
                    task.cancel()
            await asyncio.wait(running)

    def _ended(self, chat: int, task: asyncio.Task[Any]) -> None:
        if self._tasks.get(chat) is task and not self.failure(chat):
            del self._tasks[chat]
        self._emit(Working(chat, False))
