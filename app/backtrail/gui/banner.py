"""Messages across the top of the window, in place of dialogs."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame

from backtrail.gui.widgets import Button, Icon, label, row, set_look
from backtrail.protocol.value import printable

Offer = tuple[str, Callable[[], object]]  # a button's text, and what it does


class Banner(QFrame):
    answered = Signal(str)  # the person has taken or dismissed the offer that has this text

    def __init__(self) -> None:
        super().__init__()
        self.hide()
        self.folder: Path | None = None  # the window's: no report shows the secrets in it
        self._icon, self.message = Icon(""), label(wrap=True)
        self._offer: Offer | None = None
        self.button = Button("", self._take_offer)
        close = Button("Dismiss", self._dismiss, "icon", "close")
        content = row(self._icon, self.message, self.button, close, margins=(16, 6, 8, 6))
        content.setStretch(1, 1)
        self.setLayout(content)

    def tell(self, text: str, tone: str = "accent", offer: Offer | None = None) -> None:
        """`tone` is "accent" for news, "warning" or "bad"."""
        self.message.setText(
            printable(text if len(text) < 900 else f"{text[:300]} … {text[-500:]}")
        )
        self._icon.show_icon("info" if tone == "accent" else "warning", tone)
        self._offer = offer
        self.button.setText(offer[0] if offer else "")
        self.button.setVisible(offer is not None)
        set_look(self, tone=tone)
        self.show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, self.message.text()))

    def _dismiss(self) -> None:
        self.hide()
        self.answered.emit(self.button.text())

    def _take_offer(self) -> None:
        self._dismiss()
        if self._offer:
            self._offer[1]()
