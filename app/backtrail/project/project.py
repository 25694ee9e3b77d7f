"""One open folder."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from backtrail.agent import answers, rewinding
from backtrail.agent.describing import conflict_request
from backtrail.agent.loop import advance
from backtrail.agent.moves import next_move
from backtrail.agent.run import Run, Terms
from backtrail.agent.threads import to_the_end
from backtrail.agent.using_tools import TOOLS
from backtrail.chat.prompt import new_root
from backtrail.chat.tree import Chat, Chats
from backtrail.models import Gateway
from backtrail.project import sample
from backtrail.project.history import History
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.events import Event
from backtrail.protocol.messages import ChatTitle, Outcome, Said
from backtrail.protocol.plans import Choices, Choose, Conflicted, Plan, Request, Rewind
from backtrail.protocol.steps import Step
from backtrail.protocol.value import printable
from backtrail.settings import config
from backtrail.timeline.histories import checked_folder, open_history
from backtrail.timeline.timeline import Timeline

LONGEST_MESSAGE = 1_000_000  # characters


class Project:
    """Use it on one event loop, where its events arrive too. Nothing here blocks that loop."""

    def __init__(
        self, folder: Path, emit: Callable[[Event], None], gateway: Gateway, allow_broad: bool
    ) -> None:
        """Blocks. Use `open`."""
        self.root, self.settings = checked_folder(folder), config.load()
        self.is_sample = sample.holds(self.root)
        self.gateway, self._emit = gateway, emit
        with ExitStack() as cleanup:
            database = open_history(self.root, cleanup, allow_broad)
            self._timeline = Timeline(self.root, database, self.settings.limits, emit)
            self._timeline.secrets.add_environment(os.environ)
            self._chats, self._database = Chats(database, emit), database
            self.draft = database.get("draft", str) or ""  # typed, and not sent
            self.history = History(self._timeline, gateway)
            cleanup.callback(self._timeline.tracker.stop)
            self._cleanup = cleanup.pop_all()
        self._working: asyncio.Task[Outcome] | None = None
        # One move at a time, or a double click would answer a question twice.
        self._moving = asyncio.Lock()
        if self.is_sample:
            gateway.add(sample.MODEL.provider, sample.RecordedModel())

    @classmethod
    async def open(
        cls,
        folder: Path,
        listen: Callable[[Event], None] = lambda _: None,
        *,
        watch: bool = True,
        allow_broad: bool = False,
        gateway: Gateway | None = None,
    ) -> "Project":
        """Returns at once; indexing, and recording what changed meanwhile, go on behind.

        Raises NeedsConsent for a home folder or a disk's root, unless `allow_broad`.
        """
        loop = asyncio.get_running_loop()

        def emit(event: Event) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(listen, event)

        project = await asyncio.to_thread(cls, folder, emit, gateway or Gateway(), allow_broad)
        project._timeline.tracker.start(watch)
        return project

    async def indexed(self) -> None:
        """Wait until the whole folder is recorded. Raises what kept it from being so."""
        await asyncio.wrap_future(self._timeline.tracker.indexed)

    async def close(self) -> None:
        await self.stop()
        await self.gateway.close()
        await to_the_end(self._cleanup.close)

    async def keep_draft(self, text: str) -> None:
        await to_the_end(self._database.put, "draft", text or None)

    async def chats(self) -> list[ChatTitle]:
        """The one used last comes first."""
        return await asyncio.to_thread(self._chats.titles)

    async def chat(self, number: int) -> Chat:
        return await asyncio.to_thread(self._chats.get, number)

    async def say(self, chat: Chat | None, text: str, read_only: bool = False) -> Chat:
        """Store the person's message, in a new chat if none is given. `advance` acts on it."""
        if not (text := printable(text).strip()):
            raise BacktrailError("The message is empty.", "Say what you want.")
        if len(text) > LONGEST_MESSAGE:
            raise BacktrailError(
                f"The message is over {LONGEST_MESSAGE:,} characters.", "Put it in a file instead."
            )
        async with self._idle():
            if chat:
                await to_the_end(answers.say, chat, text)
                return chat
            tools = [tool.spec for tool in TOOLS.values()]
            root = await asyncio.to_thread(new_root, self._timeline, tools, read_only)
            return await to_the_end(self._chats.start, root, Said(text))

    async def approve(self, chat: Chat, approved: bool) -> None:
        async with self._idle():
            await to_the_end(answers.approve, chat, approved)

    def outcome(self, chat: Chat, budget: float) -> Outcome | None:
        """Why the chat waits for the person; None if `advance` has work to do."""
        move = next_move(chat.branch, budget)
        return move if isinstance(move, Outcome) else None

    async def advance(self, chat: Chat, terms: Terms) -> Outcome:
        """Let the model work until the next move is the person's. `stop` cancels this."""
        async with self._idle():
            run = Run(chat, self._timeline, self.gateway, terms, self._emit)
            self._working = asyncio.create_task(advance(run))
        return await self._working

    @property
    def is_working(self) -> bool:
        return self._working is not None and not self._working.done()

    async def stop(self) -> None:
        if self._working and self.is_working:
            if not self._working.cancelling():
                self._working.cancel()
            await asyncio.wait([self._working])

    async def plan(self, request: Request, choices: Choices = Choices()) -> Plan:
        """What `request` would do. Nothing is written."""

        def make() -> Plan:
            match request:
                case Rewind(message):
                    chat = self._chats.holding(message)
                    return rewinding.plan_rewind(chat, self._timeline, message, choices)
                case Choose(number, option):
                    chat = self._chats.get(number)
                    return answers.plan_choice(chat, self._timeline, option, choices)
                case _:
                    return self._timeline.plan(request, choices)

        return replace(await asyncio.to_thread(make), request=request)

    async def commit(self, plan: Plan, confirmed: bool = False) -> Step | None:
        """All of it or none. There is no step only for an option that changes no file."""
        if plan.conflicts:
            raise Conflicted(plan.conflicts)
        if plan.confirm and not confirmed:
            raise NeedsConsent(" ".join(plan.confirm))
        match plan.request:
            case Rewind(message):
                async with self._idle():
                    chat = await asyncio.to_thread(self._chats.holding, message)
                    return await to_the_end(rewinding.rewind, chat, self._timeline, message, plan)
            case Choose(number, option):
                async with self._moving:
                    chat = await self.chat(number)
                    return await to_the_end(answers.choose, chat, self._timeline, option, plan)
            case _:
                return await to_the_end(self._timeline.commit, plan)

    async def hand_over(self, chat: Chat | None, plan: Plan) -> Chat:
        """Ask the model to make a plan that conflicts, by hand. `advance` acts on it."""
        text = await asyncio.to_thread(conflict_request, plan, self._timeline)
        if isinstance(plan.request, Choose):  # these words are the answer to that fork
            return await self.say(await self.chat(plan.request.chat), text)
        # In a chat that waits at a fork or an approval, these words would be taken as the answer.
        fits = chat and chat.branch and not (chat.root.read_only or answers.open_question(chat))
        return await self.say(chat if fits else None, text)

    @asynccontextmanager
    async def _idle(self) -> AsyncIterator[None]:
        async with self._moving:
            if self.is_working:
                raise BacktrailError("The model is still at work.", "Wait for it, or stop it.")
            yield
