"""Numbered commands: those running in the background, and recent ones whose output can be read."""

import asyncio
import time
from collections.abc import Callable
from itertools import count

from backtrail.processes.commands import Command

_MOST_KEPT, _MOST_BYTES = 50, 256 << 20  # of commands that have ended
_QUIET_SECONDS, _START_SECONDS = 0.3, 2.0


class Jobs:
    """Used on the event loop. `on_change` is called when what is `running` changes."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._numbers = count(1)
        self._commands: dict[int, Command] = {}
        self._owners: dict[int, int] = {}
        self._watchers: dict[int, asyncio.Task[None]] = {}

    def add(self, command: Command, owner: int = 0) -> int:
        """Its number, which stays the same if it is added again."""
        for number, known in self._commands.items():
            if known is command:
                return number
        number = next(self._numbers)
        self._commands[number], self._owners[number] = command, owner
        self.forget(_MOST_KEPT)
        return number

    def forget(self, newest_kept: int = 0) -> None:
        """Let go of old commands that have ended, and so of the files with their output."""
        size = 0
        for age, (number, command) in enumerate(list(reversed(self._commands.items()))):
            if not command.running and number not in self._watchers:
                size += command.kept_bytes
                if age >= newest_kept or size > _MOST_BYTES:
                    del self._commands[number], self._owners[number]

    def keep(self, command: Command) -> int:
        """List a begun command as running, until nothing of it is left."""
        number = self.add(command)
        self._watchers[number] = asyncio.create_task(self._watch(number, command))
        self._on_change()
        return number

    async def start(self, command: Command) -> int:
        """Run it with no timeout, and return once it has had its say. Cancelling stops it."""
        command.begin(lingers=True)
        number = self.keep(command)
        watcher, deadline = self._watchers[number], time.monotonic() + _START_SECONDS
        try:
            while not watcher.done() and (now := time.monotonic()) < deadline:
                if command.last_output and now - command.last_output > _QUIET_SECONDS:
                    break
                await asyncio.wait([watcher], timeout=0.05)
        except asyncio.CancelledError:
            await self.stop(number)
            raise
        return number

    def get(self, number: int) -> Command | None:
        return self._commands.get(number)

    def running(self) -> list[tuple[int, Command]]:
        """Those in the background."""
        return [(number, self._commands[number]) for number in sorted(self._watchers)]

    async def stop(self, number: int) -> None:
        """Does nothing if it is not running."""
        if watcher := self._watchers.get(number):
            await self._commands[number].stop()
            await asyncio.wait([watcher])

    async def stop_all(self, owner: int | None = None) -> None:
        numbers = [number for number in self._watchers if owner in (None, self._owners[number])]
        await asyncio.gather(*map(self.stop, numbers))

    async def _watch(self, number: int, command: Command) -> None:
        try:
            await command.wait()
        except asyncio.CancelledError:  # the loop is closing
            await command.stop()
            raise
        finally:
            del self._watchers[number]
            self._on_change()
