"""Keeping the folder's owner up with the editor's buffers."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any

from lsprotocol import types

from backtrail.core.commands import Core
from backtrail.protocol.buffers import Buffer, Standing
from backtrail.protocol.errors import BacktrailError
from backtrail.server.lsp.document import Document

_PAUSE_SECONDS = 0.15  # between two texts of a buffer that is being typed in
_CHARACTERS_A_SECOND = 2_500_000  # a long one pauses for longer


@dataclass
class Tab:
    file: str
    document: Document
    version: int = 0  # of its present text
    standing: Standing | None = None  # the owner's last word
    typed: bool = False  # since it was opened or saved
    marked: bool = False  # the owner guards it, and no report is under way that could end that
    due: bool = False  # its text is about to be sent
    sending: asyncio.Lock = field(default_factory=asyncio.Lock)


class Mirror:
    """Until it has a `core`, it only keeps the texts."""

    def __init__(self, complain: Callable[[BacktrailError], None]) -> None:
        self.core: Core | None = None
        self.encoding = "utf-16"
        self.tabs: dict[str, Tab] = {}
        self._complain, self._versions = complain, itertools.count(1)
        self._tasks: set[asyncio.Task[None]] = set()

    def opened(self, file: str, text: str) -> None:
        self.closed(file)  # some editors reload by opening again
        tab = self.tabs[file] = Tab(file, Document(text, self.encoding), next(self._versions))
        if self.core:
            self._start(self._report(tab, self.core.buffer_holds, self._buffer(tab)))

    def changed(self, file: str, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        tab = self.tabs.get(file) or Tab(file, Document(None, self.encoding))
        self.tabs[file], tab.typed = tab, True
        self._mark(tab)
        tab.version = next(self._versions)
        for change in changes:
            tab.document.change(change)
        if not tab.due:
            tab.due = True
            self._start(self._send_typing(tab))

    def saved(self, file: str, text: str | None) -> None:
        if file not in self.tabs and text is not None:  # Neovim's :saveas closes and opens nothing
            same = [tab.file for tab in self.tabs.values() if tab.document.text == text]
            if len(same) == 1:
                self.closed(same[0])
            self.tabs[file] = Tab(file, Document(text, self.encoding))
        if tab := self.tabs.get(file):
            if text is not None:
                tab.document.replace(text)
            tab.typed = tab.marked = tab.due = False
            tab.version = next(self._versions)
            if self.core:
                self._start(self._report(tab, self.core.buffer_saved, self._buffer(tab)))

    def closed(self, file: str) -> None:
        if self.tabs.pop(file, None) and self.core:
            self._start(self.core.buffer_closed(file, next(self._versions)))

    async def send(self, tab: Tab) -> None:
        """When this returns, the owner has the text."""
        async with tab.sending:
            if self.core and self.tabs.get(tab.file) is tab:
                tab.due = tab.marked = False
                tab.standing = await self.core.buffer_holds(self._buffer(tab))

    def unsaved(self) -> dict[str, str]:
        """The project's names of the unsaved files, by the editor's."""
        heard = ((file, tab.standing) for file, tab in self.tabs.items())
        return {file: standing.path for file, standing in heard if standing and standing.unsaved}

    async def resend(self) -> None:
        """To a new owner. The marks go first, as they take no time."""
        tabs = list(self.tabs.values())
        for tab in tabs:
            tab.marked = False
            if tab.typed or (tab.standing and tab.standing.unsaved):
                self._mark(tab)
            tab.version = next(self._versions)
        await asyncio.gather(*map(self.send, tabs))

    async def close(self) -> None:
        """A save that is on its way still arrives."""
        core, self.core = self.core, None
        await asyncio.gather(*self._tasks)
        if core:
            await self._told(core.forget_buffers())

    def _mark(self, tab: Tab) -> None:
        if self.core and not tab.marked:
            tab.marked = True
            self._start(self.core.buffer_typed(tab.file, next(self._versions)))

    async def _send_typing(self, tab: Tab) -> None:
        if tab.standing and tab.standing.unsaved:  # the first keystroke's text does not wait
            await asyncio.sleep(_PAUSE_SECONDS + tab.document.size / _CHARACTERS_A_SECOND)
        if tab.due:
            await self.send(tab)

    async def _report(
        self, tab: Tab, command: Callable[[Buffer], Awaitable[Standing]], buffer: Buffer
    ) -> None:
        """The text as it was opened or saved, even if keys have followed."""
        async with tab.sending:
            tab.standing = await command(buffer)

    def _buffer(self, tab: Tab) -> Buffer:
        clean = tab.standing.clean if tab.standing else ""
        return Buffer(tab.file, tab.version, tab.document.text, clean)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(self._told(work)))
        task.add_done_callback(self._tasks.discard)

    async def _told(self, work: Awaitable[None]) -> None:
        try:
            await work
        except BacktrailError as error:
            self._complain(error)
