"""Telling the events of one door's chats from those of the other doors."""

import asyncio
from collections import deque
from collections.abc import Callable

from backtrail.protocol.events import Event, MessageAdded, StepAdded, Tried, chat_of
from backtrail.protocol.messages import Answer, Approval, Effect, Fork, starts_turn
from backtrail.protocol.replies import Report

_MOST_EARLY = 50


class Following:
    """Passes on the events of the followed chats, of their side chats, and of the whole folder."""

    def __init__(self, listen: Callable[[Event], None]) -> None:
        self._listen = listen
        self._chats: set[int] = set()
        self._turns: set[int] = set()
        self._forks: set[str] = set()
        # A new chat's first messages come before its id does.
        self._early: deque[MessageAdded] = deque(maxlen=_MOST_EARLY)
        self._last_answer, self._heard_answer = 0, asyncio.Event()

    async def answered(self, question: int) -> None:
        """Wait until any door answers that question of a followed chat."""
        while self._last_answer < question:
            self._heard_answer.clear()
            await self._heard_answer.wait()

    def follow(self, chat: int) -> None:
        self._chats.add(chat)
        early, self._early = self._early, deque(maxlen=_MOST_EARLY)
        for event in early:
            self.hear(event)

    def resume(self, report: Report) -> None:
        """Follow a chat that may be in the middle of a turn."""
        self._turns.add(report.turn)
        if isinstance(report.outcome, Approval | Fork):
            self._forks.add(report.outcome.call)
        self._early.clear()
        self.follow(report.chat)

    def hear(self, event: Event) -> None:
        match event:
            case MessageAdded(message) if message.chat not in self._chats:
                self._early.append(event)
                return
            case MessageAdded(message):
                if starts_turn(body := message.body):
                    self._turns.add(message.id)
                if isinstance(body, Fork):
                    self._forks.add(body.call)
                elif isinstance(body, Answer):
                    self._last_answer = message.id
                    self._heard_answer.set()
                elif isinstance(body, Effect) and body.side:
                    self._chats.add(body.side)
            case StepAdded(step) if step.turn and step.turn not in self._turns:
                return
            case Tried(call) if call not in self._forks:
                return
        if (chat := chat_of(event)) is None or chat in self._chats:
            self._listen(event)
