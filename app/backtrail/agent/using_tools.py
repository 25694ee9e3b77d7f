"""Calling a tool through the middleware, and doing what it asks for if that is allowed."""

import asyncio
import dataclasses
from itertools import count, takewhile
from typing import assert_never

from msgspec.structs import replace

from backtrail.agent.checks.formatting import formatted
from backtrail.agent.checks.verifying import take_baseline
from backtrail.agent.extensions import Guard
from backtrail.agent.guards import Attempt, Objection
from backtrail.agent.moves import open_calls
from backtrail.agent.performing import perform
from backtrail.agent.plugins.function_tool import FunctionTool
from backtrail.agent.plugins.middleware import Around
from backtrail.agent.plugins.parts import Middleware
from backtrail.agent.run import Run
from backtrail.agent.running_commands import run_command, tend_job
from backtrail.agent.threads import to_the_end
from backtrail.chat.notes import add_personal_note
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Answer, Fork, Intent, ToolCall, ToolResult
from backtrail.protocol.plans import Conflicted, Stale
from backtrail.protocol.steps import Change, File, Step
from backtrail.protocol.value import printable
from backtrail.store.contents import MissingContent
from backtrail.store.database import StoreError
from backtrail.tools import tool
from backtrail.tools.footprint import ONLY_READS, Footprint
from backtrail.tools.workspace import Workspace

_MOST_FORMATTING, _MOST_MERGES = 3_000, 5


async def use_tool(run: Run, call: ToolCall, answer: Answer | None) -> None:
    """Store the call's result, or the question that it has for the person.

    The calls that follow it run at the same time, as far as they are independent.
    """
    run.desk.doing("Working")
    group = await _group(run, call, answer)
    tools = [run.extensions.tool(attempt.call.name) for attempt, _ in group]
    only_looks = all(isinstance(each, tool.Tool) and each.only_reads for each in tools)
    async with run.trials.real_files if only_looks else run.floor.taken(run.desk.doing):
        await asyncio.gather(*(_decide(attempt) for attempt, _ in group))
        if question := group[0][0].question:
            await run.record(question)
            return
        ready = list(takewhile(lambda pair: not pair[0].question, group))
        if settled := [a for a, _ in ready if a.refusal or isinstance(a.effect, tool.Show)]:
            await run.record(*await asyncio.to_thread(lambda: list(map(_result, settled))))
        if working := [
            p for p in ready if not p[0].refusal and isinstance(p[0].effect, tool.Perform)
        ]:
            await perform(run, working)
        elif not settled:
            await _act(group[0][0])


async def _group(
    run: Run, call: ToolCall, answer: Answer | None
) -> list[tuple[Attempt, Footprint]]:
    first = await _admit(run, call, answer)
    group = [(first, await _footprint(run, first.call))]

    def fits(footprint: Footprint) -> bool:
        return not any(
            Footprint() in (footprint, other) or footprint.conflicts_with(other)
            for _, other in group
        )

    for later, trail in open_calls(run.chat.branch)[1:]:
        if trail or not fits(footprint := await _footprint(run, later)):
            break
        attempt = await _admit(run, later, None)
        if attempt.changed and not fits(footprint := await _footprint(run, attempt.call)):
            break
        group.append((attempt, footprint))
    return group


async def _footprint(run: Run, call: ToolCall) -> Footprint:
    found = run.extensions.tool(call.name)
    if isinstance(found, FunctionTool):
        try:
            return await asyncio.to_thread(found.footprint, _workspace(run), call.arguments)
        except BacktrailError:
            return Footprint()  # the call will fail, alone
    return ONLY_READS if found and found.only_reads else Footprint()


async def _admit(run: Run, call: ToolCall, answer: Answer | None) -> Attempt:
    """Plugins' middleware, and then the guards that judge the call as it has left it."""
    attempt = Attempt(run, call, approved=bool(answer))
    if answer and not answer.approved:
        attempt.refusal = BacktrailError("The user declined that.")
        return attempt
    if middleware := run.extensions.all(Middleware):
        around = Around(middleware)
        attempt.run = dataclasses.replace(run, reworded=around.leave)
        try:
            attempt.call = await asyncio.to_thread(around.enter, call)
        except BacktrailError as error:
            attempt.refusal = error
            return attempt
        attempt.changed = attempt.call != call
    try:
        await _guard(attempt, "call")
    except Objection as error:  # a critic that cannot be reached stops the turn instead
        attempt.refusal = error
    return attempt


async def _decide(attempt: Attempt) -> None:
    if not attempt.refusal:
        try:
            attempt.effect = await asyncio.to_thread(_effect, attempt.run, attempt.call)
            await _guard(attempt, "effect")
        except BacktrailError as error:
            attempt.refusal = error


async def _guard(attempt: Attempt, stage: str) -> None:
    for guard in attempt.run.extensions.all(Guard):
        if guard.judges == stage:
            await guard.function(attempt)


async def _act(attempt: Attempt) -> None:
    run, call, effect = attempt.run, attempt.call, attempt.effect
    assert effect and not isinstance(effect, tool.Show | tool.Perform)
    try:
        match effect:
            case tool.Reveal(_, text):
                await run.record(ToolResult(call.id, printable(text)))
            case tool.Write(changes):
                await take_baseline(run, [change.path for change in changes])
                await run.desk.after_git(lambda: _write(run, call, effect))
            case tool.Offer():
                await to_the_end(_offer, run, call, effect)
            case tool.Run():
                await run_command(run, call, effect)
            case tool.Remember(note):
                await to_the_end(add_personal_note, note)
                await run.record(ToolResult(call.id, "Added to the user's notes."))
            case tool.Tend():
                await tend_job(run, call, effect)
            case _:
                assert_never(effect)
    except BacktrailError as error:
        attempt.refusal = error
        await run.record(await asyncio.to_thread(_result, attempt))


def _result(attempt: Attempt) -> ToolResult:
    run, error, shown = attempt.run, attempt.refusal, attempt.effect
    if isinstance(error, StoreError) and not isinstance(error, MissingContent):
        raise error  # with no history there are no edits, and no model can mend that
    if error:
        return run.result(attempt.call.id, str(error), failed=True)
    assert isinstance(shown, tool.Show)
    result = run.result(attempt.call.id, shown.text, saw=shown.saw)
    # It has not seen a file in full if middleware changed the text.
    is_whole = not run.reworded or run.board.masked(printable(shown.text)) in result.text
    return result if is_whole else replace(result, saw={})


def _workspace(run: Run) -> Workspace:
    return Workspace(run.timeline, run.chat, run.servers)


def _effect(run: Run, call: ToolCall) -> tool.Effect:
    if (found := run.extensions.tool(call.name)) is None:
        names = ", ".join(run.extensions.tools)
        raise BacktrailError(f"There is no tool {call.name!r}.", f"Use {names}.")
    try:
        return found(_workspace(run), call.arguments)
    except OSError as error:
        raise BacktrailError(f"The system refused that: {error.strerror}.") from error


def _write(run: Run, call: ToolCall, write: tool.Write) -> bool:
    timeline = run.timeline
    if timeline.tracker.git.is_working():
        return False
    contents = dict(write.contents)
    changes = formatted(write.changes, contents, run.terms.setup.formatters, timeline, run.shell)

    def landed(step: Step) -> None:
        outcome = {c.path: c.after.content for c in step.changes if isinstance(c.after, File)}
        text = f"Done: {step.title}."
        saw = dict(write.saw.items() & outcome.items())
        pairs = zip(write.changes, changes, strict=True)
        if tidied := [Change(a.path, a.after, b.after) for a, b in pairs if a != b]:
            diff = timeline.review.for_model(tidied, _MOST_FORMATTING, contents)
            text += f" The project's formatter then changed:\n{diff}"
        if any(outcome.get(change.path) not in contents for change in changes):
            text += " It was merged with changes made since you read the file."
        run.chat.append(run.result(call.id, text, step=step, saw=saw))

    for tries in count(1):
        plan = timeline.apply(Step("model", "", changes, turn=run.chat.turn), contents)
        if plan.conflicts:
            raise BacktrailError(
                str(Conflicted(plan.conflicts)), "Read the file again, and keep the user's changes."
            )
        if not plan.step.changes:
            run.chat.append(run.result(call.id, "The file already has that content."))
            break
        if tries == 1:
            run.chat.append(Intent(call.id))
        try:
            timeline.commit(plan, landed)
            break
        except Stale:  # a save came in between; merging again is cheaper than asking the model
            if tries == _MOST_MERGES:
                raise
    return True


def _offer(run: Run, call: ToolCall, offer: tool.Offer) -> None:
    contents, formatters = dict(offer.contents), run.terms.setup.formatters
    options = tuple(
        replace(
            option, changes=formatted(option.changes, contents, formatters, run.timeline, run.shell)
        )
        for option in offer.options
    )
    run.timeline.keep([change for option in options for change in option.changes], contents)
    run.chat.append(Fork(call.id, offer.question, options, run.timeline.steps.newest_id()))
