"""Calling a tool, and doing what it asks for if that is allowed."""

import asyncio
from typing import assert_never

from backtrail.agent.run import Run
from backtrail.agent.threads import to_the_end
from backtrail.models import KEY_VARIABLES
from backtrail.processes.commands import Command, environment
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import CommandOutput
from backtrail.protocol.messages import Answer, Approval, Fork, Intent, ToolCall
from backtrail.protocol.plans import Conflicted
from backtrail.protocol.steps import File, Step
from backtrail.protocol.value import counted
from backtrail.store.contents import MissingContent
from backtrail.store.database import StoreError
from backtrail.tools import BUILT_IN, tool
from backtrail.tools.workspace import Workspace

TOOLS = {each.spec.name: each for each in BUILT_IN}
_MOST_NAMED = 20


async def use_tool(run: Run, call: ToolCall, answer: Answer | None) -> None:
    """Store the call's result, or the question that it has for the person."""
    try:
        if answer and not answer.approved:
            raise BacktrailError("The user declined to run this command.")
        run.doing("Working")
        match effect := await asyncio.to_thread(_effect, run, call):
            case tool.Show(text, saw):
                await run.record(await asyncio.to_thread(run.result, call.id, text, saw=saw))
            case tool.Write():
                await run.after_git(lambda: _write(run, call, effect))
            case tool.Offer():
                await to_the_end(_offer, run, call, effect)
            case tool.Run(command) if not (answer or run.terms.approve_commands):
                await run.record(Approval(call.id, command))
            case tool.Run():
                await _run(run, call, effect)
            case _:
                assert_never(effect)
    except BacktrailError as error:
        if isinstance(error, StoreError) and not isinstance(error, MissingContent):
            raise  # with no history there are no edits, and no model can mend that
        await run.record(await asyncio.to_thread(run.result, call.id, str(error), failed=True))


def _effect(run: Run, call: ToolCall) -> tool.Effect:
    if call.name not in TOOLS:
        raise BacktrailError(f"There is no tool {call.name!r}.", f"Use {', '.join(TOOLS)}.")
    try:
        effect = TOOLS[call.name](Workspace(run.timeline, run.chat), call.arguments)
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
    plan = timeline.apply(Step("model", "", write.changes, turn=run.chat.turn), write.contents)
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
        if any(outcome.get(c.path) not in write.contents for c in write.changes):
            text += " It was merged with changes made since you read the file."
        saw = dict(write.saw.items() & outcome.items())
        run.chat.append(run.result(call.id, text, step=step.id, saw=saw))

    run.chat.append(Intent(call.id))
    timeline.commit(plan, landed)
    return True


def _offer(run: Run, call: ToolCall, offer: tool.Offer) -> None:
    run.timeline.keep([c for option in offer.options for c in option.changes], offer.contents)
    run.chat.append(Fork(call.id, offer.question, offer.options, run.timeline.steps.newest_id()))


async def _run(run: Run, call: ToolCall, request: tool.Run) -> None:
    tracker, root = run.timeline.tracker, run.timeline.root
    if not tracker.indexed.done():
        run.doing("Indexing, so that the command can be undone")
    await asyncio.wrap_future(tracker.indexed)
    command = Command(request.command, root, environment(root, KEY_VARIABLES))
    ending = "It was stopped before it ended."

    def ended(step: Step) -> None:
        lines = [str(command.output).rstrip(), f"[{ending}]"]
        lines += ["[What it left running was ended.]"] * command.left_children
        if paths := step.paths:
            named = ", ".join(paths[:_MOST_NAMED] + ["…"] * (len(paths) > _MOST_NAMED))
            lines.append(f"[It changed {counted(len(paths), 'file')}: {named}]")
        text = "\n".join(filter(None, lines))
        run.chat.append(run.result(call.id, text, failed=command.status is None, step=step.id))

    def begin() -> bool:
        run.timeline.secrets.values()  # learn them now: the command may move their files
        return tracker.begin_command()

    try:
        await run.after_git(begin)
        await run.record(Intent(call.id))
        run.doing("Running")
        await command.run(
            request.seconds, lambda text: run.emit(CommandOutput(run.chat.id, call.id, text))
        )
        ending = command.ending
    finally:
        if tracker.command_began is not None:
            title = " ".join(request.command.split())[:200]
            draft = Step(
                "command", title, command=request.command, status=command.status, turn=run.chat.turn
            )
            await to_the_end(tracker.end_command, draft, ended)
