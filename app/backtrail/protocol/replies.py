"""What commands give back, beyond steps and messages."""

from typing import Any, Literal

from backtrail.protocol.checks import CheckRun, Trial
from backtrail.protocol.messages import Outcome
from backtrail.protocol.plans import Conflict
from backtrail.protocol.spending import Spend
from backtrail.protocol.steps import Step
from backtrail.protocol.value import Value

Status = Literal["done", "failed", "refused", "waiting", "working", "unfinished"]


class Report(Value, frozen=True):
    """Where a chat stands."""

    chat: int
    last: int  # its newest message
    turn: int  # the person's message that began the latest turn
    status: Status
    why: str = ""  # it waits, or has failed
    outcome: Outcome | None = None
    question: int = 0  # the message of the approval or the fork that waits
    subject: str = ""  # what that approval is for: a command, a diff, a tool, a file or a note
    # These two count from the message that was asked about.
    steps: tuple[int, ...] = ()
    spent: Spend = Spend()
    # The rest is of the whole turn.
    reply: str = ""  # the model's last words
    edits: tuple[int, ...] = ()  # the steps that changed files
    checks: tuple[CheckRun, ...] = ()  # the last that followed its edits
    failing: tuple[CheckRun, ...] = ()  # those that count against it
    trouble: str = ""  # what its flow failed of
    value: Any = None  # what its flow returned
    flow: str = ""
    aims_at_green: bool = False

    @property
    def verdict(self) -> str:
        """What to add to the model's last words, apart from the checks that fail."""
        if self.status == "refused":
            return "The model declined this request. Reword it, or use another model."
        is_green = self.aims_at_green and self.checks and self.status == "done"
        return "Every check passes." if is_green else ""


class Card(Value, frozen=True):
    title: str
    why: str
    diff: str
    verdict: Literal["passed", "failed", "untried"]
    result: str  # the trial in words; empty for an option that changes no file
    trial: Trial
    chosen: bool


class Cards(Value, frozen=True):
    """A fork, with what was measured of its options."""

    chat: int
    fork: int  # its message
    question: str
    cards: tuple[Card, ...]
    is_open: bool
    seconds: float | None = 0  # that a trial should take; 0: nothing to try; None: not known
    consent: str = ""  # what the person has to agree to before trials can run

    @property
    def duration(self) -> str:
        """A sentence to append, if trials take long enough to say so."""
        return f" Each should take about {self.seconds:.0f} s." if (self.seconds or 0) >= 2 else ""


class Proposal(Value, frozen=True):
    """What applying a request would do."""

    stamp: str  # the same for as long as the plan is
    step: Step
    files: tuple[tuple[str, str], ...]  # a verb, and a path or "OLD to NEW"
    conflicts: tuple[Conflict, ...] = ()
    confirm: tuple[str, ...] = ()  # what the person must agree to first
    notes: tuple[str, ...] = ()  # what it does not cover
    diff: str = ""  # if it was asked for


class Group(Value, frozen=True):
    """The steps of a nested flow."""

    words: str
    steps: tuple[int, ...]


class FlowEntry(Value, frozen=True):
    name: str
    usage: str
    summary: str


class PluginEntry(Value, frozen=True):
    name: str
    origin: str
    file: str
    state: str
    problem: str
    adds: list[str]
    summary: str


class PromptEntry(Value, frozen=True):
    name: str
    kind: Literal["prompt", "skill"]
    scope: str
    description: str
    file: str
    sources: list[str]
    variants: list[str]


class Fault(Value, frozen=True):
    file: str
    line: int | None
    cause: str
    text: str


class RecipeEntry(Value, frozen=True):
    name: str
    origin: str
    file: str
    title: str
    fault: str
    automatic: bool
    text: str


class Notes(Value, frozen=True):
    file: str
    text: str
