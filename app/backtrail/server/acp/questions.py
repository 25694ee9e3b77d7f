"""Approvals, forks and confirmations as permission requests."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any

from acp import Client, schema

from backtrail.core import attending
from backtrail.core.commands import Core
from backtrail.protocol.errors import Stopped, WrongUsage
from backtrail.protocol.events import BranchChanged, Event, MessageAdded
from backtrail.protocol.messages import Answer, Approval, Fork
from backtrail.protocol.replies import Cards, Report
from backtrail.protocol.terms import Wishes
from backtrail.server.acp import content
from backtrail.server.acp.content import Content
from backtrail.server.acp.updates import Updates

_ELSEWHERE = "That was answered in another Backtrail."


class _Settled(Exception):
    """Through another door."""


class Questions:
    def __init__(
        self, client: Client, session: str, core: Core, root: Path, updates: Updates
    ) -> None:
        self._client, self._session, self._core, self._root = client, session, core, root
        self._updates = updates
        self._settled: asyncio.Future[None] | None = None
        self.shown = 0  # the last question that this editor was given

    def hear(self, event: Event) -> None:
        is_answer = isinstance(event, MessageAdded) and isinstance(event.message.body, Answer)
        is_move = is_answer or isinstance(event, BranchChanged)
        if is_move and self._settled and not self._settled.done():
            self._settled.set_result(None)

    async def ask(self, report: Report, wishes: Wishes) -> bool:
        """Whether the question that waits got its answer here."""
        self._settled, self.shown = asyncio.get_running_loop().create_future(), report.question
        try:
            if isinstance(report.outcome, Approval):
                return await self._approve(report, report.outcome)
            fork = report.outcome
            return isinstance(fork, Fork) and await self._choose(report.question, fork, wishes)
        except _Settled:
            await self._updates.tell(_ELSEWHERE)
            return False
        finally:
            self._settled = None

    async def remind(self, report: Report, wishes: Wishes) -> None:
        """Show what waits. A permission request belongs to a prompt, so none is made."""
        self.shown = report.question
        match report.outcome:
            case Approval() as approval:
                await self._show_approval(report, approval)
                await self._updates.tell(
                    f"{content.plain(approval.question)} `/continue` asks again;"
                    " any other message declines it."
                )
            case Fork() as fork:
                await self._show_fork(fork, await self._core.cards(report.question, wishes))
                await self._updates.tell(_how_to_answer(fork))

    async def agrees(self, title: str, shown: Content, yes: str, no: str = "No") -> bool:
        await self._updates.flush()
        call, agreed = await self._updates.start(title, content=shown), False
        try:
            options = _option("yes", yes, "allow_once"), _option("no", no, "reject_once")
            return (agreed := await self._pick(call, *options) == "yes")
        finally:
            status = "completed" if agreed else "failed"
            await self._updates.change(call.tool_call_id, status=status)

    async def _approve(self, report: Report, approval: Approval) -> bool:
        options = [_option("once", "Allow once", "allow_once")]
        if approval.always:
            options.append(_option("always", f"Always allow {approval.always}", "allow_always"))
        options.append(_option("reject", "Reject", "reject_once"))
        picked = await self._pick(await self._show_approval(report, approval), *options)
        await self._core.approve(report.question, picked != "reject", picked == "always")
        return True

    async def _show_approval(self, report: Report, approval: Approval) -> schema.ToolCallUpdate:
        shown = content.words(content.plain(f"{approval.question} {approval.terms}".strip()))
        if approval.changes:
            shown += await content.of_changes(self._core, self._root, approval.changes)
        else:
            shown += content.words(content.fenced(report.subject))
        return await self._updates.asking(approval.call, approval.question, shown)

    async def _choose(self, message: int, fork: Fork, wishes: Wishes) -> bool:
        if fork.options:
            shown = await self._tried(fork, message, wishes)
            options = [
                _option(str(number), content.label(number, card), "allow_once")
                for number, card in enumerate(shown.cards, 1)
            ]
            options.append(_option("words", "Answer in my own words", "reject_once"))
            if (
                picked := await self._pick(await self._show_fork(fork, shown), *options)
            ) != "words":
                await self._core.choose(message, int(picked))
                return True
        await self._updates.tell(_how_to_answer(fork))
        return False

    async def _tried(self, fork: Fork, message: int, wishes: Wishes) -> Cards:
        call = await self._show_fork(fork, await self._core.cards(message, wishes))
        change = partial(self._updates.change, call.tool_call_id)
        said: list[str] = []

        async def agrees(terms: str) -> bool:
            shown = content.words(content.plain(terms).replace("\n", "\n\n"))
            return await self.agrees("Try the options?", shown, "Try them", "Choose without trials")

        async def begins(shown: Cards) -> None:
            await change(status="in_progress", title=f"Trying the options…{shown.duration}")

        try:
            return await attending.tried(self._core, message, wishes, agrees, said.append, begins)
        finally:
            await change(status="pending", title=call.title)
            await self._updates.tell(content.plain(" ".join(said)))

    async def _show_fork(self, fork: Fork, shown: Cards) -> schema.ToolCallUpdate:
        if not shown.is_open:
            raise _Settled
        changes = [option.changes for option in fork.options]
        cards = await content.of_fork(self._core, self._root, shown, changes)
        return await self._updates.asking(fork.call, fork.question, cards)

    async def _pick(self, call: schema.ToolCallUpdate, *options: schema.PermissionOption) -> str:
        asking = asyncio.create_task(
            self._client.request_permission(
                session_id=self._session, tool_call=call, options=list(options)
            )
        )
        try:
            either: list[Any] = [asking, *filter(None, [self._settled])]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()  # the SDK withdraws the request
        if not asking.done():
            raise _Settled
        if not isinstance(outcome := asking.result().outcome, schema.AllowedOutcome):
            raise Stopped("The question was dismissed.")
        if outcome.option_id not in (option.option_id for option in options):
            raise WrongUsage(f"{outcome.option_id[:80]!r} was not one of the choices.")
        return outcome.option_id


def _option(number: str, name: str, kind: Any) -> schema.PermissionOption:
    return schema.PermissionOption(option_id=number, name=name, kind=kind)


def _how_to_answer(fork: Fork) -> str:
    ways = "Send an option's number, or your own answer. `/continue` offers them again."
    return f"{fork.question}\n\n{ways if fork.options else 'Your next message is the answer.'}"
