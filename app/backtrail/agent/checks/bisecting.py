"""Which step broke a check: a binary search of the timeline, by trials."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from backtrail.agent.checks.trials import NO_CHANGE, NOT_A_TRIALS, Trials
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Restore
from backtrail.protocol.steps import Step
from backtrail.timeline.timeline import Timeline

_MOST_UNKNOWN = 10  # points at which the check cannot run, before the search gives up


def suspects(timeline: Timeline) -> list[Step]:
    """Everyone's steps, as far back as the folder can be restored."""
    steps = timeline.steps.where(f"size AND {NOT_A_TRIALS}")
    last_lost = max((step.id for step in steps if step.pruned and not step.quiet), default=0)
    return [step for step in steps if step.id > last_lost and not step.pruned]


async def bisect(
    check: Check, timeline: Timeline, trials: Trials, doing: Callable[[str], None]
) -> Step:
    """The step before which the check passes, and after which it fails."""
    await asyncio.to_thread(timeline.tracker.catch_up)
    steps = await asyncio.to_thread(suspects, timeline)
    runs: dict[int, CheckRun] = {}  # by how many of the steps had happened

    async def run_after(count: int) -> CheckRun:
        if count not in runs:
            plan = NO_CHANGE
            if count < len(steps):
                doing(f"Trying the folder as it was before step {steps[count].id}")
                plan = await asyncio.to_thread(timeline.plan, Restore(steps[count].id - 1))
            (runs[count],) = await trials.attempt(plan, [(check, None)])
        return runs[count]

    async def first(is_bad: Callable[[CheckRun], bool], good: int = -1) -> int:
        bad, unknown = len(steps), list[int]()
        while bad - good > 1:
            bounds = [good, *sorted(each for each in unknown if good < each < bad), bad]
            low, high = max(pairwise(bounds), key=lambda gap: (gap[1] - gap[0], gap))
            if high - low == 1 or len(unknown) == _MOST_UNKNOWN:
                raise BacktrailError(
                    f"`{check}` broke in one of steps {steps[max(good, 0)].id} to"
                    f" {steps[bad - 1].id}. Between them it {runs[unknown[-1]].remark}."
                )
            run = await run_after(middle := (low + high) // 2)
            if run.verdict == "could not run":
                unknown.append(middle)
            else:
                good, bad = (good, middle) if is_bad(run) else (middle, bad)
        return await standing(bad, is_bad)

    async def standing(count: int, is_bad: Callable[[CheckRun], bool]) -> int:
        """A break that was taken back since is not the present one."""
        if count and (culprit := steps[count - 1]).undone:
            mended = max(
                (n for n, s in enumerate(steps, 1) if culprit.id in s.takes_back), default=0
            )
            if mended and not is_bad(await run_after(mended)):
                return await first(is_bad, mended)
        return count

    doing("Checking the folder as it is")
    now = await run_after(len(steps))
    if now.verdict != "failed":
        why = "passes" if now.verdict == "passed" else now.remark
        raise BacktrailError(f"`{check}` {why}, so no step can be named.")

    async def from_a_pass(counts: Iterable[int]) -> int:
        for count in counts:
            if (await run_after(count)).verdict == "passed":
                return await first(_fails, count)
        return 0

    # A check often failed at first, was mended, and broke again: so begin where it last passed.
    passed = await asyncio.to_thread(_last_pass, check, timeline)
    count = await from_a_pass([sum(step.id <= passed for step in steps)]) if passed else 0
    count = count or await first(_fails)
    count = count or await from_a_pass(len(steps) - 2**n for n in range(len(steps).bit_length()))
    if count == 0 and now.marks:  # it always failed somehow, but perhaps not in this way
        count = await first(lambda run: _fails(run) and _has_all(run, now.marks))
    if count == 0:
        raise BacktrailError(
            f"`{check}` already failed before the first step that the timeline can go back to.",
            "The cause is older, or lies outside the recorded files.",
        )
    return steps[count - 1]


def _last_pass(check: Check, timeline: Timeline) -> int:
    """The step of its newest passing run, or 0."""
    runs = timeline.steps.where("kind = 'check'", newest=200)
    return max((r.id for r in runs if (r.command, r.status) == (check.command, 0)), default=0)


def _fails(run: CheckRun) -> bool:
    return run.verdict == "failed"


def _has_all(run: CheckRun, marks: Sequence[str]) -> bool:
    return set(marks) <= set(run.marks)
