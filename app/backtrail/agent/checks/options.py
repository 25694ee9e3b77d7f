"""Trying a fork's options, so that each card says what was measured."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from backtrail.agent.checks import checker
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
        return [(c, self._checker.narrowed(c, paths)) for c, paths in _bearing(fork, checks)]

    def seconds(self, fork: Fork, checks: Sequence[Check]) -> float | None:
        """How long one option's trial is expected to take. Blocks."""
        took = {run.check: run.seconds for run in self._get(fork, 0).runs}
        known = [took.get(c, self._checker.seconds(c)) for c, _ in _bearing(fork, checks)]
        return None if None in known else sum(filter(None, known))

    def due(self, fork: Fork, checks: Sequence[Check]) -> list[int]:
        """The options that have no present verdict from these checks. Blocks."""
        bearing = [check for check, _ in _bearing(fork, checks)]
        pairs = enumerate(zip(fork.options, self.stored(fork), strict=True), 1)
        return [n for n, (option, t) in pairs if option.changes and not t.is_current_for(bearing)]

    async def try_all(self, fork: Fork, checks: Sequence[Check]) -> None:
        """Try those that have no present verdict. A change meanwhile leaves them out of date."""
        if not (due := await asyncio.to_thread(self.due, fork, checks)):
            return
        stored = await asyncio.to_thread(self.stored, fork)
        parts = await asyncio.to_thread(self.parts, fork, checks)
        try:
            for number in due if parts else ():
                self._emit(Tried(fork.call, number, replace(stored[number - 1], running=True)))
            if timed := await self._timed(fork, checks):
                parts = await asyncio.to_thread(self.parts, fork, checks)
            async with asyncio.TaskGroup() as group:
                baseline = group.create_task(self._baseline(fork, parts, timed))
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

    async def _timed(self, fork: Fork, checks: Sequence[Check]) -> dict[Check, CheckRun]:
        """A first run is given up if it proves slow, or each option would run the whole suite."""
        unknown = await asyncio.to_thread(
            lambda: [
                (c, None) for c, p in _bearing(fork, checks) if self._checker.needs_timing(c, p)
            ]
        )
        runs = (
            await self._trials.attempt(NO_CHANGE, unknown, checker.SLOW_SECONDS) if unknown else ()
        )
        return {run.check: run for run in runs}

    async def _baseline(
        self, fork: Fork, parts: Parts, timed: dict[Check, CheckRun]
    ) -> tuple[CheckRun, ...]:
        known = await asyncio.to_thread(
            lambda: [timed.get(check) or self._checker.last(check) for check, _ in parts]
        )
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


def _bearing(fork: Fork, checks: Sequence[Check]) -> list[tuple[Check, list[str]]]:
    paths = {change.path for option in fork.options for change in option.changes}
    return [(check, mine) for check in checks if (mine := covered(check, paths))]
