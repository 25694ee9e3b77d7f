"""Review: the diff of what is selected, or a plan that waits for a decision."""

from collections.abc import Awaitable, Callable, Sequence

from PySide6.QtWidgets import QFrame, QStackedWidget

from backtrail.gui.markdown import Markdown
from backtrail.gui.review.diff_rows import DiffRows
from backtrail.gui.review.diff_view import DiffView
from backtrail.gui.review.form import Form
from backtrail.gui.review.loading import load_diff
from backtrail.gui.review.plan_page import PlanPage
from backtrail.gui.tasks import Tasks
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    column,
    empty_state,
    frame,
    label,
    scrolling,
    shortened,
    strip,
    visible,
)
from backtrail.project import Project
from backtrail.protocol.plans import Plan
from backtrail.protocol.steps import Change, Hunk


class ReviewPane(QFrame):
    def __init__(
        self, project: Project, tasks: Tasks, hand_over: Callable[[Plan], Awaitable[None]]
    ) -> None:
        super().__init__()
        self.setMinimumWidth(280)
        self._project, self._tasks = project, tasks
        self.setProperty("role", "page")
        self.title, self.facts = label(role="heading", wrap=True), label(role="small", wrap=True)
        self.summary = Markdown()
        self._summary_area = scrolling(column(self.summary, STRETCH, margins=(0, 8, 0, 0)))
        self._summary_area.setFixedHeight(160)
        self.form = Form(tasks)
        self.diff = DiffView()
        head = column(self.title, self.facts, self._summary_area, self.form, spacing=4, margins=16)
        page = column(head, self.diff, spacing=0)
        page.setStretch(1, 1)
        self._changes = frame(page)
        self._empty = empty_state(
            "file", "Nothing selected", "Select a step or an option to read its diff."
        )
        self.plan = PlanPage(project, tasks, hand_over)
        self._pages = QStackedWidget()
        for widget in (self._empty, self._changes, self.plan):
            self._pages.addWidget(widget)
        self.undo = Button("Undo", role="flat", icon="undo")
        self.more = Button("More for this step", role="icon", icon="more")
        bar = strip(label("REVIEW", "caption"), STRETCH, self.undo, self.more)
        self.setLayout(column(bar, self._pages, spacing=0))
        self._pages.currentChanged.connect(self._show_buttons)
        self._show_buttons()

    @property
    def is_planning(self) -> bool:
        return self._pages.currentWidget() is self.plan

    @property
    def is_in_use(self) -> bool:
        """Whether it holds something of the person's that a new step must not replace."""
        return self.is_planning or self.form.isVisible()

    def show_nothing(self) -> None:
        self._tasks.cancel("review")
        self._pages.setCurrentWidget(self._empty)

    def show_changes(
        self,
        title: str,
        facts: str,
        changes: Sequence[Change],
        undoable: bool = False,
        only: Sequence[Hunk] = (),
    ) -> None:
        def arrange(diff: DiffRows) -> None:
            if only:
                diff.rows = [
                    row
                    for row in diff.rows
                    if not (row.hunk and row.hunk.number)
                    or {row.hunk, Hunk(row.hunk.path)} & {*only}
                ]
            # Only now, so that a hunk's button never belongs to another step than the selected one.
            self.diff.undoable = undoable

        self.title.setText(visible(shortened(title.replace("`", ""), 160)))
        self.facts.setText(visible(shortened(facts, 500)))
        self.diff.undoable = False
        self.form.hide_unless_edited()
        self.show_summary("")
        self._pages.setCurrentWidget(self._changes)
        loading = load_diff(self.diff, self._project.history, changes, arrange=arrange)
        self._tasks.start(loading, "review")

    def show_summary(self, text: str) -> None:
        self.summary.show_text(text)
        self._summary_area.setVisible(bool(text))

    def show_plan(self, plan: Plan) -> None:
        self._pages.setCurrentWidget(self.plan)
        self.plan.begin(plan)
        self.plan.setFocus()

    def _show_buttons(self) -> None:
        for button in (self.undo, self.more):
            button.setVisible(self._pages.currentWidget() is self._changes)
