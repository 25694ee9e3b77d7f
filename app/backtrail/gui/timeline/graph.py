"""The timeline, painted as a graph: a shape and a colour for each author."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QToolTip

from backtrail.gui.chat.fork_cards import MARKS
from backtrail.gui.rows import RowView, draw_text, fill_rounded
from backtrail.gui.theme import code_font, text_font, theme
from backtrail.gui.timeline.entries import (
    AUTHORS,
    Entry,
    OptionEntry,
    PartEntry,
    StepEntry,
    status,
    when,
)
from backtrail.gui.widgets import tip, visible
from backtrail.protocol.checks import Trial
from backtrail.protocol.problems import Problem
from backtrail.protocol.value import counted

_ROW_HEIGHT, _TRUNK, _TWIG, _MARK_Y = 48, 24, 44, 16
_SHAPES = {
    "model": ((0, -6), (6, 0), (0, 6), (-6, 0)),
    "command": ((-4, -5.5), (6, 0), (-4, 5.5)),
}


class Graph(RowView[Entry]):
    undo_wanted = Signal()  # of the selection
    fix_wanted = Signal(int)  # of the problems that a step brought

    def __init__(self) -> None:
        super().__init__("Timeline", _ROW_HEIGHT)
        self.trials: dict[object, Trial] = {}  # by an option's key
        self.brought: Mapping[int, Sequence[Problem]] = {}  # by step; those that are still there

    def fix_button_of(self, number: int) -> QRect:
        entry = self.rows[number] if number >= 0 else None
        if not (isinstance(entry, StepEntry) and self.brought.get(entry.step.id)):
            return QRect()
        rect = self.rect_of(number)
        return QRect(rect.right() - 78, rect.top() + 25, 34, 18)

    def button_of(self, number: int) -> QRect:
        """Where a row's Undo button appears under the pointer. It is empty if there is none."""
        entry = self.rows[number] if number >= 0 else None
        if not isinstance(entry, StepEntry | PartEntry):
            return QRect()
        if entry.step.undone or entry.step.pruned or not entry.step.changes:
            return QRect()
        rect = self.rect_of(number)
        return QRect(rect.right() - 40, rect.center().y() - 12, 26, 26)

    def paint_row(self, painter: QPainter, rect: QRect, number: int, selected: bool) -> None:
        entry, hovered = self.rows[number], rect.contains(self.pointer)
        ground = "selected" if selected else "raised" if hovered else "panel"
        fill_rounded(painter, rect.adjusted(8, 1, -8, -1), ground)
        if self.hasFocus() and number == self.currentIndex().row():
            painter.setPen(theme.colour("accent"))
            painter.drawRoundedRect(rect.toRectF().adjusted(8.5, 1.5, -8.5, -1.5), 6, 6)
        self._paint_graph(painter, rect, number, ground)
        button = self.button_of(number) if hovered else QRect()
        left = (_TRUNK if isinstance(entry, StepEntry) else _TWIG) + 16
        width = rect.width() - left - (44 if button.isValid() else 16)
        first = QRect(left, rect.top() + _MARK_Y - 10, width, 20)
        second = first.translated(0, 18)
        if (fix := self.fix_button_of(number)).isValid():
            second.setRight(fix.left() - 4)
            fill_rounded(
                painter, fix, "border" if fix.contains(self.pointer) else "warning_wash", 4
            )
            draw_text(painter, fix.adjusted(9, 0, 0, 0), "Fix", text_font(11, bold=True), "warning")
        self._paint_text(painter, entry, first, second)
        if button.isValid():
            if button.contains(self.pointer):
                fill_rounded(painter, button, "border")
            theme.icon("undo", "text").paint(painter, button.adjusted(5, 5, -5, -5))

    def _paint_graph(self, painter: QPainter, rect: QRect, number: int, ground: str) -> None:
        entry, y = self.rows[number], rect.top() + _MARK_Y
        on_trunk, last = isinstance(entry, StepEntry), number == len(self.rows) - 1
        top = y if number == 0 and on_trunk else rect.top()
        bottom = (y if on_trunk else rect.top()) if last else rect.bottom() + 1
        lines = QPainterPath(QPointF(_TRUNK, top))
        lines.lineTo(_TRUNK, bottom)
        if not on_trunk:
            lines.moveTo(_TRUNK, rect.top())
            lines.quadTo(_TRUNK, y, _TWIG, y)
        painter.strokePath(lines, QPen(theme.colour("outline"), 2, c=Qt.PenCapStyle.FlatCap))

        author = "model" if isinstance(entry, OptionEntry) else entry.step.author
        gone = not entry.waiting if isinstance(entry, OptionEntry) else entry.step.undone
        mark = QPainterPath()
        if on_trunk and author in _SHAPES:
            mark.addPolygon([QPointF(*corner) for corner in _SHAPES[author]])
            mark.closeSubpath()
        else:
            radius = 5 if on_trunk else 4
            mark.addEllipse(QPointF(), radius, radius)
        mark.translate(_TRUNK if on_trunk else _TWIG, y)
        colour = theme.colour("faint" if gone else author)
        painter.strokePath(mark, QPen(theme.colour(ground), 5, j=Qt.PenJoinStyle.RoundJoin))
        hollow = gone or isinstance(entry, OptionEntry)
        painter.setBrush(theme.colour(ground) if hollow else colour)
        painter.setPen(QPen(colour, 1.5 if hollow else 0.5, j=Qt.PenJoinStyle.RoundJoin))
        painter.drawPath(mark)

    def _paint_text(self, painter: QPainter, entry: Entry, first: QRect, second: QRect) -> None:
        small = text_font(11)
        if isinstance(entry, OptionEntry):
            draw_text(painter, first, str(entry), text_font(), "text" if entry.waiting else "muted")
            state = "switched to" if entry.switched_to else "not taken"
            remark = f"Option {entry.number} · {'waiting for you' if entry.waiting else state}"
            if trial := self.trials.get(entry.key):
                icon, token = MARKS[trial.verdict]
                if trial.verdict != "untried":
                    theme.icon(icon, token).paint(
                        painter, QRect(second.left(), second.top() + 4, 12, 12)
                    )
                    second.adjust(16, 0, 0, 0)
            draw_text(painter, second, remark, small, "muted")
            return
        step = entry.step
        pieces = ["", str(entry)] if step.command and isinstance(entry, StepEntry) else None
        for index, piece in enumerate(pieces or str(entry).split("`")):
            font = code_font() if index % 2 else text_font()
            font.setStrikeOut(step.undone)
            before = first
            first = draw_text(painter, first, piece, font, "muted" if step.undone else "text")
            if piece and first.left() - before.left() < painter.fontMetrics().horizontalAdvance(
                piece
            ):
                break  # it was elided
        if isinstance(entry, PartEntry):
            draw_text(painter, second, f"Part {entry.number} of step {step.id}", small, "muted")
            return
        remark, token = status(step)
        if problems := self.brought.get(step.id):
            noun = "hint" if all(problem.advice for problem in problems) else "problem"
            remark, token = counted(len(problems), noun), "warning"
        for text, colour in (
            (AUTHORS[step.author], "muted" if step.undone else step.author),
            (f" · {when(step)}", "muted"),
            (remark and " · ", "muted"),
            (remark, token),
            (step.label and " · ", "muted"),
            (visible(step.label), "accent"),
        ):
            second = draw_text(painter, second, text, small, colour)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        point = event.position().toPoint()
        number = self.rowAt(point.y())
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if self.fix_button_of(number).contains(point):
            self.fix_wanted.emit(self.rows[number].key)
        elif self.button_of(number).contains(point):
            self.selectRow(number)
            self.undo_wanted.emit()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (number := self.rowAt(event.pos().y())) >= 0:
            on_button = self.button_of(number).contains(event.pos())
            QToolTip.showText(
                event.globalPos(), tip("Undo" if on_button else str(self.rows[number]))
            )
            return True
        return super().viewportEvent(event)
