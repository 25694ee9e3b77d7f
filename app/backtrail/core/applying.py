"""Commands that change files: undo, redo, restore, rewind, replay, choose and switch."""

import asyncio
import hashlib

from backtrail.core.base import Base
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Choices, Plan, Request
from backtrail.protocol.replies import Proposal
from backtrail.protocol.steps import Step
from backtrail.store.database import pack


class Applying(Base):
    _proposed: tuple[tuple[Request, Choices, str], Plan] | None = None

    async def propose(
        self, request: Request, choices: Choices = Choices(), diff: bool = False
    ) -> Proposal:
        """What `request` would do, with its `diff` if wanted. Nothing is written."""
        from backtrail.timeline.titles import in_words

        plan = await self._project.plan(request, choices)
        changes = plan.step.changes
        stamp, files = await asyncio.to_thread(lambda: (_stamp(plan), in_words(changes)))
        self._proposed = (request, choices, stamp), plan
        text = await self._project.history.text(changes, plan.contents) if diff else ""
        return Proposal(stamp, plan.step, files, plan.conflicts, plan.confirm, plan.notes, text)

    async def apply(
        self,
        request: Request,
        choices: Choices = Choices(),
        stamp: str = "",
        confirmed: bool = False,
    ) -> Step | None:
        """Carry out `request`, whole or not at all. With a `stamp`, only as it was proposed."""
        return await self._project.commit(await self._plan(request, choices, stamp), confirmed)

    async def hand_over(
        self, request: Request, choices: Choices = Choices(), chat: int | None = None
    ) -> int:
        """Ask the model to carry out a `request` that conflicts. Gives the chat to `advance`."""
        plan = await self._plan(request, choices, "")
        return self._keep(await self._project.requests.hand_over(await self._chat_if(chat), plan))

    async def _plan(self, request: Request, choices: Choices, stamp: str) -> Plan:
        proposed, self._proposed = self._proposed, None
        if proposed and proposed[0] == (request, choices, stamp):
            return proposed[1]
        plan = await self._project.plan(request, choices)
        if stamp and stamp != await asyncio.to_thread(_stamp, plan):
            raise BacktrailError(
                "The plan has changed since it was shown, so nothing was written.", "Try again."
            )
        return plan


def _stamp(plan: Plan) -> str:
    meaning = plan.step.changes, plan.step.takes_back, plan.confirm
    return hashlib.sha256(pack(meaning).encode()).hexdigest()[:32]
