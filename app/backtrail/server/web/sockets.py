"""WebSockets: each takes calls, and hears every event."""

import asyncio
from collections import deque
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web

from backtrail.core.wire import Calls, Perform
from backtrail.protocol.events import Event
from backtrail.server.web.guards import LARGEST_REQUEST, PROTOCOL, refusal
from backtrail.store.database import pack

MOST_SOCKETS = 32
MOST_UNSENT = 16 << 20  # bytes; a client that is this far behind has stopped reading
_HEARTBEAT, _SECONDS_TO_CLOSE = 30, 1
_HELLO = pack({"hello": True})


class Sockets:
    def __init__(self) -> None:
        self._open: set[_Outbox] = set()

    def tell(self, event: Event) -> None:
        if self._open:
            self._send_to_all(pack({"event": event}))

    async def greet_again(self) -> None:
        """The folder has a new owner, and events may have been missed."""
        self._send_to_all(_HELLO)

    async def serve(self, request: web.Request, perform: Perform) -> web.StreamResponse:
        if len(self._open) >= MOST_SOCKETS:
            return refusal(503, f"{MOST_SOCKETS} WebSockets are open.", "Close one.")
        socket = web.WebSocketResponse(
            timeout=_SECONDS_TO_CLOSE,
            heartbeat=_HEARTBEAT,
            protocols=[PROTOCOL],
            compress=False,
            max_msg_size=LARGEST_REQUEST + 1,  # aiohttp refuses a message of just this size
        )
        await socket.prepare(request)
        self._open.add(outbox := _Outbox(request, socket))
        # These are never closed: the work goes on when a page is reloaded or a tunnel drops.
        calls = Calls(perform, lambda message: outbox.send(pack(message)))
        try:
            outbox.send(_HELLO)
            async for message in socket:
                if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    calls.take(message.data)
                await asyncio.sleep(0)  # so that a burst of calls meets the limit on running ones
        finally:
            self._open.discard(outbox)
            outbox.end()
        return socket

    async def close(self) -> None:
        await asyncio.gather(*(outbox.close() for outbox in self._open))

    def _send_to_all(self, text: str) -> None:
        for outbox in self._open:
            outbox.send(text)


class _Outbox:
    def __init__(self, request: web.Request, socket: web.WebSocketResponse) -> None:
        self._request, self._socket = request, socket
        self._unsent: deque[str] = deque()
        self._size, self._has_ended = 0, False
        self._sending: asyncio.Task[None] | None = None

    def send(self, text: str) -> None:
        if self._size > MOST_UNSENT:
            self._drop()
        if not self._has_ended:
            self._unsent.append(text)
            self._size += len(text)
            if not self._sending or self._sending.done():
                self._sending = asyncio.create_task(self._send_all())

    def end(self) -> None:
        self._unsent.clear()
        self._size, self._has_ended = 0, True
        if self._sending:
            self._sending.cancel()

    async def close(self) -> None:
        try:
            async with asyncio.timeout(_SECONDS_TO_CLOSE):
                await self._socket.close(code=WSCloseCode.GOING_AWAY)
        except TimeoutError:
            self._drop()

    def _drop(self) -> None:
        self.end()
        if transport := self._request.transport:
            transport.abort()

    async def _send_all(self) -> None:
        with suppress(OSError):
            while self._unsent:
                self._size -= len(text := self._unsent.popleft())
                await self._socket.send_str(text)
