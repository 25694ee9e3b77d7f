"""Committing a plan: all of it or none, across a crash too."""

from collections.abc import Callable

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, Trouble
from backtrail.protocol.plans import Conflicted, Plan, Stale
from backtrail.protocol.steps import Change, File, Step
from backtrail.protocol.value import printable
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
        emit: Callable[[Event], None],
    ) -> None:
        self._database, self._scanner, self._index = database, scanner, index
        self._keeper, self._recorder, self._writer = keeper, recorder, writer
        self._contents, self._emit = Contents(database), emit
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
            self._roll_back(draft)  # if that fails too, the journal stays for `recover`
            raise

    def recover(self) -> None:
        """Put back a commit that broke off, before anything else looks at the files.

        Even one that wrote every file: what was to be stored with its step, such as a tool's
        result or a chat's new place, is gone.
        """
        if not self._broken_off:
            return
        if draft := self._database.get("journal", Step):
            self._roll_back(draft)
            self._emit(Trouble(f"“{printable(draft.title)}” broke off, and was put back."))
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
        try:
            self._writer.roll_back(draft.changes)
        except BacktrailError as error:
            raise BacktrailError(
                f"A change broke off, and cannot be put back yet. {error.cause}",
                "Mend that, and it will be.",
            ) from error
        self._database.put("journal", None)
        self._broken_off = False


def _check_writable(change: Change) -> None:
    """Replacing a file by a rename would get round its being read-only."""
    match change.before, change.after:
        case File(old, mode), File(new, new_mode) if old != new and not (mode | new_mode) & 0o200:
            raise BacktrailError(
                f"{change.path} is read-only, so no file was changed.", "Make it writable first."
            )
