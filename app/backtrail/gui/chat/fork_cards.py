"""A fork: one card for each option, with its real diff and what its trial found."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import combinations

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QWidget

from backtrail.gui.actions import add_item
from backtrail.gui.review.diff_rows import DiffRows
from backtrail.gui.review.diff_view import ROW_HEIGHT, DiffView
from backtrail.gui.review.loading import load_diff
from backtrail.gui.theme import theme
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    Elided,
    Icon,
    clear,
    column,
    frame,
    label,
    row,
    set_look,
    visible,
    with_height,
)
from backtrail.problems import headline
from backtrail.project.history import History
from backtrail.protocol.checks import Trial
from backtrail.protocol.messages import Fork, Option

_MOST_ROWS, _MOST_PROBLEMS = 8, 2
_NARROWEST_CARD = 250
SWITCHES = ("Switch, keeping the later steps…", True), ("Go on from here, on a new branch…", False)
MARKS = {"passed": ("check", "good"), "failed": ("close", "bad"), "untried": ("info", "faint")}


def _prose(text: str) -> str:
    """A model marks code with backticks, which a plain label would show."""
    return visible(re.sub(r"`([^`\n]+)`", r"\1", text))


class Card(QFrame):
    clicked = Signal()

    def __init__(self, number: int, option: Option, plain: bool) -> None:
        """A `plain` card belongs to a question with no edits, and takes one row."""
        super().__init__()
        self.setProperty("role", "card")
        self.option = option
        self.choose = Button("Choose", role="primary")
        self.choose.setAccessibleName(f"Choose option {number}")
        self.choose.setToolTip(f"{number}, or from anywhere Alt+{number}")
        self.switch = Button("Switch…")
        self.switch.setAccessibleName(f"Switch to option {number}")
        self._counts, self.outcome = label(role="small"), label(role="small")
        with_height(self.outcome, 28)  # as a button, so that neighbouring cards line up
        self._mark, self.result = Icon(""), Elided()
        self.verdict = Button("", role="row")
        self.verdict.setAccessibleName(f"Output of option {number}")
        self.verdict.setLayout(
            row(self._mark, self.result, STRETCH, spacing=6, margins=(4, 0, 4, 0))
        )
        self._problems = column(spacing=2, margins=(26, 0, 0, 0))
        self._trial = frame(column(self.verdict, self._problems, spacing=2, margins=(8, 0, 8, 0)))
        title = label(_prose(option.title), "strong", wrap=True)
        why = label(_prose(option.why), "muted", wrap=True)
        self.diff = DiffView(numbered=False)
        for passive in (title, why, self.diff):
            passive.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.diff.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.diff.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.diff.setFixedHeight(0)
        self.diff.model().modelReset.connect(self._fit)
        theme.changed.connect(self._fit)
        head = row(column(label(str(number), "key"), STRETCH), title)
        head.setStretch(1, 1)
        buttons = self._counts, STRETCH, self.outcome, self.switch, self.choose
        words, foot = (
            column(head, why, margins=(12, 12, 12, 0)),
            row(*buttons, margins=(12, 0, 12, 12)),
        )
        if plain:
            words.setSpacing(4)
            words.setContentsMargins(12, 10, 0, 10)
            foot.setContentsMargins(0, 0, 12, 0)
            line = row(words, foot, spacing=0)
            line.setStretch(0, 1)
            self.setLayout(column(line, self.diff, self._trial, spacing=0))
        else:
            self.setLayout(column(words, self.diff, STRETCH, self._trial, foot, spacing=8))
        self.switch.hide()
        self._trial.hide()
        if not option.why:
            why.hide()

    async def load(self, history: History) -> None:
        if self.option.changes:
            await load_diff(
                self.diff, history, self.option.changes, context=0, arrange=self._arrange
            )

    def show_trial(self, trial: Trial) -> None:
        self._trial.setVisible(trial != Trial(moment=trial.moment))
        icon, tone = MARKS["untried" if trial.running else trial.verdict]
        only_old = tone == "bad" and not any(run.is_regression for run in trial.runs)
        self._mark.show_icon(*(("warning", "warning") if only_old else (icon, tone)))
        self.result.setText(visible(str(trial)[:1].upper() + str(trial)[1:]))
        self.verdict.setEnabled(bool(trial.runs or trial.foreseen))
        clear(self._problems)
        for problem in [] if trial.running else trial.problems[:_MOST_PROBLEMS]:
            self._problems.addWidget(
                Elided(headline(problem), "small" if problem.advice else "bad")
            )

    def _arrange(self, diff: DiffRows) -> None:
        rows = [each for each in diff.rows if each.kind not in ("hunk", "gap")]
        diff.rows = rows[:_MOST_ROWS]
        diff.dedent()
        if len(rows) > _MOST_ROWS:
            self._counts.setText(f"+{diff.added} −{diff.removed}, click for all")

    def _fit(self) -> None:
        self.diff.setFixedHeight(min(len(self.diff.rows), 2 * _MOST_ROWS) * theme.px(ROW_HEIGHT))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()
        event.accept()


class ForkCards(QWidget):
    chosen = Signal(int)
    shown = Signal(int)
    output_wanted = Signal(int)
    switched = Signal(int, bool)  # to that option; whether to keep the later steps
    compared = Signal(int, int)

    def __init__(self, message: int, fork: Fork) -> None:
        super().__init__()
        self.message, self.fork, self.is_open = message, fork, True
        self._hint = label("Write your answer below.", "small")
        self._plain = not any(option.changes for option in fork.options)
        self.cards = [Card(n, option, self._plain) for n, option in enumerate(fork.options, 1)]
        for number, card in enumerate(self.cards, 1):
            card.choose.clicked.connect(partial(self._emit, self.chosen, number))
            card.clicked.connect(partial(self._emit, self.shown, number))
            card.verdict.clicked.connect(partial(self._emit, self.output_wanted, number))
            card.switch.opens(partial(self._fill_switch, number))
        self._grid, self._columns = QGridLayout(), 0
        self._grid.setSpacing(8)
        self.advice, self.try_them = label(role="small", wrap=True), Button("Try the options")
        pairs = list(combinations([n for n, o in enumerate(fork.options, 1) if o.changes], 2))
        self.compare = Button("Compare", role="quiet")
        if len(pairs) == 1:
            self.compare.clicked.connect(lambda: self.compared.emit(*pairs[0]))
        else:
            self.compare.opens(partial(self._fill_pairs, pairs))
        foot = row(self.advice, self.try_them, self.compare)
        foot.setStretch(0, 1)
        question = label(_prose(fork.question), "strong", wrap=True)
        self.setLayout(column(question, self._hint, self._grid, foot, margins=(0, 8, 0, 0)))
        self.compare.setVisible(bool(pairs))
        self.offer_trial("")
        self._hint.setVisible(not self.cards)
        self._arrange(2)

    async def load(self, history: History) -> None:
        for card in self.cards:
            await card.load(history)

    def offer_trial(self, advice: str, button: str = "") -> None:
        self.advice.setText(advice)
        self.try_them.setText(button)
        self.try_them.setAccessibleName(button)
        self.try_them.setVisible(bool(button))

    def settle(self, chosen: int | None) -> None:
        self.is_open = False
        self._hint.hide()
        self.offer_trial("")
        for number, card in enumerate(self.cards, 1):
            card.choose.hide()
            card.switch.setVisible(number != chosen)
            card.outcome.setText("Chosen" if number == chosen else "Not taken")
            set_look(card, active=number == chosen)

    def _emit(self, signal: SignalInstance, number: int, *_: object) -> None:
        signal.emit(number)

    def _fill_switch(self, number: int, menu: QMenu) -> None:
        for text, keep in SWITCHES[self._plain :]:  # with no edits, there is nothing to swap
            add_item(menu, text, partial(self.switched.emit, number, keep))

    def _fill_pairs(self, pairs: Sequence[tuple[int, int]], menu: QMenu) -> None:
        for first, second in pairs:
            add_item(menu, f"{first} with {second}", partial(self.compared.emit, first, second))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(1 + (not self._plain and self.width() >= 2 * theme.px(_NARROWEST_CARD)))

    def _arrange(self, columns: int) -> None:
        if columns != self._columns:
            self._columns = columns
            for index, card in enumerate(self.cards):
                self._grid.addWidget(card, *divmod(index, columns))
            self._grid.setColumnStretch(0, 1)
            self._grid.setColumnStretch(1, columns - 1)
