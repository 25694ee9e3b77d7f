"""A fork: one card for each option, with its real diff."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from backtrail.gui.review.diff_rows import DiffRows
from backtrail.gui.review.diff_view import ROW_HEIGHT, DiffView
from backtrail.gui.review.loading import load_diff
from backtrail.gui.widgets import STRETCH, Button, column, label, row, set_look, visible
from backtrail.project.history import History
from backtrail.protocol.messages import Fork, Option

_MOST_ROWS = 8
_NARROWEST_CARD = 250


class Card(QFrame):
    def __init__(
        self, number: int, option: Option, choose: Callable[[], object], show: Callable[[], object]
    ) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.option, self._show = option, show
        self.choose = Button("Choose", choose, "primary")
        self.choose.setAccessibleName(f"Choose option {number}")
        self.choose.setToolTip(f"Alt+{number}")
        self._added, self._removed = label(role="good"), label(role="bad")
        self.outcome = label(role="small")
        title = label(visible(option.title), "strong", wrap=True)
        why = label(visible(option.why), "muted", wrap=True)
        self.diff = DiffView(numbered=False)
        for passive in (title, why, self.diff):
            passive.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.diff.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.diff.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.diff.setFixedHeight(0)
        self.diff.model().modelReset.connect(self._fit)
        head = row(column(label(str(number), "key"), STRETCH), title)
        head.setStretch(1, 1)
        foot = row(
            self._added, self._removed, STRETCH, self.outcome, self.choose, margins=(12, 0, 12, 12)
        )
        words = column(head, why, margins=(12, 12, 12, 0))
        self.setLayout(column(words, self.diff, STRETCH, foot, spacing=10))

    async def load(self, history: History) -> None:
        if self.option.changes:
            await load_diff(
                self.diff, history, self.option.changes, context=0, arrange=self._arrange
            )

    def _arrange(self, diff: DiffRows) -> None:
        rows = [each for each in diff.rows if each.kind not in ("hunk", "gap")]
        diff.rows = rows[:_MOST_ROWS]
        diff.dedent()
        if len(diff.files) > 1:  # one file's row has the same figures
            self._added.setText(f"+{diff.added}")
            self._removed.setText(f"−{diff.removed}")
        if len(rows) > _MOST_ROWS and self.choose.isVisibleTo(self):
            self.outcome.setText("Click for all")

    def _fit(self) -> None:
        self.diff.setFixedHeight(min(len(self.diff.rows), 2 * _MOST_ROWS) * ROW_HEIGHT)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._show()


class ForkCards(QWidget):
    def __init__(
        self, fork: Fork, choose: Callable[[int], object], show: Callable[[Fork, int], object]
    ) -> None:
        super().__init__()
        self.cards = [
            Card(number, option, partial(choose, number), partial(show, fork, number))
            for number, option in enumerate(fork.options, 1)
        ]
        self._grid, self._columns = QGridLayout(), 0
        self._grid.setSpacing(8)
        question = label(visible(fork.question), "strong", wrap=True)
        self.setLayout(column(question, self._grid, margins=(0, 8, 0, 8)))
        self._arrange(2)

    async def load(self, history: History) -> None:
        for card in self.cards:
            await card.load(history)

    def settle(self, chosen: int | None) -> None:
        for number, card in enumerate(self.cards, 1):
            card.choose.hide()
            card.outcome.setText("Chosen" if number == chosen else "Not taken")
            set_look(card, active=number == chosen)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(2 if self.width() >= 2 * _NARROWEST_CARD else 1)

    def _arrange(self, columns: int) -> None:
        if columns != self._columns:
            self._columns = columns
            for index, card in enumerate(self.cards):
                self._grid.addWidget(card, *divmod(index, columns))
            self._grid.setColumnStretch(0, 1)
            self._grid.setColumnStretch(1, columns - 1)
