"""Turning what a scan found into steps."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from backtrail.protocol.steps import Change, File, Folder, Step, Unkept
from backtrail.store.contents import Contents, MissingContent
from backtrail.store.database import Database
from backtrail.timeline.git import Bookmark, Git
from backtrail.timeline.index import Entry, Index
from backtrail.timeline.renames import with_renames
from backtrail.timeline.scanner import Findings, Scanner
from backtrail.timeline.steps import Steps
from backtrail.timeline.titles import git_title, title_of
from backtrail.timeline.walk import IGNORED_FOLDER

WHILE_CLOSED = "Changed while Backtrail was closed."
# A person is unlikely to save during a shorter command; during a longer one, nobody can tell.
CERTAIN_SECONDS = 2
Also = Callable[[Step], object]  # stores more, in the same transaction as the step


class Share(NamedTuple):
    """One of the pieces of work that ran together, and the paths that it said it would write."""

    draft: Step
    also: Also
    covers: Callable[[str], bool] = lambda _: True


def _divided(changes: Sequence[Change], shares: Sequence[Share]) -> list[list[Change]]:
    """A folder goes with the first share that has something in it; a stray, with the last."""
    last = len(shares) - 1
    if not last:
        return [list(changes)]
    owners: dict[str, int] = {}
    for number, share in enumerate(shares):
        for change in changes:
            path = change.path if share.covers(change.path) else ""
            while path and path not in owners:
                owners[path], path = number, path.rpartition("/")[0]
    return [[c for c in changes if owners.get(c.path, last) == n] for n in range(last + 1)]


class Recorder:
    def __init__(
        self, database: Database, scanner: Scanner, index: Index, steps: Steps, git: Git
    ) -> None:
        self._database, self._scanner, self._index = database, scanner, index
        self._steps, self._git = steps, git
        self._contents = Contents(database)

    def record_human(self, found: Findings, since: float | None) -> None:
        """`since` is when the changes began, or None if Backtrail was closed."""
        if not found.entries:
            return
        changes = with_renames(found.changes, self._read)
        renamed = {c.renamed_from for c in changes} | {c.path for c in changes if c.renamed_from}
        listed, quiet = [], []
        for change in changes:
            if change.path in renamed or not self._is_ignored(change):
                listed.append(change)
            elif not (isinstance(change.before, Unkept) and isinstance(change.after, Unkept)):
                quiet.append(change)
        drafts = []
        if quiet:
            drafts.append(Step("human", title_of(quiet, self._read), tuple(quiet), quiet=True))
        if listed:
            drafts.append(self._explained(listed, since))
        with self._database.transaction():
            self._index.update(found.entries)
            for draft in drafts:
                self.append(draft)

    def record_save(self, changes: Sequence[Change]) -> None:
        """Of one file, which comes last. The disk may have moved on, so it gets no stamp."""
        title, quiet = title_of(changes, self._read), self._is_ignored(changes[-1])
        with self._database.transaction():
            self._index.update({change.path: Entry(change.after) for change in changes})
            self.append(Step("human", title, tuple(changes), quiet=quiet))

    def record_command(
        self, found: Findings, shares: Sequence[Share], seconds: float, reported: Container[str]
    ) -> list[Step]:
        """The person's part in the `reported` files is known, and has been recorded."""
        changes = with_renames(found.changes, self._read)
        if seconds > CERTAIN_SECONDS:
            changes = [
                replace(c, uncertain=_is_edit(c) and c.path not in reported) for c in changes
            ]
        with self._database.transaction():
            self._index.update(found.entries)
            steps = []
            for share, own in zip(shares, _divided(changes, shares), strict=True):
                steps.append(self.append(replace(share.draft, changes=tuple(own))))
                share.also(steps[-1])
        return steps

    def append(self, draft: Step) -> Step:
        with self._database.transaction():
            if not draft.quiet:
                self.mark_git()
            return self._steps.append(replace(draft, git=self._git.point()))

    def mark_git(self) -> None:
        """What Git has done so far explains no later step."""
        if (bookmark := self._git.bookmark()) != self._bookmark():
            self._database.put("git", bookmark)

    def _read(self, content: str, path: str) -> bytes:
        """For titles and renames only, so a damaged content must not stop the recording."""
        try:
            return self._contents.get(content, path)
        except MissingContent:
            return b""

    def _bookmark(self) -> Bookmark:
        return self._database.get("git", Bookmark) or Bookmark()

    def _is_ignored(self, change: Change) -> bool:
        if Folder() in (change.before, change.after):
            return False
        return change.before == IGNORED_FOLDER or self._scanner.ignores.ignored(change.path)

    def _explained(self, changes: Sequence[Change], since: float | None) -> Step:
        """The person's step, named for the Git operation behind it if there was one."""
        bookmark, git = self._bookmark(), self._git
        start = 0 if since is None else since - 2  # Git's log has whole seconds
        moves = [move for move in git.moves_since(bookmark) if move.time >= start]
        commits: list[str] = []
        if moves and moves[0].old != moves[-1].new:
            old, new = moves[0].old, moves[-1].new
            if git.differing(old, new).isdisjoint(change.path for change in changes):
                moves = []
            elif since is None or git_title(moves):
                commits = git.commits(old, new)
        else:  # checkouts that end where they began changed nothing
            moves = [move for move in moves if not move.message.startswith("checkout")]
        title = git_title(moves)
        stash_growth = git.bookmark().stash_log - bookmark.stash_log
        if stash_growth and git.stashed_at() >= start and not commits:
            title = "Git: stash" if stash_growth > 0 else "Git: pop the stash"
        detail = "\n".join([WHILE_CLOSED] * (since is None) + commits)
        if title:
            return Step("human", title, tuple(changes), "git", detail=detail)
        return Step("human", title_of(changes, self._read), tuple(changes), detail=detail)


def _is_edit(change: Change) -> bool:
    return isinstance(change.before, File) and isinstance(change.after, File)
