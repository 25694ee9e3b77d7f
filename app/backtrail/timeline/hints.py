"""Gathering a burst of saves into one look."""

import threading
import time
from collections.abc import Callable


class Hints:
    """The paths that may have changed, and when it is time to look at them."""

    QUIET_SECONDS = 0.45  # saves closer together than this are one step
    LONGEST_SECONDS = 5  # however long the burst goes on
    IGNORED_SECONDS = 60  # a log or a database changes all day, and each version costs space

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._paths: set[str] = set()
        # On the monotonic clock, so that setting the other one back stalls nothing.
        self._first = self._last = self._first_ignored = 0.0
        self._closed = False

    def add(self, path: str, ignored: bool = False) -> None:
        with self._changed:
            self._paths.add(path)
            now = time.monotonic()
            if not (self._first or (ignored and self._first_ignored)):
                self._changed.notify()
            if ignored:
                self._first_ignored = self._first_ignored or now
            else:
                self._first, self._last = self._first or now, now

    def take(self) -> tuple[set[str], float]:
        """The paths, and the time of the first hint."""
        with self._changed:
            age = time.monotonic() - self._first if self._first else 0
            taken = self._paths, time.time() - age
            self._paths = set()
            self._first = self._last = self._first_ignored = 0.0
            return taken

    def give_back(self, paths: set[str], since: float) -> None:
        with self._changed:
            self._paths |= paths
            self._last = time.monotonic()
            first = self._last - (time.time() - since)
            self._first = min(first, self._first or first)
            self._changed.notify()

    def wait(self, at_most: Callable[[], float | None]) -> bool:
        """Return when the burst is over, or after `at_most()` seconds. False once closed.

        The limit is asked for again after each burst, even one that another thread took.
        """
        began = time.monotonic()
        with self._changed:
            while not self._closed:
                limit = (seconds := at_most()) and began + seconds
                due = min(filter(None, (self._due(), limit)), default=None)
                if due and due <= time.monotonic():
                    return True
                self._changed.wait(due and due - time.monotonic())
            return False

    def pause(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def closed(self) -> bool:
        return self._closed

    def _due(self) -> float | None:
        if self._first:
            return min(self._last + self.QUIET_SECONDS, self._first + self.LONGEST_SECONDS)
        return self._first_ignored + self.IGNORED_SECONDS if self._first_ignored else None
