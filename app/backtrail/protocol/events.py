"""What an open project tells its doors."""

from backtrail.protocol.checks import Trial
from backtrail.protocol.messages import Message
from backtrail.protocol.models import Progress
from backtrail.protocol.permissions import Job, Permissions
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import Step
from backtrail.protocol.value import Value

NO_CHAT = 0  # in place of a chat's id, for checks and trials that no chat runs


class StepAdded(Value, frozen=True, tag=True):
    step: Step


class StepsChanged(Value, frozen=True, tag=True):
    """Steps were undone, brought back, labelled, split or pruned."""

    ids: tuple[int, ...]


class Indexing(Value, frozen=True, tag=True):
    done: int
    total: int  # 0 while still counting
    finished: bool = False


class MessageAdded(Value, frozen=True, tag=True):
    message: Message


class BranchChanged(Value, frozen=True, tag=True):
    chat: int


class Streamed(Value, frozen=True, tag=True):
    chat: int
    progress: Progress


class CommandOutput(Value, frozen=True, tag=True):
    chat: int
    call: str
    text: str


class Activity(Value, frozen=True, tag=True):
    """What a chat is busy with; empty when the next move is the person's."""

    chat: int
    text: str


class Working(Value, frozen=True, tag=True):
    """A chat's work has begun or ended, whichever door asked for it."""

    chat: int
    began: bool


class Trouble(Value, frozen=True, tag=True):
    """Something in the background that the person should know of."""

    cause: str
    action: str = ""

    def __str__(self) -> str:
        return f"{self.cause} {self.action}".strip()


class ProblemsChanged(Value, frozen=True, tag=True):
    problems: tuple[Problem, ...]  # the first so many
    total: int


class Diagnosed(Value, frozen=True, tag=True):
    """A save of the person's brought new problems."""

    step: int
    problems: tuple[Problem, ...]


class Tried(Value, frozen=True, tag=True):
    call: str  # the fork's
    option: int
    trial: Trial


class PermissionsChanged(Value, frozen=True, tag=True):
    permissions: Permissions


class JobsChanged(Value, frozen=True, tag=True):
    running: tuple[Job, ...]


Event = (
    StepAdded
    | StepsChanged
    | Indexing
    | MessageAdded
    | BranchChanged
    | Streamed
    | CommandOutput
    | Activity
    | Working
    | Trouble
    | ProblemsChanged
    | Diagnosed
    | Tried
    | PermissionsChanged
    | JobsChanged
)


def chat_of(event: Event) -> int | None:
    """None for an event of the whole folder."""
    return event.message.chat if isinstance(event, MessageAdded) else getattr(event, "chat", None)
