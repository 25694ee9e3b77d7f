"""What the server can be told to answer."""

import json
import threading
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: tuple = ()
    thinking: str = ""
    hold: threading.Event | None = None
    fault: str = ""  # "cut", "drop", "error" or "limit"
    input_tokens: int | None = None


@dataclass(frozen=True)
class Status:
    code: int
    message: str
    headers: dict = field(default_factory=dict)
    error_code: str | None = None


@dataclass(frozen=True)
class Verbatim:
    data: bytes


def call(name, /, raw=None, **arguments):
    """A tool call. `raw` gives its arguments as they are, JSON or not."""
    return Call(name, json.dumps(arguments) if raw is None else raw)


def say(*parts, thinking="", hold=None, input_tokens=None):
    """A reply of text and calls. With `hold`, it waits for that event halfway through the text."""
    text = "".join(part for part in parts if isinstance(part, str))
    calls = tuple(part for part in parts if isinstance(part, Call))
    return Turn(text, calls, thinking, hold, input_tokens=input_tokens)


def status(code, message="Scripted failure", retry_after=None, error_code=None):
    """An HTTP error."""
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Status(code, message, headers, error_code)


def cut_stream(*parts, abruptly=False):
    """All of a reply but its terminal event. The HTTP body ends properly, unless `abruptly`."""
    return replace(say(*parts), fault="drop" if abruptly else "cut")


def stream_error(*parts):
    """A reply that ends in an overload error, inside HTTP 200."""
    return replace(say(*parts), fault="error")


def token_limit(*parts, thinking=""):
    """A reply that reaches the token limit, halfway through its last call if it has any."""
    turn = say(*parts, thinking=thinking)
    halved = [replace(c, arguments=c.arguments[: len(c.arguments) // 2]) for c in turn.calls[-1:]]
    return replace(turn, calls=(*turn.calls[:-1], *halved), fault="limit")


def events(*items):
    """Exactly this stream: bytes as they are, and anything else as the JSON of one event."""
    return Verbatim(b"".join(i if isinstance(i, bytes) else encode_event(i) for i in items))


def encode_event(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
    return f"{name}data: {data}\n\n".encode()


def fragments(text):
    """Small pieces, though not so many that a long text is slow."""
    size = max(5, len(text) // 40)
    return [text[start : start + size] for start in range(0, len(text), size)]


def stream_text(turn, wrap):
    """`wrap(piece)` for each piece of the text, with the turn's hold in the middle."""
    half = (len(turn.text) + 1) // 2
    yield from map(wrap, fragments(turn.text[:half]))
    if turn.hold:
        yield turn.hold
    yield from map(wrap, fragments(turn.text[half:]))
