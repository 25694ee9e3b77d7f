"""Running a command so that what it changes is one step of its own."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from backtrail.agent.threads import to_the_end
from backtrail.processes.commands import Command
from backtrail.processes.jobs import Jobs
from backtrail.protocol.events import NO_CHAT, Activity, CommandOutput, Event
from backtrail.protocol.steps import Step
from backtrail.timeline.recorder import Also, Share
from backtrail.timeline.secrets import MASK
from backtrail.timeline.timeline import Timeline

_LAST_WORD = re.compile(r"\S+\Z")


class Desk:
    """Where work is done and reported: for one chat, or for none."""

    def __init__(
        self, timeline: Timeline, emit: Callable[[Event], None], chat: int = NO_CHAT
    ) -> None:
        self.timeline, self._emit, self._chat = timeline, emit, chat

    def doing(self, text: str) -> None:
        self._emit(Activity(self._chat, text))

    def tell_if_indexing(self) -> None:
        if not self.timeline.tracker.indexed.done():
            self.doing("Indexing, so that the command can be undone")

    async def after_git(self, attempt: Callable[[], bool]) -> None:
        """Repeat `attempt` until it no longer finds Git in the middle of changing files."""
        while not await to_the_end(attempt):
            self.doing("Waiting for Git to finish")
            await asyncio.sleep(0.1)

    async def watch(
        self,
        work: Callable[[], Awaitable[object]],
        shares: Sequence[Share],
        starting: Callable[[], object],
    ) -> None:
        """As `run`, for work that is no command. Each share gets a step."""
        tracker = self.timeline.tracker
        await asyncio.wrap_future(tracker.indexed)

        def begin() -> bool:
            if ready := tracker.begin_command():
                starting()
            return ready

        try:
            await self.after_git(begin)
            await work()
        finally:
            if tracker.command_began is not None:
                await to_the_end(tracker.end_shared, shares)

    async def run(
        self,
        command: Command,
        seconds: float,
        draft: Step,
        call: str = "",
        starting: Callable[[], object] = lambda: None,
        ended: Also = lambda _: None,
        jobs: Jobs | None = None,
    ) -> Step:
        """`ended` is stored with the step, even if this is cancelled after `starting`."""
        tracker = self.timeline.tracker
        await asyncio.wrap_future(tracker.indexed)

        values: list[str] = []
        held = ""

        def begin() -> bool:
            # Learnt now, since the command may move their files.
            values[:] = sorted(self.timeline.secrets.values(), key=len, reverse=True)
            if ready := tracker.begin_command():
                starting()
            return ready

        def show(text: str, last: bool = False) -> None:
            """A word that is still arriving waits: half a secret would not be recognised."""
            nonlocal held
            text, held = held + text, ""
            if values and not last and (word := _LAST_WORD.search(text[-200:])):
                text, held = text[: -len(word[0])], word[0]
            for value in values:
                text = text.replace(value, MASK)
            if text:
                self._emit(CommandOutput(self._chat, call, text))

        try:
            await self.after_git(begin)
            self.doing(f"Checking with {command.text[:80]}" if draft.kind == "check" else "Running")
            await command.run(seconds, show, jobs=jobs)
            show("", last=True)
        finally:
            if tracker.command_began is not None:
                title = draft.title or " ".join(command.text.split())[:200]
                draft = replace(draft, title=title, command=command.text, status=command.status)
                draft = await to_the_end(tracker.end_command, draft, ended)
        return draft
