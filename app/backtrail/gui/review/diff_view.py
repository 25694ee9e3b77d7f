"""A unified diff, painted."""

from functools import partial

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFontMetricsF,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication

from backtrail.gui.actions import add_item, context_menu
from backtrail.gui.review.diff_rows import DiffRows, Line, wrapped
from backtrail.gui.rows import RowView, draw_text, fill_rounded
from backtrail.gui.theme import code_font, text_font, theme
from backtrail.protocol.steps import Hunk

ROW_HEIGHT = 22
_WASH = {"+": "added", "-": "removed", "!": "warning_wash"}
_SIGN = {"+": ("+", "good"), "-": ("−", "bad"), " ": (" ", "text"), "!": ("▸", "warning")}
_BUTTON_WIDTH = 76


class DiffView(RowView[Line]):
    undo_wanted = Signal(object)  # a Hunk
    history_wanted = Signal(object)  # a path
    tests_wanted = Signal(object)  # a path

    def __init__(self, numbered: bool = True) -> None:
        super().__init__("Diff", ROW_HEIGHT)
        self.undoable = False
        self.shown = DiffRows()
        self._numbered, self._digits, self._columns = numbered, 0, 0
        self._font = code_font()
        self._metrics = QFontMetricsF(self._font)

    def show_rows(self, diff: DiffRows) -> None:
        numbers = (row.new or row.old or 0 for row in diff.rows if row.kind in _SIGN)
        self._digits = max(3, len(str(max(numbers, default=0)))) if self._numbered else 0
        self.shown, self._columns = diff, 0
        self._wrap()
        self.scrollToTop()

    def button_of(self, number: int) -> QRect:
        """Where a file's or a hunk's Undo button is. It is empty on other rows."""
        if not (self.undoable and number >= 0 and self.rows[number].row.kind in ("file", "hunk")):
            return QRect()
        left = self.viewport().width() - _BUTTON_WIDTH - 8
        return QRect(left, self.rect_of(number).top() + 1, _BUTTON_WIDTH, ROW_HEIGHT - 2)

    def paint_row(self, painter: QPainter, rect: QRect, number: int, selected: bool) -> None:
        row = self.rows[number].row
        wash = "raised" if row.kind == "file" else _WASH.get(row.kind)
        if selected and self.hasFocus():
            wash = "selected"
        if wash:
            painter.fillRect(rect, theme.colour(wash))
        if row.kind in _SIGN:
            self._paint_line(painter, rect, self.rows[number])
            return
        button, margin = self.button_of(number), 16 if self._numbered else 8
        right = (button.left() if button.isValid() else self.viewport().width()) - 8
        space = QRect(margin, rect.top(), right - margin, rect.height())
        if row.kind == "file":
            name = space.adjusted(0, 0, -64, 0)
            font = text_font(12, bold=True)
            text = QFontMetricsF(font).elidedText(
                row.text, Qt.TextElideMode.ElideLeft, name.width()
            )
            space.setLeft(draw_text(painter, name, text, font, "text").left())
            for count, sign in ((row.new, "+"), (row.old, "-")):
                if count:
                    mark, token = _SIGN[sign]
                    space = draw_text(painter, space, f"  {mark}{count}", text_font(12), token)
        else:
            draw_text(
                painter, space, row.text, text_font(11 if row.kind == "hunk" else 12), "muted"
            )
        if button.isValid():
            if button.contains(self.pointer):
                fill_rounded(painter, button, "selected", 4)
            painter.setFont(text_font(11))
            painter.setPen(theme.colour("accent"))
            painter.drawText(button, Qt.AlignmentFlag.AlignCenter, f"Undo {row.kind}")

    def _paint_line(self, painter: QPainter, rect: QRect, line: Line) -> None:
        row, advance = line.row, self._metrics.horizontalAdvance
        baseline = round(rect.top() + (rect.height() + self._metrics.capHeight()) / 2)
        x = rect.left() + 8.0

        def write(text: str, token: str) -> float:
            painter.setPen(theme.colour(token))
            painter.drawText(QPointF(x, baseline), text)
            return advance(text)

        def piece(first: int, last: int) -> str:
            return row.text[max(first, line.start) : min(last, line.end or last)]

        painter.setFont(self._font)
        mark, token = (" ", "text") if line.hang else _SIGN[row.kind]
        if self._digits:
            number = "" if line.hang else row.new or row.old
            x += write(f"{number:>{self._digits}} ", "muted" if row.kind != " " else "faint")
        x += write(mark + " " * (1 + line.hang), token)
        for first, last in row.marks:
            left, width = x + advance(piece(0, first)), advance(piece(first, last))
            area = QRectF(left, rect.top() + 2, width, rect.height() - 4)
            painter.fillRect(area, theme.colour(f"{_WASH[row.kind]}_word"))
        first = 0
        for text, token in row.spans or [(row.text, "text")]:
            if part := piece(first, first + len(text)):
                x += write(part, token)
            first += len(text)

    def _wrap(self) -> None:
        # Always less the scroll bar's width, or its coming and going would change the wrapping.
        room = self.width() - (20 if self._numbered else 12)
        columns = max(12, int(room / self._metrics.horizontalAdvance("0")) - self._digits - 3)
        if columns != self._columns:
            self._columns, position = columns, self.verticalScrollBar().value()
            self.set_rows(wrapped(self.shown, columns))
            self.verticalScrollBar().setValue(position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._wrap()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        number = self.rowAt(point.y())
        if event.button() == Qt.MouseButton.LeftButton and self.button_of(number).contains(point):
            self.undo_wanted.emit(self.rows[number].row.hunk)
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        number = self.currentIndex().row()
        if not (self._numbered and number >= 0 and (hunk := self.rows[number].row.hunk)):
            return
        menu = context_menu(self)
        add_item(menu, "Copy lines", self._copy)
        if self.undoable:
            if hunk.number:
                add_item(menu, "Undo this hunk…", partial(self.undo_wanted.emit, hunk))
            add_item(menu, "Undo this file…", partial(self.undo_wanted.emit, Hunk(hunk.path)))
        add_item(menu, "Show this file's history", partial(self.history_wanted.emit, hunk.path))
        add_item(menu, "Write tests for this file", partial(self.tests_wanted.emit, hunk.path))
        menu.popup(event.globalPos())

    def _copy(self) -> None:
        rows = {id(line.row): line.row for line in self.selected_rows()}
        QApplication.clipboard().setText("\n".join(row.text for row in rows.values()))
