"""Telling the coder of its profile's instructions. They are appended, so that caches stay valid."""

from backtrail.agent.run import Run
from backtrail.chat.conversation import conversation_of
from backtrail.protocol.messages import Notice
from backtrail.settings.paths import prompt_text


def changed_instructions(run: Run) -> Notice | None:
    wanted = run.profile("coder").instructions.strip()
    if wanted == conversation_of(run.chat).instructions or run.parent:
        return None
    text = prompt_text("instructions", instructions=run.board.masked(wanted) or "(none)")
    return Notice(text, "your instructions for the coder", instructions=wanted)
