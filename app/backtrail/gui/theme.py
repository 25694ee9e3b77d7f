"""Colours, fonts and icons. There is one look for the whole application."""

import re
import tomllib
from functools import cache
from string import Template

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from backtrail.settings.paths import RESOURCES

_COLOURS = tomllib.loads((RESOURCES / "themes" / "colours.toml").read_text(encoding="utf-8"))
MONO_FAMILIES = ["JetBrains Mono", "SF Mono", "Menlo", "Cascadia Mono", "Consolas"]
MONO_FAMILIES += ["DejaVu Sans Mono", "monospace"]
USUAL_TEXT_SIZE = 13
_GROWING = re.compile(r"((?:font-size|min-height|max-height|min-width|max-width): *)(\d+)px")


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.dark = False
        self.preference = ""
        self.text_size = USUAL_TEXT_SIZE

    def use(self, preference: str, text_size: int = 0) -> None:
        """ "light", "dark" or "system". Without `text_size`, that stays as it is."""
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        if not self.preference:
            app.setStyle("Fusion")
            font = app.font()
            font.setFamilies(["Inter", font.family()])
            app.setFont(font)
            app.styleHints().colorSchemeChanged.connect(lambda _: self.use(self.preference))
        system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = preference == "dark" or (preference == "system" and system_is_dark)
        text_size = text_size or self.text_size
        resized = text_size != self.text_size
        unchanged = self.preference and dark == self.dark and not resized
        self.preference, self.dark, self.text_size = preference, dark, text_size
        if unchanged:
            return
        app.setPalette(self._palette())
        app.setFont(text_font())
        app.setStyleSheet(self._sheet())
        for widget in app.allWidgets() if resized else ():
            self._refit(widget)
        self.changed.emit()

    def _sheet(self) -> str:
        folder = RESOURCES / "themes"
        files = [folder / "window.qss", *sorted(folder.glob("*/*.qss"))]
        sheet = "".join(file.read_text(encoding="utf-8") for file in files)
        sheet = _GROWING.sub(lambda found: f"{found[1]}{self.px(int(found[2]))}px", sheet)
        return Template(sheet).safe_substitute(
            {token: self.hex(token) for token in _COLOURS},
            themes=folder.as_posix(),
            look="dark" if self.dark else "light",
        )

    def _refit(self, widget: QWidget) -> None:
        """What was set in code, and so is out of the style sheet's reach."""
        if height := widget.property("usual_height"):
            widget.setFixedHeight(self.px(height))
        if width := widget.property("usual_width"):
            widget.setMaximumWidth(self.px(width))
        has_own_font = widget.testAttribute(Qt.WidgetAttribute.WA_SetFont)
        if has_own_font and widget.font().families() == MONO_FAMILIES:
            widget.setFont(code_font())

    def px(self, length: float) -> int:
        """A length that has to grow with the text."""
        return round(length * self.text_size / USUAL_TEXT_SIZE)

    def hex(self, token: str) -> str:
        return str(_COLOURS[token][self.dark])

    def colour(self, token: str) -> QColor:
        return QColor(self.hex(token))

    def icon(self, name: str, token: str = "muted", size: int = 16) -> QIcon:
        return _icon(name, self.hex(token), size)

    def _palette(self) -> QPalette:
        palette, role = QPalette(self.colour("panel"), self.colour("page")), QPalette.ColorRole
        for token, roles in {
            "text": (role.WindowText, role.Text, role.ButtonText),
            "page": (role.Base,),
            "panel": (role.AlternateBase,),
            "muted": (role.PlaceholderText,),
            "accent": (role.Highlight, role.Link),
            "on_accent": (role.HighlightedText,),
        }.items():
            for each in roles:
                palette.setColor(each, self.colour(token))
        return palette


@cache
def _icon(name: str, colour: str, size: int) -> QIcon:
    svg = (RESOURCES / "icons" / f"{name}.svg").read_bytes()
    renderer = QSvgRenderer(QByteArray(svg.replace(b"currentColor", colour.encode())))
    icon = QIcon()
    for scale in (1, 1.25, 1.5, 1.75, 2, 3):  # a pixmap that has to be scaled is blurred
        pixmap = QPixmap(round(size * scale), round(size * scale))
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        pixmap.setDevicePixelRatio(scale)
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Disabled):
            icon.addPixmap(pixmap, mode)
    return icon


def text_font(size: int = 13, bold: bool = False) -> QFont:
    font = QApplication.font()
    font.setPixelSize(theme.px(size))
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def code_font() -> QFont:
    font = QFont(MONO_FAMILIES)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPixelSize(theme.px(12))
    return without_ligatures(font)


def without_ligatures(font: QFont) -> QFont:
    """In code, each character has to look like itself."""
    for ligatures in ("calt", "liga"):
        font.setFeature(QFont.Tag(ligatures), 0)
    return font


theme = Theme()
