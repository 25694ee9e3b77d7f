"""A model's Markdown. Its HTML stays text, and nothing that it names is ever loaded."""

import html
import math
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QResizeEvent, QTextOption, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QTextBrowser

from backtrail.gui.syntax import coloured, lexer_named
from backtrail.gui.theme import MONO_FAMILIES, theme
from backtrail.gui.widgets import tip, visible

_MOST_COLOURED = 6_000  # characters of one block; this runs on the GUI thread
_STYLE = """
p, li {{ line-height: 135%; }}
p {{ margin: 0 0 8px 0; }}
ul, ol {{ margin: 0 0 8px 0; }}
h1, h2, h3, h4, h5, h6 {{ font-size: 14px; font-weight: 600; margin: 8px 0; }}
a {{ color: {accent}; }}
code {{ font-family: {mono}; font-size: 12px; background: {raised}; }}
pre {{ font-family: {mono}; font-size: 12px; white-space: pre-wrap; margin: 0; }}
blockquote {{ color: {muted}; margin: 0 0 0 16px; }}
table {{ border-collapse: collapse; margin-bottom: 8px; }}
th, td {{ border: 1px solid {border}; padding: 4px 8px; }}
td.code {{ border: none; background: {panel}; padding: 8px; }}
"""


def _code(_: object, tokens: list[Any], index: int, *__: object) -> str:
    code, language = tokens[index].content, (tokens[index].info.split() or [""])[0]
    lexer = lexer_named(language) if language and len(code) < _MOST_COLOURED else None
    body = "\n".join(
        "".join(f"<span style='color:{theme.hex(c)}'>{html.escape(t)}</span>" for t, c in spans)
        for spans in coloured(code.rstrip("\n").expandtabs(4).split("\n"), lexer)
    )
    return f"<table width='100%'><tr><td class='code'><pre>{body}</pre></td></tr></table>"


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.disable("image")
    for rule in ("fence", "code_block"):
        parser.add_render_rule(rule, _code)
    return parser


class Markdown(QTextBrowser):
    """As tall as its text."""

    def __init__(self, text: str = "") -> None:
        super().__init__(openLinks=False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setAcceptDrops(False)
        self.document().setDocumentMargin(0)
        self.document().setIndentWidth(20)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)
        self.anchorClicked.connect(self._follow)
        self.highlighted.connect(
            lambda url: self.setToolTip(url.toString() and tip(url.toString()))
        )
        theme.changed.connect(self._render)
        self.show_text(text)

    def show_text(self, text: str) -> None:
        self.source_text = text
        self._render()

    def _render(self) -> None:
        colours = {
            name: theme.hex(name) for name in ("accent", "raised", "muted", "border", "panel")
        }
        mono = ", ".join(f"'{family}'" for family in MONO_FAMILIES)
        self.document().setDefaultStyleSheet(_STYLE.format(mono=mono, **colours))
        self.setHtml(_parser().render(visible(self.source_text.replace("\r\n", "\n"))))

    def _follow(self, url: QUrl) -> None:
        if url.scheme() in ("http", "https"):
            QDesktopServices.openUrl(url)

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        return QImage(1, 1, QImage.Format.Format_ARGB32)  # given None, Qt loads the file itself

    def sizeHint(self) -> QSize:
        return QSize(200, math.ceil(self.document().size().height()))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
