"""Moving a chat to another of its messages, and the folder with it."""

from collections.abc import Sequence

from backtrail.chat.tree import Chat
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Message, Reply, Said, ToolResult
from backtrail.protocol.plans import Choices, Plan
from backtrail.protocol.steps import Step
from backtrail.timeline.timeline import Timeline


def plan_rewind(chat: Chat, timeline: Timeline, message: int, choices: Choices) -> Plan:
    if chat.branch[-1].id == message:
        raise BacktrailError("The chat is already there.")
    target = chat.path_to(message)
    here, there = _steps_of(chat.branch), _steps_of(target)
    return timeline.plan_rewind(sorted(here - there), sorted(there - here), _place(target), choices)


def rewind(chat: Chat, timeline: Timeline, message: int, plan: Plan) -> Step:
    return timeline.commit(plan, lambda _: chat.move_to(message))


def _steps_of(branch: Sequence[Message]) -> set[int]:
    return {m.body.step for m in branch if isinstance(m.body, ToolResult) and m.body.step}


def _place(branch: Sequence[Message]) -> str:
    for message in reversed(branch):
        if isinstance(body := message.body, Said | Reply) and (words := body.text.split()):
            return f"“{' '.join(words[:8])}{'…' * (len(words) > 8)}”"
    return "the start of the chat"
