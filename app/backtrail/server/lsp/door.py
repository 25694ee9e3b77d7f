"""The protocol's messages, and the way to the folder that the editor names."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from backtrail.core.link import Link
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.events import Event, StepAdded, Trouble
from backtrail.protocol.terms import Wishes
from backtrail.protocol.value import converted
from backtrail.server.lsp.actions import Actions
from backtrail.server.lsp.mirror import Mirror
from backtrail.server.lsp.offers import COMMANDS, KINDS, Explain, Fix, UndoStep, offers
from backtrail.server.lsp.screen import Screen


class Door:
    """Without a folder that opens, it answers the editor and does nothing."""

    def __init__(
        self,
        server: LanguageServer,
        screen: Screen,
        folder: Path | None,
        wishes: Wishes,
        allow_broad: bool,
    ) -> None:
        self._server, self._screen = server, screen
        self._folder, self._wishes, self._allow_broad = folder, wishes, allow_broad
        self._mirror = Mirror(lambda error: self._complain(str(error)))
        self._link: Link | None = None
        self._actions: Actions | None = None
        self._opening: asyncio.Task[None] | None = None
        self._at_work: set[asyncio.Task[Any]] = set()
        self._complaint, self._is_ending = "", False
        self._register()

    async def close(self, patiently: bool) -> None:
        """`patiently` lets other processes' commands finish, if this one owns the folder."""
        self._is_ending = True
        for task in self._at_work:
            task.cancel()
        await asyncio.gather(*self._at_work, return_exceptions=True)
        if self._opening:
            await self._opening
        if self._link:
            try:
                await self._mirror.close()
            finally:
                await self._link.close((lambda: None) if patiently else None)

    def _register(self) -> None:
        server = self._server

        def handle(method: str, handler: Callable[[Any], object], options: object = None) -> None:
            server.feature(method, options)(partial(handler))  # it marks what it is given

        def take_over(method: str, handler: Callable[[Any], object]) -> None:
            del server.protocol.fm.builtin_features[method]
            handle(method, handler)

        handle(types.INITIALIZE, self._initialize)
        handle(types.INITIALIZED, self._initialized)
        take_over(types.TEXT_DOCUMENT_DID_OPEN, self._opened)
        take_over(types.TEXT_DOCUMENT_DID_CHANGE, self._changed)
        take_over(types.TEXT_DOCUMENT_DID_CLOSE, self._closed)
        handle(types.TEXT_DOCUMENT_DID_SAVE, self._saved, types.SaveOptions(include_text=True))
        handle(
            types.TEXT_DOCUMENT_CODE_ACTION,
            self._offer,
            types.CodeActionOptions(code_action_kinds=KINDS),
        )
        take_over(types.WORKSPACE_EXECUTE_COMMAND, self._execute)  # so that a cancel reaches it
        for name in COMMANDS:
            server.command(name)(partial(self._execute))

    def _initialize(self, params: types.InitializeParams) -> None:
        uris = [params.root_uri, *(folder.uri for folder in params.workspace_folders or ())]
        named = next(filter(None, [*map(_file_of, uris), params.root_path]), None)
        self._folder = self._folder or (Path(named) if named else None)

    def _initialized(self, _: object) -> None:
        encoding = self._server.server_capabilities.position_encoding
        self._mirror.encoding = types.PositionEncodingKind(encoding).value
        if not self._folder:
            self._screen.log("Backtrail is idle: the editor named no folder. Pass --project DIR.")
        self._connect()

    def _connect(self) -> None:
        """Tried again at each opening and save: what was in the way may have gone."""
        is_free = not self._link and (not self._opening or self._opening.done())
        if self._folder and is_free and not self._is_ending:
            self._opening = asyncio.create_task(self._open(self._folder))

    async def _open(self, folder: Path) -> None:
        try:
            link = Link(
                folder, self._hear, allow_broad=self._allow_broad, reached=self._mirror.resend
            )
            self._link = await link.open()
            self._mirror.core = link.core
            self._actions = Actions(link.core, self._screen, self._wishes)
            await self._mirror.resend()
        except NeedsConsent as error:
            self._complain(f"Backtrail is idle. {error.cause} Pass --allow-broad to go on.")
        except BacktrailError as error:
            self._complain(f"Backtrail does not see this editor's buffers. {error}")

    def _hear(self, event: Event) -> None:
        if isinstance(event, Trouble):
            self._complain(str(event))
        elif isinstance(event, StepAdded) and (step := event.step).author == "command":
            for path in set(self._mirror.unsaved().values()).intersection(step.paths):
                self._screen.warn(
                    f"A command changed {path} under your unsaved text. Saving replaces its"
                    f" version, which stays in step {step.id}."
                )
        elif self._actions:
            self._actions.hear(event)

    def _complain(self, text: str) -> None:
        if text != self._complaint and not self._is_ending:
            self._complaint = text
            self._screen.warn(text)

    def _opened(self, params: types.DidOpenTextDocumentParams) -> None:
        if file := _file_of(params.text_document.uri):
            self._mirror.opened(file, params.text_document.text)
            self._connect()

    def _changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if file := _file_of(params.text_document.uri):
            self._mirror.changed(file, params.content_changes)

    def _saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if file := _file_of(params.text_document.uri):
            self._mirror.saved(file, params.text)
            self._connect()

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if file := _file_of(params.text_document.uri):
            self._mirror.closed(file)

    async def _offer(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if self._opening:
            await asyncio.shield(self._opening)
        tab = self._mirror.tabs.get(_file_of(params.text_document.uri))
        if not (tab and self._link):
            return []
        if not tab.standing:
            with suppress(BacktrailError):
                await self._mirror.send(tab)
        path = tab.standing.path if tab.standing else ""
        return await offers(self._link.core, tab, path, params) if path else []

    async def _execute(self, params: types.ExecuteCommandParams) -> object:
        """What goes wrong is shown as a message, since editors bury a request's error."""
        if params.command not in COMMANDS:
            raise JsonRpcInvalidParams(f"There is no command {params.command[:80]!r}.")
        try:
            order = converted([*(params.arguments or ()), None][0], COMMANDS[params.command])
        except msgspec.ValidationError as error:
            raise JsonRpcInvalidParams(f"{params.command}: {str(error)[:300]}.") from None
        task = asyncio.current_task()
        assert task
        self._at_work.add(task)
        try:
            return await self._carry_out(order)
        except BacktrailError as error:
            self._screen.say(str(error), types.MessageType.Error)
        except asyncio.CancelledError:
            if not self._is_ending:
                self._screen.say("Stopped. Go on with `backtrail resume`.")
            raise
        finally:
            self._at_work.discard(task)
        return None

    async def _carry_out(self, order: Fix | Explain | UndoStep) -> object:
        if self._opening:
            await asyncio.shield(self._opening)
        if not (actions := self._actions):
            raise BacktrailError(self._complaint or "The editor named no folder for Backtrail.")
        for tab in [tab for tab in self._mirror.tabs.values() if tab.due]:
            await self._mirror.send(tab)
        match order:
            case UndoStep():
                return {"step": await actions.undo(order)}
            case Explain():
                report = await actions.explain(order)
            case Fix():
                if path := self._mirror.unsaved().get(order.file):
                    self._screen.warn(f"Save {path}, or the fix cannot be written there.")
                report = await actions.fix(order)
        return {"chat": report.chat, "status": report.status, "reply": report.reply}


def _file_of(uri: str | None) -> str:
    """Empty for what is no file, such as an unnamed buffer."""
    with suppress(ValueError):
        return (uri and uri.startswith("file:/") and uri != "file://" and to_fs_path(uri)) or ""
    return ""
