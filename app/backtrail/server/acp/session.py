"""One of the editor's threads: a chat, from its first message on."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from acp import Client, schema
from msgspec.structs import replace

from backtrail.core import attending
from backtrail.core.following import Following
from backtrail.core.link import Link
from backtrail.protocol.errors import BacktrailError, Stopped
from backtrail.protocol.events import NO_CHAT, Event, MessageAdded
from backtrail.protocol.messages import Fork, Paused
from backtrail.protocol.replies import Report
from backtrail.protocol.terms import Wishes
from backtrail.server.acp import content
from backtrail.server.acp.prompts import Prompt
from backtrail.server.acp.questions import Questions
from backtrail.server.acp.updates import Updates

StopReason = Literal["end_turn", "max_turn_requests", "refusal", "cancelled"]


class Session:
    def __init__(self, client: Client, name: str, link: Link, wishes: Wishes) -> None:
        self.name, self.core, self.root, self.wishes = name, link.core, link.root, wishes
        self.updates = Updates(client, name, link.core, link.root)
        self.questions = Questions(client, name, link.core, link.root, self.updates)
        self.following = Following(self._hear)
        self.remarks: list[str] = []  # for the next prompt: editors expect no words between two
        self._turn: asyncio.Task[StopReason] | None = None
        self._one_turn = asyncio.Lock()
        self._has_named_check = False

    @property
    def chat(self) -> int | None:
        return self.updates.chat or None

    async def load(self, chat: int, replay: bool) -> None:
        report = await self.core.report(chat, self.wishes)
        messages = await self.core.messages(chat)
        self.updates.chat = chat
        for message in messages if replay else ():
            self.updates.hear(MessageAdded(message))
        self.following.resume(report)
        self.questions.shown = report.question  # an editor that wants no replay has it already
        if replay and report.status == "unfinished":
            await self.updates.tell("This turn was not finished. `/continue` goes on.")
        elif replay:
            await self.questions.remind(report, self.wishes)
        await self.updates.flush()

    async def take_turn(self, work: Callable[[], Awaitable[StopReason]]) -> StopReason:
        """It does not wait before the turn exists, so a cancel that follows at once finds it."""
        if self._is_at_work:
            raise BacktrailError("The model is still at work.", "Wait for it, or stop it.")
        turn = self._turn = asyncio.create_task(self._in_turn(work))
        try:
            return await turn
        except asyncio.CancelledError:
            if (request := asyncio.current_task()) and request.cancelling():
                raise
            return "cancelled"

    async def cancel(self) -> None:
        if self._turn and not self._turn.done():
            await self.end_turn()
        else:
            async with self._one_turn:
                await self._stop()  # another door's work in this chat, or a background job

    async def end_turn(self) -> None:
        if self._turn:
            if self._is_at_work:
                self._turn.cancel()
            await asyncio.wait([self._turn])

    async def say(self, prompt: Prompt, plan_first: bool = False) -> StopReason:
        core, chat = self.core, self.chat
        waiting = await core.report(chat, self.wishes) if chat else None
        if waiting and waiting.question not in (0, self.questions.shown):
            await self.updates.tell("That was not sent, as the chat has come to a new question.")
            await self.questions.remind(waiting, self.wishes)
            return "end_turn"
        if waiting and isinstance(fork := waiting.outcome, Fork) and not plan_first:
            numbers = [str(number + 1) for number in range(len(fork.options))]
            if prompt.text in numbers and not prompt.images:
                await core.choose(waiting.question, int(prompt.text))
                return await self.work(waiting.chat)
        if not (waiting and waiting.question and waiting.flow):  # a flow may need no model
            await core.model(self.wishes.model, chat)
        said = await core.say(
            prompt.text,
            chat,
            self.wishes,
            plan_first=plan_first,
            images=prompt.images,
            attached=prompt.attached,
            question=waiting.question if waiting else 0,
        )
        return await self.work(said)

    async def work(self, chat: int) -> StopReason:
        """Until the next move is a prompt."""
        if chat != self.chat:
            await self._move_to(chat)
        answered = partial(self.questions.ask, wishes=self.wishes)
        if (report := await attending.work(self.core, chat, self.wishes, answered)).question:
            return "end_turn"
        if isinstance(report.outcome, Paused):
            return "max_turn_requests"
        await self._conclude(report)
        return "refusal" if report.status == "refused" else "end_turn"

    async def use_model(self, name: str) -> str:
        model = await self.core.model(name or self.wishes.model, self.chat)
        self.wishes = replace(self.wishes, model=name or self.wishes.model)
        return model

    async def tell_remarks(self) -> None:
        while self.remarks:
            await self.updates.tell(content.plain(self.remarks.pop(0)))

    @property
    def _is_at_work(self) -> bool:
        return bool(self._turn and not (self._turn.done() or self._turn.cancelling()))

    def _hear(self, event: Event) -> None:
        self.updates.hear(event)
        self.questions.hear(event)

    async def _in_turn(self, work: Callable[[], Awaitable[StopReason]]) -> StopReason:
        async with self._one_turn:  # a cancelled one may still be ending
            self.updates.begin_turn()
            try:
                await self.tell_remarks()
                return await work()
            except Stopped:
                return "cancelled"
            except asyncio.CancelledError:
                await self._stop()
                raise
            finally:
                await asyncio.sleep(0)  # events are on their way through the loop
                await self.tell_remarks()
                await self.updates.flush()
                self.updates.is_prompting = False

    async def _stop(self) -> None:
        if self.chat:
            with suppress(BacktrailError):
                await self.core.stop(self.chat)

    async def _move_to(self, chat: int) -> None:
        if self.updates.chat != NO_CHAT:
            await self.updates.tell("That starts a new chat. The earlier one is in the history.")
            self.following = Following(self._hear)
        self.updates.chat = chat
        self.following.follow(chat)
        await asyncio.shield(self.core.name_chat(chat, self.name))
        for title in (each.title for each in await self.core.chats() if each.id == chat):
            await self.updates.send(
                schema.SessionInfoUpdate(session_update="session_info_update", title=title)
            )

    async def _conclude(self, report: Report) -> None:
        """The model's word is not the last: a check that it left failing is named."""
        core, tell = self.core, self.updates.tell
        for run in report.failing:
            await tell(f"Not passing: {content.code(str(run.check))}: {content.plain(str(run))}")
        await tell(report.verdict)
        if not self._has_named_check and (check := await attending.unconfirmed_check(core, report)):
            self._has_named_check = True
            await tell(f"{content.code(check)} was not run. `/checks` allows it.")
