"""Storing what the person asks for. Each request gives a chat, for `Project.advance` to act on."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from backtrail.agent import answers, asking
from backtrail.agent.describing import conflict_request
from backtrail.agent.run import Workshop
from backtrail.agent.threads import to_the_end
from backtrail.chat.prompt import new_root
from backtrail.chat.tree import Chat
from backtrail.code.project_map import project_map
from backtrail.project.archive import Archive
from backtrail.project.checks import Checks
from backtrail.project.composing import Composing
from backtrail.project.flows import Flows
from backtrail.project.work import Work
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import (
    Attachment,
    Image,
    Root,
    Said,
)
from backtrail.protocol.plans import Choose, Plan
from backtrail.protocol.problems import Problem
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text

LONGEST_MESSAGE = 1_000_000  # characters


class Requests:
    def __init__(
        self, workshop: Workshop, work: Work, composing: Composing, archive: Archive
    ) -> None:
        self._workshop, self._work, self._composing, self._archive = (
            workshop,
            work,
            composing,
            archive,
        )
        self._timeline, self._chats, self._board = workshop.timeline, workshop.chats, workshop.board
        self._checks, self._flows = Checks(workshop.checker), Flows(workshop.extensions)

    async def say(
        self,
        chat: Chat | None,
        text: str,
        read_only: bool = False,
        setup: Setup | None = None,
        images: tuple[Image, ...] = (),
        flow: str = "",
        output: str = "",
        attached: tuple[Attachment, ...] = (),
    ) -> Chat:
        """Store the person's message, in a new chat if none is given."""
        handed = await asyncio.to_thread(self._composing.handed, text, attached)
        asked = await asyncio.to_thread(self._resolved, Said(text, images=images))
        if handed:
            asked = (*asked, handed)
        if output.strip():
            asked = (*asked, await asyncio.to_thread(asking.with_output, output, self._board))
        if flow:
            chat, asked = self._free(chat), (replace(asked[0], flow=flow), *asked[1:])
        return await self._ask(chat, asked, setup, read_only)

    def steer(self, chat: Chat, said: Said) -> Coroutine[Any, Any, None]:
        """The message joins the turn at its next step. Awaiting this stores it."""
        chat.resolve = self._resolved
        chat.due.append(said)
        return self._archive.queue(chat, (*chat.waiting, said))

    async def carry_out_plan(self, chat: Chat | None) -> Chat:
        """Ask for the open tasks of the chat's checklist to be done."""
        return await self._ask(chat, (Said("Go on with the plan", flow="carry-out"),))

    async def start_flow(
        self,
        chat: Chat | None,
        name: str,
        text: str = "",
        arguments: Mapping[str, Any] | None = None,
    ) -> Chat:
        """Ask for a flow to be run."""
        asked = await asyncio.to_thread(
            lambda: asking.for_flow(self._flows.named(name), text, arguments, self._board)
        )
        return await self.start(chat, asked)

    async def fix_errors(self, chat: Chat | None, setup: Setup | None = None) -> Chat:
        """Ask for the checks to be run and their errors fixed."""
        return await self.start(chat, asking.to_fix_errors(), setup)

    async def fix(self, chat: Chat | None, problems: Sequence[Problem]) -> Chat:
        """Ask for these problems to be fixed."""
        asked = await asyncio.to_thread(asking.to_fix, problems, self._board)
        return await self.start(chat, asked)

    async def write_tests(
        self, chat: Chat | None, subject: str | int, setup: Setup | None = None
    ) -> Chat:
        """Ask for tests of a file or a symbol, or of a step."""
        checking = bool((setup or self._checks.setup).checks)
        asked = await asyncio.to_thread(asking.for_tests, subject, self._timeline, checking)
        return await self.start(chat, asked, setup)

    async def alternatives(self, chat: Chat | None, subject: int | Problem) -> Chat:
        """Ask for options in place of a step, or for a problem."""
        asked = await asyncio.to_thread(
            asking.for_alternatives, subject, self._timeline, self._board
        )
        return await self.start(chat, asked)

    async def go_on(self, chat: Chat) -> None:
        """End a pause, with the whole budget anew."""
        await self._ask(chat, (Said(prompt_text("go-on"), kind="go-on"),))

    async def hand_over(self, chat: Chat | None, plan: Plan) -> Chat:
        """Ask the model to make a plan that conflicts, by hand."""
        text = await asyncio.to_thread(conflict_request, plan, self._timeline)
        if isinstance(plan.request, Choose):  # these words are the answer to that fork
            return await self.say(await asyncio.to_thread(self._chats.get, plan.request.chat), text)
        return await self.start(chat, (Said(text),))

    async def start(
        self, chat: Chat | None, asked: asking.Asked, setup: Setup | None = None
    ) -> Chat:
        """A request that answers no question: in that chat if it is free, else in a new one."""
        return await self._ask(self._free(chat), asked, setup)

    def fresh_root(self, setup: Setup | None = None, read_only: bool = False) -> Root:
        tracker, tools = self._timeline.tracker, self._workshop.extensions.specs
        outline = project_map(tracker.disk, tracker.scanner.ignores)
        checks = (setup or self._checks.setup).checks
        return new_root(self._timeline, tools, read_only, outline, checks)

    def _resolved(self, said: Said) -> asking.Asked:
        if not (text := printable(said.text).strip()) and not said.images:
            raise BacktrailError("The message is empty.", "Say what you want.")
        if len(text) > LONGEST_MESSAGE:
            raise BacktrailError(
                f"The message is over {LONGEST_MESSAGE:,} characters.", "Put it in a file instead."
            )
        return self._composing.asked(text, said.images)

    def _free(self, chat: Chat | None) -> Chat | None:
        """In a chat that waits at a fork or an approval, a request would be taken as the answer."""
        fits = chat and chat.branch and not (chat.root.read_only or answers.open_question(chat))
        return chat if fits else None

    async def _ask(
        self,
        chat: Chat | None,
        asked: asking.Asked,
        setup: Setup | None = None,
        read_only: bool = False,
    ) -> Chat:
        async with self._work.idle(chat.id if chat else None):
            if chat:
                await to_the_end(answers.say, chat, *asked)
                return chat
            root = await asyncio.to_thread(self.fresh_root, setup, read_only)
            return await to_the_end(self._chats.start, root, *asked)
