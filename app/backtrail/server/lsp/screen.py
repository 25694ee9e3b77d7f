"""What the server can put before the person: messages, questions, progress and pages."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from backtrail.protocol.value import printable

Tell = Callable[[str], None]
_LONGEST_MESSAGE = 200  # characters; an answer that is longer, or has lines, gets a page


class Screen:
    def __init__(self, server: LanguageServer, pages: Path) -> None:
        self._server, self._pages, self._numbers = server, pages, itertools.count(1)

    def say(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self._server.window_show_message(types.ShowMessageParams(kind, printable(text)))

    def warn(self, text: str) -> None:
        self.say(text, types.MessageType.Warning)

    def log(self, text: str) -> None:
        self._server.window_log_message(types.LogMessageParams(types.MessageType.Info, text))

    async def ask(self, question: str, answers: Sequence[str]) -> int | None:
        """Which answer. None if the question was dismissed, or the editor cannot ask."""
        titles = [" ".join(printable(answer).split()) for answer in answers]
        request = types.ShowMessageRequestParams(
            types.MessageType.Info,
            printable(question),
            [types.MessageActionItem(t) for t in titles],
        )
        with suppress(JsonRpcException):
            chosen = await self._server.window_show_message_request_async(request)
            if chosen and chosen.title in titles:
                return titles.index(chosen.title)
        return None

    async def show(self, text: str) -> None:
        """As a Markdown page, where the editor can open one."""
        is_long = len(text) > _LONGEST_MESSAGE or "\n" in text
        window = self._server.client_capabilities.window
        if is_long:
            page = self._pages / f"answer-{next(self._numbers)}.md"
            with suppress(JsonRpcException, OSError):
                page.write_text(f"{printable(text)}\n", "utf-8")
                text = f"Also in {page}: \n{text}"  # Helix shows one line of a message
                if window and window.show_document and window.show_document.support:
                    request = types.ShowDocumentParams(page.as_uri(), take_focus=True)
                    if (await self._server.window_show_document_async(request)).success:
                        return
        self.say(text)

    @asynccontextmanager
    async def progress(self, title: str) -> AsyncIterator[Tell]:
        """Cancelling it in the editor cancels the present task."""
        bar, token = self._server.work_done_progress, f"backtrail-{next(self._numbers)}"
        if (window := self._server.client_capabilities.window) and window.work_done_progress:
            with suppress(JsonRpcException):
                await bar.create_async(token)
        if token not in bar.tokens or not (task := asyncio.current_task()):
            yield lambda _: None
            return
        bar.tokens[token].add_done_callback(lambda _: task.cancel())
        bar.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=True))
        try:
            yield lambda text: bar.report(token, types.WorkDoneProgressReport(message=text))
        finally:
            bar.end(token, types.WorkDoneProgressEnd())
