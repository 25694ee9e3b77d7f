"""One chat at work."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from backtrail.agent.threads import to_the_end
from backtrail.chat.tree import Chat
from backtrail.models import Gateway
from backtrail.protocol.events import Activity, Event
from backtrail.protocol.messages import Body, ToolResult
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.value import printable
from backtrail.timeline.timeline import Timeline


@dataclass(frozen=True)
class Terms:
    """What the person has set for a run."""

    model: ModelChoice
    budget: float  # US dollars for one turn
    approve_commands: bool = False


@dataclass(frozen=True)
class Run:
    chat: Chat
    timeline: Timeline
    gateway: Gateway
    terms: Terms
    emit: Callable[[Event], None]

    async def record(self, *bodies: Body) -> None:
        await to_the_end(self.chat.append, *bodies)

    def result(
        self,
        call: str,
        text: str,
        failed: bool = False,
        step: int | None = None,
        saw: dict[str, str] | None = None,
    ) -> ToolResult:
        """Every result passes here, so no secret value gets into one."""
        return ToolResult(
            call, self.timeline.secrets.mask(printable(text)), failed, step, saw or {}
        )

    def doing(self, text: str) -> None:
        self.emit(Activity(self.chat.id, text))

    async def after_git(self, attempt: Callable[[], bool]) -> None:
        """Repeat `attempt` until it no longer finds Git in the middle of changing files."""
        while not await to_the_end(attempt):
            self.doing("Waiting for Git to finish")
            await asyncio.sleep(0.1)
