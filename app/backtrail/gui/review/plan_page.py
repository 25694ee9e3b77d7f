"""A plan, before anything is written: its files, its conflicts and what it does not cover."""

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from backtrail.gui.review.diff_view import DiffView
from backtrail.gui.review.loading import load_diff
from backtrail.gui.tasks import Tasks
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    CodeBox,
    Elided,
    clear,
    column,
    frame,
    label,
    named,
    note,
    row,
    scrolling,
    shortened,
    visible,
)
from backtrail.project import Project
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Choices, Choose, Conflict, Plan, Stale
from backtrail.protocol.value import counted
from backtrail.timeline.changes import shown
from backtrail.timeline.titles import verb_of

_MOST_CONFLICTS, _MOST_CLASHES = 5, 10  # shown at once; settling some brings up the next
_VERBS = {"option": "Choose"}


class PlanPage(QFrame):
    finished = Signal(object)  # the Step that it made, or None
    committed = Signal(object)  # the Plan
    conflicted = Signal()  # or no longer

    def __init__(
        self, project: Project, tasks: Tasks, hand_over: Callable[[Plan], Awaitable[None]]
    ) -> None:
        super().__init__()
        self._project, self._tasks, self._hand_over = project, tasks, hand_over
        self.plan: Plan | None = None
        self._choices = Choices()
        self._paths: list[str] = []
        self.has_had_conflicts = False
        self._title, self._summary = (
            label(role="heading", wrap=True),
            label(role="muted", wrap=True),
        )
        self.files = named(QListWidget(), "Files to change")
        self.files.setUniformItemSizes(True)
        self.files.itemChanged.connect(self._tick)
        self.remarks = column()
        top = column(self._title, self._summary, self.files, self.remarks, STRETCH, margins=16)
        self._top = scrolling(top)
        self.diff = DiffView()
        self.confirm = Button("", lambda: tasks.start(self._commit()), "primary")
        self.cancel = Button("Cancel", lambda: self.finished.emit(None))
        self._foot = frame(
            row(STRETCH, self.cancel, self.confirm, margins=(16, 12, 16, 12)), "foot"
        )
        self._content = column(self._top, self.diff, self._foot, spacing=0)
        self.setLayout(self._content)

    def begin(self, plan: Plan) -> None:
        self._choices = Choices()
        entries = {file.path: verb_of(file) for file in shown(plan.step.changes)}
        entries |= {conflict.path: "Conflict in" for conflict in plan.conflicts}
        self._paths, self.has_had_conflicts = list(entries), bool(plan.conflicts)
        self.files.clear()
        for path, verb in entries.items():
            item = QListWidgetItem(visible(f"{verb} {path}"))
            item.setCheckState(Qt.CheckState.Checked)
            self.files.addItem(item)
        self.files.setFixedHeight(min(len(entries), 6) * max(self.files.sizeHintForRow(0), 24))
        self._show(plan)

    def _show(self, plan: Plan) -> None:
        self.plan = plan
        self._title.setText(visible(shortened(plan.step.title.replace("`", ""), 160)))
        self._summary.setText(self._summary_of(plan))
        clear(self.remarks)
        for text in plan.confirm:
            self.remarks.addWidget(note(text, "warning"))
        more = [f"And {len(plan.notes) - 20:,} more that are not covered."] * (len(plan.notes) > 20)
        if plan.notes:
            self.remarks.addWidget(note("\n".join([*plan.notes[:20], *more]), "accent"))
        for conflict in plan.conflicts[:_MOST_CONFLICTS]:
            self.remarks.addWidget(self._card(plan, conflict))
        verb = _VERBS.get(plan.step.kind, plan.step.kind.capitalize())
        self.confirm.setText(f"{verb} anyway" if plan.confirm else verb)
        everything_left_out = bool(self._paths) and len(self._choices.leave_out) == len(self._paths)
        self.confirm.setEnabled(not plan.conflicts and not everything_left_out)
        self.diff.setVisible(not plan.conflicts)
        self._content.setStretch(0, int(bool(plan.conflicts)))
        self._content.setStretch(1, 1)
        self._fit()
        self.conflicted.emit()
        loading = load_diff(self.diff, self._project.history, plan.step.changes, plan.contents)
        self._tasks.start(loading, "plan diff")

    def _summary_of(self, plan: Plan) -> str:
        if plan.conflicts:
            return f"{counted(len(plan.conflicts), 'conflict')} to settle. Nothing is written yet."
        if not (count := len(shown(plan.step.changes))):
            return "No file will change."
        return f"{counted(count, 'file')} will change as shown. You can take this back too."

    def _fit(self) -> None:
        """Without conflicts, the diff gets all the room that the remarks do not need."""
        top, most = self._top.widget(), self.height()
        if top and self.plan and not self.plan.conflicts:
            for index in range(self.remarks.count()):  # they count only once they are shown
                if (item := self.remarks.itemAt(index)) and (widget := item.widget()):
                    widget.show()
            self._top.setFixedHeight(min(top.heightForWidth(self.width()), most // 2))
        else:
            self._top.setMinimumHeight(0)
            self._top.setMaximumHeight(1 << 20)

    def resizeEvent(self, event: object) -> None:
        self._fit()

    def _card(self, plan: Plan, conflict: Conflict) -> QFrame:
        choosing = isinstance(plan.request, Choose) or plan.step.kind in ("replay", "switch")
        content = column(Elided(f"{conflict.path}: {conflict.why}", "strong"), margins=12)
        for clash in conflict.clashes[:_MOST_CLASHES]:
            sides = row()
            for caption, text, role in (
                (f"MINE, AT LINE {clash.line}", clash.mine, "mine"),
                ("THE CHANGE" if choosing else "TAKEN BACK", clash.theirs, "theirs"),
            ):
                box = CodeBox(text[:20_000] or "(no lines)", role, most_lines=12)
                sides.addLayout(column(label(caption, "caption"), box, STRETCH, spacing=4), 1)
            content.addLayout(sides)
        if (hidden := len(conflict.clashes) - _MOST_CLASHES) > 0:
            content.addWidget(label(f"And {counted(hidden, 'more overlap')}.", "muted"))
        take = Button(
            "Take the change" if choosing else "Take back",
            partial(self._choose, "take_back", conflict.path),
        )
        take.setEnabled(conflict.can_take)
        keep = Button("Keep mine", partial(self._choose, "keep_mine", conflict.path))
        ask = Button("Ask the model", lambda: self._tasks.start(self._ask_model(plan)))
        content.addLayout(row(keep, take, STRETCH, ask))
        return frame(content, "card")

    def _tick(self, item: QListWidgetItem) -> None:
        path = self._paths[self.files.row(item)]
        self._choose("leave_out", path, item.checkState() != Qt.CheckState.Checked)

    def _choose(self, how: str, path: str, chosen: bool = True) -> None:
        paths = getattr(self._choices, how)
        self._choices = replace(
            self._choices, **{how: paths | {path} if chosen else paths - {path}}
        )
        self.setFocus()
        self.confirm.setEnabled(False)
        self._tasks.start(self._plan_again(), "plan")

    async def _plan_again(self) -> None:
        assert self.plan and self.plan.request
        self._show(await self._project.plan(self.plan.request, self._choices))

    async def _ask_model(self, plan: Plan) -> None:
        await self._hand_over(plan)
        self.finished.emit(None)

    async def _commit(self) -> None:
        plan = self.plan
        assert plan and plan.request
        self.setFocus()  # else Qt hands it to whatever comes next, in any pane
        self._summary.setText("Writing…")
        self._lock(True)
        try:
            step = await self._project.commit(plan, confirmed=True)
        except Stale as error:
            # What was settled was settled for the old text, so the questions start again.
            self._tasks.banner.tell(f"{error.cause} This is the plan as it is now.", "warning")
            self.begin(await self._project.plan(plan.request))
            return
        except BacktrailError:
            self._show(plan)
            raise
        finally:
            self._lock(False)
        self.finished.emit(step)
        self.committed.emit(plan)

    def _lock(self, locked: bool) -> None:
        for part in (self._top, self._foot):
            part.setEnabled(not locked)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The page has the focus, and not its button, which a stray space would press."""
        enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if enter and self.plan and not self.plan.confirm:
            self.confirm.click()
        else:
            super().keyPressEvent(event)
