"""A branch on screen. Only its newest messages have widgets; earlier ones come on request."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from backtrail.gui.chat.approval_card import ApprovalCard
from backtrail.gui.chat.fork_cards import ForkCards
from backtrail.gui.chat.items import (
    GUTTER,
    CheckRow,
    Folded,
    Item,
    ToolRow,
    aside,
    said,
)
from backtrail.gui.markdown import Markdown
from backtrail.gui.tasks import Tasks
from backtrail.gui.widgets import STRETCH, Button, centred, clear, column, discard, frame, scrolling
from backtrail.project.history import History
from backtrail.protocol.messages import (
    Answer,
    Approval,
    Checked,
    Fork,
    Message,
    Notice,
    Reply,
    Said,
    ToolResult,
)
from backtrail.protocol.models import TextDelta

WIDEST = 860
_PAGE = 80  # messages
_DRAW_MS = 33


class Transcript(QScrollArea):
    approved = Signal(bool, bool)  # and whether for always
    fork_added = Signal(object)
    chosen = Signal(int)
    option_shown = Signal(object, int)
    step_shown = Signal(int)
    rewind_wanted = Signal(int)
    whole_check_wanted = Signal(object)

    def __init__(self, history: History, tasks: Tasks) -> None:
        super().__init__()
        self._history, self._tasks = history, tasks
        self._branch: Sequence[Message] = ()
        self._first = self._last_id = 0
        self._tools: dict[str, Item] = {}
        self.approval: ApprovalCard | None = None
        self.forks: dict[str, ForkCards] = {}  # by call
        self.fork: ForkCards | None = None  # the open one
        self._loading: set[asyncio.Task[object]] = set()
        self._text = ""
        self.streaming: Markdown | None = None
        self._thinking: Folded | None = None
        self._checking: Folded | None = None
        self._drawing = QTimer(self, singleShot=True, interval=_DRAW_MS)
        self._drawing.timeout.connect(self._draw)
        self._from_bottom: int | None = 0  # kept while the content grows; None keeps the top
        self.earlier = Button("Show earlier messages", self._show_earlier, "quiet")
        self._items = column(spacing=6)
        content = frame(column(self.earlier, self._items, STRETCH))
        scrolling(centred(content, WIDEST, (16, 16, 0, 8)), self)
        self.verticalScrollBar().rangeChanged.connect(self._resized)
        self.verticalScrollBar().actionTriggered.connect(self._scrolled)

    def show_branch(self, branch: Sequence[Message], first: int | None = None) -> None:
        self.drop_stream()
        for task in self._loading:
            task.cancel()
        clear(self._items)
        self._tools, self.forks, self.approval, self.fork = {}, {}, None, None
        self._branch, self._last_id = branch, 0
        self._first = max(0, len(branch) - _PAGE) if first is None else first
        while self._first and not isinstance(branch[self._first].body, Said | Reply):
            self._first -= 1
        self.earlier.setVisible(self._first > 1)
        for message in branch[self._first :]:
            self.add(message)
        if first is None:
            self.follow()

    def add(self, message: Message) -> None:
        if message.id <= self._last_id:  # it was there when the branch was drawn
            return
        self._last_id = message.id
        match message.body:
            case Said(text):
                self._put(said(text), message, gap=True).rewind.setToolTip("Rewind, and edit this")
            case Notice(summary=summary) if summary:
                self._put(aside(f"The model was told: {summary}"))
            case Reply() as reply:
                self._add_reply(message, reply)
            case Approval(call) as approval:
                self.approval = ApprovalCard(approval, self.approved.emit)
                self._put(self.approval, after=call)
                self.load(self.approval.load(self._history))
            case Fork(call) as fork:
                self.fork = self.forks[call] = cards = ForkCards(message.id, fork)
                cards.chosen.connect(self.chosen)
                cards.shown.connect(lambda number: self.option_shown.emit(fork, number))
                self._put(cards, message, after=call)
                if asking := self._tools.pop(call, None):
                    discard(asking)
                self.load(cards.load(self._history))
                self.fork_added.emit(cards)
            case Checked(runs, when):
                self.drop_stream()
                waiting = next((c for c, i in self._tools.items() if i.message is None), "")
                for run in runs:
                    row = CheckRow(run, when, self.whole_check_wanted.emit)
                    self._put(row, before=waiting if when == "before" else "")
            case Answer(option=option):
                self._settle(option)
            case ToolResult(call) as result:
                self._settle(None)
                if (item := self._tools.get(call)) and isinstance(item.content, ToolRow):
                    item.stands_for(message.id)
                    self.load(self._finish(item.content, result))

    def stream(self, delta: TextDelta) -> None:
        if not delta.thinking:
            self._text += delta.text
            if not self._drawing.isActive():
                self._drawing.start()
            return
        if self._thinking is None:
            self._put(thinking := Folded("model", "Thinking"))
            self._thinking = thinking
        self._thinking.add_text(delta.text)

    def drop_stream(self) -> None:
        self._drawing.stop()
        for widget in (self.streaming, self._thinking, self._checking):
            if widget and (item := widget.parentWidget()):
                discard(item)
        self._text, self.streaming, self._thinking, self._checking = "", None, None, None

    def add_output(self, call: str, text: str) -> None:
        if (item := self._tools.get(call)) and isinstance(item.content, ToolRow):
            item.content.add_output(text)
        elif not call:
            if self._checking is None:
                self._put(checking := Folded("checks", "Checking…"))
                self._checking = checking
            self._checking.add_text(text)

    def allow_answers(self, allowed: bool) -> None:
        buttons = list(self.approval.buttons) if self.approval else []
        for card in (card for cards in self.forks.values() for card in cards.cards):
            buttons += [card.choose, card.switch]
        for button in buttons:
            button.setEnabled(allowed)

    def follow(self) -> None:
        self._from_bottom = 0
        self._resized()

    def load(self, work: Coroutine[Any, Any, object]) -> None:
        """Work for a widget, which is cancelled if the widget goes."""
        self._loading.add(task := self._tasks.start(work))
        task.add_done_callback(self._loading.discard)

    async def _finish(self, row: ToolRow, result: ToolResult) -> None:
        ran = await self._history.steps([result.step]) if row.is_command and result.step else []
        row.finish(result, ran[0].status if ran else None)

    def _add_reply(self, message: Message, reply: Reply) -> None:
        self.drop_stream()
        if reply.thinking.strip():
            self._put(Folded("model", "Thinking", text=reply.thinking))
        if reply.text.strip():
            self._put(Markdown(reply.text), message, gap=True)
        elif not reply.calls and reply.stop != "cut":
            declined = reply.stop == "refused"
            self._put(aside(f"The model {'declined' if declined else 'said nothing'}."), message)
        for call in reply.asked:
            self._tools[call.id] = self._put(ToolRow(call, self.step_shown.emit))

    def _settle(self, option: int | None) -> None:
        if self.approval and (item := self.approval.parentWidget()):
            discard(item)
        if self.fork:
            self.fork.settle(option)
        self.approval = self.fork = None

    def _put(
        self,
        content: QWidget,
        message: Message | None = None,
        after: str = "",
        before: str = "",
        gap: bool = False,
    ) -> Item:
        item = Item(content, self.rewind_wanted.emit)
        item.setContentsMargins(0, 6 * gap, 0, 0)
        if message:
            item.stands_for(message.id)
        beside = self._tools.get(after or before)
        self._items.insertWidget(self._items.indexOf(beside) + bool(after) if beside else -1, item)
        return item

    def _draw(self) -> None:
        began = time.perf_counter()
        if self.streaming is None:
            self.streaming = Markdown()
            self._put(self.streaming, gap=True)
        self.streaming.show_text(self._text)
        # A long reply is drawn less often, so that drawing never takes over the window's thread.
        self._drawing.setInterval(max(_DRAW_MS, int(8_000 * (time.perf_counter() - began))))

    def _show_earlier(self) -> None:
        bar = self.verticalScrollBar()
        self._from_bottom = bar.maximum() - bar.value()
        self.show_branch(self._branch, max(0, self._first - _PAGE))

    def _resized(self) -> None:
        if self._from_bottom is not None:
            bar = self.verticalScrollBar()
            bar.setValue(bar.maximum() - self._from_bottom)

    def _scrolled(self) -> None:
        bar = self.verticalScrollBar()
        self._from_bottom = 0 if bar.sliderPosition() >= bar.maximum() - GUTTER else None
