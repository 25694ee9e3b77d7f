"""One folder's timeline, and the one way to change its files: make a plan, then commit it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event
from backtrail.protocol.plans import Choices, Plan, Redo, Replay, Restore, Undo
from backtrail.protocol.steps import Change, File, Folder, State, Step
from backtrail.settings.config import Limits
from backtrail.store.contents import Contents
from backtrail.store.database import Database
from backtrail.timeline import exchange
from backtrail.timeline.git_commit import GitCommit
from backtrail.timeline.past import Past
from backtrail.timeline.planner import Planner
from backtrail.timeline.recorder import Also
from backtrail.timeline.review import Review
from backtrail.timeline.scanner import NO_ROOM
from backtrail.timeline.taking_back import TakingBack, check_kept
from backtrail.timeline.titles import title_of
from backtrail.timeline.tracker import Tracker


class Timeline:
    """Thread-safe, and blocking: call it from a worker thread."""

    def __init__(
        self, root: Path, database: Database, limits: Limits, emit: Callable[[Event], None]
    ) -> None:
        self.root, self.database = root, database
        self.tracker = Tracker(root, database, limits, emit)
        self.steps, self.secrets = self.tracker.steps, self.tracker.scanner.secrets
        self.buffers = self.tracker.buffers
        self.contents, self.past = Contents(database), Past(database)
        self.review = Review(self.steps, self.contents, self.secrets)

    def look(self, path: str) -> State:
        """What is at `path` now. If the person has changed it, that is recorded first."""
        with self.tracker.exclusive():
            state = self.tracker.scanner.present(path)
            if state not in (Folder(), self.tracker.index.state(path)):
                self.tracker.record([path])
            return state

    def apply(
        self,
        draft: Step,
        contents: Mapping[str, bytes] = {},
        choices: Choices = Choices(),
    ) -> Plan:
        """Merge a draft's changes with the files as they are. It gets a title if it has none."""
        with self.tracker.exclusive():
            planner = self._planner(choices)
            planner.contents |= contents
            planner.apply(draft.changes)
            plan = planner.plan(draft)
            title = draft.title or title_of(plan.step.changes, planner.read)
            return replace(plan, step=replace(plan.step, title=title))

    def plan(self, request: Undo | Redo | Restore | Replay, choices: Choices = Choices()) -> Plan:
        with self.tracker.caught_up():
            planner = self._planner(choices)
            match request:
                case Undo():
                    return self._taking_back().undo(planner, request)
                case Redo():
                    return self._taking_back().redo(planner)
                case Restore(step):
                    return self._taking_back().restore(planner, step)
                case Replay(file):
                    return exchange.replay(Path(file), planner, self.tracker.scanner.ignores)

    def plan_rewind(
        self, back: Sequence[int], forth: Sequence[int], to: str, choices: Choices = Choices()
    ) -> Plan:
        with self.tracker.caught_up():
            return self._taking_back().rewind(self._planner(choices), back, forth, to)

    def plan_switch(
        self,
        leaving: Sequence[int],
        offered: int,
        changes: Sequence[Change],
        to: str,
        choices: Choices = Choices(),
    ) -> Plan:
        """Take steps back, and apply in their place changes that were `offered` after that step."""
        with self.tracker.caught_up():
            return self._taking_back().switch(self._planner(choices), leaving, offered, changes, to)

    def read(self, file: File, path: str, plan: Plan) -> bytes:
        data = plan.contents.get(file.content)
        return self.contents.get(file.content, path) if data is None else data

    def commit(self, plan: Plan, also: Also = lambda _: None) -> Step:
        """Raises Conflicted, Stale or Unsaved, having written nothing, if the plan does not fit."""
        with self.tracker.caught_up([change.path for change in plan.step.changes]):
            self._taking_back().check_current(plan.step)
            if plan.step.kind != "tried":  # a trial's lines must go, whatever was typed meanwhile
                self.buffers.check(plan.step.changes)
            return self.tracker.committer.commit(plan, also)

    def keep(self, changes: Sequence[Change], contents: Mapping[str, bytes]) -> None:
        """Store both sides of changes that may be applied much later, such as an option's."""
        sides = (side for change in changes for side in (change.before, change.after))
        with self.tracker.exclusive():
            self.contents.pin(side.content for side in sides if isinstance(side, File))
            if not all(self.tracker.keeper.keep(name, data) for name, data in contents.items()):
                raise BacktrailError(f"That cannot be kept, because {NO_ROOM}.")
            self.tracker.keeper.flush()

    def export(self, ids: Sequence[int], file: Path) -> list[str]:
        """Export those steps, or all. Returns the paths that were left out."""
        steps = self.steps.among(ids) if ids else self.steps.where("size AND NOT quiet")
        if not steps:
            raise BacktrailError("There is no step to export.")
        check_kept(steps)
        return exchange.export(steps, file, self.contents, self.secrets)

    def commit_to_git(self, ids: Sequence[int], message: str) -> tuple[str, list[str]]:
        """Returns the commit's short hash, and the paths that were left out."""
        ignores = self.tracker.scanner.ignores
        committing = GitCommit(self.tracker.git, str(self.root), self.contents, ignores)
        return committing.commit(self.steps.among(ids), message)

    def _planner(self, choices: Choices) -> Planner:
        tracker = self.tracker
        present, inside = tracker.scanner.present, tracker.writer.inside
        return Planner(present, inside, self.contents, choices, tracker.disk)

    def _taking_back(self) -> TakingBack:
        return TakingBack(self.steps, self.tracker.git, self.tracker.index.ignored_folders)
