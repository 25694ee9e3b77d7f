"""Taking a chat's flow one effect further. All that it needs to go on is in the branch."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile
from typing import Any, assert_never

import msgspec

from backtrail.agent import checklists
from backtrail.agent.flows.checking import check_for_flow
from backtrail.agent.flows.effects import (
    Ask,
    Changes,
    Checks,
    KeepChecklist,
    Question,
    Use,
    Used,
    Verdicts,
)
from backtrail.agent.flows.flow import Player
from backtrail.agent.moves import turn_of
from backtrail.agent.run import Run
from backtrail.agent.side_chats import start_side_chat
from backtrail.agent.threads import to_the_end
from backtrail.chat.library.prompts import Library, Prompted
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import (
    Answer,
    Body,
    Checklist,
    Effect,
    Ended,
    Fork,
    Intent,
    Message,
    Notice,
    Option,
    Outcome,
    Paused,
    Reply,
    Returned,
    ToolCall,
    ToolResult,
    describe_call,
    starts_turn,
)
from backtrail.protocol.models import Role
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text
from backtrail.store.database import pack
from backtrail.timeline.changes import sum_of

_MOST_DIFF = 60_000
MOST_EFFECTS = 2_000  # between pauses; a loop that costs nothing meets no budget
_GIVES: dict[type, type] = {KeepChecklist: Checklist, Use: Used, Checks: Verdicts}


class _Unfit(BacktrailError):
    def __init__(self) -> None:
        super().__init__("its code has changed, and no longer fits what it had done")


class Playing:
    """Lives for one run. A flow that waits holds no memory: the next run replays its record."""

    def __init__(self, run: Run, advance: Callable[[Run], Awaitable[Outcome]]) -> None:
        self._run, self._advance = run, advance
        self._player: Player | None = None

    async def go_on(self) -> None:
        turn = turn_of(self._run.chat.branch)
        since = list(takewhile(lambda body: not isinstance(body, Effect), turn.bodies))
        last = turn.bodies[len(since)] if len(since) < len(turn.bodies) else None
        returned = next((body for body in since if isinstance(body, Returned)), None)
        try:  # a flow's own code may fail in any way, and the chat goes on
            player = await asyncio.to_thread(self._step, returned)
        except Exception as error:
            why = error.cause if isinstance(error, BacktrailError) else f"{error!r}"
            await self._run.record(
                Ended(self._run.board.masked(printable(f"The flow {turn.said.flow} ended: {why}")))
            )
            return
        # After a rewind to the effect itself, its doing has to begin again.
        if isinstance(last, Effect) and not returned and (since or last.side):
            await self._finish(player, last, since)
        elif player.wanted is None:
            await self._run.record(Ended(value=player.result))
        elif self._run.chat.branch.read_by(_Unattended).effects >= MOST_EFFECTS:
            await self._run.record(Paused(f"The flow has had {MOST_EFFECTS:,} effects in a row."))
        else:
            await to_the_end(self._begin, player)

    def _step(self, returned: Returned | None) -> Player:
        if self._player is None:
            self._player = self._replayed()
        elif returned:
            _give(self._player, returned)
        return self._player

    def _replayed(self) -> Player:
        said, bodies = turn_of(self._run.chat.branch)
        if said.flow not in (flows := self._run.extensions.flows):
            raise BacktrailError("it is not installed")
        player = Player(flows[said.flow].started(said.arguments))
        for body in reversed(bodies):
            if isinstance(body, Effect) and (body.signature, [*body.group]) != (
                player.signature,
                player.group,
            ):
                raise _Unfit
            if isinstance(body, Returned):
                _give(player, body)
        return player

    def _begin(self, player: Player) -> None:
        run, wanted = self._run, player.wanted
        chat, mask, newest = run.chat, run.board.masked, run.timeline.steps.newest_id()
        assert wanted

        def effect(**more: Any) -> Effect:
            return Effect(player.signature, tuple(player.group), after=newest, **more)

        def call_of(tool: str, arguments: object) -> ToolCall:
            return ToolCall(f"flow_{chat.branch[-1].id}", tool, pack(arguments))

        def worded(text: str | Prompted, role: Role) -> str:
            return (
                text if isinstance(text, str) else Library(run.timeline, run.model(role)).task(text)
            )

        match wanted:
            case Ask(text, "coder", title, checked, tools):
                text = worded(text, "coder")
                task = Notice(mask(text), mask(title or text)[:200])
                chat.append(effect(checked=checked, tools=tools), task)
            case Use(tool=tool, arguments=arguments):
                call = call_of(tool, arguments)
                chat.append(effect(call=call, told=mask(" ".join(describe_call(call)))))
            case Checks():
                chat.append(effect(), Intent(""))
            case Ask(text, role):
                chat.append(effect(side=start_side_chat(run, role, mask(worded(text, role))).id))
            case Question(assumed=assumed) if assumed and run.terms.approve_commands:
                chat.append(effect(), Returned(assumed))
            case Question(text, options):
                text, *shown = map(mask, (text, *options))
                call = call_of("offer_options", {"question": text})
                offered = tuple(Option(*each.partition(": ")[::2]) for each in shown)
                chat.append(effect(call=call), Fork(call.id, text, offered, newest))
            case KeepChecklist(given, tick):
                with chat.holding_still():
                    before = checklists.latest(chat)
                    now = checklists.ticked(given or before, tick)
                    chat.append(
                        effect(), *[now] * (now != before), Returned(msgspec.to_builtins(now))
                    )
            case Changes():
                chat.append(effect(), Returned(self._changes()))
            case _:
                assert_never(wanted)

    async def _finish(self, player: Player, effect: Effect, since: Sequence[Body]) -> None:
        run = self._run
        if effect.side:
            side = await asyncio.to_thread(run.chats.get, effect.side)
            if isinstance(outcome := await self._advance(run.beside(side)), Paused):
                await run.record(Ended(f"The {side.root.role} got nowhere. {outcome.why}"))
                return
            await run.record(Returned(_last_words(turn_of(side.branch).bodies), side.root.role))
        elif isinstance(player.wanted, Checks):
            async with run.floor.taken(run.desk.doing):
                records, verdicts = await check_for_flow(run, player.wanted.without)
            await run.record(*records, Returned(msgspec.to_builtins(verdicts)))
        elif isinstance(player.wanted, Use):
            result = next(body for body in since if isinstance(body, ToolResult))
            await run.record(
                Returned(msgspec.to_builtins(await asyncio.to_thread(self._used, result)))
            )
        elif effect.call:
            fork = next(body for body in since if isinstance(body, Fork))
            answer = next((body for body in since if isinstance(body, Answer)), Answer(""))
            await run.record(
                Returned(fork.options[answer.option - 1].title if answer.option else answer.text)
            )
        else:
            await run.record(Returned(_last_words(since)))

    def _used(self, result: ToolResult) -> Used:
        step = self._run.timeline.steps.get(result.step) if result.step else None
        stopped = bool(step and step.command and step.status is None)
        interrupted = stopped or result.text == prompt_text("interrupted")
        return Used(result.text, not (result.failed or (step and step.status)), interrupted)

    def _changes(self) -> str:
        timeline, bodies = self._run.timeline, turn_of(self._run.chat.branch).bodies
        ids = sorted(b.step for b in bodies if isinstance(b, ToolResult) and b.step and b.changed)
        rounds = (
            sum_of([step for step in timeline.steps.among(ids) if not step.undone]) if ids else []
        )
        return "".join(
            timeline.review.for_model(each, _MOST_DIFF // len(rounds)) for each in rounds
        )


class _Unattended:
    """Since the turn began, or last paused."""

    effects = 0

    def take(self, message: Message) -> None:
        is_attended = isinstance(message.body, Paused) or starts_turn(message.body)
        self.effects = 0 if is_attended else self.effects + isinstance(message.body, Effect)


def _give(player: Player, returned: Returned) -> None:
    player.send(msgspec.convert(returned.value, _GIVES.get(type(player.wanted), str)))


def _last_words(newest_first: Sequence[Body]) -> str:
    return next((body.text for body in newest_first if isinstance(body, Reply)), "").strip()
