"""Calling a tool, and doing what it asks for if that is allowed."""

import asyncio
from functools import partial
from itertools import takewhile
from typing import assert_never

from msgspec.structs import replace

from backtrail.agent.checks.formatting import formatted
from backtrail.agent.checks.verifying import take_baseline
from backtrail.agent.moves import open_calls
from backtrail.agent.run import Run
from backtrail.agent.threads import to_the_end
from backtrail.models import KEY_VARIABLES
from backtrail.processes.commands import Command, environment
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Answer, Approval, Fork, Intent, ToolCall, ToolResult
from backtrail.protocol.plans import Conflicted
from backtrail.protocol.steps import Change, File, Step
from backtrail.protocol.value import counted
from backtrail.store.contents import MissingContent
from backtrail.store.database import StoreError
from backtrail.tools import BUILT_IN, tool
from backtrail.tools.workspace import Workspace

TOOLS = {each.spec.name: each for each in BUILT_IN}
_MOST_NAMED, _MOST_FORMATTING = 20, 3_000


async def use_tool(run: Run, call: ToolCall, answer: Answer | None) -> None:
    """Store the call's result, or the question that it has for the person."""
    run.desk.doing("Working")
    if reads := list(takewhile(_only_reads, (each for each, _ in open_calls(run.chat.branch)))):
        await run.record(*await asyncio.gather(*(asyncio.to_thread(_read, run, c) for c in reads)))
        return
    try:
        if answer and not answer.approved:
            raise BacktrailError("The user declined to run this command.")
        match effect := await asyncio.to_thread(_effect, run, call):
            case tool.Show(text):
                await run.record(await asyncio.to_thread(run.result, call.id, text))
            case tool.Write(changes):
                await take_baseline(run, [change.path for change in changes])
                await run.desk.after_git(lambda: _write(run, call, effect))
            case tool.Offer(_, options):
                await take_baseline(run, [c.path for option in options for c in option.changes])
                await to_the_end(_offer, run, call, effect)
            case tool.Run(command) if not (answer or run.terms.approve_commands):
                await run.record(Approval(call.id, command))
            case tool.Run():
                await _run(run, call, effect)
            case _:
                assert_never(effect)
    except BacktrailError as error:
        await run.record(await asyncio.to_thread(_failure, run, call, error))


def _only_reads(call: ToolCall) -> bool:
    return call.name in TOOLS and TOOLS[call.name].only_reads


def _read(run: Run, call: ToolCall) -> ToolResult:
    try:
        shown = _effect(run, call)
    except BacktrailError as error:
        return _failure(run, call, error)
    assert isinstance(shown, tool.Show)
    return run.result(call.id, shown.text, saw=shown.saw)


def _failure(run: Run, call: ToolCall, error: BacktrailError) -> ToolResult:
    if isinstance(error, StoreError) and not isinstance(error, MissingContent):
        raise error  # with no history there are no edits, and no model can mend that
    return run.result(call.id, str(error), failed=True)


def _effect(run: Run, call: ToolCall) -> tool.Effect:
    if call.name not in TOOLS:
        raise BacktrailError(f"There is no tool {call.name!r}.", f"Use {', '.join(TOOLS)}.")
    try:
        effect = TOOLS[call.name](Workspace(run.timeline, run.chat, run.servers), call.arguments)
    except OSError as error:
        raise BacktrailError(f"The system refused that: {error.strerror}.") from error
    harmless = isinstance(effect, tool.Show) or (
        isinstance(effect, tool.Offer) and not effect.contents
    )
    if run.chat.root.read_only and not harmless:
        raise BacktrailError("This chat is read-only.", "Describe the change instead.")
    return effect


def _write(run: Run, call: ToolCall, write: tool.Write) -> bool:
    timeline = run.timeline
    if timeline.tracker.git.is_working():
        return False
    contents = dict(write.contents)
    changes = formatted(write.changes, contents, run.terms.setup.formatters, timeline)
    plan = timeline.apply(Step("model", "", changes, turn=run.chat.turn), contents)
    if plan.conflicts:
        raise BacktrailError(
            str(Conflicted(plan.conflicts)), "Read the file again, and keep the user's changes."
        )
    if not plan.step.changes:
        run.chat.append(run.result(call.id, "The file already has that content."))
        return True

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

    run.chat.append(Intent(call.id))
    timeline.commit(plan, landed)
    return True


def _offer(run: Run, call: ToolCall, offer: tool.Offer) -> None:
    contents, formatters = dict(offer.contents), run.terms.setup.formatters
    options = tuple(
        replace(option, changes=formatted(option.changes, contents, formatters, run.timeline))
        for option in offer.options
    )
    run.timeline.keep([change for option in options for change in option.changes], contents)
    run.chat.append(Fork(call.id, offer.question, options, run.timeline.steps.newest_id()))


async def _run(run: Run, call: ToolCall, request: tool.Run) -> None:
    root = run.timeline.root
    command = Command(request.command, root, environment(root, KEY_VARIABLES))

    def ended(step: Step) -> None:
        lines = [str(command.output).rstrip(), f"[{command.ending}]"]
        lines += ["[What it left running was ended.]"] * command.left_children
        if paths := step.paths:
            named = ", ".join(paths[:_MOST_NAMED] + ["…"] * (len(paths) > _MOST_NAMED))
            lines.append(f"[It changed {counted(len(paths), 'file')}: {named}]")
        text = "\n".join(filter(None, lines))
        run.chat.append(run.result(call.id, text, failed=command.status is None, step=step))

    draft = Step("command", "", turn=run.chat.turn)
    intend = partial(run.chat.append, Intent(call.id))
    await run.desk.run(command, request.seconds, draft, call.id, intend, ended)
    found = await asyncio.to_thread(run.board.read, str(command.output)) if command.status else []
    run.board.post("command", found)
