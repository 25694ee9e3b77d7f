"""Commands on what people add: flows, plugins, prompts, recipes and notes."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.core.base import Base
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.problems import Problem
from backtrail.protocol.replies import (
    Fault,
    FlowEntry,
    Notes,
    PluginEntry,
    PromptEntry,
    RecipeEntry,
)

if TYPE_CHECKING:
    from backtrail.project.recipes import Entry


class Library(Base):
    async def flows(self) -> list[FlowEntry]:
        """The flows that plugins add."""
        return [FlowEntry(f.name, f.usage, f.summary) for f in self._project.flows.added]

    async def plugins(self) -> list[PluginEntry]:
        """The plugins that are loaded, skipped or waiting for trust."""
        return [
            PluginEntry(p.name, p.origin, p.file, p.state, p.problem, p.adds, p.summary)
            for p in self._project.plugins.all
        ]

    async def trust_plugin(self, name: str, trusted: bool = True) -> None:
        """Let a plugin of the project's run, as its file is now, or take that back."""
        await asyncio.to_thread(self._project.plugins.trust, name, trusted)

    async def prompts(self) -> tuple[list[PromptEntry], list[Fault]]:
        """The slash commands and skills, and their files' faults."""
        listing = await asyncio.to_thread(self._project.composing.prompts.listing)
        entries = [
            PromptEntry(
                entry.name,
                "skill" if entry.is_skill else "prompt",
                entry.scope,
                entry.description,
                str(entry.path),
                sorted(entry.template.sources),
                sorted({each.family for each in listing.variants if each.name == entry.name}),
            )
            for entry in listing.entries
        ]
        return entries, [Fault(f.file, f.line, f.why, str(f)) for f in listing.faults]

    async def notes(self) -> tuple[Notes, Notes]:
        """The person's own notes, and the team's."""
        memory = self._project.memory
        found = await asyncio.to_thread(memory.read)
        return Notes(str(memory.personal_file), found.personal), Notes(
            str(memory.team_file), found.team
        )

    async def recipes(self) -> list[RecipeEntry]:
        """All recipes: Backtrail's, the person's and the project's."""
        book = self._project.recipes
        entries, allowed = await asyncio.to_thread(lambda: (book.entries(), book.allowed()))
        return [_recipe(entry, entry.digest in allowed) for entry in entries]

    async def recipe(self, name: str) -> RecipeEntry:
        """The recipe of that name."""
        book = self._project.recipes
        entry, allowed = await asyncio.to_thread(lambda: (book.named(name), book.allowed()))
        return _recipe(entry, entry.digest in allowed)

    async def read_recipe(self, file: str) -> RecipeEntry:
        """Read a recipe from an absolute path, to show it before it is saved."""
        return _recipe(await asyncio.to_thread(self._project.recipes.read, Path(file)), False)

    async def save_recipe(self, name: str, text: str, personal: bool = False) -> str:
        """Save a recipe in the project, or in the person's own folder. Gives the file."""
        return str(await self._project.recipes.save(name, text, personal))

    async def draft_recipe(self, chat: int | None = None) -> tuple[str, str]:
        """A recipe's name and text, from the chat's last fix that a check showed to work."""
        book, found = self._project.recipes, await self._chat_if(chat)
        if not (found and (fix := await asyncio.to_thread(book.last_fix, found.branch))):
            raise BacktrailError(
                "The latest chat's last turn has no fix that a check showed to work."
            )
        return await asyncio.to_thread(book.draft, fix)

    async def allow_recipe(self, name: str, allowed: bool = True) -> None:
        """Let the window start a recipe by itself in this project, or take that back."""
        book = self._project.recipes
        await book.allow(await asyncio.to_thread(book.named, name), allowed)

    async def recipes_for(self, problems: tuple[Problem, ...]) -> dict[str, str]:
        """The titles of the recipes that match those problems, by name."""
        found = await asyncio.to_thread(self._project.recipes.matching, problems)
        return {m.recipe.name: m.recipe.title for each in found.values() for m in each}


def _recipe(entry: "Entry", automatic: bool) -> RecipeEntry:
    title = entry.recipe.title if entry.recipe else ""
    return RecipeEntry(
        entry.name, entry.origin, str(entry.file), title, entry.fault, automatic, entry.text
    )
