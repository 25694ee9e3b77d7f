"""Making and committing plans, of which some move a chat as well as files."""

import asyncio

from msgspec.structs import replace

from backtrail.agent import answers, rewinding, switching
from backtrail.agent.run import Workshop
from backtrail.agent.threads import to_the_end
from backtrail.project.forks import Forks
from backtrail.project.work import Work
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.messages import Fork
from backtrail.protocol.plans import Choices, Choose, Conflicted, Plan, Request, Rewind, Switch
from backtrail.protocol.steps import Step


class Plans:
    def __init__(self, workshop: Workshop, work: Work, forks: Forks) -> None:
        self._workshop, self._work, self._forks = workshop, work, forks
        self._chats, self._timeline = workshop.chats, workshop.timeline

    async def make(self, request: Request, choices: Choices) -> Plan:
        def work_out() -> Plan:
            match request:
                case Rewind(message):
                    chat = self._chats.holding(message)
                    return rewinding.plan_rewind(chat, self._timeline, message, choices)
                case Choose(number, option):
                    chat = self._chats.get(number)
                    return answers.plan_choice(chat, self._timeline, option, choices)
                case Switch(message):
                    chat = self._chats.holding(message)
                    return switching.plan_switch(chat, self._timeline, request, choices)
                case _:
                    return self._timeline.plan(request, choices)

        await self._clear_the_folder()
        return await asyncio.to_thread(lambda: self._noted(work_out(), request))

    def _noted(self, plan: Plan, request: Request) -> Plan:
        unsaved = self._timeline.buffers.among(plan.step.changes)
        notes = (f"{path} has unsaved changes in an editor. Save it first." for path in unsaved)
        return replace(plan, request=request, notes=(*plan.notes, *notes))

    async def commit(self, plan: Plan, confirmed: bool) -> Step | None:
        if plan.conflicts:
            raise Conflicted(plan.conflicts)
        if plan.confirm and not confirmed:
            raise NeedsConsent(" ".join(plan.confirm))
        await self._clear_the_folder()
        match plan.request:
            case Switch(message) as request:
                chat = await asyncio.to_thread(self._chats.holding, message)
                async with self._work.idle(chat.id):
                    return await to_the_end(switching.switch, chat, self._timeline, request, plan)
            case Rewind(message):
                chat = await asyncio.to_thread(self._chats.holding, message)
                async with self._work.idle(chat.id):
                    return await to_the_end(rewinding.rewind, chat, self._timeline, message, plan)
            case Choose(number, option):
                async with self._work.moving:
                    await self._forks.make_way(number)
                    chat = await asyncio.to_thread(self._chats.get, number)
                    baseline = self._workshop.options.baseline
                    return await to_the_end(
                        answers.choose, chat, self._timeline, option, plan, baseline, self._failure
                    )
            case _ if left := await asyncio.to_thread(rewinding.left_by, plan, self._timeline):
                return await self.commit(replace(plan, request=Rewind(left)), confirmed)
            case _:
                return await to_the_end(self._timeline.commit, plan)

    def _failure(self, fork: Fork, number: int) -> str:
        """What the person read on the option's card, which the model has not seen."""
        trial = self._workshop.options.stored(fork)[number - 1]
        if trial.verdict != "failed":
            return ""
        failed = [run for run in trial.runs if run.verdict == "failed"]
        lines = ["\nWhen this option was tried:", *(f"`{run.check}` {run}" for run in failed)]
        brought = replace(trial, foreseen=()).problems  # language servers speak for themselves
        left = [problem for run in failed for problem in run.problems]
        told = self._workshop.board.told(brought or left, 2_000 if brought else 800)
        return "\n".join([*lines, told]).rstrip()

    async def _clear_the_folder(self) -> None:
        """A plan must not be made, or written, over a trial's changes."""
        await self._forks.stop(only_in_place=True)
        if self._work.running() and self._workshop.trials.is_in_the_folder:
            raise BacktrailError("A trial is using the folder.", "Wait for it, or stop it.")
