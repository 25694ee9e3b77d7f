"""Tools that do their own work. What each changes in the folder is a step, as a command's is."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from backtrail.agent.guards import Attempt
from backtrail.agent.plugins.middleware import refusal_of
from backtrail.agent.plugins.parts import Validator
from backtrail.agent.run import Run
from backtrail.agent.running_commands import changed_files
from backtrail.agent.threads import to_the_end
from backtrail.chat.fitting import shortened
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Intent
from backtrail.protocol.steps import Change, Step
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.recorder import Share
from backtrail.tools import tool
from backtrail.tools.footprint import Footprint

_MOST_CHARACTERS = 50_000


class _Job:
    def __init__(self, attempt: Attempt, footprint: Footprint) -> None:
        assert isinstance(attempt.effect, tool.Perform)
        self.run, self.call, self.effect = attempt.run, attempt.call, attempt.effect
        self.footprint, self.text, self.failed = footprint, prompt_text("interrupted"), True
        self.title = printable(self.run.board.masked(self.effect.title))[:200]
        self.refused: Step | None = None

    async def work(self) -> None:
        try:
            self.text, self.failed = await self.effect.work() or "Done.", False
        except BacktrailError as error:
            self.text = str(error)

    def ended(self, step: Step) -> None:
        """Its edits could not be seen beforehand, so the validators see them now."""
        run, validators = self.run, self.run.extensions.all(Validator)
        if words := refusal_of(validators, self.call, step.changes, {}, run.timeline):
            self.text, self.failed, self.refused = words, True, step
        else:
            self.store(step)

    def take_back(self, step: Step) -> None:
        timeline = self.run.timeline
        changes = tuple(Change(each.path, each.after, each.before) for each in step.changes)
        draft = Step("model", f"Take back {self.title}, as refused", changes, turn=step.turn)
        if (plan := timeline.apply(draft)).conflicts or timeline.buffers.among(changes):
            self.text += "\nThe changes could not be taken back."
            self.store(step)
        else:
            self.text += "\nAll its changes were taken back."
            timeline.commit(plan, lambda _: self.store(None))

    def store(self, step: Step | None) -> None:
        run = self.run
        shown = shortened(run.board.masked(self.text), _MOST_CHARACTERS)  # masked before it is cut
        run.chat.append(run.result(self.call.id, shown + changed_files(step), self.failed, step))


async def perform(run: Run, attempts: Sequence[tuple[Attempt, Footprint]]) -> None:
    """All at once: their footprints do not meet, and so say whose each change is."""
    jobs = await asyncio.to_thread(lambda: [_Job(*each) for each in attempts])
    intend = partial(run.chat.append, *(Intent(job.call.id) for job in jobs))
    writers = [job for job in jobs if job.effect.writes]

    async def work() -> None:
        run.desk.doing(", ".join(dict.fromkeys(job.title for job in jobs)))
        async with asyncio.TaskGroup() as tasks:
            for job in jobs:
                tasks.create_task(job.work())

    def finish() -> None:
        for job in jobs:
            if job.refused:
                job.take_back(job.refused)
            elif job not in writers:
                job.store(None)

    if writers:
        draft = Step("model", "", turn=run.chat.turn)
        shares = [
            Share(replace(draft, title=j.title), j.ended, j.footprint.covers) for j in writers
        ]
        try:
            await run.desk.watch(work, shares, intend)
        finally:
            await to_the_end(finish)
    else:
        await to_the_end(intend)
        await work()
        await to_the_end(finish)
