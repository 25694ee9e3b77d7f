"""Every try of every request. One file serves all projects and processes."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock

from backtrail.protocol.spending import Spend
from backtrail.store.database import StoreError

_SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS tries (
    time REAL NOT NULL, chat TEXT NOT NULL, turn INTEGER, allowance INTEGER,
    purpose TEXT NOT NULL, model TEXT NOT NULL,
    input INTEGER NOT NULL, output INTEGER NOT NULL, cached INTEGER NOT NULL,
    cost REAL, unpriced_tokens INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS tries_of_chat ON tries (chat, allowance);
CREATE INDEX IF NOT EXISTS tries_by_time ON tries (time);
"""
_SUMS = (
    "count(*), coalesce(sum(input), 0), coalesce(sum(output), 0), coalesce(sum(cached), 0),"
    " total(cost), count(*) - count(cost), coalesce(sum(unpriced_tokens), 0)"
)
_KEYS = {"purpose": "purpose", "model": "model", "day": "date(time, 'unixepoch', 'localtime')"}


class Try(NamedTuple):
    time: float
    chat: str  # empty outside any chat
    turn: int | None
    allowance: int | None  # the message that last renewed the cap
    purpose: str
    model: str
    input: int
    output: int
    cached: int
    cost: float | None
    unpriced_tokens: int


class Tries:
    """Rows are added, and never changed. Every method blocks."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._sqlite: sqlite3.Connection | None = None

    def add(self, tries: Iterable[Try]) -> None:
        with self._open() as sqlite:
            sqlite.executemany(f"INSERT INTO tries VALUES ({','.join('?' * 11)})", tries)

    def total(self, condition: str, *values: object) -> Spend:
        with self._open() as sqlite:
            sql = f"SELECT {_SUMS} FROM tries WHERE {condition}"
            return Spend(*sqlite.execute(sql, values).fetchone())

    def by(
        self, key: Literal["purpose", "model", "day"], condition: str, *values: object
    ) -> dict[str, Spend]:
        """The newest day comes first; otherwise the dearest."""
        order = "1 DESC" if key == "day" else "total(cost) DESC, sum(input) DESC"
        sql = f"SELECT {_KEYS[key]}, {_SUMS} FROM tries WHERE {condition} GROUP BY 1"
        with self._open() as sqlite:
            rows = sqlite.execute(f"{sql} ORDER BY {order}", values)
            return {name: Spend(*sums) for name, *sums in rows}

    def close(self) -> None:
        with self._lock:
            if self._sqlite:
                self._sqlite.close()
            self._sqlite = None

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """Not a `Database`, which keeps other processes out for as long as it is open."""
        try:
            with self._lock:
                self._sqlite = self._sqlite or self._connect()
                with self._sqlite:
                    yield self._sqlite
        except (sqlite3.DatabaseError, OSError) as error:
            self.close()  # the file may be moved away
            raise StoreError(
                f"The record of spending in {self._path} cannot be used: {error}.",
                "Free some disk space, or move that file away. No request is sent without it.",
            ) from error

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Two processes that both turn a new file to WAL would not wait for each other.
        with FileLock(self._path.with_suffix(".lock")), ExitStack() as failing:
            if not self._path.exists():  # closing it otherwise would drop this process's locks
                os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
            sqlite = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
            failing.callback(sqlite.close)
            sqlite.executescript(_SCHEMA)
            failing.pop_all()
        return sqlite
