"""What happens next: a pure function of the branch, so a chat can go on after any crash."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from backtrail.agent.circling import pause_for
from backtrail.chat.branch import Branch
from backtrail.protocol.checks import CheckRun
from backtrail.protocol.messages import (
    Answer,
    Approval,
    Body,
    Checked,
    Checklist,
    Compacted,
    Done,
    Effect,
    Ended,
    Fork,
    Intent,
    Message,
    Notice,
    Paused,
    Question,
    Reply,
    Returned,
    Said,
    Switched,
    ToolCall,
    ToolResult,
    starts_turn,
)
from backtrail.protocol.value import Value


class AskModel(Value, frozen=True):
    pass


class UseTool(Value, frozen=True):
    call: ToolCall
    answer: Answer | None = None


class Interrupted(Value, frozen=True):
    """A tool began and left no result. It is reported, and never run again unasked."""

    call: ToolCall


class RunChecks(Value, frozen=True):
    pass


class PlayFlow(Value, frozen=True):
    pass


Move = PlayFlow | AskModel | UseTool | Interrupted | RunChecks | Question | Paused | Done
_ASIDE = Switched, Checklist, Compacted


class Turn(NamedTuple):
    said: Said
    bodies: list[Body]  # all that followed it, newest first

    @property
    def checks(self) -> Sequence[CheckRun]:
        """The last that followed its edits."""
        return next(
            (b.runs for b in self.bodies if isinstance(b, Checked) and b.when == "after"), ()
        )

    def failing(self, must_pass: bool) -> list[CheckRun]:
        """Those that count against it. One that failed before does so only if all must pass."""
        must_pass |= self.said.aim == "green"
        return [r for r in self.checks if r.is_regression or (must_pass and r.verdict != "passed")]


class _Turns:
    def __init__(self) -> None:
        self.latest = Turn(Said(""), [])  # with its bodies oldest first

    def take(self, message: Message) -> None:
        if starts_turn(message.body):
            self.latest = Turn(message.body, [])
        elif not isinstance(message.body, _ASIDE):
            self.latest.bodies.append(message.body)


def turn_of(branch: Branch) -> Turn:
    said, bodies = branch.read_by(_Turns).latest
    return Turn(said, bodies[::-1])


def task_in_hand(branch: Branch) -> Notice | None:
    """What a flow has asked of the coder, until it has taken the answer."""
    said, bodies = turn_of(branch)
    if not said.flow:
        return None
    part = list(takewhile(lambda body: not isinstance(body, Effect | Returned | Ended), bodies))
    match bodies[: len(part) + 1]:
        case [*_, Notice() as task, Effect(call=None, side=None)]:
            return task
    return None


def allowed_tools(branch: Branch) -> tuple[str, ...] | None:
    """The only tools that a flow lets the coder use for the task in hand; None for all."""
    mark = branch.newest(_divides_work)
    return mark.body.tools if mark and isinstance(mark.body, Effect) else None


def _divides_work(body: Body) -> bool:
    return starts_turn(body) or isinstance(body, Effect | Returned | Ended)


def next_move(branch: Branch, checking: bool = False) -> Move:
    """`checking` says whether the project has checks to run after edits."""
    for call, trail in open_calls(branch):
        match trail:
            case Approval() | Fork():
                return trail
            case Intent():
                return Interrupted(call)
            case _:
                return UseTool(call, trail)
    turn = turn_of(branch)
    if turn.bodies and isinstance(turn.bodies[0], Paused):
        return turn.bodies[0]
    if not turn.said.flow:
        return _coders_move(turn, turn.bodies, checking)
    part = list(takewhile(lambda body: not isinstance(body, Effect | Ended), turn.bodies))
    match turn.bodies[len(part) : len(part) + 1]:
        case [Ended()]:  # only what came after it is left to answer
            return _coders_move(turn, [*part, Reply()], checking)
        case [Effect(call=None, side=None, checked=checked)] if task_in_hand(branch):
            move = _coders_move(turn, part, checking and checked)
            return PlayFlow() if move == Done() else move
        case _:
            return PlayFlow()


def _coders_move(turn: Turn, latest: list[Body], checking: bool) -> Move:
    """`latest` is all of the turn or, in a flow, what has followed the last request."""
    if not turn.said.text or (latest and _is_verdict(latest[0])):
        return Done()
    if not _has_finished(latest):
        return pause_for(takewhile(lambda body: not isinstance(body, Said), latest)) or AskModel()
    unchecked = list(takewhile(lambda body: not _is_verdict(body), turn.bodies))
    due = any(isinstance(b, ToolResult) and b.changed for b in unchecked)
    # The person may have mended it themselves meanwhile.
    if failed := [run.step for run in turn.checks if run.verdict == "failed" and run.step]:
        due |= any(isinstance(b, Notice) and (b.step or 0) > max(failed) for b in unchecked)
    return RunChecks() if due and checking else Done()


def _is_verdict(body: Body) -> bool:
    return isinstance(body, Checked) and body.when != "before"


def _has_finished(latest: Sequence[Body]) -> bool:
    """A reply with no calls is the model's last word, unless its prose needs an answer."""
    for body in latest:
        if isinstance(body, Reply):
            return body.stop in ("done", "refused")
        if isinstance(body, Notice | Said) or (isinstance(body, ToolResult) and not body.changed):
            break
    return False


def open_calls(
    branch: Sequence[Message],
) -> list[tuple[ToolCall, Intent | Question | Answer | None]]:
    """The last reply's or effect's calls that have no result, each with its latest record."""
    latest: dict[str, Intent | Question | Answer | ToolResult] = {}
    for message in reversed(branch):
        match message.body:
            case Reply() | Effect() as asker:
                trails = ((call, latest.get(call.id)) for call in asker.asked)
                return [(call, t) for call, t in trails if not isinstance(t, ToolResult)]
            case Intent() | Approval() | Fork() | Answer() | ToolResult() as body:
                latest.setdefault(body.call, body)
    return []
