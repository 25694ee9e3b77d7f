"""Commands that store a request of the person's. Each gives the chat to `advance`.

It is a new chat if none is named, and for most also if that one waits for an answer.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from backtrail.core.base import Base
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Attachment, Image, Said
from backtrail.protocol.problems import Problem
from backtrail.protocol.terms import Wishes

if TYPE_CHECKING:
    from backtrail.chat.tree import Chat


class Asking(Base):
    async def say(
        self,
        text: str,
        chat: int | None = None,
        wishes: Wishes = Wishes(),
        read_only: bool = False,
        plan_first: bool = False,
        images: tuple[Image, ...] = (),
        output: str = "",
        attached: tuple[Attachment, ...] = (),
        question: int = 0,
    ) -> int:
        """Store a message, with any program's `output`. Gives the chat to `advance`.

        At a fork or an approval it is the answer; with `question`, only to that one.
        """
        project, flow = self._project, "plan-first" * plan_first

        async def say(to: "Chat | None", setup: Setup) -> "Chat":
            if question:
                to, _ = await self._waiting(question)
            return await project.requests.say(
                to, text, read_only, setup, images, flow, output, attached
            )

        return await self._ask(chat, wishes, say)

    async def steer(self, chat: int, text: str) -> None:
        """Add a message to a chat that is at work. It joins at the next step."""
        found = await self._chat(chat)
        if not (self._project.works_in(chat) and text.strip()):
            raise BacktrailError("That chat is not at work, or the message is empty.", "Use `say`.")
        await self._project.requests.steer(found, Said(text))

    async def withdraw(self, chat: int, text: str) -> bool:
        """Take back a message that `steer` added. False if it no longer waits."""
        found = await self._chat(chat)
        said = next((each for each in found.waiting if each == Said(text)), None)
        if said and found.withdraw(said):
            await self._project.archive.queue(found, found.waiting)
        return said is not None

    async def start_flow(
        self,
        name: str,
        text: str = "",
        arguments: dict[str, Any] | None = None,
        chat: int | None = None,
        wishes: Wishes = Wishes(),
    ) -> int:
        """Ask for a flow to be run. Without `arguments`, they are read from the text."""
        start = self._project.requests.start_flow
        return await self._ask(chat, wishes, lambda to, _: start(to, name, text, arguments))

    async def carry_out_plan(self, chat: int, wishes: Wishes = Wishes()) -> int:
        """Ask for the open tasks of the chat's checklist to be done."""
        from backtrail.agent.checklists import latest

        if all(task.done for task in latest(await self._chat(chat)).tasks):
            raise BacktrailError("This chat has no plan with an open task.", "Say what to plan.")
        return await self._ask(
            chat, wishes, lambda to, _: self._project.requests.carry_out_plan(to)
        )

    async def fix_errors(self, chat: int | None = None, wishes: Wishes = Wishes()) -> int:
        """Ask for the checks to be run, and their errors fixed."""
        return await self._ask(chat, wishes, self._project.requests.fix_errors)

    async def fix(
        self, problem: Problem, chat: int | None = None, wishes: Wishes = Wishes()
    ) -> int:
        """Ask for one problem to be fixed."""
        return await self._ask(
            chat, wishes, lambda to, _: self._project.requests.fix(to, [problem])
        )

    async def write_tests(
        self, subject: str | int, chat: int | None = None, wishes: Wishes = Wishes()
    ) -> int:
        """Ask for tests of a file or a symbol, or of a step."""
        write = self._project.requests.write_tests
        return await self._ask(chat, wishes, lambda to, setup: write(to, subject, setup))

    async def start_recipe(
        self, name: str, output: str | None = None, wishes: Wishes = Wishes()
    ) -> int:
        """Ask for a recipe, on the first problem that it matches in `output` or in the checks'."""
        project, recipes = self._project, self._project.recipes

        async def start(_: object, setup: Setup) -> "Chat":
            await asyncio.to_thread(recipes.check_sound, name)
            if output is None:
                problems = [
                    p for run in await project.run_checks(setup.checks) for p in run.problems
                ]
            else:
                problems = await asyncio.to_thread(project.problems.read, output, foreign=True)
            matches = await asyncio.to_thread(recipes.matching, problems)
            for match in (m for each in matches.values() for m in each if m.recipe.name == name):
                return await recipes.start(None, match, setup=setup)
            await asyncio.to_thread(recipes.check_sound, name)  # matching may have been too slow
            if output is not None:
                raise BacktrailError(f"{name} matches no problem in that output.")
            raise BacktrailError(
                f"{name} matches no problem in what the checks found.",
                "Name a command with --check, or saved output with --output.",
            )

        return await self._ask(None, wishes, start)

    async def _ask(
        self,
        chat: int | None,
        wishes: Wishes,
        ask: Callable[["Chat | None", Setup], Awaitable["Chat"]],
    ) -> int:
        project, earlier = self._project, await self._chat_if(chat)
        terms = await self._terms(wishes, earlier)
        await project.mcp.ready()  # a new chat's root holds their tools
        prompts = project.composing.prompts
        owners, prompts.model = prompts.model, terms.model
        # The SDK loads while the folder is swept, which a new chat waits for.
        loading = project.gateway.prepare(terms.model) if terms.model else asyncio.sleep(0)
        try:
            asked, _ = await asyncio.gather(ask(earlier, terms.setup), loading)
        finally:
            if self._has_joined:  # the window's model picks the variants of its own prompts
                prompts.model = owners
        return self._keep(asked)
