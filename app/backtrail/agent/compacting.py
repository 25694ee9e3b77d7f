"""Making room in the model's window. Nothing leaves the branch; requests just start anew."""

import asyncio

from msgspec.structs import replace

from backtrail.agent import checklists
from backtrail.agent.moves import open_calls, task_in_hand
from backtrail.agent.run import Run
from backtrail.agent.summarising import summarise
from backtrail.chat import fitting
from backtrail.chat.conversation import carried_over, conversation_of
from backtrail.chat.prompt import new_root
from backtrail.chat.tree import Chat
from backtrail.code.project_map import project_map
from backtrail.protocol.errors import BacktrailError, TooLong
from backtrail.protocol.messages import Compacted, Prompt, Reply, Root, Spoken, ToolSpec
from backtrail.settings.paths import prompt_text
from backtrail.store.database import pack

# In tokens.
_MOST_FOR_REPLY, _MOST_SUMMARY, _MOST_RECENT, _MOST_WORDS = 64_000, 4_000, 20_000, 50_000
_LEAST_ROOM, _FRAMING, _ASSUMED_WINDOW = 500, 150, 100_000


async def make_room(run: Run, refusal: TooLong | None = None) -> None:
    """Before each request, and again if the server refuses it as too long.

    After a refusal the next request is a fifth smaller at least, or this raises: it cannot loop.
    """
    await renew_root(run)
    model = run.model(run.chat.root.role)
    window = (refusal and refusal.window) or await run.gateway.window(model)
    if not (window or refusal):
        return
    conversation = conversation_of(run.chat)
    prompt, size = conversation.prompt(str(model)), conversation.size(str(model))
    if refusal:
        if not await _compact(run, min(window or size, size)):
            raise _no_room(prompt, model.name, window) from refusal
    elif window:
        # A server that drops what does not fit reports too few, so its count has a floor.
        used = max(_counted(run.chat) or size, size * 2 // 3)
        if used > _limit(run, window):
            fits = int(window / min(max(used / size, 1), 2))  # where text takes more than we guess
            # Near the edge the server is the judge, as an estimate must not end a chat.
            if not await _compact(run, fits) and size * 3 // 4 > window:
                raise _no_room(prompt, model.name, window)


async def compact_now(run: Run) -> None:
    run.chat.check_sound()
    if open_calls(run.chat.branch):
        raise BacktrailError(
            "The chat cannot be compacted in the middle of a step.", "Answer or continue it first."
        )
    window = await run.gateway.window(run.model(run.chat.root.role))
    try:
        if not await _compact(run, window or _ASSUMED_WINDOW):
            raise BacktrailError("Compacting would gain no room in this chat.")
    finally:
        run.desk.doing("")


async def renew_root(run: Run, always: bool = False) -> None:
    """If the model or the tools have changed, go on from a fresh root without the old thinking.

    It asks no model, and keeps every message. While a call is open it does nothing.
    """
    chat = run.chat
    due = always or needs_new_root(chat, str(run.model(chat.root.role)), _tools(run))
    if due and not open_calls(chat.branch):
        await run.record(Compacted(await asyncio.to_thread(_fresh_root, run), ""))


def needs_new_root(chat: Chat, model: str, tools: tuple[ToolSpec, ...]) -> bool:
    bodies = (message.body for message in reversed(chat.branch))
    latest = next((body for body in bodies if isinstance(body, Reply | Compacted)), None)
    other_model = isinstance(latest, Reply) and latest.model != model
    stored = conversation_of(chat).root.tools  # as JSON, which has no tuples
    return other_model or (stored != tools and pack(stored) != pack(tools))


def _tools(run: Run) -> tuple[ToolSpec, ...]:
    if run.chat.root.role != "coder":
        return run.chat.root.tools
    return run.extensions.specs


def _fresh_root(run: Run) -> Root:
    first, tracker = run.chat.root, run.timeline.tracker
    if first.role != "coder":
        return first
    outline = project_map(tracker.disk, tracker.scanner.ignores)
    return new_root(run.timeline, _tools(run), first.read_only, outline, run.terms.setup.checks)


def _limit(run: Run, window: int) -> int:
    """The most that a request should take, leaving the rest for the reply."""
    wanted = run.profile(run.chat.root.role).max_tokens or 0
    return window - max(min(window // 5, _MOST_FOR_REPLY), min(wanted, window // 3))


def _counted(chat: Chat) -> int | None:
    """The server's last count, and an estimate of what came after it."""
    added = 0
    for message in reversed(chat.branch):
        if isinstance(body := message.body, Compacted):
            break
        if isinstance(body, Reply) and body.usage.input:
            return body.usage.input + body.usage.output + added
        if isinstance(body, Spoken):
            added += fitting.size_of([body])
    return None


async def _compact(run: Run, window: int) -> bool:
    """False, with nothing asked or stored, if it would not help."""
    chat, conversation = run.chat, conversation_of(run.chat)
    old, before = conversation.summary, conversation.prompt(str(run.model(chat.root.role)))
    root = await asyncio.to_thread(_fresh_root, run)
    plan = checklists.latest(chat)
    checklist = str(plan) if plan.tasks else ""
    closing = prompt_text("note", text=prompt_text("after-compaction", checklist=checklist))
    fixed = fitting.prompt_size(Prompt(root.instructions + closing, (), before.tools))
    if not run.parent:  # these are told again afterwards
        fixed += fitting.tokens_in(run.profile("coder").instructions)
    if (room := _limit(run, window) - fixed - _FRAMING) < _LEAST_ROOM:
        return False
    if task := task_in_hand(chat.branch):
        closing += "\n\n" + fitting.shortened(
            task.text, fitting.characters_for(task.text, room // 2)
        )
        room -= min(fitting.tokens_in(task.text), room // 2)

    spoken = list(conversation.spoken)
    whole = [body for _, body in spoken]
    recent = min(room // 4, _MOST_RECENT)
    longest = recent * 2  # characters
    short = [carried_over(body, longest) for body in whole]
    size = fitting.size_of(before.messages)
    start = fitting.recent_start(short, min(recent, size // 3))
    left = room - fitting.size_of(short[start:])
    if left < _LEAST_ROOM // 2 or not (start or fitting.size_of(short) < size // 2):
        return False

    run.desk.doing("Compacting the chat")
    since = spoken[start][0] if start < len(spoken) else chat.branch[-1].id + 1
    most = min(left // 5, _MOST_SUMMARY)
    text = await asyncio.to_thread(fitting.as_text, whole[:start], run.timeline.secrets.mask)
    summary = await summarise(run, old.summary if old else "", text, most, window)
    earlier = [message for message in chat.branch if message.id < since]
    words = fitting.own_words(earlier, min(left // 3, _MOST_WORDS))
    opening = prompt_text("note", text=prompt_text("compacted", summary=summary, words=words))
    await run.record(Compacted(root, summary, since, longest, opening * bool(summary), closing))
    return True


def _no_room(prompt: Prompt, model: str, window: int | None) -> TooLong:
    fixed = fitting.prompt_size(replace(prompt, messages=()))
    rest = fitting.size_of(prompt.messages)
    size = f" of {window:,} tokens" if window else ""
    error = TooLong(
        f"This chat is too long for {model}: its context window{size} is too small, even with"
        f" compaction. The instructions, rules and tools take about {fixed:,} tokens, and the"
        f" messages {rest:,}.",
        "Choose a model with a larger window, restart the server with one (for Ollama, set"
        " OLLAMA_CONTEXT_LENGTH=64000), or shorten your last message or AGENTS.md.",
    )
    error.window = window
    return error
