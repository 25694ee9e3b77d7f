"""A chat in words, for a door that cannot call the values' own methods."""

from typing import Literal

from backtrail.protocol.value import Value


class Row(Value, frozen=True):
    """A tool call, a check or a task."""

    verb: str
    subject: str
    call: str = ""
    good: bool | None = None  # None: neither, or not known yet
    remark: str = ""
    output: str = ""
    step: int | None = None  # if it changed a file


class Entry(Value, frozen=True):
    """One message. The row of a "result" completes the latest earlier row of the same call."""

    id: int
    kind: Literal["said", "reply", "result", "note", "trouble", "approval", "fork", "tasks"]
    text: str = ""
    detail: str = ""  # a reply's thinking, or an approval's terms
    rows: tuple[Row, ...] = ()


class Transcript(Value, frozen=True):
    entries: tuple[Entry, ...]
    has_earlier: bool  # than these, and after the message that was named
    cost: str  # of the whole chat
    waiting: tuple[str, ...] = ()  # plain messages that the work has not taken
