"""Putting contents into the store, within its limit."""

from collections.abc import Callable

from backtrail.protocol.events import Event, Trouble
from backtrail.protocol.value import counted
from backtrail.settings.config import MB, Limits
from backtrail.store.contents import Contents, compress
from backtrail.store.database import Database, pack
from backtrail.timeline.states import HASH_IN
from backtrail.timeline.steps import Steps

_BATCH_BYTES = 4 * MB
_ROW_BYTES = 100  # what a row and its index entry add
_HEADROOM = 0.9  # pruning goes this far down, so that it is not needed again at the next save

_IN_USE = f"""
    SELECT {HASH_IN("state")} FROM files
    UNION ALL SELECT hash FROM pins
    UNION ALL SELECT {HASH_IN("before")} FROM changes JOIN steps ON id = step
        WHERE NOT pruned AND before IS NOT NULL
    UNION ALL SELECT {HASH_IN("after")} FROM changes JOIN steps ON id = step
        WHERE NOT pruned AND after IS NOT NULL
"""


class Keeper:
    """Not thread-safe: it is used under the timeline's lock."""

    def __init__(
        self, database: Database, steps: Steps, limits: Limits, emit: Callable[[Event], None]
    ) -> None:
        self._database, self._steps, self._emit = database, steps, emit
        self._contents = Contents(database)
        self._limit = int(limits.store_mb * MB)
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0
        self._size: int | None = None
        self._held: set[str] = set()  # wanted, though no row points to them yet
        self._exhausted = False

    def keep(self, name: str, data: bytes) -> bool:
        """Whether there was room. The store has it after `flush`."""
        self._held.add(name)
        if name in self._pending or self._contents.has(name):
            return True
        return self.keep_compressed(name, compress(data))

    def keep_compressed(self, name: str, packed: bytes) -> bool:
        self._held.add(name)
        needed = len(packed) + _ROW_BYTES
        if self._used() + needed > self._limit and not self._make_room(needed):
            return False
        self._pending[name] = packed
        self._pending_bytes += needed
        if self._pending_bytes > _BATCH_BYTES:
            self.flush()
        return True

    def hold(self, name: str) -> None:
        self._held.add(name)

    def flush(self) -> None:
        pending, large = self._pending, self._pending_bytes > 2 * _BATCH_BYTES
        self._pending, self._pending_bytes, self._size = {}, 0, None
        if pending:
            self._contents.add(pending.items())
        if large:
            self._database.shrink()  # else the write-ahead log keeps a second copy

    def release(self) -> None:
        """The work in hand is over: what no row points to may go."""
        self._pending, self._pending_bytes, self._size = {}, 0, None
        self._held.clear()
        self._exhausted = False

    def tidy(self, crashed: bool) -> None:
        """At opening: drop what a crash left behind, and meet a limit that was lowered."""
        if crashed:
            self._collect()
        if self._used() > self._limit:
            self._make_room(0)

    def _used(self) -> int:
        if self._size is None:
            self._size = self._database.size()
        return self._size + self._pending_bytes

    def _make_room(self, needed: int) -> bool:
        if self._exhausted or needed > self._limit:
            return False
        self.flush()
        self._collect()
        pruned = 0
        # Giving up history is pointless if the files as they are leave no room anyway.
        while self._used() + needed > self._limit * _HEADROOM and self._floor() + needed <= (
            self._limit
        ):
            if not (oldest := self._oldest()):
                break
            self._steps.mark_pruned(oldest)
            self._collect()
            pruned += len(oldest)
        action = "Raise limits.store_mb in the settings file to keep more."
        limit = f"The history reached its limit of {self._limit / MB:g} MB"
        if pruned:
            self._emit(
                Trouble(f"{limit}; {counted(pruned, 'old step')} can no longer be undone.", action)
            )
        if self._used() + needed > self._limit:
            self._exhausted = True
            self._emit(Trouble(f"{limit}; some files are no longer kept.", action))
        return not self._exhausted

    def _floor(self) -> int:
        """The bytes that no pruning frees."""
        return int(
            self._database.one(
                "SELECT total(length(zstd)) FROM contents WHERE hash IN"
                f" (SELECT {HASH_IN('state')} FROM files UNION ALL SELECT hash FROM pins)"
            )
        )

    def _oldest(self) -> list[int]:
        """The next tenth of the history to give up. Changes to ignored files go first."""
        sql = "SELECT id FROM steps WHERE NOT pruned AND size AND quiet = ? ORDER BY id"
        rows = self._database.rows(sql, True) or self._database.rows(sql, False)
        return [step for (step,) in rows[: len(rows) // 10 + 1]]

    def _collect(self) -> None:
        self._database.run(
            f"DELETE FROM contents WHERE rowid IN (SELECT rowid FROM contents WHERE hash NOT IN"
            f" ({_IN_USE}) AND lower(hex(hash)) NOT IN (SELECT value FROM json_each(?)))",
            pack(list(self._held)),
        )
        self._database.shrink()
        self._size = None
