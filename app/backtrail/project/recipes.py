"""What a door may do with recipes."""

import asyncio
import hashlib
import re
import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from backtrail.agent.asking import Asked
from backtrail.agent.recipes import drafting
from backtrail.agent.recipes.book import FOLDER, Book, Entry, read_entry
from backtrail.agent.recipes.drafting import Fix
from backtrail.agent.recipes.filling import check_for, request_for
from backtrail.agent.recipes.reading import read_recipe
from backtrail.agent.recipes.recipe import Recipe
from backtrail.agent.run import Workshop
from backtrail.agent.threads import to_the_end
from backtrail.chat.branch import Branch
from backtrail.chat.library.front_matter import Malformed
from backtrail.chat.library.prompts import Library
from backtrail.chat.library.shelves import Shelf
from backtrail.chat.library.template import Sources, Template
from backtrail.chat.tree import Chat
from backtrail.problems import identity, location
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Said
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import Change, File, Step
from backtrail.settings.paths import write_whole
from backtrail.store.contents import name_of

__all__ = ["Entry", "Match", "Recipes"]
_ALLOWED, _TRIED, _MOST_TRIED = "recipes allowed", "recipes tried", 2_000


class Match(NamedTuple):
    problem: Problem
    recipe: Recipe
    fields: dict[str, str]
    automatic: bool  # the person has allowed it to start by itself


class Recipes:
    """What is not a coroutine blocks."""

    def __init__(
        self,
        workshop: Workshop,
        library: Callable[[], Library],
        ask: Callable[[Chat | None, Asked, Setup | None], Awaitable[Chat]],
    ) -> None:
        self._workshop, self._ask, self._lock = workshop, ask, threading.Lock()
        self._timeline, self._database = workshop.timeline, workshop.timeline.database
        self._book, self._library = Book(workshop.timeline.root), library

    def entries(self) -> list[Entry]:
        def checked(entry: Entry) -> Entry:
            try:
                if recipe := entry.recipe:
                    library.check_includes(Template(recipe.prompt, recipe.file, recipe.prompt_line))
            except Malformed as fault:
                return replace(entry, recipe=None, fault=str(fault))
            return entry

        library = self._library()
        return [checked(entry) for entry in self._book.entries()]

    def named(self, name: str) -> Entry:
        if not (entry := next((each for each in self.entries() if each.name == name), None)):
            raise BacktrailError(f"There is no recipe {name}.", "See `backtrail recipes`.")
        return entry

    def check_sound(self, name: str) -> None:
        if fault := self.named(name).fault:
            raise BacktrailError(fault)

    def read(self, file: Path) -> Entry:
        """A file from elsewhere, to show before it is saved. Raises if it has no text."""
        if not (entry := read_entry(Shelf("personal", file.parent), file)).text:
            raise BacktrailError(entry.fault)
        return entry

    def matching(self, problems: Sequence[Problem]) -> dict[Problem, list[Match]]:
        found: dict[Problem, list[Match]] = {problem: [] for problem in problems}
        allowed = self.allowed()
        for problem, entry, fields in self._book.matching(list(found)) if found else ():
            assert entry.recipe
            found[problem].append(Match(problem, entry.recipe, fields, entry.digest in allowed))
        return {problem: matches for problem, matches in found.items() if matches}

    def allowed(self) -> set[str]:
        """The digests of the texts that may start by themselves."""
        grants = set((self._database.get(_ALLOWED, dict[str, str]) or {}).values())
        entries = self.entries() if grants else ()
        return {entry.digest for entry in entries if self._grant_for(entry) in grants}

    def _grant_for(self, entry: Entry) -> str:
        """It covers the prompts that the recipe includes."""
        template = Template(entry.recipe.prompt if entry.recipe else "", entry.name)
        if not template.includes:
            return entry.digest
        texts = entry.text, *self._library().included_by(template)
        return hashlib.sha256(ascii(texts).encode()).hexdigest()

    async def allow(self, entry: Entry, allowed: bool) -> None:
        """The grant is for this very text, and is kept with the project's history."""

        def store() -> None:
            with self._lock:
                grants = self._database.get(_ALLOWED, dict[str, str]) or {}
                grant = self._grant_for(entry)
                grants = {n: d for n, d in grants.items() if n != entry.name and d != grant}
                self._database.put(_ALLOWED, grants | {entry.name: grant} if allowed else grants)

        if allowed and entry.fault:
            raise BacktrailError(entry.fault)
        await to_the_end(store)

    def next_automatic(self, problems: Sequence[Problem]) -> Match | None:
        """An allowed recipe, for a problem that none has been run on."""
        if self._workshop.shell.permissions.mode == "ask":
            return None
        tried = set(self._database.get(_TRIED, list[str]) or ())
        fresh = [problem for problem in problems if not (problem.advice or _mark(problem) in tried)]
        has_checks = bool((self._workshop.checker.confirmed or Setup()).checks)
        matches = (match for found in self.matching(fresh).values() for match in found)
        return next((m for m in matches if m.automatic and (m.recipe.check or has_checks)), None)

    async def start(
        self, chat: Chat | None, match: Match, automatic: bool = False, setup: Setup | None = None
    ) -> Chat:
        """Ask for the recipe to be run on its problem. `advance` acts on it."""
        if not (
            match.recipe.check or (setup or self._workshop.checker.confirmed or Setup()).checks
        ):
            raise BacktrailError(
                f"{match.recipe.name} is proven by the project's checks, and there is none.",
                "Add a check to the project, or to the recipe.",
            )
        return await self._ask(
            chat, (await asyncio.to_thread(self._said, match, automatic),), setup
        )

    def _said(self, match: Match, automatic: bool) -> Said:
        with self._lock:
            tried = [*(self._database.get(_TRIED, list[str]) or ()), _mark(match.problem)]
            self._database.put(_TRIED, tried[-_MOST_TRIED:])
        recipe, board = match.recipe, self._workshop.board
        if unknown := [n for n in recipe.tools or () if n not in self._workshop.extensions.tools]:
            raise BacktrailError(
                f"The recipe {recipe.name} names the tool {unknown[0]}, which there is not.",
                f"The tools are {', '.join(self._workshop.extensions.tools)}.",
            )
        fields = {name: board.masked(value) for name, value in match.fields.items()}
        where = location(match.problem)
        sources: Sources = {
            "problem": board.told([match.problem]),
            "file": lambda: "\n".join((where and board.source(where)) or ()),
        }
        request = request_for(recipe, fields, sources, self._library())
        arguments = {
            "request": board.masked(request),
            "tools": None if recipe.tools is None else list(recipe.tools),
            "check": check_for(recipe, fields),
            "rounds": recipe.rounds,
            "automatic": automatic,
        }
        what = fields["message"].partition("\n")[0][:200]
        text = f"{recipe.title}{' (automatic)' * automatic}: {what}"
        return Said(board.masked(text), flow="recipe", arguments=arguments)

    def last_fix(self, branch: Branch, asked: Sequence[Problem] = ()) -> Fix | None:
        return drafting.last_fix(branch, asked, self._timeline, self._workshop.board)

    def draft(self, fix: Fix) -> tuple[str, str]:
        return drafting.draft(fix, self._timeline, self._workshop.board)

    async def save(
        self,
        name: str,
        text: str,
        personal: bool = False,
        problem: Problem | None = None,
        replacing: Entry | None = None,
    ) -> Path:
        """Raises, having written nothing, unless it is sound and matches `problem`, if given."""
        return await to_the_end(self._save, name, text, personal, problem, replacing)

    def _save(
        self, name: str, text: str, personal: bool, problem: Problem | None, replacing: Entry | None
    ) -> Path:
        if not re.fullmatch(r"\w[\w. -]{0,79}", name) or name.lower() == "readme":
            raise BacktrailError(f"{name!r} is no name for a recipe.", "Use letters, digits and -.")
        text = text.rstrip("\n") + "\n"
        recipe = read_recipe(name, data := text.encode(errors="replace"), f"{name}.md")
        try:
            if problem and not recipe.match(problem):
                raise BacktrailError("It does not match the problem that was fixed.")
        except TimeoutError as error:
            raise BacktrailError("Its `message` is too slow.", "Simplify the pattern.") from error
        shelf = self._book.personal if personal else self._book.project
        file = shelf.folder / f"{name}.md"
        if file.exists():
            if not replacing or replacing.file != file:
                raise BacktrailError(f"There is a recipe {name} already.", "Give it another name.")
            if read_entry(shelf, file).text != replacing.text:
                raise BacktrailError(f"{file.name} has changed meanwhile.", "Give it another name.")
        if personal:
            write_whole(file, text)
            return file
        timeline, path = self._timeline, f"{FOLDER}/{file.name}"
        with timeline.tracker.caught_up([path]):
            change = Change(path, timeline.tracker.scanner.present(path), File(name_of(data)))
        plan = timeline.apply(
            Step("human", f"Save recipe {name}", (change,)), {name_of(data): data}
        )
        if plan.step.changes or plan.conflicts:
            timeline.commit(plan)
        return file


def _mark(problem: Problem) -> str:
    return hashlib.sha256(ascii(identity(problem)).encode()).hexdigest()[:16]
