"""Showing that new tests fail without a fix: set it aside, run them, and put it back.

That happens in the real folder, as two ordinary steps. A copy would not do: an editable install
makes tests in a copy import the original.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from backtrail.agent.checks.narrowing import Narrowed
from backtrail.agent.run import Run
from backtrail.agent.threads import to_the_end
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Plan, Undo
from backtrail.protocol.steps import Kind, Step
from backtrail.timeline.timeline import Timeline


async def run_without(
    run: Run, fix: int, parts: Sequence[tuple[Check, Narrowed | None]]
) -> tuple[CheckRun, ...]:
    try:
        try:
            await to_the_end(_set_aside, run.timeline, fix)
        except BacktrailError as error:
            why = f"step {fix} could not be set aside: {error.cause}"
            return (CheckRun(parts[0][0], "could not run", why),)
        return tuple(
            [
                await run.checker.run(run.desk, c, run.chat.turn, part, post=False)
                for c, part in parts
            ]
        )
    finally:
        await to_the_end(put_back, run.timeline)


def put_back(timeline: Timeline) -> None:
    """Also called at opening, for a step that a crash left aside."""
    for aside in timeline.steps.where("kind = 'aside' AND NOT undone"):
        plan = timeline.plan(Undo((aside.id,)))
        title = aside.title.replace("Set aside for a test run", "Put back", 1)
        if plan.conflicts:
            raise BacktrailError(
                f"Step {aside.id} set a fix aside for a test run, and later work overlaps it.",
                "Undo that step to put the fix back.",
            )
        timeline.commit(_titled(plan, title, "redo"))


def _set_aside(timeline: Timeline, fix: int) -> Step:
    plan = timeline.plan(Undo((fix,)))
    if plan.confirm:
        raise BacktrailError(plan.confirm[0])
    title = f"Set aside for a test run: {timeline.steps.get(fix).title}"
    return timeline.commit(_titled(plan, title, "aside"))


def _titled(plan: Plan, title: str, kind: Kind) -> Plan:
    return replace(plan, step=replace(plan.step, title=title, kind=kind))
