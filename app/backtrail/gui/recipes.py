"""Recipes in the window: on the problems that they match, by themselves, and saving new ones."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit

from backtrail.agent.moves import turn_of
from backtrail.chat.branch import Branch
from backtrail.gui.actions import action
from backtrail.gui.review.recipe_pages import RecipeEditor, RecipeList
from backtrail.project.recipes import Match
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, ProblemsChanged, StepAdded
from backtrail.protocol.messages import Done
from backtrail.protocol.problems import Problem

if TYPE_CHECKING:
    from backtrail.gui.workspace import Workspace

QUIET_MS = 1_500  # with no new problem and no save, before a recipe starts by itself
_MOST_IN_A_ROW = 3  # automatic runs with no move of the person's between them


class RecipeCommands:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._recipes = workspace, workspace.project.recipes
        self._tasks, self._chat, self._review = workspace.tasks, workspace.chat, workspace.review
        self._problems: Sequence[Problem] = ()
        self._matches: dict[Problem, list[Match]] = {}
        self._in_a_row = 0
        self._pages: tuple[RecipeList, RecipeEditor] | None = None
        self._quiet = QTimer(workspace, singleShot=True, interval=QUIET_MS)
        self._quiet.timeout.connect(lambda: self._tasks.start(self._run_allowed(), quiet=True))

        command = partial(action, workspace, menu="Checks/recipes")
        self.run = command("Run the problem's recipe", self._run_current, "Ctrl+Alt+E")
        self.save = command("Save as recipe…", lambda: self._tasks.start(self._draft()))
        command("Recipes…", self.show_list)
        self._review.problems.save_recipe.follow(self.save)
        self._review.problems.recipe_wanted.connect(self._run)
        self._review.recipe_wanted.connect(self._run)
        workspace.heard.connect(self._hear)
        self._chat.rested.connect(self._rested)
        self._chat.stop.enabledChanged.connect(lambda: self._enable())
        self._chat.changed.connect(self._review.problems.save_offer.hide)
        self._enable()

    @property
    def pages(self) -> tuple[RecipeList, RecipeEditor]:
        if self._pages is None:
            editor = RecipeEditor(self._recipes, self._tasks)
            listing = RecipeList(self._recipes, self._tasks, self._review, editor)
            editor.finished.connect(self.show_list)
            listing.changed.connect(self._rematch)
            self._pages = listing, editor
        return self._pages

    def show_list(self) -> None:
        self._review.show_page(listing := self.pages[0])
        listing.setFocus()
        self._tasks.start(listing.load(), "review")

    def _hear(self, event: Event) -> None:
        if isinstance(event, ProblemsChanged):
            self._problems = event.problems
            self._rematch()
        elif isinstance(event, StepAdded):
            if event.step.author == "human":
                self._in_a_row = 0
                if not event.step.quiet:  # it may no longer be true that the fix works
                    self._review.problems.save_offer.hide()
                if self._quiet.isActive():
                    self._quiet.start()
            if any(change.path.startswith(".backtrail/") for change in event.step.changes):
                self._rematch()

    def _rematch(self) -> None:
        async def match() -> None:
            self._matches = await asyncio.to_thread(self._recipes.matching, self._problems)
            self._review.show_recipes(self._matches)
            self._enable()
            if any(each.automatic for found in self._matches.values() for each in found):
                self._quiet.start()

        if self._problems or self._matches:
            self._tasks.start(match(), "recipes", quiet=True)

    def _enable(self) -> None:
        idle = not self._chat.is_working
        self.run.setEnabled(idle and bool(self._matches))
        self.save.setEnabled(idle)
        self._review.recipes.setEnabled(idle)

    def _run_current(self) -> None:
        """Of the problem on show, else of the first that has one."""
        problem = self._review.problem or next(iter(self._matches), None)
        if problem and (found := self._matches.get(problem)):
            self._run(found[0])
        else:
            self._tasks.banner.tell("No recipe matches this problem.")

    def _run(self, match: Match) -> None:
        def start() -> None:
            self._chat.ask(partial(self._recipes.start, match=match))
            self._workspace.commands.show_selection()

        if self._chat.is_working:
            self._tasks.banner.tell("This chat is working. Stop it, or start another, first.")
        elif match.recipe.check or self._workspace.project.checks.setup.checks:
            start()
        else:
            self._review.show_checks(start)

    def _is_free(self) -> bool:
        chat, focus = self._chat, QApplication.focusWidget()
        typing = isinstance(focus, QLineEdit | QPlainTextEdit) and not focus.isReadOnly()
        sessions = chat.session, *chat.sessions.values()
        return not (
            (typing and focus is not chat.composer.editor)
            or not chat.composer.is_empty
            or self._review.holds_work
            or QApplication.activePopupWidget()
            or QApplication.activeModalWidget()
            or any(each.is_working for each in sessions)
            or chat.session.outcome != Done()
            or chat.model.choice is None
        )

    async def _run_allowed(self) -> None:
        if self._in_a_row >= _MOST_IN_A_ROW:
            return
        match = await asyncio.to_thread(self._recipes.next_automatic, self._problems)
        if match and not self._is_free():
            self._quiet.start()
        elif match:
            self._in_a_row += 1
            focus = QApplication.focusWidget()
            self._chat.ask(partial(self._recipes.start, match=match, automatic=True))
            if focus:
                focus.setFocus()

    def _rested(self) -> None:
        session = self._chat.session
        if not (session.has_advanced and session.chat):
            return
        said = turn_of(session.branch).said
        if not said.arguments.get("automatic"):
            self._in_a_row = 0
        if said.flow != "recipe" and session.outcome == Done():
            self._tasks.start(self._offer_saving(), "recipe offer", quiet=True)
        self._rematch()

    async def _offer_saving(self) -> None:
        branch = Branch(self._chat.branch)
        fix = await asyncio.to_thread(self._recipes.last_fix, branch, self._workspace.fixing.asked)
        self._review.problems.save_offer.setVisible(bool(fix) and branch == self._chat.branch)

    async def _draft(self) -> None:
        branch, asked = Branch(self._chat.branch), self._workspace.fixing.asked
        if not (fix := await asyncio.to_thread(self._recipes.last_fix, branch, asked)):
            raise BacktrailError(
                "This chat's last turn has no fix that a check showed to work.",
                "Fix a problem first, or write a recipe under Checks → Recipes.",
            )
        name, text = await asyncio.to_thread(self._recipes.draft, fix)
        self._review.problems.save_offer.hide()
        self._review.show_page(editor := self.pages[1])
        editor.begin("Save as recipe", name, text, fix.problem)
