"""What every command works with: the folder's core, and its own arguments."""

import asyncio
import json
import os
from argparse import Namespace
from collections.abc import Awaitable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec.structs import asdict

from backtrail.cli.console import write
from backtrail.core.commands import Core
from backtrail.core.following import Following
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.value import Value

# The commands that work in a chat.
TALKING = ("run", "ask", "resume", "fix", "write-tests", "flow")
T = TypeVar("T")


class Overtaken(Exception):
    """Another door has answered the question."""


def without(value: Value, field: str) -> dict[str, object]:
    return {name: held for name, held in asdict(value).items() if name != field}


@dataclass(frozen=True)
class Session:
    core: Core
    root: Path
    following: Following
    arguments: Namespace

    def report(self, data: object, text: str) -> None:
        if self.arguments.json:
            print(json.dumps(data), flush=True)
        elif text:
            write(text.rstrip("\n"))

    async def unless_answered(self, question: int, asking: Awaitable[T]) -> T:
        """The answer given on the terminal. Raises Overtaken."""
        here = asyncio.ensure_future(asking)
        elsewhere = asyncio.ensure_future(self.following.answered(question))
        try:
            await asyncio.wait([here, elsewhere], return_when=asyncio.FIRST_COMPLETED)
            if elsewhere.done():
                raise Overtaken
            return here.result()
        finally:
            here.cancel()
            elsewhere.cancel()

    def path(self, given: str) -> str:
        """A path as the timeline names it. It may be relative to here, or to the project."""
        root, full = self.root, Path(os.path.abspath(given))
        full = full.parent.resolve() / full.name
        inside = full.is_relative_to(root) and (
            Path.cwd().is_relative_to(root) or os.path.isabs(given) or os.path.lexists(full)
        )
        path = full.relative_to(root) if inside else Path(os.path.normpath(given))
        if path.is_absolute() or ".." in path.parts:
            raise WrongUsage(f"{given} is outside the project.", f"Name a path in {root}.")
        return "/".join(path.parts)

    async def latest_chat(self) -> int | None:
        return next((title.id for title in await self.core.chats()), None)

    async def chat_to_go_on_with(self) -> int:
        if chat := await self.latest_chat():
            return chat
        raise BacktrailError("This folder has no chat yet.", "Start one with `backtrail run TASK`.")
