"""The steps in the store. They are appended, and never removed."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec.structs import replace

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, StepAdded, StepsChanged
from backtrail.protocol.steps import Author, Change, Part, State, Step
from backtrail.protocol.value import printable
from backtrail.store.database import Database, pack, unpack
from backtrail.timeline import states
from backtrail.timeline.secrets import is_secret

_AMONG = "IN (SELECT value FROM json_each(?))"
_PARTS = tuple[Part, ...]


def matters(step: Step) -> bool:
    """Of ignored files, settings do. Logs and databases change all day."""
    return not step.quiet or any(map(is_secret, step.paths))


class Steps:
    def __init__(self, database: Database, emit: Callable[[Event], None]) -> None:
        self._database, self._emit = database, emit

    def append(self, draft: Step) -> Step:
        changes = draft.changes
        body = replace(draft, title=printable(draft.title), time=time.time(), changes=())
        with self._database.transaction():
            number = self._database.run(
                "INSERT INTO steps (author, kind, turn, quiet, size, body) VALUES (?,?,?,?,?,?)",
                *(body.author, body.kind, body.turn, body.quiet, len(changes), pack(body)),
            )
            self._database.run_many(
                "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", (_row(number, c) for c in changes)
            )
            step = replace(body, id=number, changes=changes)
            self._database.afterwards(lambda: self._emit(StepAdded(step)))
            self._set("undone", True, step.takes_back)
            self._set("undone", False, step.brings_back)
        return step

    def label(self, step: int, label: str) -> None:
        self._set("label", printable(label), [self.get(step).id])

    def split(self, step: int, parts: Sequence[Part]) -> None:
        self._set("parts", pack(parts), [step])

    def mark_pruned(self, ids: Sequence[int]) -> None:
        self._set("pruned", True, ids)

    def _set(self, column: str, value: object, ids: Sequence[int]) -> None:
        if ids:
            with self._database.transaction():
                sql = f"UPDATE steps SET {column} = ? WHERE id {_AMONG}"
                self._database.run(sql, value, pack(ids))
                self._database.afterwards(lambda: self._emit(StepsChanged(tuple(ids))))

    def newest_id(self, condition: str = "1") -> int:
        sql = f"SELECT id FROM steps WHERE {condition} ORDER BY id DESC LIMIT 1"
        return self._database.one(sql) or 0

    def get(self, step: int) -> Step:
        return self.among([step])[0]

    def among(self, ids: Collection[int]) -> list[Step]:
        """Oldest first."""
        found = self.where(f"id {_AMONG}", pack(sorted(ids)))
        if missing := set(ids) - {step.id for step in found}:
            raise BacktrailError(f"There is no step {min(missing)}.", "The timeline lists them.")
        return found

    def between(self, after: int, last: int | None = None) -> list[Step]:
        return self.where("id > ? AND id <= coalesce(?, id)", after, last)

    def where(self, condition: str, *values: object, newest: int = -1) -> list[Step]:
        """The steps that meet an SQL condition, oldest first; with `newest`, only that many."""
        rows = self._database.rows(
            "SELECT id, body, undone, pruned, label, parts FROM steps"
            f" WHERE {condition} ORDER BY id DESC LIMIT ?",
            *(*values, newest),
        )
        changes = defaultdict(list)
        sql = f"SELECT * FROM changes WHERE step {_AMONG} ORDER BY step, path"
        for row in self._database.rows(sql, pack([row[0] for row in rows])):
            changes[row[0]].append(_change(*row[1:]))
        return [
            replace(
                unpack(body, Step),
                id=number,
                changes=tuple(changes[number]),
                undone=bool(undone),
                pruned=bool(pruned),
                label=label,
                parts=unpack(parts, _PARTS),
            )
            for number, body, undone, pruned, label, parts in reversed(rows)
        ]

    def left_behind(self) -> dict[int, int]:
        """The steps that a rewind or a switch in effect took back, each with that step."""
        sql = (
            "SELECT id, body FROM steps"
            " WHERE kind IN ('rewind', 'switch') AND NOT undone ORDER BY id"
        )
        left: dict[int, int] = {}
        for number, body in self._database.rows(sql):
            step = unpack(body, Step)
            left |= dict.fromkeys(step.takes_back, number)
            for back in step.brings_back:
                left.pop(back, None)
        return left

    def taker_of(self, step: int) -> int | None:
        """The newest step that took it back."""
        sql = (
            "SELECT steps.id FROM steps, json_each(body, '$.takes_back')"
            " WHERE steps.id > ?1 AND value = ?1 ORDER BY steps.id DESC LIMIT 1"
        )
        taker: int | None = self._database.one(sql, step)
        return taker

    def renames_of(self, path: str, after: int) -> Iterator[tuple[int, str]]:
        """Each later step that renamed `path`, with the new name, oldest first."""
        sql = "SELECT step, path FROM changes WHERE renamed_from = ? AND step > ? ORDER BY step"
        for step, renamed in self._database.rows(sql, os.fsencode(path), after):
            yield step, os.fsdecode(renamed)

    def touching(self, path: str) -> set[int]:
        """The steps that changed a file, under its earlier names too, or anything in a folder."""
        sql = (
            "SELECT step, renamed_from FROM changes"
            " WHERE (path = ? OR (path > ? AND path < ?)) AND step < ?"
        )
        found: set[int] = set()
        waiting = [(os.fsencode(path), self.newest_id() + 1)]
        while waiting:
            key, before = waiting.pop()
            for step, source in self._database.rows(sql, key, key + b"/", key + b"0", before):
                if source and step not in found:
                    waiting.append((source, step))
                found.add(step)
        return found

    def versions_of(self, path: str) -> Iterator[tuple[int, State, State]]:
        """Each step of a file, with both sides, from the newest back to the one that made it.

        Renames are followed. Trials, which leave nothing behind, are passed over.
        """
        sql = (
            "SELECT changes.* FROM changes JOIN steps ON id = step WHERE path = ? AND step < ?"
            " AND kind NOT IN ('trial', 'tried') ORDER BY step DESC LIMIT 1"
        )
        step = self.newest_id() + 1
        while rows := self._database.rows(sql, os.fsencode(path), step):
            step, change = rows[0][0], _change(*rows[0][1:])
            before, path = change.before, change.renamed_from or path
            if change.renamed_from:
                before = _change(
                    *self._database.rows(sql, os.fsencode(path), step + 1)[0][1:]
                ).before
            yield step, before, change.after
            if before is None:
                return

    def changes_of(self, path: str, after: int, author: Author) -> list[Change]:
        """Oldest first."""
        sql = (
            "SELECT changes.* FROM changes JOIN steps ON id = step"
            " WHERE path = ? AND step > ? AND author = ? ORDER BY step"
        )
        rows = self._database.rows(sql, os.fsencode(path), after, author)
        return [_change(*row[1:]) for row in rows]


def _row(step: int, change: Change) -> tuple[object, ...]:
    source = change.renamed_from and os.fsencode(change.renamed_from)
    sides = states.encode(change.before), states.encode(change.after)
    return step, os.fsencode(change.path), *sides, source, change.uncertain


def _change(
    path: bytes, before: bytes | None, after: bytes | None, source: bytes | None, uncertain: int
) -> Change:
    renamed_from = os.fsdecode(source) if source else None
    sides = states.decode(before), states.decode(after)
    return Change(os.fsdecode(path), *sides, renamed_from, bool(uncertain))
