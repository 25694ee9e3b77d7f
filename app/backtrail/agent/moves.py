"""What happens next: a pure function of the branch, so a chat can go on after any crash."""

from collections.abc import Sequence
from itertools import islice, takewhile

from backtrail.protocol.messages import (
    Answer,
    Approval,
    Body,
    Done,
    Fork,
    Intent,
    Message,
    Paused,
    Question,
    Reply,
    Root,
    Said,
    ToolCall,
    ToolResult,
)
from backtrail.protocol.value import Value

_MOST_TRIES = 8


class AskModel(Value, frozen=True):
    pass


class UseTool(Value, frozen=True):
    call: ToolCall
    answer: Answer | None = None


class Interrupted(Value, frozen=True):
    """A tool began and left no result. It is reported, and never run again unasked."""

    call: ToolCall


Move = AskModel | UseTool | Interrupted | Question | Paused | Done


def next_move(branch: Sequence[Message], budget: float) -> Move:
    last = branch[-1].body if branch else None
    if isinstance(last, Root | None) or (
        isinstance(last, Reply) and last.stop in ("done", "refused")
    ):
        return Done()
    for call, trail in open_calls(branch):
        match trail:
            case Approval() | Fork():
                return trail
            case Intent():
                return Interrupted(call)
            case _:
                return UseTool(call, trail)
    return _pause(branch, budget) or AskModel()


def open_calls(
    branch: Sequence[Message],
) -> list[tuple[ToolCall, Intent | Question | Answer | None]]:
    """The last reply's calls that have no result, each with the latest that was stored of it."""
    latest: dict[str, Intent | Question | Answer | ToolResult] = {}
    for message in reversed(branch):
        match message.body:
            case Reply(calls=calls):
                trails = ((call, latest.get(call.id)) for call in calls)
                return [(call, t) for call, t in trails if not isinstance(t, ToolResult)]
            case Intent() | Approval() | Fork() | Answer() | ToolResult() as body:
                latest.setdefault(body.call, body)
    return []


def _pause(branch: Sequence[Message], budget: float) -> Paused | None:
    bodies = (message.body for message in reversed(branch))
    turn: list[Body] = list(takewhile(lambda body: not isinstance(body, Said), bodies))
    spent = sum(body.usage.cost or 0 for body in turn if isinstance(body, Reply))
    if spent >= budget:
        return Paused(f"This turn has cost ${spent:.2f}, and its budget is ${budget:.2f}.")
    failures = 0
    for body in turn:
        if isinstance(body, ToolResult) and not body.failed:
            break
        # Calls that fail together are one try, so replies are what is counted.
        failures += isinstance(body, Reply)
    if failures >= _MOST_TRIES:
        return Paused(f"The model's last {failures} tries all failed.")
    # A model with no known price never meets the budget, so going in a circle must stop it.
    replies = islice((body for body in turn if isinstance(body, Reply)), _MOST_TRIES)
    tries = [tuple((call.name, call.arguments) for call in reply.calls) for reply in replies]
    if len(tries) == _MOST_TRIES and len(set(tries)) == 1:
        return Paused(f"The model has made the same call {_MOST_TRIES} times in a row.")
    return None
