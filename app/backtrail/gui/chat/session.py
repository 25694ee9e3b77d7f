"""One chat at work in the window, whether or not it is on screen."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from backtrail.chat.branch import Branch
from backtrail.chat.tree import Chat
from backtrail.gui.tasks import Tasks
from backtrail.project import Project, Terms
from backtrail.protocol import events
from backtrail.protocol.errors import ModelError
from backtrail.protocol.messages import (
    Approval,
    Checked,
    Done,
    Fork,
    Message,
    Outcome,
    Paused,
    Reply,
    Said,
    ToolResult,
)
from backtrail.protocol.models import ModelChoice, Queued, Retrying, TextDelta

Move = Callable[[], Awaitable[object]]
_MOST_OUTPUT = 20_000


@dataclass
class Live:
    """What has arrived, and is not stored yet."""

    text: str = ""
    thinking: str = ""
    call: str = ""  # whose output this is; empty for a check's
    output: str = ""  # its end
    printed: int = 0  # the length of all of it


class Session(QObject):
    changed = Signal()  # what it is doing
    rested = Signal(object, object)  # the next move is the person's: itself, and any ModelError

    def __init__(self, project: Project, tasks: Tasks, chat: Chat | None) -> None:
        super().__init__()  # with no parent, so that it goes when nothing refers to it
        self._project, self._tasks, self.chat = project, tasks, chat
        self._work: asyncio.Task[object] | None = None
        self.live, self.activity = Live(), ""
        self.runs_checks = False  # its work is in no chat's name
        self.unseen = False  # it came to rest while another was on screen
        self.was_stopped = self.has_advanced = False  # of its last work

    @property
    def is_driven(self) -> bool:
        """By this window, rather than through another door."""
        return self._work is not None

    @property
    def is_working(self) -> bool:
        return self.is_driven or bool(self.chat and self._project.works_in(self.chat.id))

    @property
    def due(self) -> list[Said]:
        """Of the chat's waiting messages, those that go by themselves."""
        return self.chat.due if self.chat else []

    @property
    def number(self) -> int | None:
        return self.chat.id if self.chat else None

    @property
    def branch(self) -> Branch:
        return self.chat.branch if self.chat else Branch()

    @property
    def outcome(self) -> Outcome | None:
        if not (self.chat and self.branch):
            return Done()
        return self._project.outcome(self.chat)

    @property
    def state(self) -> str:
        """For a list of chats."""
        if self.is_working:
            return "Working"
        if isinstance(outcome := self.outcome, Approval | Fork | Paused):
            return "Needs you"
        return ("Finished" if outcome else "Unfinished") * self.unseen

    def play(self, move: Move, model: Callable[[], ModelChoice | None]) -> None:
        """Make the person's move, then let the model work, unless the move returns False."""

        async def work() -> ModelError | None:
            try:
                if await move() is not False and self.chat and self.outcome is None:
                    self.has_advanced = True
                    terms = Terms(
                        model(), self._project.settings.budget, setup=self._project.checks.setup
                    )
                    await self._project.advance(self.chat, terms)
            except ModelError as error:
                return error
            return None

        self.has_advanced = False
        self._work = self._tasks.start(work(), quiet=True)
        self._work.add_done_callback(self._rest)
        self.changed.emit()

    def stop(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()
        if self.chat and self.is_working:  # its background jobs too
            self._tasks.start(self._project.stop(self.chat.id))

    def hear(self, event: events.Event) -> None:
        live = self.live
        match event:
            case events.MessageAdded(Message(body=Reply() | ToolResult() | Checked())):
                self.live = Live()
            case events.Streamed(progress=Retrying(cause, seconds)):
                self.live = Live()
                self._doing(f"{cause} Trying again in {seconds:g} s")
            case events.Streamed(progress=Queued(cause)):
                self._doing(cause or "Thinking")
            case events.Streamed(progress=TextDelta(text, thinking=True)):
                live.thinking += text
                self._doing("Thinking")
            case events.Streamed(progress=TextDelta(text)):
                live.text += text
                self._doing("Writing")
            case events.CommandOutput(_, call, text):
                live.call, live.output = call, (live.output + text)[-_MOST_OUTPUT:]
                live.printed += len(text)
            case events.Working() if not self.is_driven:
                self.has_advanced &= not self.is_working
                if self.due and not self.is_working:  # written here, too late for that turn
                    self.was_stopped = False
                    self.rested.emit(self, None)
                self.changed.emit()
            case events.Activity(_, text):
                if not text:  # a reply that was stopped or failed is not kept
                    self.live = Live()
                self._doing(text)

    def _doing(self, text: str) -> None:
        if text != self.activity:
            self.activity = text
            self.changed.emit()

    def _rest(self, work: asyncio.Task[object]) -> None:
        self._work, self.activity, self.runs_checks = None, "", False
        self.was_stopped = work.cancelled() or work.exception() is not None
        self.rested.emit(self, None if self.was_stopped else work.result())
        self.changed.emit()
