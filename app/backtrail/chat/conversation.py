"""What a branch sends to the model."""

from msgspec.structs import replace

from backtrail.chat.fitting import prompt_size, shortened, size_of
from backtrail.chat.tree import Chat
from backtrail.protocol.messages import (
    Compacted,
    Effect,
    Message,
    Notice,
    Prompt,
    Reply,
    Root,
    Said,
    Spoken,
    ToolCall,
    ToolResult,
    describe_call,
)
from backtrail.settings.paths import prompt_text

_RELAYED = "reasoning_details"


class Conversation:
    """Until the next `Compacted`, each prompt of a branch extends the one before."""

    def __init__(self) -> None:
        self.root = Root("", (), 0)  # the one in use
        self.summary: Compacted | None = None  # the newest that did more than renew the root
        self.spoken: list[tuple[int, Spoken]] = []  # what that does not stand for, by message
        self.instructions = ""  # of the coder's profile, as last told among those
        self._key = self._summarised = ""
        self._sent: list[Spoken] = []
        self._size = 0
        self._no_tools: dict[str, Message] = {}  # by model
        self._implied: dict[str, str] = {}

    def take(self, message: Message) -> None:
        match body := message.body:
            case Root():
                self.root, self._key = body, f"backtrail-{message.chat}-{message.time:.3f}"
            case Compacted():
                self._start_anew(message.id, body)
            case Effect(call=ToolCall(call), told=told) if told:
                self._implied = {call: told}
            case Reply() | Effect():
                calls = body.implied if isinstance(body, Reply) else body.asked
                self._implied = {call.id: " ".join(describe_call(call)) for call in calls}
            case ToolResult(call, text) if call in self._implied:  # the model made no such call
                body = Notice(prompt_text("note", text=f"{self._implied[call]}:\n{text}"))
            case Notice(no_tools=model) if model:
                self._no_tools.setdefault(model, message)
            case Notice(instructions=str(told)):
                self.instructions = told
        if isinstance(body, Spoken):
            self.spoken.append((message.id, body))
            self._sent.append(body)
            self._size += size_of([body])

    def prompt(self, model: str = "") -> Prompt:
        sent, after = self._sent, bool(self.summary and self.summary.opening)
        messages = (*sent[:after], *self._how_to_edit(model), *sent[after:])
        tools = () if model in self._no_tools else self.root.tools
        return Prompt(self.root.instructions, messages, tools, self._key + self._summarised)

    def size(self, model: str) -> int:
        """Of that prompt, in tokens."""
        return (
            prompt_size(replace(self.prompt(model), messages=self._how_to_edit(model))) + self._size
        )

    def _how_to_edit(self, model: str) -> tuple[Spoken, ...]:
        """For a model without tools, if it was told before what is still sent."""
        told = self._no_tools.get(model)
        is_lost = told and self.summary and told.id < self.summary.since
        return (told.body,) if is_lost and told and isinstance(told.body, Notice) else ()

    def _start_anew(self, number: int, compacted: Compacted) -> None:
        self.root = compacted.root
        if not compacted.since:
            self._sent = list(map(carried_over, self._sent))
        else:
            self.summary, self._summarised = compacted, f"-{number}"
            self.spoken = [each for each in self.spoken if each[0] >= compacted.since]
            kept = [carried_over(body, compacted.longest) for _, body in self.spoken]
            opening = [Notice(compacted.opening)] * bool(compacted.opening)
            self._sent = [*opening, *kept, Notice(compacted.closing)]
            told = (each.instructions for each in reversed(kept) if isinstance(each, Notice))
            self.instructions = next((each for each in told if each is not None), "")
        self._size = size_of(self._sent)


def conversation_of(chat: Chat) -> Conversation:
    chat.check_sound()
    return chat.branch.read_by(Conversation)


def carried_over(body: Spoken, longest: int | None = None) -> Spoken:
    """For use under a new root. Thinking that is signed for the old one stays behind."""
    if isinstance(body, Reply):
        if not isinstance(body.native, dict):
            return replace(body, native=None, thinking="")
        # A compatible server's message. DeepSeek and Gemini refuse a call without its reasoning,
        # which they tie to no root. Only what OpenRouter relays may be so tied.
        return replace(body, native={k: v for k, v in body.native.items() if k != _RELAYED})
    is_rule = isinstance(body, Notice) and (body.no_tools or body.instructions)
    if isinstance(body, Said) or longest is None or is_rule:
        return body
    return replace(body, text=shortened(body.text, longest))
