"""Trying a fork's options, so that each card says what was measured."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from backtrail.agent.checks.checker import Checker, compared
from backtrail.agent.checks.narrowing import covered
from backtrail.agent.checks.trials import NO_CHANGE, Parts, Trials, Void
from backtrail.agent.threads import to_the_end
from backtrail.code.servers import Servers
from backtrail.protocol.checks import Check, CheckRun, Trial
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, Tried
from backtrail.protocol.messages import Fork
from backtrail.protocol.plans import Plan, Stale
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import File, Step
from backtrail.store.database import Database
from backtrail.timeline.timeline import Timeline

_SERVER_SECONDS = 5


class Options:
    def __init__(
        self,
        timeline: Timeline,
        database: Database,
        checker: Checker,
        trials: Trials,
        servers: Servers,
        emit: Callable[[Event], None],
    ) -> None:
        self._timeline, self._database, self._emit = timeline, database, emit
        self._checker, self._trials, self._servers = checker, trials, servers

    def stored(self, fork: Fork, is_open: bool = True) -> list[Trial]:
        """One for each option. While the fork `is_open`, any later change outdates them. Blocks."""
        now = self._trials.moment() if is_open else None
        found = (self._get(fork, number) for number in range(1, len(fork.options) + 1))
        return [replace(t, out_of_date=bool(t.runs) and now not in (None, t.moment)) for t in found]

    def baseline(self, fork: Fork) -> tuple[CheckRun, ...]:
        """What the checks said with no option applied, if that still holds. Blocks."""
        trial = self._get(fork, 0)
        return trial.runs if trial.runs and trial.moment == self._trials.moment() else ()

    def parts(self, fork: Fork, checks: Sequence[Check]) -> Parts:
        """The same tests for every option, so that their verdicts compare. Blocks."""
        paths = {change.path for option in fork.options for change in option.changes}
        bearing = ((check, covered(check, paths)) for check in checks)
        return [(check, self._checker.narrowed(check, mine)) for check, mine in bearing if mine]

    def seconds(self, fork: Fork, checks: Sequence[Check]) -> float | None:
        """How long one option's trial is expected to take. Blocks."""
        if took := [run.seconds for run in self._get(fork, 0).runs]:
            return sum(took)
        known = [self._checker.seconds(check) for check, _ in self.parts(fork, checks)]
        return None if None in known else sum(filter(None, known))

    async def try_all(self, fork: Fork, checks: Sequence[Check]) -> None:
        """Try those that have no present verdict. A change meanwhile leaves them out of date."""
        stored = await asyncio.to_thread(self.stored, fork)
        parts = await asyncio.to_thread(self.parts, fork, checks)
        due = [
            number
            for number, (option, trial) in enumerate(zip(fork.options, stored, strict=True), 1)
            if option.changes and not trial.is_current_for([check for check, _ in parts])
        ]
        if not due:
            return
        try:
            for number in due if parts else ():
                self._emit(Tried(fork.call, number, replace(stored[number - 1], running=True)))
            async with asyncio.TaskGroup() as group:
                baseline = group.create_task(self._baseline(fork, parts))
                for number in due:
                    group.create_task(self._try(fork, number, parts, baseline))
        except* Stale:
            pass
        except* Void as voids:
            # An overlay keeps a check's writes to itself. Here they may be an option's output.
            if await self._trials.in_place():
                raise voids.exceptions[0] from None
        except* BacktrailError as errors:
            raise errors.exceptions[0] from None
        finally:
            for number, trial in enumerate(await to_the_end(self.stored, fork), 1):
                self._emit(Tried(fork.call, number, trial))

    async def _baseline(self, fork: Fork, parts: Parts) -> tuple[CheckRun, ...]:
        known = await asyncio.to_thread(lambda: [self._checker.last(check) for check, _ in parts])
        runs = tuple(replace(run, step=None) for run in known if run)
        if len(runs) < len(parts) or any(part for _, part in parts):
            runs = await self._trials.attempt(NO_CHANGE, parts)
        await asyncio.to_thread(self._put, fork, 0, Trial(runs))
        return runs

    async def _try(
        self, fork: Fork, number: int, parts: Parts, baseline: "asyncio.Task[tuple[CheckRun, ...]]"
    ) -> None:
        option = fork.options[number - 1]
        plan = await asyncio.to_thread(
            self._timeline.apply, Step("model", option.title, option.changes)
        )
        trial = Trial(conflict=True)
        if not plan.conflicts:
            runs, problems = await asyncio.gather(
                self._trials.attempt(plan, parts), asyncio.to_thread(self._foreseen, plan)
            )
            before = await asyncio.shield(baseline)
            trial = Trial(tuple(compared(run, before) for run in runs), problems)
        self._emit(
            Tried(fork.call, number, await asyncio.to_thread(self._put, fork, number, trial))
        )

    def _foreseen(self, plan: Plan) -> tuple[Problem, ...]:
        after = {
            c.path: self._timeline.read(c.after, c.path, plan)
            for c in plan.step.changes
            if isinstance(c.after, File)
        }
        return self._servers.foreseen(after, _SERVER_SECONDS)

    def _get(self, fork: Fork, number: int) -> Trial:
        return self._database.get(f"trial {fork.step} {fork.call} {number}", Trial) or Trial()

    def _put(self, fork: Fork, number: int, trial: Trial) -> Trial:
        trial = replace(trial, moment=self._trials.moment())
        self._database.put(f"trial {fork.step} {fork.call} {number}", trial)
        return trial
