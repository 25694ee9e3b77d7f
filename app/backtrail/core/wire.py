"""Commands, results and events as JSON, one object at a time. docs/server.md describes it."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from backtrail.core.commands import read_arguments
from backtrail.protocol import errors
from backtrail.protocol.errors import BacktrailError, Stopped, WrongUsage
from backtrail.protocol.value import Value, converted

Perform = Callable[[str, dict[str, Any]], Awaitable[object]]
_KINDS = {
    kind.__name__: kind
    for kind in (errors.NoModel, errors.ModelError, errors.NeedsConsent, WrongUsage, Stopped)
}


class Failure(Value, frozen=True):
    kind: str
    cause: str
    action: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if not isinstance(error, BacktrailError):
            logging.getLogger("backtrail").error("A command failed", exc_info=error)
            return cls("Bug", f"Backtrail failed: {error!r}.", "Its log has the traceback.")
        kind = next((name for name, kind in _KINDS.items() if isinstance(error, kind)), "Failed")
        return cls(kind, error.cause, error.action)

    @property
    def error(self) -> BacktrailError:
        return _KINDS.get(self.kind, BacktrailError)(self.cause, self.action)


class Call(Value, frozen=True, forbid_unknown_fields=True):
    id: int
    command: str = ""
    arguments: dict[str, Any] = {}
    cancel: bool = False  # the call that has this id


class Moved(Exception):
    """The command was not begun, as its process is giving up the folder."""


def read_json(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise WrongUsage(f"That is not JSON: {error}.") from None


class Calls:
    """One connection's calls. They run side by side, and each gets one answer."""

    def __init__(self, perform: Perform, send: Callable[[dict[str, object]], None]) -> None:
        self._perform, self._send = perform, send
        self._running: dict[int, asyncio.Task[None]] = {}

    def take(self, text: str | bytes) -> None:
        try:
            call = converted(read_json(text), Call)
            if call.id in self._running and not call.cancel:
                raise WrongUsage(f"Call {call.id} has not been answered yet.")
        except (WrongUsage, msgspec.ValidationError) as error:
            self._send({"id": None, "error": Failure.of(WrongUsage(str(error)[:300]))})
            return
        if not call.cancel:
            task = self._running[call.id] = asyncio.create_task(self._answer(call))
            task.add_done_callback(lambda _: self._ended(call.id))
        elif (running := self._running.get(call.id)) and not running.cancelling():
            running.cancel()

    async def close(self) -> None:
        """Stop what still runs."""
        for task in self._running.values():
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _answer(self, call: Call) -> None:
        try:
            arguments = read_arguments(call.command, call.arguments)
            self._send({"id": call.id, "result": await self._perform(call.command, arguments)})
        except Moved:
            pass  # the goodbye that follows tells the sender to try the next owner
        except Exception as error:
            self._send({"id": call.id, "error": Failure.of(error)})

    def _ended(self, number: int) -> None:
        if self._running.pop(number).cancelled():
            self._send({"id": number, "error": Failure.of(Stopped("The work was stopped."))})
