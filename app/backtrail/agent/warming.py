"""Filling the server's prompt cache while the person types or chooses."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy

from msgspec.structs import replace

from backtrail.agent.compacting import needs_new_root
from backtrail.agent.moves import open_calls
from backtrail.agent.plugins.history import with_chosen_history
from backtrail.agent.plugins.parts import History
from backtrail.agent.run import Workshop
from backtrail.chat.branch import Branch
from backtrail.chat.conversation import conversation_of
from backtrail.chat.tree import Chat
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Compacted, Message, Prompt, Reply, Root, ToolResult
from backtrail.protocol.models import ModelChoice, Profile

_LOOK_AGAIN = 10.0  # seconds; building a prompt is too slow to do for every key


class Warmer:
    def __init__(self, workshop: Workshop, new_root: Callable[..., Root]) -> None:
        """`new_root` makes the root of a new chat, which may be `read_only`, and blocks."""
        self._workshop, self._new_root = workshop, new_root
        self._looked: tuple[object, float] = (None, 0.0)
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, chat: Chat | None, model: ModelChoice) -> asyncio.Task[None] | None:
        """None if this was seen to a moment ago. The gateway sends nothing for a warm prefix."""
        tip = model, chat.branch[-1].id if chat else None
        if self._looked[0] == tip and time.monotonic() < self._looked[1]:
            return None
        self._looked = tip, time.monotonic() + _LOOK_AGAIN
        task = asyncio.create_task(self._warm(chat, model, tip))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def overtake(self) -> None:
        """A real message is on its way, so a warm-up that is still being built is too late."""
        self._looked = None, 0.0

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _warm(self, chat: Chat | None, model: ModelChoice, tip: object) -> None:
        shop = self._workshop
        settings = shop.settings()
        with suppress(BacktrailError):  # the real request will say what is wrong
            if chat:
                prompt = _answered(await asyncio.to_thread(self._next_prompt, chat, str(model)))
            else:
                root = await asyncio.to_thread(self._new_root)
                prompt = Prompt(root.instructions, (), root.tools, "new chat")
            if self._looked[0] == tip:
                prompt = replace(prompt, effort=settings.roles.get("coder", Profile()).effort)
                account = shop.ledger.account(chat, settings.budget, "warm-up")
                await shop.gateway.warm(model, prompt, account)

    def _next_prompt(self, chat: Chat, model: str) -> Prompt:
        """Under the root that the next request will have. The chat itself stays as it is."""
        tools = self._workshop.extensions.specs
        if needs_new_root(chat, model, tools) and not open_calls(chat.branch):
            first, last = chat.root, chat.branch[-1]
            root = self._new_root(read_only=first.read_only) if first.role == "coder" else first
            chat = copy(chat)
            renewal = Message(last.id + 1, chat.id, last.id, last.time, Compacted(root, ""))
            chat.branch = Branch([*chat.branch, renewal])
        prompt, choosers = (
            conversation_of(chat).prompt(model),
            self._workshop.extensions.all(History),
        )
        return with_chosen_history(prompt, choosers, None) if choosers else prompt


def _answered(prompt: Prompt) -> Prompt:
    """Without a last reply whose calls await their results, as at a fork. No API takes that."""
    results = 0
    for at, message in reversed(list(enumerate(prompt.messages))):
        if isinstance(message, Reply):
            is_open = results < len(message.calls)
            return replace(prompt, messages=prompt.messages[:at]) if is_open else prompt
        results += isinstance(message, ToolResult)
    return prompt
