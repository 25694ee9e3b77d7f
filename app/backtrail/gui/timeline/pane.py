"""The timeline pane: the newest steps, with search and filters. Older ones load on scrolling up."""

import asyncio
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QProgressBar

from backtrail.gui.actions import add_item
from backtrail.gui.tasks import Tasks
from backtrail.gui.timeline.entries import AUTHORS, entries
from backtrail.gui.timeline.graph import Graph
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    column,
    empty_state,
    frame,
    label,
    literal,
    named,
    row,
    strip,
)
from backtrail.project.history import History
from backtrail.protocol.events import Indexing
from backtrail.protocol.messages import Message
from backtrail.protocol.steps import Step, StepFilter

PAGE = 200
_EVERYTHING = StepFilter(commands=True)
_TYPING_SECONDS = 0.15


class TimelinePane(QFrame):
    selection_changed = Signal()

    def __init__(self, history: History, tasks: Tasks) -> None:
        super().__init__()
        self.setMinimumWidth(220)
        self._history, self._tasks = history, tasks
        self._steps: list[Step] = []
        self._branch: Sequence[Message] = ()
        self._wanted, self._more = _EVERYTHING, False
        self.setProperty("role", "panel")
        self.graph = Graph()
        self.graph.selectionModel().selectionChanged.connect(self.selection_changed)
        self.graph.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.search = named(QLineEdit(placeholderText="Search steps"), "Search steps")
        self.search.setToolTip(
            "Titles, labels, paths and changed lines. file:PATH is a file's history."
        )
        self.search.textChanged.connect(self._typed)
        self.filter = Button("Filter", role="icon", icon="filter").opens(self._fill_filters)
        self.clear_filter = Button("", self.show_everything, "quiet", "close")
        self.undo = Button("Undo", role="icon", icon="undo")
        self.redo = Button("Redo", role="icon", icon="redo")
        advice = "Every change to this folder appears here: the model's, a command's or your own."
        self._empty = empty_state("rewind", "No steps yet", advice)
        self._no_match = empty_state("search", "No step matches", "Try other words or filters.")
        self._progress, self._bar = label(role="small"), QProgressBar(textVisible=False)
        self._indexing = frame(column(self._progress, self._bar, margins=(16, 8, 16, 12)), "foot")
        self._indexing.hide()
        tools = column(row(self.search, self.filter, spacing=4), self.clear_filter, margins=8)
        content = column(
            strip(label("TIMELINE", "caption"), STRETCH, self.undo, self.redo), tools, spacing=0
        )
        for widget in (self.graph, self._empty, self._no_match):
            content.addWidget(widget, 1)
        content.addWidget(self._indexing)
        self.setLayout(content)
        self._rebuild()

    async def load(self) -> None:
        self._steps = await self._history.find(self._wanted, most=PAGE)
        self._more = len(self._steps) == PAGE
        self._rebuild()
        self.graph.scrollToBottom()

    async def add(self, step: Step) -> None:
        if self._wanted != _EVERYTHING:
            await self.load()
        elif not step.quiet and not (self._steps and step.id <= self._steps[-1].id):
            self._steps.append(step)
            self._rebuild()

    async def refresh(self, ids: Collection[int]) -> None:
        loaded = {step.id for step in self._steps}.intersection(ids)
        fresh = {step.id: step for step in await self._history.steps(list(loaded))}
        self._steps = [fresh.get(step.id, step) for step in self._steps]
        self._rebuild()

    def show_forks(self, branch: Sequence[Message]) -> None:
        self._branch = branch
        self._rebuild()

    def show_indexing(self, progress: Indexing) -> None:
        self._indexing.setVisible(not progress.finished)
        self._bar.setRange(0, progress.total)
        self._bar.setValue(progress.done)
        counts = f" {progress.done:,} of {progress.total:,} files" if progress.total else "…"
        self._progress.setText(f"Indexing{counts}")

    def show_file(self, path: str) -> None:
        self.search.setText(f"file:{path}")

    def show_everything(self) -> None:
        self._wanted = _EVERYTHING
        self.search.clear()
        self._filter()

    def select(self, key: object) -> bool:
        """Select the entry with that key, if it is listed."""
        number = next((n for n, entry in enumerate(self.graph.rows) if entry.key == key), None)
        if number is not None:
            index = self.graph.model().index(number, 0)
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect
            self.graph.selectionModel().setCurrentIndex(index, flags)
            self.graph.scrollTo(index)
        return number is not None

    async def reveal(self, step: int) -> None:
        if not self.select(step) and self._wanted != _EVERYTHING:
            self.show_everything()
            await self.load()
        while not self.select(step) and self._more:
            await self._load_older()

    def _rebuild(self) -> None:
        graph, filtered = self.graph, self._wanted != _EVERYTHING
        rows = entries(self._steps, () if filtered else self._branch)
        old = [entry.key for entry in graph.rows]
        bar = graph.verticalScrollBar()
        from_bottom = bar.maximum() - bar.value()
        if old == [entry.key for entry in rows[: len(old)]]:
            graph.set_rows(rows, extending=True)
            if not from_bottom:
                graph.scrollToBottom()
        else:
            selected = {entry.key for entry in graph.selected_rows()}
            with QSignalBlocker(self), QSignalBlocker(bar):
                graph.set_rows(rows)
                for number in (n for n, entry in enumerate(rows) if entry.key in selected):
                    flags = QItemSelectionModel.SelectionFlag.Select
                    graph.selectionModel().select(graph.model().index(number, 0), flags)
            bar.setValue(bar.maximum() - from_bottom)
            bar.valueChanged.emit(bar.value())
            if len(graph.selected_rows()) != len(selected):
                self.selection_changed.emit()
        graph.setVisible(bool(rows))
        self._empty.setVisible(not rows and not filtered)
        self._no_match.setVisible(not rows and filtered)
        names = [AUTHORS.get(self._wanted.author or ""), "with ignored files" * self._wanted.quiet]
        self.clear_filter.setText(literal(", ".join(filter(None, names)) or "Show all steps"))
        self.clear_filter.setVisible(filtered)

    def _scrolled(self, position: int) -> None:
        if position == 0 and self._more and self.graph.verticalScrollBar().maximum():
            self._tasks.start(self._load_older(), "older steps")

    async def _load_older(self) -> None:
        wanted, before = self._wanted, self._steps[0].id
        older = await self._history.find(wanted, before, PAGE)
        if wanted == self._wanted and self._steps and self._steps[0].id == before:
            self._steps[:0], self._more = older, len(older) == PAGE
            self._rebuild()

    def _typed(self, text: str) -> None:
        text = text.strip()
        is_file = text.startswith("file:")
        path, words = (text.removeprefix("file:").strip(), "") if is_file else ("", text)
        self._filter(_TYPING_SECONDS, path=path, text=words)

    def _filter(self, delay: float = 0, **changes: object) -> None:
        async def load() -> None:
            await asyncio.sleep(delay)
            await self.load()

        self._wanted = replace(self._wanted, **changes)
        self._tasks.start(load(), "filter")

    def _fill_filters(self, menu: QMenu) -> None:
        wanted = self._wanted
        for author, name in [(None, "Everyone"), *AUTHORS.items()]:
            add_item(menu, name, partial(self._filter, author=author), wanted.author == author)
        menu.addSeparator()
        toggle = partial(self._filter, quiet=not wanted.quiet)
        add_item(menu, "Your changes to ignored files", toggle, wanted.quiet)
