"""The composer's ties to the project."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QPushButton

from backtrail import models
from backtrail.gui.actions import action
from backtrail.gui.composer.commands import SHORT_NAMES, Command, Commands, of_actions
from backtrail.gui.composer.completion import Completion
from backtrail.gui.composer.drafts import Drafts
from backtrail.gui.composer.prompting import Prompting
from backtrail.gui.composer.receiving import Receiving
from backtrail.gui.composer.usage import Meter, context_of, usage_details, usage_words
from backtrail.gui.desktop.notes_page import show_notes
from backtrail.gui.desktop.usage_page import usage_page
from backtrail.gui.widgets import Button
from backtrail.project import sample
from backtrail.protocol import events
from backtrail.protocol.spending import Totals

if TYPE_CHECKING:
    from backtrail.gui.window import Window
    from backtrail.gui.workspace import Workspace


class Composing:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._tasks = workspace, workspace.tasks
        self._chat, self._composer = chat, composer = workspace.chat, workspace.chat.composer
        self._core = core = workspace.project.composing
        self.commands = Commands(self._window_commands)
        self.prompting = Prompting(workspace)
        self.commands.sources.append(self.prompting.commands)
        self.completion = Completion(chat, composer, core.suggester, self.commands, self._tasks)
        self._receiving = Receiving(chat, composer, workspace.project, self._tasks)
        self._drafts = Drafts(composer, core, self._tasks)
        self.meter, self.usage = Meter(), Button("", self._open_usage, "fact")
        self.usage.setAccessibleName("Usage")
        self._context, self._totals = 0, Totals()
        self._counted: object = None  # the chat and turn that the totals are of
        self._window_size: int | None = None
        composer.adopt(chat.model, self.meter, self.usage)
        composer.takes_over = lambda: self._run_command() or self._receiving.holds_back()
        composer.editor.highlighter.knows = lambda t: core.suggester.knows(t) or core.was_given(t)

        listed = partial(action, workspace, menu="Chat/composer")
        attach = listed("Attach files or images…", self._receiving.pick, "Ctrl+Shift+A")
        listed("Mention a file, symbol, problem or step…", self._mention)
        listed("Choose the mode…", partial(_open, chat.mode), "Ctrl+Shift+M")
        listed("Choose the model…", partial(_open, chat.model), "Ctrl+Alt+M")
        listed("Usage", self._open_usage, "Ctrl+Shift+U", menu="Chat/pages")
        listed("Notes", self._open_notes, "Ctrl+Alt+N", menu="Chat/pages")
        composer.attach.follow(attach)

        self.prompting.changed.connect(self.completion.refresh)
        chat.changed.connect(self._chat_changed)
        chat.model.changed.connect(self._model_changed)
        composer.status_changed.connect(lambda _: self._show_usage())
        workspace.project.ledger.listeners.append(self._add_up)
        workspace.heard.connect(self._hear)
        self._show_usage()

    async def load(self) -> None:
        fresh_sample = self._workspace.project.is_sample and not self._chat.chat
        await self._drafts.load(self._chat.chat, sample.TASK * fresh_sample)
        self._chat_changed()
        self._model_changed()

    async def save(self) -> None:
        await self._drafts.save()

    def _hear(self, event: events.Event) -> None:
        due = self._core.suggester.hear(event)
        if due or (isinstance(event, events.Indexing) and event.finished):
            self._prepare()
        elif isinstance(event, events.StepAdded | events.ProblemsChanged):
            self.completion.refresh()

    def _prepare(self) -> None:
        """Ahead of the first `@`."""

        async def prepare() -> None:
            await asyncio.to_thread(self._core.suggester.prepare)
            if "@" in self._composer.editor.toPlainText():
                self._composer.editor.highlighter.rehighlight()
                self.completion.refresh()

        self._tasks.start(prepare(), "suggestions", quiet=True)

    def _mention(self) -> None:
        editor = self._composer.editor
        editor.setFocus()
        editor.insert(" @" if editor.before_cursor[-1:].strip() else "@")
        self.completion.update()

    def _window_commands(self) -> list[Command]:
        def with_subject(plain: Command) -> Command:
            def run(subject: str) -> None:
                if subject:
                    self._workspace.fixing.write_tests_for(subject.removeprefix("@"))
                elif plain.run:
                    plain.run("")

            return plain._replace(detail="Write tests for SUBJECT", run=run, takes="SUBJECT")

        listed = of_actions(cast("Window", self._workspace.window()).commands())
        prompts = {each.name for each in self.prompting.commands()} - SHORT_NAMES.keys()
        listed = [each for each in listed if each.name not in prompts]
        return [with_subject(each) if each.name == "tests" else each for each in listed]

    def _run_command(self) -> bool:
        self.prompting.hold_focus()
        if not (called := self.commands.called_by(self._composer.editor.toPlainText())):
            return False
        command, argument = called
        self.completion.close()
        if not command.run:
            return False
        if command.enabled:
            self._composer.editor.show_text("")
            self._drafts.give_back()
            command.run(argument)
        else:
            self._tasks.banner.tell(f"/{command.name} cannot be used just now.", "warning")
        return True

    def _chat_changed(self) -> None:
        self._receiving.show(self._chat.session)
        self._drafts.show(self._chat.chat)
        self._context, chat = context_of(self._chat.branch), self._chat.chat
        if (shown := (chat, chat and chat.turn)) != self._counted:
            self._counted = shown
            self._add_up()
        self._show_usage()

    def _add_up(self) -> None:
        async def add_up() -> None:
            ledger = self._workspace.project.ledger
            self._totals = await asyncio.to_thread(ledger.totals, self._chat.chat)
            self._show_usage()

        self._tasks.start(add_up(), "totals", quiet=True)

    def _open_usage(self) -> None:
        async def show() -> None:
            ledger = self._workspace.project.ledger
            statement = await asyncio.to_thread(ledger.statement, self._chat.chat)
            window.show_page(usage_page(statement, window.tasks))

        window = cast("Window", self._workspace.window())
        self._tasks.start(show(), "page")

    def _open_notes(self) -> None:
        window = cast("Window", self._workspace.window())
        self._tasks.start(show_notes(window, self._workspace.project.memory), "page")

    def _model_changed(self) -> None:
        self._core.prompts.model = self._chat.model.choice
        self.prompting.renew()

        async def look_up() -> None:
            choice = self._chat.model.choice
            self._window_size = (
                await asyncio.to_thread(models.context_window, choice) if choice else None
            )
            self._show_usage()

        self._tasks.start(look_up(), "context window", quiet=True)

    def _show_usage(self) -> None:
        context, size = self._context, self._window_size
        words = usage_words(context, size, self._totals, roomy=not self._composer.status.text())
        self.usage.setText(words)
        self.usage.setVisible(bool(words))
        self.meter.show_share(context / size if size else 0)
        for each in (self.usage, self.meter):
            each.setToolTip(usage_details(context, size, self._totals))


def _open(button: QPushButton) -> None:
    """Not `showMenu`, whose nested event loop would freeze the coroutines."""
    menu = button.menu()
    menu.popup(button.mapToGlobal(QPoint(0, button.height())))
    menu.setActiveAction(
        next((a for a in menu.actions() if not a.icon().isNull()), menu.actions()[0])
    )
