"""Undo, redo, restore and rewind: which changes each one applies, and what to ask first."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Plan, Stale, Undo
from backtrail.protocol.steps import Change, Hunk, Kind, Step
from backtrail.protocol.value import counted
from backtrail.timeline.changes import inverse, net
from backtrail.timeline.git import Git
from backtrail.timeline.picks import divide
from backtrail.timeline.planner import Planner
from backtrail.timeline.steps import Steps

_REDOABLE = "kind IN ('undo', 'restore', 'rewind', 'switch')"


class TakingBack:
    def __init__(self, steps: Steps, git: Git, ignored_folders: Callable[[], list[str]]) -> None:
        self._steps, self._git, self._ignored_folders = steps, git, ignored_folders

    def undo(self, planner: Planner, request: Undo) -> Plan:
        if request.steps:
            steps = self._steps.among(request.steps)
        elif not (steps := self._newest("author != 'human' AND size")):
            raise BacktrailError(
                "No step of the model's or of a command's is in effect.",
                "To undo one of your own, name it.",
            )
        if request.hunks:
            return self._undo_part(planner, steps, request.hunks)
        if not (in_effect := [step for step in steps if not step.undone]):
            raise BacktrailError(
                f"{_named(steps)} already undone.", "A file that was left out can be undone alone."
            )
        if not any(step.changes or step.takes_back for step in in_effect):
            raise BacktrailError("No recorded file was changed there, so there is nothing to undo.")
        self._move(planner, in_effect, ())
        title = in_effect[0].title if len(in_effect) == 1 else counted(len(in_effect), "step")
        return self._plan(planner, "undo", f"Undo: {title}", in_effect)

    def redo(self, planner: Planner) -> Plan:
        if not (steps := self._newest(_REDOABLE)):
            raise BacktrailError("There is nothing to redo.")
        self._move(planner, steps, ())
        title = steps[0].title
        title = f"Redo: {title[6:]}" if steps[0].kind == "undo" else f"Undo: {title}"
        return self._plan(planner, "redo", title, steps)

    def restore(self, planner: Planner, last: int) -> Plan:
        title = f"after {self._steps.get(last).title}" if last else "the first opening"
        if not (later := self._steps.between(last)):
            raise BacktrailError("The folder is already as it was after that step.")
        # A pruned change to an ignored file costs only that file, and is named below.
        lost = {path for step in later if step.pruned and step.quiet for path in step.paths}
        check_kept([step for step in later if not step.quiet])
        changes = net(change for step in later for change in step.changes)
        planner.apply(inverse([change for change in changes if change.path not in lost]))
        planner.uncovered |= dict.fromkeys(lost, "its old content was pruned")
        plan = self._plan(planner, "restore", f"Restore to {title}", later)
        touched = set(plan.step.paths)
        # An undone step counts too, since a file of it may have been left out of its undo.
        own = {
            path
            for step in (*later, *self._steps.among([n for n in plan.step.takes_back if n <= last]))
            if step.author == "human" and step.kind in ("edit", "git")
            for path in touched.intersection(step.paths)
        }
        if not own:
            return plan
        question = f"This takes back your own changes to {_listed(sorted(own))}."
        return replace(plan, confirm=(*plan.confirm, question))

    def rewind(self, planner: Planner, back: Sequence[int], forth: Sequence[int], to: str) -> Plan:
        """Leave one branch's steps, and put another's in effect again."""
        leaving = self._leaving(back)
        # What the person undid on that branch by itself stays undone.
        by_hand = self._undone_by_hand() if forth else set()
        joining = [s for s in self._steps.among(forth) if s.undone and s.id not in by_hand]
        self._move(planner, leaving, joining)
        return self._plan(planner, "rewind", f"Rewind to {to}", leaving, joining)

    def switch(
        self,
        planner: Planner,
        back: Sequence[int],
        offered: int,
        changes: Sequence[Change],
        to: str,
    ) -> Plan:
        leaving = self._leaving(back)
        self._move(planner, leaving, ())
        moved = {step.id for step in leaving}
        planner.apply(changes, self._follower(Step("model", to, id=offered), moved))
        return self._plan(planner, "switch", f"Switch to: {to}", leaving)

    def check_current(self, draft: Step) -> None:
        """Refuse a plan whose steps were taken back, or brought back, since it was made."""
        for step in self._steps.among({*draft.takes_back, *draft.brings_back}):
            if step.undone == (step.id in draft.takes_back):
                raise Stale(f"Step {step.id}")

    def _newest(self, condition: str) -> list[Step]:
        return self._steps.where(f"{condition} AND NOT undone", newest=1)

    def _leaving(self, back: Sequence[int]) -> list[Step]:
        """Taking back a switch brings back the option before it, so the whole chain has to go."""
        leaving: list[Step] = []
        revived: set[int] = set()
        for step in reversed(self._steps.among(back)):
            if not step.undone or step.id in revived:
                leaving.append(step)
                revived.update(step.takes_back)
        return leaving[::-1]

    def _undone_by_hand(self) -> set[int]:
        switches = {step.id for step in self._steps.where("kind = 'switch'")}
        return {
            taken
            for step in self._steps.where("kind IN ('undo', 'redo') AND NOT undone")
            for taken in step.takes_back
            if step.kind == "undo" or taken in switches
        }

    def _move(self, planner: Planner, back: Sequence[Step], forth: Sequence[Step]) -> None:
        check_kept([*back, *forth])
        moved = {step.id for step in (*back, *forth)}
        for step in reversed(back):
            planner.apply(inverse(step.changes), self._follower(step, moved))
        for step in forth:
            certain = [replace(change, uncertain=False) for change in step.changes]
            planner.apply(certain, self._follower(step, moved, forward=True))

    def _follower(self, step: Step, moved: set[int], forward: bool = False) -> Callable[[str], str]:
        """Gives the name that a file of `step` has since been given."""

        def follow(path: str) -> str:
            after = step.id
            while rename := next(
                (
                    (later, renamed)
                    for later, renamed in self._steps.renames_of(path, after)
                    if later not in moved and not cancelled(later)
                ),
                None,
            ):
                after, path = rename
            return path

        def cancelled(rename: int) -> bool:
            """Going forth, the rewind that left these steps has already reversed their renames."""
            later = self._steps.get(rename) if forward else None
            return bool(later and moved.intersection((*later.takes_back, *later.brings_back)))

        return follow

    def _undo_part(self, planner: Planner, steps: Sequence[Step], picks: Sequence[Hunk]) -> Plan:
        if len(steps) > 1:
            raise BacktrailError("Files and hunks are undone one step at a time.", "Name one step.")
        check_kept(steps)
        step = steps[0]
        picked, rest = divide(step, picks, planner)
        follow = self._follower(step, set())
        planner.apply(inverse(picked), follow)
        title = next((part.title for part in step.parts if set(part.hunks) == set(picks)), None)
        plan = self._plan(planner, "undo", f"Undo: {title or _of(picks, step)}", steps)
        if not plan.step.changes and not plan.conflicts and not planner.uncovered:
            raise BacktrailError("That is already undone.")
        remainder = planner.fork()
        remainder.apply(inverse(rest), follow)
        if remainder.finish() or remainder.conflicts:  # the step stays in effect
            return replace(plan, step=replace(plan.step, takes_back=(), brings_back=()))
        return plan

    def _plan(
        self,
        planner: Planner,
        kind: Kind,
        title: str,
        back: Sequence[Step],
        forth: Sequence[Step] = (),
    ) -> Plan:
        undone: dict[int, bool] = {}
        for step in reversed(back):  # taking back an undo reverses what it did to other steps
            undone |= dict.fromkeys(step.takes_back, False) | dict.fromkeys(step.brings_back, True)
            undone[step.id] = True
        for step in forth:
            undone |= dict.fromkeys(step.takes_back, True) | {step.id: False}
        known = {step.id: step for step in (*back, *forth)}
        known |= {step.id: step for step in self._steps.among(undone.keys() - known.keys())}
        flipped = [step for step in sorted(undone) if known[step].undone != undone[step]]
        plan = planner.plan(
            Step(
                "human",
                title,
                kind=kind,
                takes_back=tuple(step for step in flipped if undone[step]),
                brings_back=tuple(step for step in flipped if not undone[step]),
            )
        )
        confirm, notes = self._across_git([*back, *forth]), list(plan.notes)
        if planner.uncertain:
            confirm.append(
                f"{_listed(sorted(planner.uncertain))} changed during a long command,"
                " so the change may be yours."
            )
        if commands := list(dict.fromkeys(f"`{s.command}`" for s in back if s.command)):
            folders = f" ({_listed(names)})" if (names := self._ignored_folders()) else ""
            notes.append(
                f"Not covered: whatever {_listed(commands)} did outside the project, to Git,"
                f" or in ignored folders{folders}."
            )
        if any(step.kind == "git" for step in back):
            notes.append("Only files go back. Git's branch, commits and stash stay as they are.")
        return replace(plan, confirm=tuple(confirm), notes=tuple(notes))

    def _across_git(self, steps: Sequence[Step]) -> list[str]:
        now = self._git.point()
        for then in {step.git for step in steps if step.changes}:
            if now and then and not self._git.continues(then, now):
                if then.branch == now.branch:
                    return ["Git has rebased, reset or amended since that was recorded."]
                here, there = (point.branch or "a detached HEAD" for point in (now, then))
                return [f"That was recorded on {there}, and Git is now on {here}."]
        return []


def check_kept(steps: Sequence[Step]) -> None:
    if pruned := [step for step in steps if step.pruned]:
        raise BacktrailError(
            f"{_named(pruned)} pruned to keep the history within its limit.", "Nothing was changed."
        )


def _of(picks: Sequence[Hunk], step: Step) -> str:
    what = counted(len(picks), "hunk") if picks[0].number else _listed([p.path for p in picks])
    return f"{what} of “{step.title}”"


def _named(steps: Sequence[Step]) -> str:
    ids = _listed([str(step.id) for step in steps])
    return f"Step {ids} was" if len(steps) == 1 else f"Steps {ids} were"


def _listed(names: Sequence[str], most: int = 8) -> str:
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
