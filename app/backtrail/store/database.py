"""One connection, shared by threads, one transaction at a time."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from backtrail.protocol.errors import BacktrailError
from backtrail.store.schema import MIGRATIONS

T = TypeVar("T")


class StoreError(BacktrailError):
    pass


def pack(value: object) -> str:
    # msgspec's own encoder refuses the surrogates that stand for an odd file name's bytes.
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def to_json(value: object) -> bytes:
    """Several times faster than `pack`, for bulk whose exact spelling nothing rests on."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return pack(value).encode()


def unpack(text: str | bytes, kind: type[T]) -> T:
    try:
        value: T = _decoder(kind).decode(text)  # type: ignore[arg-type]
    except (msgspec.DecodeError, UnicodeError):  # it refuses those surrogates too, and NaN
        value = msgspec.convert(json.loads(text), kind)
    return value


_decoder = cache(msgspec.json.Decoder)


class Database:
    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._afterwards: list[Callable[[], None]] = []
        with self._translated():
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            self._sqlite = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            try:
                self._migrate(migrations)
            except BaseException:
                self._sqlite.close()
                raise

    def _migrate(self, migrations: Sequence[str]) -> None:
        # The folder's lock already keeps other processes out, and this spares the shared-memory
        # file, which a full disk could not create.
        self._sqlite.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = self.one("PRAGMA user_version")
        if version > len(migrations):
            raise StoreError(
                f"This folder's history has format {version}, from a newer Backtrail; "
                f"this one reads formats up to {len(migrations)}.",
                "Upgrade Backtrail. The history was left as it is.",
            )
        if version == 0:
            self._sqlite.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
        self._sqlite.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON;"
            "PRAGMA journal_size_limit = 0; PRAGMA secure_delete = OFF"
        )
        for number, script in enumerate(migrations[version:], version + 1):
            self._sqlite.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")

    def close(self) -> None:
        with self._lock:
            self._sqlite.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._translated():
            return self._sqlite.execute(sql, values).fetchall()

    def one(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: object) -> int:
        """Returns the id of the row that it inserted, if any."""
        with self._lock, self._translated():
            return self._sqlite.execute(sql, values).lastrowid or 0

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._sqlite.executemany(sql, rows)

    def get(self, key: str, kind: type[T]) -> T | None:
        text = self.one("SELECT value FROM meta WHERE key = ?", key)
        return None if text is None else unpack(text, kind)

    def put(self, key: str, value: object) -> None:
        """None removes the key."""
        if value is None:
            self.run("DELETE FROM meta WHERE key = ?", key)
        else:
            self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, pack(value))

    @contextmanager
    def transaction(self, durable: bool = False) -> Iterator[None]:
        """All or nothing; one inside another joins it.

        Any commit outlives the process. A durable one, and all before it, outlive a power cut too.
        """
        with self._lock, self._translated():
            if self._sqlite.in_transaction:
                yield
                return
            if durable:
                self._sqlite.execute("PRAGMA synchronous = FULL")
            self._sqlite.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._sqlite.commit()
            except BaseException:
                self._sqlite.rollback()
                raise
            finally:
                actions, self._afterwards = self._afterwards, []
                if durable:
                    self._sqlite.execute("PRAGMA synchronous = NORMAL")
            for action in actions:
                action()

    def afterwards(self, action: Callable[[], None]) -> None:
        """Call `action` if the open transaction commits, so that nobody hears of a void one."""
        self._afterwards.append(action)

    def size(self) -> int:
        """Bytes in use."""
        return int(
            self.one(
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
        )

    def shrink(self) -> None:
        """Give unused space back to the disk."""
        with self._lock, self._translated():
            self._sqlite.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            operational = isinstance(error, sqlite3.OperationalError | OSError)
            raise StoreError(
                f"The history in {self.path} cannot be used: {error}.",
                "Free some disk space, or check its permissions. No file is changed without it."
                if operational
                else "Move that file away to start a new history. It was left as it is.",
            ) from error
