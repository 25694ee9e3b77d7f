"""Requests and streams over either SDK's client.

The SDKs supply the connection, the credentials and the headers. Bodies go through their public
`post` as bytes and come back as plain JSON, because their typed layers take time in proportion
to the length of the chat, on the thread that paints the window.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, TypeVar

import httpx2
import msgspec

from backtrail.models.adapter import Show
from backtrail.models.draft import Draft, Json
from backtrail.models.failures import Failures, Transient
from backtrail.models.keys import Key
from backtrail.models.metering import note_usage
from backtrail.models.providers import Endpoint
from backtrail.protocol.errors import ModelError
from backtrail.protocol.messages import Reply, Usage, images_in
from backtrail.protocol.value import printable

T = TypeVar("T")

# A local model may read a long prompt for minutes before its first word.
_REPLY_TIMEOUT = httpx2.Timeout(600, connect=3)
_LOOKUP_TIMEOUT = httpx2.Timeout(10, connect=3)
_LONGEST_STREAM_MB = 100  # a reply of 128,000 tokens, with an event for each, is about 40
_DRAIN_SECONDS = 0.1
_BYTES_PER_TOKEN = 4
_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Wire:
    """Every failure comes out as a ModelError."""

    def __init__(
        self, sdk: ModuleType, client_type: type[Any], endpoint: Endpoint, key: Key
    ) -> None:
        self._sdk = sdk
        self._failures = Failures(endpoint, key)
        self._headers = {} if key.secret else {"Authorization": sdk.omit}
        # A proxy cannot reach this computer's own servers, and should not see what is sent there.
        direct = endpoint.local and endpoint.url.startswith("http:")
        try:
            self._client = client_type(
                api_key=key.secret or "unused",  # or the SDK would take one from the environment
                base_url=endpoint.url,
                max_retries=0,
                timeout=_REPLY_TIMEOUT,
                http_client=sdk.DefaultAsyncHttpxClient(trust_env=not direct),
            )
        except (httpx2.InvalidURL, ValueError, ImportError, OSError) as error:
            raise ModelError(
                f"The connection to {endpoint.label} could not be set up.",
                "Check its address, and the proxy and certificate variables in the environment.",
            ) from error

    async def close(self) -> None:
        await self._client.close()

    async def get(self, path: str, shape: type[T]) -> T:
        options = {"headers": self._headers, "timeout": _LOOKUP_TIMEOUT}
        with self._network():
            response = await self._client.get(path, cast_to=httpx2.Response, options=options)
        with self._parsing():
            return msgspec.json.decode(response.content, type=shape)

    async def post(self, path: str, body: Json) -> Json:
        with self._network():
            response = await self._client.post(
                path,
                cast_to=httpx2.Response,
                content=_encode(body),
                options={"headers": self._headers},
            )
        with self._parsing():
            answer: Json = msgspec.json.decode(response.content, type=Json)
            self._raise_if_error(answer)
        return answer

    async def prewarm(self, path: str, body: Json, read: Callable[[Json], Usage]) -> Reply:
        answer = await self.post(path, body)
        with self._parsing():
            usage = read(answer.get("usage") or {})
            return Reply("", usage=msgspec.convert(msgspec.to_builtins(usage), Usage))

    async def stream(self, path: str, body: Json, draft: Draft, show: Show) -> Reply:
        """Post `body`, and return the reply only if the stream reaches its terminal event."""
        content = _encode(body)
        with self._network():
            response: httpx2.Response = await self._client.post(
                path,
                cast_to=httpx2.Response,
                content=content,
                options={"headers": self._headers},
                stream=True,
            )
        chunks = response.aiter_bytes()
        try:
            await self._read(chunks, draft, show)
            # A connection that is not read to its end is not used again, which is what llama.cpp
            # needs: it drops some after a stream.
            if draft.over and response.headers.get("server") != "llama.cpp":
                await _drain(chunks)
        except Transient:
            if not draft.complete:  # otherwise only the token counts were lost
                raise
        finally:
            with suppress(*_WRONG_SHAPE):
                note_usage(_used(draft, len(content)))
            await response.aclose()
            await chunks.aclose()
        if not draft.complete:
            raise self._failures.cut()
        with self._parsing():
            # The round trip checks the types of what the server sent, before any is stored.
            return msgspec.convert(msgspec.to_builtins(draft.reply()), Reply)

    async def _read(self, chunks: AsyncIterator[bytes], draft: Draft, show: Show) -> None:
        reader = draft.reader()
        ended = heard = False
        size = 0
        while not (ended or draft.over):
            with self._network():
                chunk = await anext(chunks, None)
            ended = chunk is None
            if (size := size + len(chunk or b"")) > _LONGEST_STREAM_MB * 1_000_000:
                raise self._failures.endless(_LONGEST_STREAM_MB)
            # What is left at the end may be half an event, which is a cut and not bad data.
            events = filter(_is_json, reader.flush()) if chunk is None else reader.feed(chunk)
            for data in events:
                heard = True
                self._take(data, draft)
                for delta in draft.unshown:
                    show(delta)
                draft.unshown.clear()
        if reader.stray and not heard:
            with self._parsing():
                self._raise_if_error(msgspec.json.decode(reader.stray))
            raise self._failures.malformed()

    def _take(self, data: bytes, draft: Draft) -> None:
        if draft.over or data == b"[DONE]":
            draft.over = True
            return
        with self._parsing():
            event = msgspec.json.decode(data)
            self._raise_if_error(event)
            draft.take(event)
            draft.received = True

    def _raise_if_error(self, event: Json) -> None:
        if event.get("type") == "response.failed":
            raise self._failures.reported(event["response"].get("error"))
        if event.get("error") or event.get("type") == "error":
            raise self._failures.reported(event)

    @contextmanager
    def _network(self) -> Iterator[None]:
        # `from None`: the SDKs' errors can quote the key, and tracebacks end up in logs.
        if self._client.is_closed():
            raise self._failures.cut()
        try:
            yield
        except self._sdk.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            raise self._failures.reported(error.body, error.status_code, retry_after) from None
        except (self._sdk.APIConnectionError, httpx2.RequestError, OSError) as error:
            cause = error.__cause__ if isinstance(error, self._sdk.APIError) else error
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise self._failures.unreachable(str(cause)) from None
            if isinstance(cause, httpx2.TimeoutException):
                raise self._failures.silent() from None
            raise self._failures.cut() from None

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except _WRONG_SHAPE as error:
            raise self._failures.malformed() from error


def _used(draft: Draft, bytes_sent: int) -> Usage:
    """A reply that breaks off is billed, but its counts come last: those missing are estimated."""
    usage = msgspec.convert(msgspec.to_builtins(draft.usage()), Usage)
    if draft.complete or not draft.received:
        return usage
    images = sum(len(i.data) for message in draft.prompt.messages for i in images_in(message))
    sent = usage.input or (bytes_sent - images * 4 // 3) // _BYTES_PER_TOKEN
    written = len(draft.written()) + len(draft.written(thinking=True))
    received = max(usage.output, written // _BYTES_PER_TOKEN, 1)
    return msgspec.structs.replace(usage, input=sent, output=received)


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Read to the end of a finished reply, so that its connection can carry the next request."""
    with suppress(httpx2.RequestError, OSError):  # which includes the timeout
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in chunks:
                pass


def _is_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(data)
    except _WRONG_SHAPE:
        return False
    return True


def _encode(body: Json) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # the lone surrogates of an odd file name
        return msgspec.json.encode(_printable(body))


def _printable(value: Any) -> Any:
    match value:
        case str():
            return printable(value)
        case dict():
            return {printable(name): _printable(item) for name, item in value.items()}
        case list() | tuple():
            return [_printable(item) for item in value]
    return value
