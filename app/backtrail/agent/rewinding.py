"""Moving a chat to another of its messages, and the folder with it."""

from collections.abc import Sequence

from msgspec.structs import replace

from backtrail.chat.tree import Chat
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Message, Reply, Said, steps_of
from backtrail.protocol.plans import Choices, Plan, Redo, Undo
from backtrail.protocol.steps import Step
from backtrail.timeline.timeline import Timeline


def plan_rewind(chat: Chat, timeline: Timeline, message: int, choices: Choices) -> Plan:
    if chat.branch[-1].id == message:
        raise BacktrailError("The chat is already there.")
    target = chat.path_to(message)
    here, there = _steps_of(chat.branch), _steps_of(target)
    return timeline.plan_rewind(sorted(here - there), sorted(there - here), _place(target), choices)


def rewind(chat: Chat, timeline: Timeline, message: int, plan: Plan) -> Step:
    draft = replace(plan.step, left=chat.branch[-1].id)
    return timeline.commit(replace(plan, step=draft), lambda _: chat.move_to(message))


def left_by(plan: Plan, timeline: Timeline) -> int | None:
    """Taking back a rewind takes its chat back too: to this message."""
    if isinstance(plan.request, Undo | Redo) and plan.step.takes_back:
        return timeline.steps.get(max(plan.step.takes_back)).left
    return None


def _steps_of(branch: Sequence[Message]) -> set[int]:
    return {step for message in branch for step in steps_of(message.body)}


def _place(branch: Sequence[Message]) -> str:
    for message in reversed(branch):
        if isinstance(body := message.body, Said | Reply) and (words := body.text.split()):
            return f"“{' '.join(words[:8])}{'…' * (len(words) > 8)}”"
    return "the start of the chat"
