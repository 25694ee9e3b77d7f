"""The commands that a window has with or without a folder."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog

from backtrail.gui.actions import action, file_dialog
from backtrail.gui.desktop.importing import load
from backtrail.gui.theme import USUAL_TEXT_SIZE
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.models import ModelChoice
from backtrail.settings.config import LARGEST_TEXT, SMALLEST_TEXT, Settings

if TYPE_CHECKING:
    from backtrail.gui.desktop.palette import Palette
    from backtrail.gui.window import Window


class WindowCommands:
    """Pages and the palette are imported when asked for: the first paint does not need them."""

    def __init__(self, window: "Window") -> None:
        self._window, self._preferences = window, window.windows.preferences
        self.palette: Palette | None = None
        windows, roles = window.windows, QAction.MenuRole

        def add(menu: str, text: str, run: Callable[[], object], *keys: str) -> QAction:
            made = action(window, text, run, menu=menu)
            made.setShortcuts([QKeySequence(each) for each in keys])
            return made

        add("File/open", "New window", windows.new, "Ctrl+Shift+N")
        self.open = add("File/open", "Open a folder…", self.browse, "Ctrl+O")
        self.open_apart = add("File/open", "Open in a new window…", self._browse_apart)
        self.sample = add("File/open", "Try the sample project", window.open_sample)
        settings = add("File/settings", "Settings", self._settings, "Ctrl+,")
        settings.setMenuRole(roles.PreferencesRole)
        add("File/settings", "Connect a model…", self._connect_model)
        add("File/settings", "Plugins", lambda: window.tasks.start(self._plugins(), "page"))
        self.close = add("File/close", "Close the folder", window.close_folder, "Ctrl+Shift+W")
        add("File/close", "Close the window", window.close, "Ctrl+W")
        add("File/close", "Quit", windows.quit, "Ctrl+Q").setMenuRole(roles.QuitRole)
        self._find = add("View/find", "Command palette…", self._offer, "Ctrl+Shift+P", "Ctrl+K")
        add("View/text", "Larger text", partial(self._grow_text, 1), "Ctrl+=", "Ctrl++")
        add("View/text", "Smaller text", partial(self._grow_text, -1), "Ctrl+-")
        add("View/text", "Usual text size", self._setter("text_size", USUAL_TEXT_SIZE), "Ctrl+0")
        self._themes = {
            name: add("View/theme", f"{name.title()} theme", self._setter("theme", name))
            for name in ("system", "light", "dark")
        }
        full_screen = "Ctrl+Meta+F" if sys.platform == "darwin" else "F11"
        add("View/window", "Full screen", self._flip_full_screen, full_screen)
        if not window.menu.isNativeMenuBar():  # which has the system's own keys
            add("View/window", "Go to the menus", window.menu.enter, "F10")
        add("Help/help", "Keyboard shortcuts", self._shortcuts, "F1")
        add("Help/help", "Check the setup", lambda: window.tasks.start(self._doctor(), "page"))
        add("Help/help", "Show the log", lambda: window.tasks.start(self._log(), "page"))
        add("Help/about", "Third-party licences", lambda: window.tasks.start(self._legal(), "page"))
        add("Help/about", "About Backtrail", self._about).setMenuRole(roles.AboutRole)
        self.show_settings()

    def show_settings(self) -> None:
        for name, each in self._themes.items():
            each.setCheckable(True)
            each.setChecked(name == self._preferences.now.theme)

    def browse(self) -> None:
        self._ask_folder(self._window.open_folder)

    def _browse_apart(self) -> None:
        windows = self._window.windows
        self._ask_folder(lambda folder: windows.show(folder, apart=True))

    def _ask_folder(self, chosen: Callable[[Path], object]) -> None:
        file_dialog(self._window, "Open a project folder", QFileDialog.FileMode.Directory, chosen)

    def _setter(self, name: str, value: object) -> Callable[[], None]:
        return lambda: self._window.tasks.follow(self._preferences.put((name,), value))

    def _grow_text(self, by: int) -> None:
        def grown(settings: Settings) -> Settings:
            size = max(SMALLEST_TEXT, min(settings.text_size + by, LARGEST_TEXT))
            return replace(settings, text_size=size)

        self._window.tasks.follow(self._preferences.change(grown))

    def _flip_full_screen(self) -> None:
        state = self._window.windowState()
        self._window.setWindowState(state ^ state.WindowFullScreen)

    def _offer(self) -> None:
        from backtrail.gui.desktop.palette import Palette

        self.palette = self.palette or Palette(self._window)
        listed = [each for each in self._window.commands() if each is not self._find]
        self.palette.offer(listed)
        if (workspace := self._window.workspace) and not self._window.page:
            workspace.composing.prompting.offer_actions(self.palette.add)

    def _settings(self) -> None:
        async def show() -> None:
            await load("backtrail.models", "backtrail.code.servers")
            from backtrail.gui.desktop.settings_page import SettingsPage

            connect = partial(self._connect_model, then=self._settings)
            window = self._window
            providers = window.workspace.project.plugins.providers if window.workspace else ()
            window.show_page(SettingsPage(self._preferences, window.tasks, connect, providers))

        self._window.tasks.start(show(), "page")

    def _connect_model(self, then: Callable[[], object] | None = None) -> None:
        def use(choice: ModelChoice) -> None:
            window.tasks.follow(self._preferences.change(partial(replace, model=choice)))
            self._preferences.model_connected.emit(choice)
            leave()

        async def show() -> None:
            await load("backtrail.models")
            from backtrail.gui.chat.model_setup import ModelSetup
            from backtrail.gui.desktop.page import Page

            setup = ModelSetup(window.tasks)
            setup.back.hide()
            setup.chosen.connect(use)
            window.show_page(Page("Connect a model", setup), leave)
            await setup.search()

        window = self._window
        leave = then or window.leave_page
        window.tasks.start(show(), "page", doing="Looking for models…")

    def _shortcuts(self) -> None:
        from backtrail.gui.desktop.help import shortcuts_page

        self._window.leave_page()  # so that the project's commands are listed too
        self._window.show_page(shortcuts_page(self._window.commands()))

    async def _doctor(self) -> None:
        await load("backtrail.project.doctor")
        from backtrail.gui.desktop.doctor_page import doctor_page

        workspace = self._window.workspace
        self._window.show_page(await doctor_page(workspace.project.root if workspace else None))

    async def _plugins(self) -> None:
        from backtrail.gui.desktop.plugins_page import PluginsPage

        if not (workspace := self._window.workspace):
            raise BacktrailError("Plugins are loaded for a folder.", "Open one first.")
        self._window.show_page(PluginsPage(self._window, workspace.project.plugins))

    async def _log(self) -> None:
        from backtrail.gui.desktop.help import log_page

        self._window.show_page(await log_page())

    async def _legal(self) -> None:
        from backtrail.gui.desktop.help import licences_page

        self._window.show_page(await licences_page())

    def _about(self) -> None:
        from backtrail.gui.desktop.help import about_page

        self._window.show_page(about_page())
