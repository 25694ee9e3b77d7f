"""Running checks on the folder as it would be after a plan.

With bubblewrap, the plan is mounted over the project and the real files are untouched. Elsewhere it
is applied, checked and taken back, as quiet steps, so that a crash is mended like any other. A copy
would not do: an editable install makes tests in a copy import the original.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from msgspec.structs import replace

from backtrail.agent.checks.checker import Checker
from backtrail.agent.checks.narrowing import Narrowed
from backtrail.agent.shell import Shell
from backtrail.agent.threads import to_the_end
from backtrail.processes.sandbox import Confinement, Overlaid, support
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Choices, Plan, Undo
from backtrail.protocol.steps import Change, File, Folder, Link, Step
from backtrail.store.database import Database
from backtrail.timeline.steps import matters
from backtrail.timeline.timeline import Timeline

Parts = Sequence[tuple[Check, Narrowed | None]]
NO_CHANGE = Plan(Step("human", ""))
NOT_A_TRIALS = "kind NOT IN ('trial', 'tried')"  # a condition on steps
_SAVE_POLL_SECONDS = 0.2


class Void(BacktrailError):
    def __init__(self, step: Step) -> None:
        super().__init__(
            f"{step.paths[0]} changed during a trial, so the trial has no verdict.",
            f"If the check wrote that, and not you, undo step {step.id}.",
        )


class Trials:
    def __init__(
        self, timeline: Timeline, database: Database, shell: Shell, checker: Checker
    ) -> None:
        self._timeline, self._shell, self._checker = timeline, shell, checker
        self._database = database
        # Steps during trials in the real folder that changed only what checks created.
        self._reports = database.get("reports", set[int]) or set()
        self._room = asyncio.Semaphore(max(2, os.cpu_count() or 2))
        self._alone = asyncio.Lock()
        self.real_files = asyncio.Lock()  # whoever holds it sees no other's trial in the folder
        self.is_in_the_folder = False

    async def in_place(self) -> bool:
        """Whether trials change the real folder for a moment, and so need consent."""
        return not (await asyncio.to_thread(support)).overlay

    def moment(self) -> int:
        """The newest step that could change a verdict. Blocks."""
        self._timeline.tracker.catch_up()
        steps, condition = self._timeline.steps, f"size AND {NOT_A_TRIALS}"
        newest = steps.newest_id(condition)
        while newest and not self._bears(steps.get(newest)):
            newest = steps.newest_id(f"{condition} AND id < {newest}")
        return newest

    def _bears(self, step: Step) -> bool:
        return step.id not in self._reports and matters(step)

    async def attempt(
        self, plan: Plan, parts: Parts, seconds: float | None = None
    ) -> tuple[CheckRun, ...]:
        """Raises Void if the files changed meanwhile."""
        await asyncio.wrap_future(self._timeline.tracker.indexed)
        in_place = await self.in_place()
        # Two runs would tread on each other in the one real folder, or in the one database.
        alone = any(self._checker.access_of(check) for check, _ in parts)
        async with self._in_the_folder() if in_place else self._alone if alone else self._room:
            began = await asyncio.to_thread(self.moment)
            runs = []
            for check, part in parts:
                stage = self._applied(plan) if in_place else self._overlaid(plan, check)
                async with stage as confinement:
                    trying = self._checker.try_out(check, part, confinement, seconds)
                    runs.append(await (self._until_a_save(trying, began) if in_place else trying))
            await asyncio.to_thread(self._check_unedited, began, in_place)
            return tuple(runs)

    @asynccontextmanager
    async def _in_the_folder(self) -> AsyncIterator[None]:
        async with self.real_files:
            self.is_in_the_folder = True
            try:
                yield
            finally:
                self.is_in_the_folder = False

    @asynccontextmanager
    async def _overlaid(self, plan: Plan, check: Check) -> AsyncIterator[Confinement | None]:
        def enter() -> Confinement:
            files = {change.path: self._overlay_of(change, plan) for change in plan.step.changes}
            overlay = self._shell.overlay(files, self._checker.access_of(check))
            return stack.enter_context(overlay)

        stack = ExitStack()
        try:
            yield await to_the_end(enter)
        finally:
            await to_the_end(stack.close)

    def _overlay_of(self, change: Change, plan: Plan) -> Overlaid:
        match change.after:
            case File() as file:
                return self._timeline.read(file, change.path, plan), file.mode
            case Link(target):
                return target
            case _:
                return True if change.after == Folder() else None

    @asynccontextmanager
    async def _applied(self, plan: Plan) -> AsyncIterator[Confinement | None]:
        draft = Step("human", f"Trial: {plan.step.title}", plan.step.changes, "trial", quiet=True)
        try:
            if draft.changes:
                await to_the_end(self._timeline.commit, replace(plan, step=draft))
            yield None
        finally:
            await to_the_end(put_back, self._timeline)

    async def _until_a_save(self, trying: Coroutine[Any, Any, CheckRun], began: int) -> CheckRun:
        """The check is not recorded as a command, so a save meanwhile is the person's as ever."""
        task = asyncio.ensure_future(trying)
        try:
            while not (await asyncio.wait([task], timeout=_SAVE_POLL_SECONDS))[0]:
                await asyncio.to_thread(self._check_unedited, began, True)
            return task.result()
        finally:
            if task.cancel():
                await asyncio.wait([task])

    def _check_unedited(self, moment: int, in_place: bool) -> None:
        if self.moment() == moment:
            return
        steps = self._timeline.steps.where(f"id > ? AND {NOT_A_TRIALS}", moment)
        if in_place:
            earlier = self._timeline.steps.where("kind = 'check' AND size")
            earlier += self._timeline.steps.among(self._reports)
            made = {c.path for step in (*earlier, *steps) for c in step.changes if c.before is None}
            self._reports |= {step.id for step in steps if made.issuperset(step.paths)}
            self._database.put("reports", self._reports)
        if edit := next(filter(self._bears, steps), None):
            raise Void(edit)


def put_back(timeline: Timeline) -> None:
    """End a trial in the real folder. Also called at opening, for one that a crash broke off."""
    for trial in timeline.steps.where("kind = 'trial' AND NOT undone"):
        plan = timeline.plan(Undo((trial.id,)))
        # Where the person has saved over the trial's lines, theirs stay.
        mine = frozenset(conflict.path for conflict in plan.conflicts)
        plan = timeline.plan(Undo((trial.id,)), Choices(keep_mine=mine)) if mine else plan
        draft = replace(plan.step, title=f"End of {trial.title.lower()}", kind="tried", quiet=True)
        timeline.commit(replace(plan, step=draft))
        if mine:
            raise BacktrailError(
                f"You saved {', '.join(sorted(mine))} while a trial had changed the same lines.",
                f"Your version was kept, and may hold the trial's lines: see step {trial.id}.",
            )
