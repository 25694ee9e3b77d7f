"""What can be done with the selected steps."""

from asyncio import iscoroutine
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from backtrail.gui.actions import action, add_item, context_menu, file_dialog
from backtrail.gui.chat.fork_cards import SWITCHES
from backtrail.gui.review.pane import ReviewPane
from backtrail.gui.review.scopes import in_effect, net_reader
from backtrail.gui.tasks import Tasks
from backtrail.gui.timeline.entries import (
    AUTHORS,
    GroupEntry,
    OptionEntry,
    PartEntry,
    StepEntry,
    status,
    when,
)
from backtrail.gui.timeline.pane import TimelinePane
from backtrail.project import Project
from backtrail.protocol.errors import ModelError, NoRepository
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.plans import Redo, Replay, Request, Restore, Undo
from backtrail.protocol.steps import Hunk, Step
from backtrail.protocol.value import counted
from backtrail.timeline.changes import sum_of


class StepCommands:
    def __init__(
        self,
        owner: QWidget,
        project: Project,
        tasks: Tasks,
        timeline: TimelinePane,
        review: ReviewPane,
        model: Callable[[], ModelChoice],
    ) -> None:
        self._owner, self._project, self._history = owner, project, project.history
        self._tasks, self._timeline, self._review, self._model = tasks, timeline, review, model

        def command(group: str, text: str, run: Callable[[], object], keys: str = "") -> QAction:
            def start() -> None:
                if iscoroutine(work := run()):
                    tasks.start(work)

            return action(owner, text, start, keys, f"Timeline/{group}")

        self.switch_wanted: Callable[[str, int, bool], object] = lambda *_: None
        self.further: list[QAction] = []  # others' commands for the selection
        self.undo_last = command(
            "last", "Undo the model's last step…", lambda: self.propose(Undo()), "Ctrl+Alt+Z"
        )
        self.redo = command("last", "Redo…", lambda: self.propose(Redo()), "Ctrl+Alt+Shift+Z")
        self.undo = command("undo", "Undo…", self._undo, "Ctrl+U")
        self.bring_back = command("undo", "Bring back…", self._bring_back)
        self.undo_turn = command("undo", "Undo the whole turn…", self._undo_turn)
        self.restore = command("undo", "Restore the folder to here…", self._restore)
        self.compare = command("read", "Compare", self._compare)
        self.label = command("read", "Label…", self._label, "F2")
        self.summarise = command("read", "Summarise", self._summarise)
        self.split = command("read", "Split into parts", self._split)
        self.commit = command("share", "Commit to Git…", self._commit)
        self.export = command("share", "Export…", lambda: self._export(self._ids()))
        self.export_all = command("share", "Export all steps…", lambda: self._export(()))
        self.replay = command("share", "Replay an export…", self._replay)
        command("turns", "Collapse all turns", lambda: timeline.collapse_all(True))
        command("turns", "Expand all turns", lambda: timeline.collapse_all(False))

        timeline.selection_changed.connect(self.show_selection)
        timeline.graph.undo_wanted.connect(self.undo.trigger)
        timeline.graph.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        timeline.graph.customContextMenuRequested.connect(
            lambda point: self._fill(context_menu(owner)).popup(timeline.graph.mapToGlobal(point))
        )
        timeline.undo.follow(self.undo_last)
        timeline.redo.follow(self.redo)
        review.undo.follow(self.undo)
        review.more.opens(self._fill)
        review.diff.undo_wanted.connect(self._undo_hunk)
        review.diff.history_wanted.connect(timeline.show_file)
        self.enable()

    def propose(self, request: Request) -> None:
        """Show the plan. It is committed from there."""

        async def show() -> None:
            self._review.show_plan(await self._project.plan(request))
            self.label.setEnabled(False)  # its shortcut would put the plan away

        self._tasks.banner.hide()
        self._tasks.start(show(), "plan")

    async def reveal(self, step: int) -> None:
        await self._timeline.reveal(step)

    def show_selection(self) -> None:
        steps, show = self.steps(), self._review.show_changes
        self.enable()
        match self._timeline.graph.selected_rows():
            case [OptionEntry(fork=fork, number=number) as entry]:
                option = fork.options[number - 1]
                show(entry.title, f"Option {number} · {option.why}", option.changes)
            case [PartEntry(step=step, number=number) as entry]:
                paths = {hunk.path for hunk in step.parts[number - 1].hunks}
                paths |= {c.renamed_from or "" for c in step.changes if c.path in paths}
                changes = [change for change in step.changes if change.path in paths]
                hunks = step.parts[number - 1].hunks
                show(entry.title, f"Part {number} of step {step.id}", changes, True, hunks)
            case [GroupEntry() as header]:
                self._show_turn(header)
            case [StepEntry(step=step)]:
                show(step.title, _facts(step), step.changes, not step.pruned)
            case _ if steps:
                rounds = sum_of(steps)
                title, facts = counted(len(steps), "step"), "What they changed together"
                if len(rounds) > 1:
                    facts = "Other steps lie between these. This is the newest run of them."
                show(title, facts, rounds[-1])
            case _:
                self._review.show_nothing()

    def enable(self) -> None:
        steps = self.steps()
        one = steps[0] if len(steps) == 1 else None
        changed = [step for step in steps if step.changes]
        undoable = [step for step in steps if step.changes or step.takes_back]
        self.undo.setEnabled(any(not (step.undone or step.pruned) for step in undoable))
        self.bring_back.setVisible(bool(one and one.undone))
        self.undo_turn.setEnabled(bool(one and one.turn))
        self.compare.setText("Compare with now" if one else "Compare the first with the last")
        for each in (self.restore, self.label):
            each.setEnabled(one is not None)
        self.split.setEnabled(bool(one and changed))
        self.compare.setEnabled(bool(steps))
        for each in (self.summarise, self.commit, self.export):
            each.setEnabled(bool(changed))

    def _fill(self, menu: QMenu) -> QMenu:
        match self._timeline.graph.selected_rows():
            case [OptionEntry(fork=fork, number=number, waiting=False)]:
                for text, keep in SWITCHES:
                    add_item(menu, text, partial(self.switch_wanted, fork.call, number, keep))
                return menu
        menu.addActions([self.undo, self.bring_back, self.undo_turn, self.restore])
        menu.addSeparator()
        menu.addActions([self.compare, self.label, self.summarise, self.split])
        menu.addSeparator()
        menu.addActions([*self.further, self.commit, self.export])
        return menu

    def steps(self) -> list[Step]:
        """The selected steps, oldest first. A header stands for the listed steps of its turn."""
        steps: dict[int, Step] = {}
        for entry in self._timeline.graph.selected_rows():
            if isinstance(entry, GroupEntry):
                steps |= {step.id: step for step in self._timeline.steps_in(entry)}
            elif not isinstance(entry, OptionEntry):
                steps[entry.step.id] = entry.step
        return [steps[number] for number in sorted(steps)]

    def _ids(self) -> tuple[int, ...]:
        """With all of a selected turn, listed or not."""
        selected = self._timeline.graph.selected_rows()
        turns = [entry.turn.steps for entry in selected if isinstance(entry, GroupEntry)]
        return tuple(sorted({step.id for step in self.steps()}.union(*turns)))

    def _show_turn(self, header: GroupEntry) -> None:
        async def load() -> None:
            steps = await self._history.steps(header.turn.steps)
            standing = in_effect(steps)
            shown = standing or [step for step in steps if step.changes]
            await self._review.changes.load(net_reader(self._history, shown), bool(standing))

        facts = [header.turn.noun, counted(len(header.turn.steps), "step"), when(header.steps[0])]
        facts += [fact.text for fact in header.outcome()]
        self._review.show_heading(header.title, " · ".join(facts))
        self._tasks.start(load(), "review")

    def _undo(self) -> None:
        selected = self._timeline.graph.selected_rows()
        parts = [entry for entry in selected if isinstance(entry, PartEntry)]
        hunks = [hunk for part in parts for hunk in part.step.parts[part.number - 1].hunks]
        self.propose(Undo(self._ids(), tuple(hunks) if parts == selected else ()))

    async def _bring_back(self) -> None:
        """Undo what undid it."""
        if taker := await self._history.taker_of(self._ids()[0]):
            self.propose(Undo((taker,)))

    def _undo_hunk(self, hunk: Hunk) -> None:
        self.propose(Undo(self._ids(), (hunk,)))

    async def _undo_turn(self) -> None:
        self.propose(Undo(tuple(step.id for step in await self._history.group(self.steps()[0]))))

    def _restore(self) -> None:
        self.propose(Restore(self._ids()[-1]))

    async def _compare(self) -> None:
        first, *others = self._ids()
        changes = await self._history.between(first, others[-1] if others else None)
        title = f"After step {first} → " + (f"after step {others[-1]}" if others else "now")
        facts = "All that changed in between" if changes else "There is no difference."
        self._review.show_changes(title, facts, changes)

    def _label(self) -> None:
        step = self.steps()[0]
        self.show_selection()
        self._review.form.ask(
            f"A name to find step {step.id} by.",
            "Label",
            step.label,
            lambda text: self._history.label(step.id, text),
        )

    async def _summarise(self) -> None:
        ids, model = self._ids(), self._model()
        self.show_selection()
        self._review.show_summary("*Summarising…*")
        text = ""
        try:
            text = await self._history.summary(ids, model)
        finally:
            if ids == self._ids():
                self._review.show_summary(text)

    async def _split(self) -> None:
        step, model = self._ids()[0], self._model()
        self._tasks.banner.tell(f"The model is splitting step {step}…")
        parts = await self._history.split(step, model)
        self._tasks.banner.tell(f"Step {step} has {len(parts)} parts. Each can be undone alone.")

    async def _commit(self) -> None:
        ids, form = self._ids(), self._review.form

        async def commit(message: str) -> None:
            name, left_out = await self._history.commit_to_git(ids, message)
            self._done(f"Committed {name}.", left_out)

        if await self._history.git_point() is None:
            raise NoRepository
        draft = await self._history.commit_message(ids, None)
        self.show_selection()
        which = f"step {ids[0]}" if len(ids) == 1 else f"{len(ids)} steps, from step {ids[0]},"
        advice = f"Commit the changes of {which} alone. Your hooks will run."
        form.ask(advice, "Commit", draft, commit, long=True)
        try:
            better = await self._history.commit_message(ids, self._model())
        except ModelError:
            return  # the plain draft stands
        if form.isVisible() and ids == self._ids() and form.lines.toPlainText() == draft:
            form.lines.setPlainText(better)
            form.lines.document().setModified(False)

    def _export(self, ids: tuple[int, ...]) -> None:
        async def export(file: Path) -> None:
            self._done(f"Exported to {file}.", await self._history.export(ids, file))

        mode = QFileDialog.FileMode.AnyFile
        dialog = file_dialog(
            self._owner, "Export steps", mode, lambda f: self._tasks.start(export(f))
        )
        dialog.selectFile(f"{self._project.root.name}.backtrail")

    def _replay(self) -> None:
        mode = QFileDialog.FileMode.ExistingFile
        file_dialog(self._owner, "Replay an export", mode, lambda f: self.propose(Replay(str(f))))

    def _done(self, text: str, left_out: list[str]) -> None:
        if left_out:
            text += f" Left out, as secret, ignored or not kept: {', '.join(left_out)}."
        self._tasks.banner.tell(text, "warning" if left_out else "accent")


def _facts(step: Step) -> str:
    facts = [f"Step {step.id}", AUTHORS[step.author], when(step), status(step)[0], step.label]
    facts += [f"on {step.git.branch}"] if step.git and step.git.branch else []
    unchanged = "No file changed." * (not step.changes)
    detail = step.detail.split("\n")[:8]
    return "\n".join(filter(None, [" · ".join(filter(None, facts)), *detail, unchanged]))
