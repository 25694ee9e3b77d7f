"""The chat's checklist, above the composer: ticked off as the work goes, and editable."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QPlainTextEdit

from backtrail.agent import checklists
from backtrail.gui.theme import theme
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    Elided,
    clear,
    column,
    frame,
    label,
    named,
    row,
    scrolling,
    tip,
    visible,
    with_height,
)
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Checklist, Task

_TALLEST = 168


class ChecklistBar(QFrame):
    edited = Signal(object, object)  # the Checklist that was on show, and the person's
    resumed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.checklist = self._seen = checklists.NONE
        self._is_open = True
        self._fold = Button("Show or hide the plan", self._toggle, "icon", "down")
        self._count, self._objective = label(role="small"), Elided(role="strong")
        self._resume = Button("Go on", self.resumed.emit, "quiet", "play")
        self._resume.setAccessibleName("Go on with the plan")
        self._edit = Button("Edit the plan", self.edit, "icon", "edit")
        self._tasks = column(spacing=4, margins=(10, 0, 8, 4))
        self._list = scrolling(column(self._tasks, STRETCH))
        self.editor = named(with_height(QPlainTextEdit(tabChangesFocus=True), _TALLEST), "Plan")
        self.editor.setProperty("role", "field")
        self._problem = label(role="bad", wrap=True)
        buttons = row(
            self._problem,
            Button("Cancel", self._close),
            Button("Save the plan", self._save, "primary"),
        )
        buttons.setStretch(0, 1)
        self._form = frame(column(self.editor, buttons, margins=(4, 0, 4, 4)))
        head = row(
            self._fold, self._objective, STRETCH, self._count, self._resume, self._edit, spacing=4
        )
        self.setLayout(column(head, self._list, self._form, spacing=2, margins=4))
        self._form.hide()
        self.hide()

    def show_checklist(self, checklist: Checklist, can_resume: bool) -> None:
        left = sum(not task.done for task in checklist.tasks)
        self._resume.setVisible(can_resume and bool(left))
        self.setVisible(bool(checklist.tasks) or not self._form.isHidden())
        if checklist == self.checklist:
            return
        had_work = any(not task.done for task in self.checklist.tasks)
        self._is_open = (
            bool(left) if had_work != bool(left) or not self.checklist.tasks else self._is_open
        )
        self.checklist = checklist
        self._objective.setText(visible(checklist.objective or "Plan"))
        self._objective.setToolTip(tip(checklist.objective))
        self._count.setText(f"{len(checklist.tasks) - left} of {len(checklist.tasks)}")
        clear(self._tasks)
        for number, task in enumerate(checklist.tasks):
            box = named(QCheckBox(), visible(task.text))
            box.setChecked(task.done)
            box.clicked.connect(partial(self._tick, number))
            line = row(
                column(box, STRETCH, margins=(0, 2, 0, 0)),
                label(visible(task.text.replace("`", "")), "muted" * task.done, wrap=True),
                spacing=2,
            )
            line.setStretch(1, 1)
            self._tasks.addWidget(widget := frame(line))
            widget.show()
        self._arrange()

    def edit(self) -> None:
        if self._form.isHidden():
            self._seen = self.checklist
            self.editor.setPlainText(str(self.checklist))
            self._problem.clear()
            self._form.show()
            self._arrange()
        self.editor.setFocus()

    def _save(self) -> None:
        try:
            self.edited.emit(self._seen, checklists.read(self.editor.toPlainText()))
        except BacktrailError as error:
            self._problem.setText(f"Not saved: {error}")
        else:
            self._close()

    def _close(self) -> None:
        self._edit.setFocus()
        self._form.hide()
        self._arrange()

    def _tick(self, number: int, done: bool) -> None:
        tasks = list(self.checklist.tasks)
        tasks[number] = Task(tasks[number].text, done)
        self._fold.setFocus()  # the boxes are about to be made anew
        self.edited.emit(self.checklist, Checklist(self.checklist.objective, tuple(tasks)))

    def _toggle(self) -> None:
        self._is_open = not self._is_open
        self._arrange()

    def _arrange(self) -> None:
        self._fold.show_icon("down" if self._is_open else "right")
        self._list.setVisible(self._is_open and self._form.isHidden())
        wanted = self._tasks.totalHeightForWidth(self.width() - 24)
        self._list.setFixedHeight(max(0, min(wanted, theme.px(_TALLEST))))

    def resizeEvent(self, event: object) -> None:
        self._arrange()
