"""Commands on forks."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from backtrail.core.chatting import Chatting
from backtrail.protocol.checks import Check
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.messages import Fork
from backtrail.protocol.plans import Choose
from backtrail.protocol.replies import Card, Cards
from backtrail.protocol.steps import Step
from backtrail.protocol.terms import Wishes

if TYPE_CHECKING:
    from backtrail.chat.tree import Chat

_MOST_TRIES = 3  # a save voids a trial


class Forking(Chatting):
    async def latest_fork(self) -> int | None:
        """The message number of the newest fork, in the chat used last that has one."""
        return await self._project.archive.latest_fork()

    async def cards(self, fork: int, wishes: Wishes = Wishes()) -> Cards:
        """A fork's options, with their diffs and what is known from trials."""
        project, (chat, asked, is_open) = self._project, await self._fork(fork)
        trials, chosen = await project.forks.trials(chat, asked), None
        seconds: float | None = 0
        if is_open:
            seconds = await project.forks.seconds(asked, await self._trial_checks(wishes))
        else:
            chosen = await project.forks.chosen(chat, asked)
        cards = [
            Card(
                option.title,
                option.why,
                await project.history.text(option.changes),
                trial.verdict,
                str(trial) if option.changes else "",
                trial,
                number == chosen,
            )
            for number, (option, trial) in enumerate(zip(asked.options, trials, strict=True), 1)
        ]
        consent = await project.forks.consent() if seconds != 0 else ""
        return Cards(chat.id, fork, asked.question, tuple(cards), is_open, seconds, consent)

    async def try_options(
        self, fork: int, wishes: Wishes = Wishes(), consent: bool = False
    ) -> Cards:
        """Run the checks on each option of an open fork. Verdicts also arrive as events."""
        forks, checks = self._project.forks, await self._trial_checks(wishes)
        for _ in range(_MOST_TRIES):
            chat, asked, is_open = await self._fork(fork)
            if not is_open or await forks.seconds(asked, checks) == 0:
                break
            if not await forks.try_options(asked, checks, consent or wishes.approve, chat.id):
                break
            pairs = zip(asked.options, await forks.trials(chat, asked), strict=True)
            if all(t.conflict or (t.runs and not t.out_of_date) for o, t in pairs if o.changes):
                break
        await asyncio.sleep(0)  # its last events arrive before its result
        return await self.cards(fork, wishes)

    async def choose(self, fork: int, option: int) -> Step | None:
        """Answer an open fork with an option, counting from 1, and apply its edits."""
        chat, asked = await self._waiting(fork)
        if not (isinstance(asked, Fork) and 1 <= option <= len(asked.options)):
            raise WrongUsage(
                f"This fork has no option {option}.",
                "See `backtrail options`, then `backtrail resume --choose N`.",
            )
        plan = await self._project.plan(Choose(chat.id, option))
        if paths := ", ".join(conflict.path for conflict in plan.conflicts):
            raise BacktrailError(
                f"Option {option} conflicts with changes made to {paths} since."
                " Nothing was written.",
                "Choose another, or answer in your own words.",
            )
        return await self._project.commit(plan)

    async def _fork(self, number: int) -> tuple["Chat", Fork, bool]:
        chat, message = await self._message(number)
        if not isinstance(message.body, Fork):
            raise WrongUsage(f"Message {number} is no fork.")
        return chat, message.body, self._is_waiting(chat, message)

    async def _trial_checks(self, wishes: Wishes) -> Sequence[Check]:
        return (wishes.setup and wishes.setup.checks) or await self._project.forks.checks()
