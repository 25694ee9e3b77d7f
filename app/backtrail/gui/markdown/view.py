"""The widget: as tall as its text, and drawn a piece at a time."""

import asyncio
import math

from PySide6.QtCore import QEvent, QMimeData, QSize, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import (
    QCursor,
    QDesktopServices,
    QImage,
    QMouseEvent,
    QResizeEvent,
    QTextCursor,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QSizePolicy, QTextBrowser, QToolTip
from shiboken6 import isValid

from backtrail.gui.markdown import rendering
from backtrail.gui.markdown.pieces import Start, piece_at
from backtrail.gui.markdown.rendering import Found
from backtrail.gui.theme import theme, without_ligatures
from backtrail.gui.widgets import tip

LONGEST_TEXT = 100_000
_TOO_LONG = f"<p><i>Only the first {LONGEST_TEXT:,} characters are shown. A copy has all.</i></p>"
_PAUSE_MS = 4  # between pieces, for clicks and painting


class Markdown(QTextBrowser):
    place_wanted = Signal(object)  # a Place
    clicked = Signal()  # on no link, and not to select

    def __init__(self, text: str = "") -> None:
        super().__init__(openLinks=False)
        self.setUndoRedoEnabled(False)
        self.setAccessibleName("Reply")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setAcceptDrops(False)
        self.document().setDocumentMargin(0)
        self.document().setIndentWidth(20)
        self._join_no_letters()
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)
        self.anchorClicked.connect(self._follow)
        self.highlighted.connect(self._explain)
        self._drawing = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._drawing.timeout.connect(self._draw_piece)
        self.source_text = text.replace("\r\n", "\n")
        theme.changed.connect(self._start_again)
        self._start_again()

    @property
    def is_drawn(self) -> bool:
        return not self._drawing.isActive()

    def show_text(self, text: str) -> None:
        """If it extends the present text, only the end is drawn again."""
        before, self.source_text = self.source_text, text.replace("\r\n", "\n")
        if not self.source_text.startswith(before):
            self._start_again()
        elif self.source_text != before and len(before) <= LONGEST_TEXT and self.is_drawn:
            self._draw_piece()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)  # which hands a new font to the document
        if event.type() == QEvent.Type.FontChange:
            self._join_no_letters()

    def _join_no_letters(self) -> None:
        self.document().setDefaultFont(without_ligatures(self.font()))

    def _start_again(self) -> None:
        # The last piece: where it starts in the text and in the document, and what came before.
        self._start, self._position, self._settled = Start(), 0, Found()
        self.document().clear()
        self.document().setDefaultStyleSheet(rendering.style())
        self._draw_piece()

    def _draw_piece(self) -> None:
        text, following = piece_at(self.source_text[:LONGEST_TEXT], self._start)
        self.found = self._settled.copy()
        in_code, code_goes_on = bool(self._start.fence), bool(following and following.fence)
        page = rendering.render(text, self.found, not self._start.position, in_code, code_goes_on)
        page += _TOO_LONG * (not following and len(self.source_text) > LONGEST_TEXT)
        self._replace_end(page)
        if following:
            self._start, self._settled = following, self.found
            self._position = self.document().characterCount() - 1
            self._drawing.start()
        elif self.found.unloaded:
            languages, self.found.unloaded = self.found.unloaded, set()
            self._settled.unloaded = self.found.unloaded
            loading = asyncio.get_running_loop().run_in_executor(None, rendering.load, languages)
            loading.add_done_callback(lambda _: self._start_again() if isValid(self) else None)

    def _replace_end(self, page: str) -> None:
        if not self._position:
            self.document().setHtml(page)
            return
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        cursor.setPosition(self._position)
        cursor.movePosition(cursor.MoveOperation.End, cursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        # Qt merges the first paragraph into the one before, so it gets one that can be spared.
        cursor.insertHtml(f"<p>x</p>{page}")
        cursor.setPosition(self._position)
        cursor.deleteChar()
        cursor.endEditBlock()

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "place":
            self.place_wanted.emit(self.found.places[int(url.path())])
        elif url.scheme() == "copy":
            QApplication.clipboard().setText(self.found.codes[int(url.path())])
            QToolTip.showText(QCursor.pos(), "Copied", self)
        else:
            QDesktopServices.openUrl(url)

    def _explain(self, url: QUrl) -> None:
        words = {"copy": "Copy the code", "place": "Show the file"}.get(
            url.scheme(), url.toString()
        )
        self.setToolTip(words and tip(words))

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        """Whatever the name: given None, Qt would load the file itself."""
        return theme.icon("copy").pixmap(QSize(16, 16), self.devicePixelRatio()).toImage()

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        text = self.textCursor().selection().toPlainText()
        data.setText(text.replace("\n\ufffc", "").replace("\ufffc", ""))  # the Copy icons
        return data

    def sizeHint(self) -> QSize:
        return QSize(200, math.ceil(self.document().size().height()))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        on_link = self.anchorAt(event.position().toPoint())
        super().mouseReleaseEvent(event)
        if not (on_link or self.textCursor().hasSelection()):
            self.clicked.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
