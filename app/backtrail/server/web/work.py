"""The commands in hand. They belong to the server, and outlive the connection that asked."""

import asyncio
from typing import Any

from msgspec.structs import replace

from backtrail.core.wire import Perform
from backtrail.protocol.errors import BacktrailError, Stopped
from backtrail.protocol.terms import Wishes

MOST_RUNNING = 256


class Work:
    def __init__(self, perform: Perform, defaults: Wishes) -> None:
        """`defaults` has the model and the budgets of a command that names none."""
        self._perform, self._defaults = perform, defaults
        self._running: set[asyncio.Future[object]] = set()
        self._is_closed = False

    async def perform(self, command: str, arguments: dict[str, Any]) -> object:
        if self._is_closed:
            raise Stopped("The server is stopping.")
        if len(self._running) >= MOST_RUNNING:
            raise BacktrailError(f"{MOST_RUNNING} commands are running.", "Wait for some to end.")
        task = asyncio.ensure_future(self._perform(command, self._filled(command, arguments)))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return await task

    async def close(self) -> None:
        self._is_closed = True
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _filled(self, command: str, arguments: dict[str, Any]) -> dict[str, Any]:
        model, budget = self._defaults.model, self._defaults.budget
        if wishes := arguments.get("wishes"):
            budget = budget if wishes.budget is None else wishes.budget
            tokens = wishes.token_budget or self._defaults.token_budget
            wishes = replace(
                wishes, model=wishes.model or model, budget=budget, token_budget=tokens
            )
            return arguments | {"wishes": wishes}
        name = "name" if command == "model" else "model"
        return arguments | {name: model} if arguments.get(name) == "" else arguments
