"""Which step broke a check: a binary search of the timeline, by trials."""

import asyncio
from collections.abc import Callable, Sequence

from backtrail.agent.checks.trials import NO_CHANGE, Trials
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Restore
from backtrail.protocol.steps import Step
from backtrail.timeline.timeline import Timeline


def suspects(timeline: Timeline) -> list[Step]:
    """Everyone's steps, as far back as the folder can be restored."""
    steps = timeline.steps.where("size AND kind NOT IN ('trial', 'tried')")
    lost = [step.id for step in steps if step.pruned and not step.quiet]
    return [step for step in steps if step.id > max(lost, default=0) and not step.pruned]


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

    async def first(is_bad: Callable[[CheckRun], bool]) -> int:
        good, bad = -1, len(steps)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if is_bad(await run_after(middle)) else (middle, bad)
        return bad

    doing("Checking the folder as it is")
    now = await run_after(len(steps))
    if now.verdict != "failed":
        why = "passes" if now.verdict == "passed" else now.remark
        raise BacktrailError(f"`{check}` {why}, so no step can be named.")
    count = await first(lambda run: run.verdict == "failed")
    if count == 0 and now.marks:  # it always failed somehow, but perhaps not in this way
        count = await first(lambda run: run.verdict == "failed" and _has_all(run, now.marks))
    if count == 0:
        raise BacktrailError(
            f"`{check}` already failed before the first step that the timeline can go back to.",
            "The cause is older, or lies outside the recorded files.",
        )
    return steps[count - 1]


def _has_all(run: CheckRun, marks: Sequence[str]) -> bool:
    return set(marks) <= set(run.marks)
