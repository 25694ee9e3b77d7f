"""The project's checks and formatters, to confirm or change, and its language servers."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QLineEdit

from backtrail.gui.tasks import Tasks
from backtrail.gui.theme import code_font
from backtrail.gui.widgets import (
    STRETCH,
    Button,
    clear,
    column,
    discard,
    frame,
    label,
    named,
    row,
    scrolling,
)
from backtrail.project import Project
from backtrail.protocol.checks import Check, Formatter, Setup
from backtrail.protocol.value import printable


class Entry(QFrame):
    """One command, where it runs and what it is for."""

    def __init__(self, owner: Check | Formatter, seconds: float | None = None) -> None:
        super().__init__()
        self._kind = type(owner)
        self.command = named(
            QLineEdit(printable(owner.command), placeholderText="Command"), "Command"
        )
        self.command.setFont(code_font())
        self.command.setCursorPosition(0)
        self.folder = named(QLineEdit(owner.folder, placeholderText="In folder: the top"), "Folder")
        self.covers = named(QLineEdit(" ".join(owner.covers)), "Paths that it covers")
        self.covers.setCursorPosition(0)
        self.covers.setPlaceholderText("For paths: all in that folder")
        self.network = QCheckBox("Needs the network or a local service")
        self.network.setChecked(isinstance(owner, Check) and owner.network)
        took = label(f"Last took {seconds or 0:.1f} s", "small")
        remove = Button("Remove", lambda: discard(self), "icon", "close")
        lines = (
            row(self.command, remove, spacing=4),
            row(self.folder, self.covers, spacing=4, margins=(0, 0, 32, 0)),
        )
        self.setLayout(column(*lines, self.network, took, spacing=6, margins=(0, 0, 0, 4)))
        took.setVisible(seconds is not None)
        self.network.setVisible(self._kind is Check)

    def value(self) -> Check | Formatter:
        folder = self.folder.text().strip().removeprefix("./").strip("/")
        covers = tuple(self.covers.text().split())
        parts = self.command.text().strip(), "" if folder == "." else folder, covers
        return Check(*parts, self.network.isChecked()) if self._kind is Check else Formatter(*parts)


class ChecksPage(QFrame):
    finished = Signal()

    def __init__(self, project: Project, tasks: Tasks) -> None:
        super().__init__()
        self._project = project
        self._then: Callable[[], object] | None = None
        self._checks, self._formatters = column(), column()
        self._advice, self._servers = label(role="muted", wrap=True), label(role="small", wrap=True)
        add_check = Button("Add a check", lambda: self._add(Check("")), "quiet", "plus")
        add_formatter = Button("Add a formatter", lambda: self._add(Formatter("")), "quiet", "plus")
        how = "Each reads a file on standard input and prints it. {file} is its path."
        content = column(
            label("Checks and formatters", "heading"),
            self._advice,
            row(label("CHECKS", "caption"), STRETCH, add_check, margins=(0, 8, 0, 0)),
            self._checks,
            row(label("FORMATTERS", "caption"), STRETCH, add_formatter),
            label(how, "small", wrap=True),
            self._formatters,
            row(label("LANGUAGE SERVERS", "caption"), margins=(0, 8, 0, 0)),
            self._servers,
            STRETCH,
            margins=16,
        )
        self.confirm = Button("Confirm", lambda: tasks.start(self._confirm()), "primary")
        detect = Button("Detect again", lambda: tasks.start(self._detect(), "review"), "quiet")
        buttons = detect, STRETCH, Button("Cancel", self.finished.emit), self.confirm
        foot = frame(row(*buttons, margins=(8, 12, 16, 12)), "foot")
        self.setLayout(column(scrolling(content), foot, spacing=0))

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self.findChildren(Entry) if not entry.isHidden()]

    async def begin(self, then: Callable[[], object] | None) -> None:
        self._then, checks = then, self._project.checks
        await (self._fill(checks.setup) if checks.is_confirmed else self._detect())
        lines = [
            ": ".join(filter(None, (server.name, server.state, server.detail)))
            for server in await asyncio.to_thread(self._project.servers.status)
        ]
        self._servers.setText("\n".join(lines) or "None has been needed yet.")

    async def _detect(self) -> None:
        await self._fill(await self._project.checks.detect())

    async def _fill(self, setup: Setup) -> None:
        self.confirm.setEnabled(False)
        seconds = [await self._project.checks.seconds(check) for check in setup.checks]
        clear(self._checks)
        clear(self._formatters)
        for check, took in zip(setup.checks, seconds, strict=True):
            self._add(check, took)
        for formatter in setup.formatters:
            self._add(formatter)
        self._advice.setText(
            "Once you confirm them, these run without asking, around the model's edits."
            " They run this project's code, in the sandbox where there is one."
            + " None was found in its files, so add your own."
            * (setup == Setup())
        )
        self.confirm.setEnabled(True)

    def _add(self, owner: Check | Formatter, seconds: float | None = None) -> None:
        entry = Entry(owner, seconds)
        (self._checks if isinstance(owner, Check) else self._formatters).addWidget(entry)
        entry.show()
        if not owner.command:
            entry.command.setFocus()

    async def _confirm(self) -> None:
        owners = [owner for entry in self.entries if (owner := entry.value()).command]
        await self._project.checks.confirm(Setup.of(owners))
        self.finished.emit()
        if self._then:
            self._then()
