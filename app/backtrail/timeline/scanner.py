"""Finding how the folder differs from the index, and keeping the new contents."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.steps import Change, File, Folder, State, Unkept
from backtrail.settings.config import MB, Limits
from backtrail.timeline.disk import (
    UNREADABLE,
    Disk,
    held_error,
    is_held,
    is_real_folder,
    stamp_of,
    unkept,
)
from backtrail.timeline.ignores import RULE_FILES, Ignores
from backtrail.timeline.index import Entry, Index
from backtrail.timeline.keeper import Keeper
from backtrail.timeline.paths import ancestors, name, outermost
from backtrail.timeline.secrets import Secrets
from backtrail.timeline.walk import IGNORED_FOLDER, UNREADABLE_FOLDER, Listing, is_content, walk

NO_ROOM = "the history is at its size limit"
_CLOSED = (IGNORED_FOLDER, UNREADABLE_FOLDER)
# Ignored files in a folder this full are someone's data set or build output, not loose files.
_CROWD, _CROWD_BYTES = 1000, 50 * MB


@dataclass
class Findings:
    changes: list[Change] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)  # to be written to the index


class Scanner:
    def __init__(
        self,
        disk: Disk,
        index: Index,
        keeper: Keeper,
        limits: Limits,
        read_rules: Callable[[], Ignores],
    ) -> None:
        self._disk, self._index, self._keeper = disk, index, keeper
        self._limits, self._read_rules = limits, read_rules
        self.ignores = read_rules()
        self.secrets = Secrets(disk)
        # Until the first index is complete, a path that it lacks is taken to have been there.
        self.adopting = False
        self.looked_at: set[str] = set()
        self.locked: set[str] = set()  # files that could not be read, and are owed another look
        self._rules_changed = False

    def find(self, paths: Iterable[str]) -> Findings:
        """Look at `paths` and all that is in them; the empty path is the whole project."""
        self._disk.forget()  # the hints may be newer than what was listed
        paths = self._with_other_spellings({*paths, *self.locked})
        if not self._disk.is_folder(""):  # unmounted or moved: that is not every file deleted
            raise BacktrailError(f"{self._disk.root} is gone.", "Open it where it is now.")
        self.locked = set()
        found = self._compare(paths)
        if self._rules_changed and not self.adopting:
            self.ignores = self._read_rules()
            # What was lost from a folder just before it became ignored can still be brought back.
            last = [c for c in found.changes if c.before and not self.ignores.covers(c.path)]
            found = self._compare(paths | {""})
            found.changes = sorted(set(found.changes + last), key=lambda change: change.path)
            self._rules_changed = False
        self._keeper.flush()
        return found

    def wrote(self, paths: Iterable[str]) -> None:
        """Hear of Backtrail's own writes, which no scan will find."""
        for path in paths:
            self.secrets.notice(path)
            self._rules_changed |= name(path) in RULE_FILES

    def present(self, path: str) -> State:
        """What is at `path` now, covered or not, with its bytes in the store."""
        state = self._disk.state(path, lambda path, info: self.capture(path, info).state)
        self._keeper.flush()
        if is_held(state):
            raise held_error(path)
        return state

    def listings(self, top: str = "") -> Iterator[Listing]:
        total = 0
        try:
            for listing in walk(self._disk, self.ignores, top):
                if (total := total + len(listing.files)) > self._limits.files:
                    raise BacktrailError(
                        f"{self._disk.root} holds more than {self._limits.files:,} files.",
                        "Open a smaller folder, name the bulk in a .gitignore file,"
                        " or raise limits.files in the settings file.",
                    )
                yield listing
        except OSError as error:
            raise BacktrailError(f"{self._disk.root} cannot be read: {error.strerror}.") from error

    def refusal(self, path: str, info: os.stat_result, crowded: bool) -> Unkept | None:
        """Why a file's bytes are not kept, if they are not."""
        if info.st_size > self._limits.file_mb * MB:
            return unkept(f"it is larger than {self._limits.file_mb:g} MB", info)
        if info.st_size > self._limits.ignored_file_mb * MB and self.ignores.ruled_out(path):
            return unkept(
                f"it is ignored and larger than {self._limits.ignored_file_mb:g} MB", info
            )
        if crowded and not name(path).startswith(".") and self.ignores.ruled_out(path):
            return unkept("it is ignored, in a very large folder", info)
        return None

    def capture(self, path: str, info: os.stat_result, crowded: bool = False) -> Entry:
        if refusal := self.refusal(path, info, crowded):
            return Entry(refusal, stamp_of(info))
        state, stamp, data = self._disk.read(path, info)
        if isinstance(state, File) and not self._keeper.keep(state.content, data or b""):
            return Entry(unkept(NO_ROOM, info), stamp)
        return Entry(state, stamp)

    def _with_other_spellings(self, paths: set[str]) -> set[str]:
        """A hint is spelled as the writer spelled it, and a save can change a name's case."""
        if not self._disk.has_aliases:
            return paths
        paths = paths | set(map(self._disk.spelled, paths))
        named = {each for path in paths if path for each in (*ancestors(path), path)}
        new = [path for path in named if self._index.state(path) is None]
        return paths.union(self._index.in_any_case(new))

    def _compare(self, paths: set[str]) -> Findings:
        found = Findings()
        sound: dict[str, bool] = {}
        tops = (self._top(path, sound) for path in paths if self.ignores.covers(path))
        for top in outermost(tops):
            self._sweep(top, paths, found)
        if self.adopting:
            self.looked_at.update(paths, found.entries)
        found.changes.sort(key=lambda change: change.path)
        return found

    def _top(self, path: str, sound: dict[str, bool]) -> str:
        """Where to start looking for `path`: at the first folder above it that came or went."""
        for folder in ancestors(path):
            if folder not in sound:
                known = self._index.state(folder)
                recorded = known == Folder() or (known is None and self.adopting)
                sound[folder] = recorded and self._disk.is_folder(folder)
            if not sound[folder]:
                return folder
        return path

    def _sweep(self, top: str, doubted: set[str], found: Findings) -> None:
        known = self._index.stamps(top)

        def take(path: str) -> Entry:
            return Entry(self._index.state(path), known.pop(path)) if path in known else Entry(None)

        # What lies in a folder that is newly ignored, or no longer is, did not come or go.
        flipped: set[str] = set()

        def note(path: str, before: State, entry: Entry) -> None:
            found.entries[path] = entry
            self.secrets.notice(path)
            # A closed folder that opens, moves or goes changes what is to be watched, too.
            is_rule = name(path) in RULE_FILES
            self._rules_changed |= before != entry.state and (is_rule or before in _CLOSED)
            out_of_reach = before == Folder() and entry.state == UNREADABLE_FOLDER
            closed = before in _CLOSED or entry.state in _CLOSED
            if out_of_reach or (closed and self._disk.is_folder(path)):
                flipped.add(path)
                if before is None or before == Folder() or before in _CLOSED:
                    return
            adopted = before is None and self.adopting and path not in self.looked_at
            if before != entry.state and not adopted and flipped.isdisjoint(ancestors(path)):
                found.changes.append(Change(path, before, entry.state))

        for listing in self._listings_at(top):
            if listing.folder:
                state = listing.closed or Folder()
                before = take(listing.folder).state
                if before != state:
                    note(listing.folder, before, Entry(state))
            crowded = is_crowded(listing)
            for path, info in listing.files:
                if known.get(path) == stamp_of(info) and (
                    path not in doubted or isinstance(self._index.state(path), Unkept)
                ):
                    del known[path]
                    self.secrets.notice(path)
                    continue
                (before, stamp), entry = take(path), self.capture(path, info, crowded)
                if is_held(entry.state):  # it stays as it was last seen
                    self.locked.add(path)
                elif _was_over_a_limit(before, info):
                    found.entries[path] = entry
                elif entry != (before, stamp):
                    note(path, before, entry)
        for path in known:
            note(path, self._index.state(path), Entry(None))

    def _listings_at(self, top: str) -> Iterable[Listing]:
        try:
            info = self._disk.stat(top)
        except OSError:
            return [Listing(top, [], UNREADABLE_FOLDER)]
        if info and is_real_folder(info):
            return self.listings(top)
        return [Listing("", [(top, info)])] if info and is_content(info) else []


def is_crowded(listing: Listing) -> bool:
    files = listing.files
    return len(files) > _CROWD or (
        len(files) > 10 and sum(info.st_size for _, info in files) > _CROWD_BYTES
    )


def _was_over_a_limit(before: State, info: os.stat_result) -> bool:
    """Whether this very file was refused. Keeping it now, under a higher limit, is no change."""
    if not isinstance(before, Unkept) or before.why == UNREADABLE:
        return False
    return before == unkept(before.why, info)
