"""One path through a chat, and what is worked out from it at a cost that follows its growth."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar

from backtrail.protocol.messages import Body, Message


class Reader(Protocol):
    def take(self, message: Message) -> None: ...


R = TypeVar("R", bound=Reader)


class Branch(list[Message]):
    """It only grows at its end. A chat that moves to another message gets a new one."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        super().__init__(messages)
        self._known: dict[object, tuple[Any, int]] = {}  # with how many messages that is from
        self._lock = threading.Lock()

    def read_by(self, kind: Callable[[], R]) -> R:
        """The branch's one reader of that kind, which has taken each message once, in order."""
        with self._lock:
            reader, seen = self._known.get(kind) or (kind(), 0)
            for message in (unseen := self[seen:]):
                reader.take(message)
            self._known[kind] = reader, seen + len(unseen)
        found: R = reader
        return found

    def newest(self, fits: Callable[[Body], bool]) -> Message | None:
        """`fits` is a module's own function, by which its last answer is remembered."""
        with self._lock:
            found, seen = self._known.get(fits) or (None, 0)
            unseen = self[seen:]
            found = next((message for message in reversed(unseen) if fits(message.body)), found)
            self._known[fits] = found, seen + len(unseen)
        newest: Message | None = found
        return newest
