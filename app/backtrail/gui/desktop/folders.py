"""Opening and closing one window's folder."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from backtrail.gui.desktop.garbage import sweep_soon
from backtrail.gui.desktop.importing import load
from backtrail.protocol.errors import NeedsConsent
from backtrail.protocol.value import printable
from backtrail.settings.config import Settings

if TYPE_CHECKING:
    from backtrail.gui.window import Window
    from backtrail.protocol.events import Event

_MOST_RECENT = 10
_PARTS = "markdown", "chat.transcript", "chat.pane", "review.pane", "workspace"


class Folders:
    def __init__(self, window: "Window") -> None:
        self._window, self._banner, self._tasks = window, window.banner, window.tasks
        self._windows, self._switching = window.windows, window.windows.switching
        self._notice = ""  # about PATH; opening a folder does not put it away
        self._built_with: object = None
        self.opening: dict[asyncio.Task[object], Path] = {}

    def open(self, folder: Path, allow_broad: bool = False) -> None:
        def start() -> None:
            doing = f"Opening {folder.name}…"
            task = self._tasks.start(self._open(folder, allow_broad), doing=doing)
            self.opening[task] = folder
            task.add_done_callback(self.opening.pop)

        if (holder := self._windows.holding(folder)) and not holder.closed.is_set():
            self._window.leave_page()
            holder.come_forward()
        else:
            self._unless_working(start)

    def open_sample(self) -> None:
        def create() -> Path:
            from backtrail.project import sample

            return sample.create()

        async def make() -> None:
            self.open(await asyncio.to_thread(create))

        self._tasks.start(make(), doing="Making the sample…")

    def close(self) -> None:
        async def close() -> None:
            async with self._switching:
                await self._leave()

        self._unless_working(lambda: self._tasks.start(close(), doing="Closing the folder…"))

    def find_tools(self) -> None:
        """An app that was double-clicked lacks the PATH that the person's shell has."""
        from backtrail.processes.login import adopt_login_path

        async def adopt() -> None:
            async with self._switching:  # a folder's servers and checks need it
                self._notice = await asyncio.to_thread(adopt_login_path)
            if self._notice:
                self._banner.tell(self._notice, "warning")

        self._tasks.start(adopt(), quiet=True)

    def apply(self, settings: Settings) -> None:
        """A project is built around its limits and servers, so new ones have it opened again."""
        if not (workspace := self._window.workspace) or self._window.closed.is_set():
            return
        before, workspace.project.settings = workspace.project.settings, settings
        if _foundation(settings) in (self._built_with, _foundation(before)):
            return
        if self._is_busy():
            text = "The new limits and servers apply to this folder when it is next opened."
            self._banner.tell(text, offer=("Stop and reopen", partial(self._reopen, True)))
        else:
            self._reopen(False)

    async def shut_down(self) -> None:
        async with self._switching:
            await self._tasks.close()
            await self._leave()

    def _is_busy(self) -> bool:
        workspace = self._window.workspace
        return workspace is not None and (
            workspace.project.is_working
            or workspace.review.holds_work
            or not workspace.chat.jobs.isHidden()
        )

    def _reopen(self, even_if_busy: bool) -> None:
        async def reopen() -> None:
            async with self._switching:
                workspace = self._window.workspace
                if workspace and (even_if_busy or not self._is_busy()):
                    await self._leave()
                    await self._enter(workspace.project.root, allow_broad=True)

        self._tasks.start(reopen(), doing="Applying the settings…")

    def _unless_working(self, leave: Callable[[], object]) -> None:
        if (workspace := self._window.workspace) and workspace.project.is_working:
            text = "The model is still at work here."
            self._banner.tell(text, "warning", ("Stop and leave", leave))
        else:
            leave()

    async def _open(self, folder: Path, allow_broad: bool) -> None:
        async with self._switching:
            await load("backtrail.core.host", "markdown_it", "pygments.lexers")
            await load(*(f"backtrail.gui.{part}" for part in _PARTS))
            from backtrail.timeline.folders import checked_folder

            root = await asyncio.to_thread(checked_folder, folder)
            if holder := self._windows.holding(root):
                holder.come_forward()
                return
            if workspace := self._window.workspace:
                open_now = workspace.project.root
                if root.is_relative_to(open_now) or open_now.is_relative_to(root):
                    await self._leave()
            try:
                await self._enter(root, allow_broad)
            except NeedsConsent as error:
                offer = "Open it anyway", partial(self.open, root, allow_broad=True)
                self._banner.tell(str(error), "warning", offer)
                return
            self._window.leave_page()
            if self._banner.message.text() != self._notice:
                self._banner.hide()
        if str(root) == printable(str(root)):  # JSON cannot hold a name that is not UTF-8
            await self._windows.preferences.change(partial(_with_recent, str(root)))

    async def _enter(self, root: Path, allow_broad: bool) -> None:
        from backtrail.core.link import take_over
        from backtrail.gui.workspace import Workspace

        events: asyncio.Queue[Event] = asyncio.Queue()
        project = await take_over(root, events.put_nowait, allow_broad)
        try:
            await self._leave()
            workspace = Workspace(project, events, self._banner)
        except BaseException:
            await project.close()  # else its lock would keep the folder from opening again
            raise
        self._built_with = _foundation(project.settings)
        await asyncio.sleep(0)  # building it and showing it are too long for one turn of the loop
        self._window.show_workspace(workspace)
        workspace.tasks.start(workspace.loaded.wait(), doing="Loading the history…")

    async def _leave(self) -> None:
        if workspace := self._window.workspace:
            workspace.setEnabled(False)
            self._window.menu.refill()
            await workspace.shut_down()
            self._window.show_workspace(None)
            sweep_soon()


def _foundation(settings: Settings) -> object:
    return settings.limits, settings.servers


def _with_recent(folder: str, settings: Settings) -> Settings:
    others = (path for path in settings.recent if path != folder)
    return replace(settings, recent=(folder, *others)[:_MOST_RECENT])
