"""The loop."""

import asyncio
from typing import assert_never

from msgspec.structs import replace

from backtrail.agent.answers import unfinished
from backtrail.agent.checks.verifying import verify
from backtrail.agent.compacting import make_room
from backtrail.agent.diagnosing import new_problems
from backtrail.agent.flows.playing import Playing
from backtrail.agent.instructing import changed_instructions
from backtrail.agent.moves import (
    AskModel,
    Interrupted,
    Move,
    PlayFlow,
    RunChecks,
    UseTool,
    next_move,
    task_in_hand,
    turn_of,
)
from backtrail.agent.plugins.history import with_chosen_history
from backtrail.agent.plugins.parts import History
from backtrail.agent.prose import implied_calls
from backtrail.agent.run import Run
from backtrail.agent.steering import cuts_in, join_waiting
from backtrail.agent.using_tools import use_tool
from backtrail.chat.conversation import conversation_of
from backtrail.chat.news import news_for
from backtrail.chat.notes import notes_news
from backtrail.models.providers import is_self_hosted
from backtrail.protocol.errors import NoTools, OverBudget, TooLong
from backtrail.protocol.events import Streamed
from backtrail.protocol.messages import (
    Approval,
    Body,
    Done,
    Effect,
    Fork,
    Notice,
    Outcome,
    Paused,
    Reply,
    ToolResult,
)
from backtrail.settings.paths import prompt_text


async def advance(run: Run) -> Outcome:
    """Work until the next move is the person's. Cancelling leaves no model's call open."""
    run.chat.check_sound()
    playing = Playing(run, advance)
    try:
        if run.chat.cut_short:
            await run.record(*unfinished(run.chat, "Its record is damaged."))
        while True:
            match move := _next(run):
                case AskModel():
                    await _ask_model(run)
                case UseTool(call, None) if cuts_in(run, call):
                    await join_waiting(run)
                case UseTool(call, answer):
                    await use_tool(run, call, answer)
                case Interrupted(call):
                    await run.record(ToolResult(call.id, prompt_text("interrupted"), failed=True))
                case RunChecks():
                    async with run.floor.taken(run.desk.doing):
                        await verify(run)
                case PlayFlow() if task_in_hand(run.chat.branch) and await join_waiting(run):
                    pass  # or the answer to it would be taken for the next task's
                case PlayFlow():
                    await playing.go_on()
                case Done() if await join_waiting(run):
                    pass
                case Done() | Paused() | Approval() | Fork():
                    return move
                case _:
                    assert_never(move)
    except OverBudget as error:
        if run.parent:
            raise
        await run.record(*_given_up(run, error.cause), paused := Paused(error.cause))
        return paused
    except asyncio.CancelledError:
        if not isinstance(_next(run), Approval | Fork):
            await run.record(*_given_up(run, "The user stopped the turn."))
        raise
    finally:
        if not run.parent:
            run.desk.doing("")


def _given_up(run: Run, why: str) -> list[Body]:
    """A flow's own call that has not begun stays open, or the flow would go on without it."""
    branch = run.chat.branch
    if isinstance(_next(run), UseTool) and turn_of(branch).said.flow:
        asker = next(m.body for m in reversed(branch) if isinstance(m.body, Reply | Effect))
        if isinstance(asker, Effect):
            return []
    return unfinished(run.chat, why)


def _next(run: Run) -> Move:
    return next_move(run.chat.branch, bool(run.terms.setup.checks))


async def _ask_model(run: Run) -> None:
    chat, role = run.chat, run.chat.root.role
    model = run.model(role)
    async with run.trials.real_files:
        await run.desk.after_git(lambda: _tell_news(run))
    await join_waiting(run)
    await make_room(run)
    if instructions := changed_instructions(run):
        await run.record(instructions)
    run.desk.doing(f"The {role} is thinking" if run.parent else "Thinking")
    prompt = conversation_of(chat).prompt(str(model))
    if choosers := run.extensions.all(History):
        task = task_in_hand(chat.branch)
        prompt = await asyncio.to_thread(with_chosen_history, prompt, choosers, task)
    try:
        reply = await run.ask(role, prompt, lambda p: run.emit(Streamed(chat.id, p)))
    except TooLong as refusal:
        await make_room(run, refusal)
        return
    except NoTools:
        if not prompt.tools:
            raise
        summary = "how to edit without tool calls"
        await run.record(Notice(prompt_text("no-tools"), summary, no_tools=str(model)))
        return
    if reply.stop == "done" and is_self_hosted(model):  # hosted models all have tools
        reply = replace(reply, implied=implied_calls(reply, chat, not prompt.tools))
    cut = [Notice(prompt_text("cut-off"), "that its reply was cut off")] * (reply.stop == "cut")
    await run.record(reply, *cut)


def _tell_news(run: Run) -> bool:
    if not run.timeline.tracker.catch_up():
        return False
    news = news_for(run.chat, run.timeline), notes_news(run.chat, run.timeline), new_problems(run)
    if notices := list(filter(None, news)):
        run.chat.append(*notices)
    return True
