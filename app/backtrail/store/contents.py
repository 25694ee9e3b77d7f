"""Whole file contents, named by their SHA-256."""

import hashlib
import threading
from collections.abc import Iterable

import zstandard

from backtrail.store.database import Database, StoreError

_per_thread = threading.local()  # a compressor is costly to make and not thread-safe


class MissingContent(StoreError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"The stored content of {path} is missing or damaged, so nothing was changed.",
            "Leave that file out, or restore it from Git or a backup.",
        )


def name_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def compress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(level=1)
    compressor: zstandard.ZstdCompressor = _per_thread.compressor
    return compressor.compress(data)


class Contents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has(self, name: str) -> bool:
        return bool(
            self._database.one("SELECT 1 FROM contents WHERE hash = ?", bytes.fromhex(name))
        )

    def get(self, name: str, path: str) -> bytes:
        """Raises MissingContent, naming `path`, rather than return anything but these bytes."""
        packed = self._database.one("SELECT zstd FROM contents WHERE hash = ?", bytes.fromhex(name))
        try:
            data = zstandard.decompress(packed) if packed else None
        except zstandard.ZstdError:
            data = None
        if data is None or name_of(data) != name:
            raise MissingContent(path)
        return data

    def add(self, compressed: Iterable[tuple[str, bytes]]) -> None:
        rows = [(bytes.fromhex(name), packed) for name, packed in compressed]
        self._database.run_many("INSERT OR IGNORE INTO contents VALUES (?, ?)", rows)

    def pin(self, names: Iterable[str]) -> None:
        """Keep these whatever is pruned."""
        rows = [(bytes.fromhex(name),) for name in names]
        self._database.run_many("INSERT OR IGNORE INTO pins VALUES (?)", rows)
