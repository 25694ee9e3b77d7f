"""What a chat is made of. A model sees the kinds in `Spoken`; the rest is the loop's own record."""

import base64
import json
from typing import Any, Literal, TypeGuard

from backtrail.protocol.checks import CheckRun
from backtrail.protocol.models import Effort, Role
from backtrail.protocol.permissions import ACCESS_WORDS, TOOL, Access
from backtrail.protocol.steps import Change
from backtrail.protocol.value import Value, printable


class ToolSpec(Value, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]


class ToolCall(Value, frozen=True):
    id: str
    name: str
    arguments: str  # as the model wrote them: perhaps not JSON


class Usage(Value, frozen=True):
    input: int = 0  # cache reads and writes included
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # US dollars; None where the price is unknown


class Root(Value, frozen=True, tag="root"):
    """What every request of a chat starts with. It never changes, so caches stay valid."""

    instructions: str
    tools: tuple[ToolSpec, ...]
    step: int  # the newest step when the chat began
    read_only: bool = False
    role: Role = "coder"  # any other's is a side chat, which is not listed


class Image(Value, frozen=True):
    media_type: str
    data: bytes

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.encoded}"


class Attachment(Value, frozen=True):
    """What the person picked in an editor to go with a message."""

    source: str  # an absolute path, or a URI
    text: str | None = None  # None: a file or a folder is read from the disk
    lines: tuple[int, int] | None = None  # from 1, both included


class Said(Value, frozen=True, tag="said"):
    """The person's words."""

    text: str
    aim: Literal["", "green"] = ""  # "green": every check has to pass, whatever failed before
    images: tuple[Image, ...] = ()
    # "joined" was written during a turn, and "go-on" ends a pause. Neither starts a turn.
    kind: Literal["", "joined", "go-on", "side"] = ""
    flow: str = ""  # the turn is a run of this flow
    arguments: dict[str, Any] = {}


class Notice(Value, frozen=True, tag="notice"):
    """Backtrail's words to the model, such as what the person changed."""

    text: str
    summary: str = ""  # for the person
    step: int | None = None  # the model has now been told of every step up to this one
    no_tools: str = ""  # a model that takes no tool definitions
    instructions: str | None = None  # the coder's profile's, which this tells of
    is_prompt: bool = False  # what a slash command stands for, which the person can read


class Reply(Value, frozen=True, tag="reply"):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()  # empty unless `stop` is "tools"
    stop: Literal["done", "tools", "cut", "refused"] = "done"
    thinking: str = ""  # to show; `native` is what is sent back
    model: str = ""  # PROVIDER/NAME
    usage: Usage = Usage()
    native: Any = None  # the provider's own form, as JSON data, replayed to that model alone
    implied: tuple[ToolCall, ...] = ()  # what its prose asks for, where it made no calls

    @property
    def asked(self) -> tuple[ToolCall, ...]:
        return self.calls or self.implied


class ToolResult(Value, frozen=True, tag="result"):
    call: str
    text: str
    failed: bool = False
    step: int | None = None
    saw: dict[str, str] = {}  # path to content: the versions that the model now knows in full
    changed: bool = False  # whether its step changed a file

    def fault(self, exit_status: int | None) -> str:
        """In a word or two; empty if it went well."""
        if exit_status:
            return f"exit {exit_status}"
        return ("stopped" if self.step else "not done") * self.failed


class Intent(Value, frozen=True, tag="intent"):
    """Stored before a tool with effects runs, so that a crash never makes it run twice."""

    call: str


class Approval(Value, frozen=True, tag="approval"):
    """For a command, an edit's changes, a secret file, a personal note or a tool's call."""

    call: str
    command: str = ""
    access: tuple[Access, ...] = ()  # beyond the sandbox's own
    prefix: str = ""  # what "always" would allow; empty if the command is not simple enough
    sandboxed: bool = False
    changes: tuple[Change, ...] = ()
    secret: str = ""
    note: str = ""  # to add to the person's own notes
    action: str = ""  # what a plugin's or a server's tool would do
    details: str = ""  # of the action

    @property
    def is_routine(self) -> bool:
        """Whether a yes that was given beforehand covers it."""
        return not (self.access or self.secret or self.note)

    @property
    def always(self) -> str:
        """The command or the tool that "always" would allow, as people read it."""
        return self.prefix.removeprefix(TOOL)

    @property
    def question(self) -> str:
        if self.action:
            return f"Use {self.action}?"
        if self.note:
            return "Add this to your notes?"
        if self.changes or self.secret:
            return (
                "Make this edit?"
                if self.changes
                else f"Show the model the secrets in {self.secret}?"
            )
        return "Run this command with more access?" if self.access else "Run this command?"

    @property
    def terms(self) -> str:
        if self.action:
            return "It runs with your permissions. Only changes in this folder can be undone."
        if self.note:
            return "Every chat in all your projects would get it."
        if not self.command:
            return "They would be sent to the model's provider." * bool(self.secret)
        if self.access and self.sandboxed:
            return f"It asks for {'; '.join(ACCESS_WORDS[each] for each in self.access)}."
        return "It runs in the sandbox." if self.sandboxed else "It runs with your permissions."


class Option(Value, frozen=True):
    title: str
    why: str
    changes: tuple[Change, ...] = ()


class Fork(Value, frozen=True, tag="fork"):
    call: str
    question: str
    options: tuple[Option, ...]
    step: int = 0  # the newest step when it was asked


class Answer(Value, frozen=True, tag="answer"):
    call: str
    approved: bool = False
    option: int | None = None  # from 1
    text: str = ""  # a reason, or an answer in the person's own words


class Switched(Value, frozen=True, tag="switched"):
    """The person took another option of an earlier fork. The model hears of it as news."""

    call: str
    option: int
    step: int


class Checked(Value, frozen=True, tag="checked"):
    runs: tuple[CheckRun, ...]
    when: Literal["before", "after", "without the fix"]  # the turn's edits

    @property
    def occasion(self) -> str:
        """To follow the word "Check"."""
        return {"before": " before the edits", "after": ""}.get(self.when, " without the fix")


class Compacted(Value, frozen=True, tag="compacted"):
    """From here on, requests start with this. All that came before stays in the branch."""

    root: Root
    summary: str
    since: int = 0  # the first message that is still sent; 0 if only the root is new
    longest: int = 0  # characters, of each result and notice between that one and this
    opening: str = ""  # is sent before those messages: the summary and the person's words
    closing: str = ""  # and this after them


class Paused(Value, frozen=True, tag="paused"):
    why: str


class Effect(Value, frozen=True, tag="effect"):
    """A flow has asked for something. What follows in the branch is the doing of it."""

    signature: str  # the flow must ask for the same when it is resumed
    group: tuple[str, ...] = ()  # the nested flows that it lies in
    call: ToolCall | None = None  # for a tool, or a question
    side: int | None = None  # the side chat that works on it
    checked: bool = True  # whether the checks follow the coder's work on it
    tools: tuple[str, ...] | None = None  # the only ones that the coder may use for it
    after: int = 0  # the newest step when it began
    told: str = ""  # the call in words for the model, without the secrets that a flow may know

    @property
    def asked(self) -> tuple[ToolCall, ...]:
        return (self.call,) if self.call else ()


class Returned(Value, frozen=True, tag="returned"):
    """What the flow got for its last effect."""

    value: Any = None
    role: str = ""  # whose words, if they are from a side chat


class Ended(Value, frozen=True, tag="ended"):
    trouble: str = ""
    value: Any = None  # what the flow returned, as JSON data


class Task(Value, frozen=True):
    text: str
    done: bool = False


class Checklist(Value, frozen=True, tag="checklist"):
    """The newest on a branch is the one that counts."""

    objective: str
    tasks: tuple[Task, ...]

    def __str__(self) -> str:
        tasks = (f"- [{'x' if task.done else ' '}] {task.text}" for task in self.tasks)
        return "\n".join([f"Objective: {self.objective}", *tasks])


Question = Approval | Fork
Spoken = Said | Notice | Reply | ToolResult
Body = (
    Root
    | Spoken
    | Intent
    | Question
    | Answer
    | Checked
    | Switched
    | Compacted
    | Paused
    | Effect
    | Returned
    | Ended
    | Checklist
)


class Message(Value, frozen=True):
    id: int
    chat: int
    parent: int | None
    time: float
    body: Body


class Prompt(Value, frozen=True):
    """One request. Each of a reply's calls has its result straight after that reply."""

    instructions: str
    messages: tuple[Spoken, ...]
    tools: tuple[ToolSpec, ...] = ()
    cache_key: str = ""
    effort: Effort = ""
    max_tokens: int | None = None  # of the reply
    background: bool = False  # nobody is waiting for it


class ChatTitle(Value, frozen=True):
    id: int
    title: str
    used: float


class Done(Value, frozen=True, tag="done"):
    """The model has had its say."""


Outcome = Done | Paused | Approval | Fork  # why the next move is the person's


def images_in(body: Body) -> tuple[Image, ...]:
    return body.images if isinstance(body, Said) else ()


def starts_turn(body: Body) -> TypeGuard[Said]:
    return isinstance(body, Said) and body.kind not in ("joined", "go-on")


def steps_of(body: Body) -> list[int]:
    """The steps that a message caused."""
    if isinstance(body, Checked):
        return [run.step for run in body.runs if run.step]
    return [body.step] if isinstance(body, ToolResult | Switched) and body.step else []


_VERBS: dict[str, tuple[str, ...]] = {
    "read_file": ("Read", "path"),
    "search": ("Search", "pattern"),
    "list_files": ("List", "path", "glob"),
    "look_up": ("Look up", "name", "path"),
    "rename_symbol": ("Rename", "name"),
    "reveal_secret": ("Reveal", "path"),
    "edit_file": ("Edit", "path"),
    "write_file": ("Write", "path"),
    "run_command": ("Run", "command"),
    "offer_options": ("Ask", "question"),
    "earlier_chats": ("Recall", "words"),
    "add_note": ("Note", "note"),
    "command_output": ("Output of", "number"),
}


def describe_call(call: ToolCall) -> tuple[str, str]:
    """A verb and its object, for people."""
    verb, *arguments = _VERBS.get(call.name, (call.name,))
    try:
        given = json.loads(call.arguments)
        subject = next(filter(None, map(given.get, arguments)), "")
        if call.name == "edit_file" and isinstance(more := given.get("more"), list):
            others = {str(each.get("path")) for each in more if isinstance(each, dict)}
            if count := len(others - {str(subject)}):
                subject = f"{subject} and {count} more"
    except (ValueError, AttributeError, RecursionError):
        subject = ""
    return verb, printable(str(subject))
