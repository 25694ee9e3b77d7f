"""Committing a plan: all of it or none, across a crash too."""

from contextlib import suppress

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Conflicted, Plan, Stale
from backtrail.protocol.steps import Change, File, Step
from backtrail.store.contents import Contents
from backtrail.store.database import Database
from backtrail.timeline.index import Entry, Index
from backtrail.timeline.keeper import Keeper
from backtrail.timeline.recorder import Also, Recorder
from backtrail.timeline.scanner import NO_ROOM, Scanner
from backtrail.timeline.writer import Writer


class Committer:
    def __init__(
        self,
        database: Database,
        scanner: Scanner,
        index: Index,
        keeper: Keeper,
        recorder: Recorder,
        writer: Writer,
    ) -> None:
        self._database, self._scanner, self._index = database, scanner, index
        self._keeper, self._recorder, self._writer = keeper, recorder, writer
        self._contents = Contents(database)
        self._broken_off = True  # for all we know

    def commit(self, plan: Plan, also: Also) -> Step:
        if plan.conflicts:
            raise Conflicted(plan.conflicts)
        draft = plan.step
        self._secure(plan)
        self._broken_off = True
        # Durable, so that the old bytes are on the disk before anything replaces them.
        with self._database.transaction(durable=True):
            self._database.put("journal", draft)
        try:
            self._writer.write(draft.changes)
            return self._conclude(draft, also)
        except BaseException:
            with suppress(BacktrailError):  # the journal stays, and `recover` tries again
                self._roll_back(draft)
            raise

    def recover(self) -> None:
        """Settle a commit that broke off, before anything else looks at the files."""
        if not self._broken_off:
            return
        if draft := self._database.get("journal", Step):
            if self._writer.is_complete(draft.changes):
                self._conclude(draft, lambda _: None)
            else:
                self._roll_back(draft)
        self._broken_off = False

    def _secure(self, plan: Plan) -> None:
        """Make sure that the plan still fits, and that the store holds both sides of it."""
        changes = plan.step.changes
        for change in changes:
            if isinstance(change.after, File):
                self._keeper.hold(change.after.content)
        for change in changes:
            if self._scanner.present(change.path) != change.before:
                raise Stale(change.path)
            _check_writable(change)
            if isinstance(change.before, File):
                self._contents.get(change.before.content, change.path)  # whole, and not just listed
            file = change.after
            name = file.content if isinstance(file, File) else ""
            if name in plan.contents and not self._keeper.keep(name, plan.contents[name]):
                raise BacktrailError(
                    f"{change.path} was not changed, because {NO_ROOM}.",
                    "Raise limits.store_mb in the settings file.",
                )
        self._keeper.flush()

    def _conclude(self, draft: Step, also: Also) -> Step:
        covers = self._scanner.ignores.covers
        entries = {c.path: Entry(c.after) for c in draft.changes if covers(c.path)}
        with self._database.transaction():
            self._index.update(entries)
            step = self._recorder.append(draft)
            also(step)
            self._database.put("journal", None)
        self._broken_off = False
        self._scanner.wrote(entries)
        return step

    def _roll_back(self, draft: Step) -> None:
        self._writer.roll_back(draft.changes)
        self._database.put("journal", None)
        self._broken_off = False


def _check_writable(change: Change) -> None:
    """Replacing a file by a rename would get round its being read-only."""
    match change.before, change.after:
        case File(old, mode), File(new, new_mode) if old != new and not (mode | new_mode) & 0o200:
            raise BacktrailError(
                f"{change.path} is read-only, so no file was changed.", "Make it writable first."
            )
