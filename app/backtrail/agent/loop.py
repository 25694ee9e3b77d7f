"""The loop."""

import asyncio
from typing import assert_never

from backtrail.agent.answers import unfinished
from backtrail.agent.moves import AskModel, Interrupted, UseTool, next_move
from backtrail.agent.run import Run
from backtrail.agent.using_tools import use_tool
from backtrail.chat.news import news_for
from backtrail.chat.prompt import prompt_of
from backtrail.protocol.events import Streamed
from backtrail.protocol.messages import Approval, Done, Fork, Notice, Outcome, Paused, ToolResult
from backtrail.settings.paths import prompt_text


async def advance(run: Run) -> Outcome:
    """Work until the next move is the person's. Cancelling stops it, and leaves no call open."""
    run.chat.check_sound()
    try:
        if run.chat.cut_short:
            await run.record(*unfinished(run.chat, "Its record is damaged."))
        while True:
            match move := next_move(run.chat.branch, run.terms.budget):
                case AskModel():
                    await _ask_model(run)
                case UseTool(call, answer):
                    await use_tool(run, call, answer)
                case Interrupted(call):
                    await run.record(ToolResult(call.id, prompt_text("interrupted"), failed=True))
                case Done() | Paused() | Approval() | Fork():
                    return move
                case _:
                    assert_never(move)
    except asyncio.CancelledError:
        if not isinstance(next_move(run.chat.branch, run.terms.budget), Approval | Fork):
            await run.record(*unfinished(run.chat, "The user stopped the turn."))
        raise
    finally:
        run.doing("")


async def _ask_model(run: Run) -> None:
    chat = run.chat
    await run.after_git(lambda: _tell_news(run))
    run.doing("Thinking")
    reply = await run.gateway.reply(
        run.terms.model, prompt_of(chat), lambda progress: run.emit(Streamed(chat.id, progress))
    )
    cut = [Notice(prompt_text("cut-off"), "that its reply was cut off")] * (reply.stop == "cut")
    await run.record(reply, *cut)


def _tell_news(run: Run) -> bool:
    if not run.timeline.tracker.catch_up():
        return False
    if news := news_for(run.chat, run.timeline):
        run.chat.append(news)
    return True
