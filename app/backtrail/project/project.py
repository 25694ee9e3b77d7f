"""One open folder."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from backtrail.agent import answers, checklists
from backtrail.agent.checks.bisecting import bisect
from backtrail.agent.commands import Desk
from backtrail.agent.compacting import compact_now
from backtrail.agent.loop import advance
from backtrail.agent.moves import next_move
from backtrail.agent.plugins.registry import Plugins
from backtrail.agent.run import Run
from backtrail.agent.threads import to_the_end
from backtrail.agent.warming import Warmer
from backtrail.chat.tree import Chat
from backtrail.models import Gateway
from backtrail.project import sample
from backtrail.project.archive import Archive
from backtrail.project.building import ServerUse, build
from backtrail.project.checks import Checks
from backtrail.project.commands import Commands
from backtrail.project.composing import Composing
from backtrail.project.editors import EditorSeat
from backtrail.project.flows import Flows
from backtrail.project.forks import IN_PLACE, Forks
from backtrail.project.history import History
from backtrail.project.memory import Memory
from backtrail.project.models import Models
from backtrail.project.plans import Plans
from backtrail.project.recipes import Recipes
from backtrail.project.requests import Requests
from backtrail.project.work import Work
from backtrail.protocol.checks import Check, CheckRun, Setup
from backtrail.protocol.errors import NeedsConsent
from backtrail.protocol.events import NO_CHAT, Event
from backtrail.protocol.messages import (
    ChatTitle,
    Checklist,
    Done,
    Outcome,
)
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.plans import Choices, Plan, Request
from backtrail.protocol.steps import Step
from backtrail.protocol.terms import Terms
from backtrail.settings import config
from backtrail.timeline.folders import checked_folder
from backtrail.timeline.histories import open_history
from backtrail.tools.mcp.servers import McpServers

T = TypeVar("T")


class Project:
    """Use it on one event loop, where its events arrive too. Nothing here blocks that loop."""

    def __init__(
        self,
        folder: Path,
        emit: Callable[[Event], None],
        gateway: Gateway,
        allow_broad: bool,
        servers: ServerUse,
    ) -> None:
        """Blocks. Use `open`."""
        self.root, self.settings = checked_folder(folder), config.load()
        self.is_sample = sample.holds(self.root)
        self.gateway, self._emit = gateway, emit
        with ExitStack() as cleanup:
            database = open_history(self.root, cleanup, allow_broad)
            workshop = build(
                self.root,
                database,
                lambda: self.settings,
                gateway,
                servers,
                self._trusts,
                emit,
                cleanup,
            )
            self._chats, self.composing = workshop.chats, Composing(workshop, database)
            self.plugins = Plugins(self.root, database, workshop.extensions, gateway, emit)
            self._cleanup = cleanup.pop_all()
        self._workshop, self._timeline = workshop, workshop.timeline
        self.history, self.forks = History(workshop), Forks(workshop)
        self.checks, self.commands = Checks(workshop.checker), Commands(workshop.shell)
        self.archive = Archive(self._chats, database, workshop.timeline)
        self.flows = Flows(workshop.extensions)
        self.ledger, self.memory = workshop.ledger, Memory(workshop)
        self.problems, self.servers = workshop.board, workshop.servers
        patience = 5 if servers == "always" else 20  # a window starts them as it opens
        self.mcp = McpServers(self.root, self._timeline.secrets, emit, patience)
        workshop.extensions.tool_sources.append(self.mcp.tools)
        self.models = Models(workshop, lambda: self.plugins.providers, self.is_sample)
        self.runs_anything = False  # the person who opened it lets every command run
        self.before_closing: list[Callable[[], Awaitable[None]]] = []
        self._work = Work(self.forks, emit)
        self.requests = Requests(workshop, self._work, self.composing, self.archive)
        self._warmer = Warmer(workshop, self.requests.fresh_root)
        self.recipes = Recipes(workshop, self.composing.prompts.library, self.requests.start)
        self._plans = Plans(workshop, self._work, self.forks)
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
        servers: ServerUse = "for the model",
    ) -> "Project":
        """Returns at once; indexing, and recording what changed meanwhile, go on behind.

        Raises NeedsConsent for a home folder or a disk's root, unless `allow_broad`.
        """
        loop = asyncio.get_running_loop()

        def emit(event: Event) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(listen, event)

        project = await asyncio.to_thread(
            cls, folder, emit, gateway or Gateway(), allow_broad, servers
        )
        project._timeline.tracker.start(watch)
        if servers == "always":
            project.mcp.begin()
        return project

    async def indexed(self) -> None:
        """Wait until the whole folder is recorded. Raises what kept it from being so."""
        await asyncio.wrap_future(self._timeline.tracker.indexed)

    async def catch_up(self) -> None:
        """Also record what has changed since."""
        await self.indexed()
        await to_the_end(self._timeline.tracker.catch_up)

    async def close(self) -> None:
        while self.before_closing:
            await self.before_closing.pop()()
        await self.stop()
        self._workshop.shell.jobs.forget()
        await self.mcp.close()
        await self._warmer.close()
        await self.gateway.close()
        await to_the_end(self._cleanup.close)

    def seat_editor(self) -> EditorSeat:
        """Its buffers count until it leaves."""
        return EditorSeat(self._timeline)

    async def chats(self) -> list[ChatTitle]:
        """The one used last comes first."""
        return await asyncio.to_thread(self._chats.titles)

    async def chat(self, number: int) -> Chat:
        return await asyncio.to_thread(self._chats.get, number)

    async def compact(self, chat: Chat, terms: Terms) -> None:
        """Summarise the chat now. `stop` cancels this."""
        run = Run(**vars(self._workshop), chat=chat, terms=terms)
        await self._work.do(chat.id, lambda: compact_now(run))

    async def edit_checklist(self, chat: Chat, seen: Checklist, edited: Checklist) -> None:
        """At any time, also while the chat works."""
        await to_the_end(checklists.edit, chat, seen, edited)

    def warm(self, chat: Chat | None, model: ModelChoice) -> asyncio.Task[None] | None:
        """The person is about to send, in a new chat if none is given. Returns at once."""
        return None if model == sample.MODEL else self._warmer.start(chat, model)

    async def approve(self, chat: Chat, approved: bool, always: bool = False) -> None:
        async with self._work.idle(chat.id):
            await to_the_end(answers.approve, chat, self._workshop.shell, approved, always)

    def outcome(self, chat: Chat, setup: Setup | None = None) -> Outcome | None:
        """Why the chat waits for the person; None if `advance` has work to do."""
        move = next_move(chat.branch, bool((setup or self.checks.setup).checks))
        return move if isinstance(move, Outcome) else None

    async def advance(self, chat: Chat, terms: Terms) -> Outcome:
        """Let the model work until the next move is the person's. `stop` cancels this."""
        self._warmer.overtake()
        run, outcome = Run(**vars(self._workshop), chat=chat, terms=terms), None
        try:
            work = self.mcp.when_ready(lambda: advance(run))
            return (outcome := await self._work.do(chat.id, work))
        finally:
            if not isinstance(outcome, Done):  # what waits now needs the person's word to go
                chat.due.clear()

    async def run_checks(self, checks: Sequence[Check]) -> list[CheckRun]:
        """Run each in full, with no model. `stop` cancels this."""

        async def each(desk: Desk) -> list[CheckRun]:
            return [await self._workshop.checker.run(desk, check) for check in checks]

        return await self._in_no_chat(each)

    async def bisect(self, check: Check, consent: bool = False) -> Step:
        """The step that broke `check`. `stop` cancels this."""
        if await self.forks.need_consent() and not consent:
            raise NeedsConsent(IN_PLACE)
        trials = self._workshop.trials
        return await self._in_no_chat(
            lambda desk: bisect(check, self._timeline, trials, desk.doing)
        )

    @property
    def is_working(self) -> bool:
        return bool(self._work.running())

    def works_in(self, chat: int) -> bool:
        return bool(self._work.running(chat))

    def failure_in(self, chat: int) -> str:
        return self._work.failure(chat)

    async def stop(self, chat: int | None = None) -> None:
        """End trials, and the work and background jobs of one chat or of all."""
        await (self.forks.stop() if chat is None else self.forks.make_way(chat))
        await self._work.stop(chat)
        await self._workshop.shell.jobs.stop_all(chat)

    async def plan(self, request: Request, choices: Choices = Choices()) -> Plan:
        """What `request` would do. Nothing is written."""
        return await self._plans.make(request, choices)

    async def commit(self, plan: Plan, confirmed: bool = False) -> Step | None:
        """All of it or none. There is no step only for an option that changes no file."""
        return await self._plans.commit(plan, confirmed)

    async def _in_no_chat(self, work: Callable[[Desk], Awaitable[T]]) -> T:
        desk = Desk(self._timeline, self._emit)

        async def at_the_desk() -> T:
            try:
                async with self._workshop.floor.taken(desk.doing):
                    return await work(desk)
            finally:
                desk.doing("")

        return await self._work.do(NO_CHAT, at_the_desk)

    def _trusts(self) -> bool:
        return self.runs_anything or self.commands.permissions.trusted
