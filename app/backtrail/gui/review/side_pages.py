"""Review's small pages: two options side by side, a command's output, and permissions."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QFrame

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
    row,
    scrolling,
    visible,
)
from backtrail.project import Project
from backtrail.project.history import History
from backtrail.protocol.checks import Trial
from backtrail.protocol.messages import Option
from backtrail.protocol.permissions import ACCESS_WORDS, Grant


class ComparePage(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.sides = [(Elided(role="heading"), Elided(role="small"), DiffView()) for _ in range(2)]
        both = row(spacing=8)
        for title, result, diff in self.sides:
            both.addLayout(column(column(title, result, spacing=4, margins=16), diff, spacing=0), 1)
        self.setLayout(both)

    async def show_options(self, history: History, pair: Sequence[tuple[Option, Trial]]) -> None:
        for (title, result, diff), (option, trial) in zip(self.sides, pair, strict=True):
            title.setText(visible(option.title))
            result.setText(visible(str(trial).capitalize()))
            await load_diff(diff, history, option.changes)


class OutputPage(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self._title, self.text = Elided(role="heading"), CodeBox(most_lines=1 << 20)
        self.setLayout(column(scrolling(column(self._title, self.text, STRETCH, margins=16))))

    def show_output(self, title: str, text: str) -> None:
        self._title.setText(" ".join(visible(title).split()))
        self.text.show_text(text[-100_000:] or "It has printed nothing.")


class PermissionsPage(QFrame):
    """Each change takes effect at once."""

    def __init__(self, project: Project, tasks: Tasks) -> None:
        super().__init__()
        self._commands, self._tasks = project.commands, tasks
        self._sandbox, self._grants = label(role="muted", wrap=True), column(spacing=4)
        self.trusted = QCheckBox("Trust this folder")
        self.trusted.clicked.connect(lambda on: self._change(trusted=on))
        trust = "Lets language servers start that are its own or run its code, unsandboxed."
        content = column(
            label("Permissions", "heading"),
            self._sandbox,
            row(self.trusted, margins=(0, 8, 0, 0)),
            label(trust, "small", wrap=True),
            row(label("ALWAYS ALLOWED", "caption"), margins=(0, 16, 0, 0)),
            self._grants,
            STRETCH,
            margins=16,
        )
        self.setLayout(column(scrolling(content)))

    async def load(self) -> None:
        support, permissions = await self._commands.sandbox(), self._commands.permissions
        self._sandbox.setText(
            "Commands run in a sandbox: only this project is writable, with no network and no"
            " credentials. You are asked when one needs more."
            if support.sandbox
            else f"There is no sandbox here, so you are asked about each command. {support.why}"
        )
        self.trusted.setChecked(permissions.trusted)
        clear(self._grants)
        for grant in permissions.grants:
            forget = Button(f"Forget {grant.prefix}", partial(self._forget, grant), "icon", "close")
            access = Elided("; ".join(ACCESS_WORDS[each] for each in grant.access), "small")
            self._grants.addWidget(
                frame(row(Elided(grant.prefix, "strong"), access, STRETCH, forget))
            )
        if not permissions.grants:
            self._grants.addWidget(label("Nothing yet. Approvals offer it.", "small"))

    def _forget(self, grant: Grant) -> None:
        self._change(grants=tuple(g for g in self._commands.permissions.grants if g != grant))

    def _change(self, **changes: object) -> None:
        async def save() -> None:
            await self._commands.permit(replace(self._commands.permissions, **changes))
            await self.load()

        self._tasks.start(save())
