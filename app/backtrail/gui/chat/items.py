"""The things in a transcript, apart from forks."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QWidget

from backtrail.gui.theme import code_font
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    CodeBox,
    Elided,
    Icon,
    column,
    frame,
    label,
    row,
    visible,
)
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.messages import ToolCall, ToolResult, describe_call

GUTTER = 32  # beside every item, for its Rewind button
_ICONS = {"Read": "file", "Search": "search", "List": "folder", "Edit": "edit", "Write": "edit"}
_ICONS |= {"Run": "terminal", "Ask": "branch"}
_LONGEST_SAID = 4_000


class Item(QWidget):
    """One thing, with a Rewind button that shows under the pointer or on focus."""

    def __init__(self, content: QWidget, rewind: Callable[[int], object]) -> None:
        super().__init__()
        self.content = content
        self.message: int | None = None  # where its button rewinds to
        self.rewind = Button("Rewind the chat to here", lambda: rewind(self.message or 0), "icon")
        self.rewind.setEnabled(False)
        self.rewind.installEventFilter(self)
        layout = row(content, column(self.rewind, STRETCH), spacing=GUTTER - 28)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def stands_for(self, message: int) -> None:
        self.message = message
        self.rewind.setEnabled(True)

    def _show_button(self, shown: bool) -> None:
        self.rewind.show_icon("rewind" if shown and self.message else "")
        if not shown:
            self.rewind.setIcon(QIcon())

    def enterEvent(self, event: QEvent) -> None:
        self._show_button(True)

    def leaveEvent(self, event: QEvent) -> None:
        self._show_button(self.rewind.hasFocus())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._show_button(event.type() == QEvent.Type.FocusIn)
        return False


def said(text: str) -> QFrame:
    if len(text) > _LONGEST_SAID:
        return CodeBox(text[:100_000], most_lines=10)
    return frame(row(label(visible(text), wrap=True), margins=(12, 10, 12, 10)), "said")


def aside(text: str) -> QFrame:
    words = Elided(text.replace("`", ""), "small")
    return frame(row(Icon("info", "faint"), words, STRETCH, margins=(8, 4, 0, 4)))


class Folded(QWidget):
    """One line that opens to show some text."""

    def __init__(self, icon: str, verb: str, subject: str = "", text: str = "") -> None:
        super().__init__()
        self.text = text
        self._box: CodeBox | None = None  # made when first opened
        self.mark, self.remark = Icon(""), label(role="small")
        self.head = Button("", self._clicked, "row")
        self.head.setAccessibleName(f"{verb} {subject[:200]}".strip())
        name = Elided(subject)
        name.setFont(code_font())
        parts = Icon(icon), label(verb[:40], "muted"), name, STRETCH, self.remark, self.mark
        self.head.setLayout(row(*parts, margins=(8, 0, 8, 0)))
        self._content = column(self.head, spacing=4)
        self.setLayout(self._content)

    @property
    def box(self) -> CodeBox:
        if self._box is None:
            self._box = CodeBox(self.text, most_lines=10)
            self._box.hide()
            self._content.addWidget(self._box)
        return self._box

    def set_text(self, text: str) -> None:
        self.text = text
        if self._box:
            self._box.show_text(text)

    def add_text(self, text: str) -> None:
        self.text = (self.text + text)[-100_000:]
        if self._box:
            self._box.add_text(text)

    def _clicked(self) -> None:
        self.box.setVisible(self.box.isHidden() and bool(self.text))


class ToolRow(Folded):
    def __init__(self, call: ToolCall, show_step: Callable[[int], object]) -> None:
        verb, subject = describe_call(call)
        super().__init__(_ICONS.get(verb, "model"), verb, subject)
        self.is_command = call.name == "run_command"
        self._show_step = show_step
        self.step: int | None = None

    def add_output(self, text: str) -> None:
        self.box.show()
        self.box.add_text(text)

    def finish(self, result: ToolResult, exit_status: int | None = None) -> None:
        self.step = result.step
        self.set_text(result.text)
        bad = result.failed or bool(exit_status)
        self.mark.show_icon("close" if bad else "check", "bad" if bad else "good")
        if exit_status:
            self.remark.setText(f"exit {exit_status}")
        elif result.failed:
            self.remark.setText("stopped" if result.step else "not done")
        if self._box:
            self._box.verticalScrollBar().setValue(self._box.verticalScrollBar().maximum())
            self._box.setVisible(bad and not self._box.isHidden())

    def _clicked(self) -> None:
        if self.step:
            self._show_step(self.step)
        if self.is_command or not self.step:
            super()._clicked()


class CheckRow(Folded):
    def __init__(self, run: CheckRun, when: str, run_whole: Callable[[Check], object]) -> None:
        verb = {"before": "Before the edits", "after": "Check"}.get(when, "Without the fix")
        super().__init__("checks", verb, str(run.check), run.output or run.remark)
        words = str(run)
        if run.verdict == "could not run":
            words, mark = "not run", ("warning", "warning")
        elif when == "without the fix":
            words, mark = "fails, as it should", ("check", "good")
            if not run.is_regression:
                words, mark = "no new test fails", ("close", "bad")
        elif when == "before":
            mark = "", "muted"
        elif run.verdict == "passed" and when == "after":
            mark = "check", "good"
        else:
            mark = "close", "bad"
        self.remark.setText(words.removesuffix(", related tests only"))
        self.mark.show_icon(*mark)
        if when == "after" and run.partial:
            only = f"The suite is slow, so only {', '.join(run.tests[:3])}" + "…" * (
                len(run.tests) > 3
            )
            advice = label(visible(f"{only} ran." if run.tests else run.remark), "small", wrap=True)
            whole = Button("Run all", lambda: run_whole(run.check))
            self._content.addLayout(line := row(advice, whole, margins=(32, 0, 8, 4)))
            line.setStretch(0, 1)
        elif run.remark and when != "before":
            self._content.addLayout(
                row(label(run.remark, "small", wrap=True), margins=(32, 0, 8, 4))
            )
