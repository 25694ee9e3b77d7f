"""The project's mode, beside the composer."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from backtrail.gui.actions import add_item
from backtrail.gui.tasks import Tasks
from backtrail.gui.widgets import Dropdown
from backtrail.project.commands import Commands
from backtrail.protocol.permissions import MODE_NAMES, Mode


class ModePicker(Dropdown):
    permissions_wanted = Signal()

    def __init__(self, commands: Commands, tasks: Tasks) -> None:
        super().__init__("Mode", self._fill, "quiet")
        self._commands, self._tasks = commands, tasks
        self.more: list[QAction] = []  # listed under the modes
        self.refresh()

    def refresh(self) -> None:
        self.show_text(MODE_NAMES[self._commands.permissions.mode])

    def _fill(self, menu: QMenu) -> None:
        menu.addAction("For every chat in this project").setEnabled(False)
        for mode, text in MODE_NAMES.items():
            add_item(menu, text, partial(self._use, mode), mode == self._commands.permissions.mode)
        menu.addSeparator()
        menu.addActions(self.more)
        add_item(menu, "Permissions…", self.permissions_wanted.emit)

    def _use(self, mode: Mode) -> None:
        self._tasks.start(self._commands.permit(replace(self._commands.permissions, mode=mode)))
