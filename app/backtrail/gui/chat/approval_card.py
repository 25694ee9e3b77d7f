"""A request for the person's word: a command, an edit, or a secret file."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from backtrail.gui.review.diff_view import ROW_HEIGHT, DiffView
from backtrail.gui.review.loading import load_diff
from backtrail.gui.theme import theme
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    CodeBox,
    column,
    label,
    note,
    row,
    set_look,
    shortened,
    visible,
)
from backtrail.project.history import History
from backtrail.protocol.messages import Approval

_MOST_ROWS = 16


class ApprovalCard(QFrame):
    def __init__(self, approval: Approval, answer: Callable[[bool, bool], object]) -> None:
        """`answer` gets whether it is approved, and whether for always."""
        super().__init__()
        set_look(self, role="card", active=True)
        self._changes = approval.changes
        yes = "Run" if approval.command else "Apply" if approval.changes else "Show"
        yes = "Add" if approval.note else "Use" if approval.action else yes
        self.buttons = [
            Button(yes, lambda: answer(True, False), "primary"),
            Button(f"Don't {yes.lower()}", lambda: answer(False, False)),
        ]
        self.buttons[0].setToolTip("Ctrl+Enter")
        if approval.always:
            always = f"Always allow {shortened(visible(approval.always), 24)}"
            self.buttons.insert(1, Button(always, lambda: answer(True, True)))
        content = column(label(visible(approval.question), "strong", wrap=True), margins=12)
        if subject := approval.command or approval.note or approval.details:
            # All of it, however long: what is out of sight would be approved too.
            self.command = CodeBox(most_lines=1 << 20)
            self.command.setMaximumBlockCount(0)
            self.command.show_text(subject)
            content.addWidget(self.command)
        if approval.changes:
            self.diff = DiffView()
            self.diff.model().modelReset.connect(self._fit)
            theme.changed.connect(self._fit)
            content.addWidget(self.diff)
        if approval.access or approval.secret:
            content.addWidget(note(approval.terms, "warning"))
        elif approval.terms:
            content.addWidget(label(approval.terms, "small", wrap=True))
        content.addLayout(row(*self.buttons, STRETCH))
        self.setLayout(content)

    async def load(self, history: History) -> None:
        if self._changes:
            await load_diff(self.diff, history, self._changes)

    def _fit(self) -> None:
        self.diff.setFixedHeight(min(len(self.diff.rows), _MOST_ROWS) * theme.px(ROW_HEIGHT))
