"""What a door may do with forks beyond answering them: try options, and read the verdicts."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext

from backtrail.agent import answers, switching
from backtrail.agent.run import Workshop
from backtrail.chat.tree import Chat
from backtrail.protocol.checks import Check, Trial
from backtrail.protocol.errors import NeedsConsent
from backtrail.protocol.messages import Fork

IN_PLACE = (
    "There is no sandbox here, so a trial changes the real folder for a moment, runs the check"
    " with your permissions, and puts the files back."
)


class Forks:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._trying: asyncio.Task[None] | None = None
        self._in_place = False
        self._chat: int | None = None  # whose fork is being tried

    async def need_consent(self) -> bool:
        return await self._workshop.trials.in_place()

    async def consent(self) -> str:
        """What the person has to agree to before a trial, if anything."""
        return IN_PLACE * await self.need_consent()

    async def trials(self, chat: Chat, fork: Fork) -> list[Trial]:
        is_open = answers.open_question(chat) == fork
        return await asyncio.to_thread(self._workshop.options.stored, fork, is_open)

    async def chosen(self, chat: Chat, fork: Fork) -> int | None:
        return await asyncio.to_thread(switching.chosen, chat.branch, fork, self._workshop.timeline)

    async def checks(self) -> Sequence[Check]:
        """The confirmed ones, or until then those detected: an overlay cannot come to harm."""
        checker = self._workshop.checker
        return (checker.confirmed or await asyncio.to_thread(checker.detect)).checks

    async def seconds(self, fork: Fork, checks: Sequence[Check]) -> float | None:
        """How long one option's trial should take; 0 if no check covers it; None if not known."""
        return await asyncio.to_thread(self._workshop.options.seconds, fork, checks)

    async def due(self, fork: Fork, checks: Sequence[Check]) -> list[int]:
        """The options that have no present verdict from these checks."""
        return await asyncio.to_thread(self._workshop.options.due, fork, checks)

    async def try_options(
        self, fork: Fork, checks: Sequence[Check], consent: bool = False, chat: int | None = None
    ) -> bool:
        """Verdicts arrive as events. False if an answer, or another try, has stopped it."""
        await self.stop()
        self._in_place = await self.need_consent()
        if self._in_place and checks and not consent:
            raise NeedsConsent(IN_PLACE)
        await self.stop()
        self._chat = chat
        trying = self._trying = asyncio.create_task(self._try_all(fork, checks))
        try:
            await asyncio.wait([trying])
        except asyncio.CancelledError:
            await self.stop()
            raise
        if not trying.cancelled():
            trying.result()
        return not trying.cancelled()

    async def _try_all(self, fork: Fork, checks: Sequence[Check]) -> None:
        async with self._workshop.floor.taken() if self._in_place else nullcontext():
            await self._workshop.options.try_all(fork, checks)

    async def make_way(self, chat: int | None) -> None:
        """For a move in that chat. Another's trials go on, unless they use the real folder."""
        await self.stop(only_in_place=self._chat not in (None, chat))

    async def stop(self, only_in_place: bool = False) -> None:
        """When this returns, the real folder holds no trial's changes."""
        trying = self._trying
        if trying and not trying.done() and (self._in_place or not only_in_place):
            if not trying.cancelling():
                trying.cancel()
            await asyncio.wait([trying])
