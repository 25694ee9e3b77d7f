"""The things in a transcript, apart from cards and the person's messages."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from backtrail.gui.places import Place, places_in
from backtrail.gui.rows import fill_rounded
from backtrail.gui.theme import code_font, theme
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

_ICONS = {"Read": "file", "Search": "search", "List": "folder", "Edit": "edit", "Write": "edit"}
_ICONS |= {"Run": "terminal", "Ask": "branch", "Look up": "search", "Rename": "edit"}
_LONGEST_TEXT, _LONGEST_LINE = 30_000, 2_000


class Item(QWidget):
    """One thing that can be selected."""

    pointed = Signal(object)  # this item
    clicked = Signal(object)

    def __init__(self, content: QWidget, text: str = "") -> None:
        super().__init__()
        self.content, self.text = content, text  # what copying it gives
        self.message: int | None = None  # where rewinding to it goes
        self.steps: list[int] = []  # those that it caused
        self.is_marked = False
        self.setLayout(column(content, margins=(8, 3, 8, 3)))

    def mark(self, marked: bool) -> None:
        self.is_marked = marked
        self.update()

    def click(self) -> None:
        self.clicked.emit(self)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.is_marked:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                fill_rounded(painter, self.rect(), "selected")
                painter.setBrush(theme.colour("accent"))
                painter.drawRoundedRect(1, 6, 3, self.height() - 12, 1.5, 1.5)

    def enterEvent(self, event: QEvent) -> None:
        self.pointed.emit(self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.click()


class Output(CodeBox):
    """A tool's text, in which a place in a file can be clicked."""

    place_wanted = Signal(object)

    def __init__(self, text: str) -> None:
        super().__init__(text, most_lines=10)
        self.setAccessibleName("Output")
        self.viewport().setMouseTracking(True)

    def show_text(self, text: str) -> None:
        """Laying out a very long line is slow, so it is cut."""
        lines = text[:_LONGEST_TEXT].split("\n")
        shown = "\n".join(
            line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines
        )
        super().show_text(shown + "\n… A copy has all of it." * (len(text) > _LONGEST_TEXT))

    def _place_at(self, point: QPoint) -> Place | None:
        cursor = self.cursorForPosition(point)
        found, at = places_in(cursor.block().text()), cursor.positionInBlock()
        return next((place for start, end, place in found if start < at < end), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        on_place, shapes = self._place_at(event.position().toPoint()), Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if on_place else shapes.IBeamCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        place = self._place_at(event.position().toPoint())
        if place and not self.textCursor().hasSelection():
            self.place_wanted.emit(place)


def aside(text: str) -> QFrame:
    words = Elided(text.replace("`", ""), "small")
    return frame(row(Icon("info", "faint"), words, STRETCH, margins=(8, 4, 0, 4)))


class Folded(QWidget):
    """One line that opens to show some text."""

    place_wanted = Signal(object)

    def __init__(self, icon: str, verb: str, subject: str = "", text: str = "") -> None:
        super().__init__()
        self.text = text
        self._box: Output | None = None  # made when first opened
        self.mark, self.remark = Icon(""), label(role="small")
        self.head = Button("", self.press, "row")
        self.head.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrow keys reach its item
        self.head.setAccessibleName(f"{verb} {subject[:200]}".strip())
        name = Elided(subject, "code")
        name.setFont(code_font())
        parts = Icon(icon), label(verb[:40], "muted"), name, STRETCH, self.remark, self.mark
        self.head.setLayout(row(*parts, margins=(8, 0, 8, 0)))
        self._content = column(self.head, spacing=4)
        self.setLayout(self._content)

    @property
    def box(self) -> Output:
        if self._box is None:
            self._box = Output(self.text)
            self._box.place_wanted.connect(self.place_wanted)
            self._box.hide()
            self._content.addWidget(self._box)
        return self._box

    def set_text(self, text: str) -> None:
        self.text = text
        if self._box:
            self._box.show_text(text)

    def add_text(self, text: str) -> None:
        self.text = (self.text + text)[-_LONGEST_TEXT:]
        if self._box:
            self._box.add_text(text)

    def press(self) -> None:
        self.box.setVisible(self.box.isHidden() and bool(self.text))


class ToolRow(Folded):
    def __init__(self, call: ToolCall) -> None:
        verb, subject = describe_call(call)
        super().__init__(_ICONS.get(verb, "model"), verb, subject)
        self.is_command = call.name == "run_command"
        self.step: int | None = None

    def add_output(self, text: str) -> None:
        self.box.show()
        self.add_text(text)

    def finish(self, result: ToolResult, exit_status: int | None = None) -> None:
        self.step = result.step
        self.set_text(result.text)
        bad = result.failed or bool(exit_status)
        self.mark.show_icon("close" if bad else "check", "bad" if bad else "good")
        if bad:
            self.remark.setText(result.fault(exit_status))
        if self._box:
            self._box.verticalScrollBar().setValue(self._box.verticalScrollBar().maximum())
            self._box.setVisible(bad and not self._box.isHidden())

    def press(self) -> None:
        """An edit has nothing to open: its diff is in Review."""
        if self.is_command or not self.step:
            super().press()


class CheckRow(Folded):
    def __init__(self, run: CheckRun, when: str, run_whole: Callable[[Check], object]) -> None:
        verb = {"before": "Before the edits", "after": "Check"}.get(when, "Without the fix")
        super().__init__("checks", verb, str(run.check), run.output or run.remark)
        words, good = run.judged(when)
        mark = {True: ("check", "good"), False: ("close", "bad"), None: ("", "muted")}[good]
        if run.verdict == "could not run":
            mark = "warning", "warning"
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
