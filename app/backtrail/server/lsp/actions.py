"""Carrying out a code action."""

from collections.abc import Awaitable, Callable

from backtrail.core import attending
from backtrail.core.commands import Core
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Activity, Event
from backtrail.protocol.messages import Approval, Fork, Paused
from backtrail.protocol.plans import Undo
from backtrail.protocol.replies import Report
from backtrail.protocol.terms import Wishes
from backtrail.server.lsp.offers import Explain, Fix, UndoStep
from backtrail.server.lsp.screen import Screen, Tell

_ELSEWHERE = "Go on in Backtrail's window, or with `backtrail resume`."
_LONGEST_SUBJECT = 2_000  # characters; nobody should approve what was cut short
_MOST_LISTED = 10


class Actions:
    def __init__(self, core: Core, screen: Screen, wishes: Wishes) -> None:
        self._core, self._screen, self._wishes = core, screen, wishes
        self._bars: dict[int, Tell] = {}  # by chat

    def hear(self, event: Event) -> None:
        if isinstance(event, Activity) and event.text and (tell := self._bars.get(event.chat)):
            tell(event.text)

    async def fix(self, order: Fix) -> Report:
        report = await self._work(
            "Fixing", lambda: self._core.fix(order.problem, wishes=self._wishes)
        )
        if report.status == "done":
            steps = await self._core.steps(report.edits)
            done = "; ".join(f"{step.title} (step {step.id})" for step in steps)
            self._screen.say(f"{done or 'No file was changed'}.\n{report.reply}".strip())
        return report

    async def explain(self, order: Explain) -> Report:
        place = order.file, order.first, order.last
        report = await self._work(
            "Explaining", lambda: self._core.explain(*place, order.part, self._wishes)
        )
        if report.status == "done":
            await self._screen.show(report.reply or "The model gave no answer.")
        return report

    async def undo(self, order: UndoStep) -> int | None:
        """Gives the undo's own step."""
        request = Undo((order.step,))
        plan = await self._core.propose(request)
        if plan.conflicts:
            raise BacktrailError(
                f"Step {order.step} was not undone. "
                + " ".join(f"{c.path}: {c.why}." for c in plan.conflicts[:_MOST_LISTED]),
                f"Settle that in Backtrail's window, or with `backtrail undo {order.step}`.",
            )
        # The action's title says nothing of other files, nor of one that would go.
        reaches_far = len(plan.files) > 1 or any(c.after is None for c in plan.step.changes)
        if plan.confirm or reaches_far:
            files = [" ".join(file) for file in plan.files[:_MOST_LISTED]]
            files += [f"and {len(plan.files) - len(files):,} more"] * (len(plan.files) > len(files))
            question = "\n".join([f"{plan.step.title}?", *files, *plan.confirm, *plan.notes])
            if await self._screen.ask(question, ["Undo", "Cancel"]) != 0:
                self._screen.say("Nothing was undone.")
                return None
        step = await self._core.apply(request, stamp=plan.stamp, confirmed=True)
        self._screen.say("\n".join([f"{plan.step.title}.", *plan.notes]))
        return step.id if step else None

    async def _work(self, title: str, ask: Callable[[], Awaitable[int]]) -> Report:
        await self._core.model(self._wishes.model)  # before a chat is made in vain
        async with self._screen.progress(f"Backtrail: {title}") as tell:
            self._bars[chat := await ask()] = tell
            try:
                report = await attending.work(self._core, chat, self._wishes, self._answer)
            finally:
                del self._bars[chat]
        if report.status != "done":
            self._screen.warn(f"{report.why} {_ELSEWHERE}".strip())
        return report

    async def _answer(self, report: Report) -> bool:
        """Whether the chat can go on."""
        match report.outcome:
            case Approval() as approval if len(report.subject) <= _LONGEST_SUBJECT:
                question = f"{approval.question}\n{report.subject}\n{approval.terms}".strip()
                always = [f"Always allow {approval.always}"] * bool(approval.always)
                answer = await self._screen.ask(question, ["Allow", "Decline", *always])
                if answer is not None:
                    await self._core.approve(report.question, answer != 1, always=answer == 2)
                return answer is not None
            case Fork(options=options) if options:
                return await self._choose(report.question)
            case Paused(why) if await self._screen.ask(why, ["Go on", "Stop"]) == 0:
                await self._core.go_on(report.chat)
                return True
        return False

    async def _choose(self, fork: int) -> bool:
        async def agrees(terms: str) -> bool:
            return await self._screen.ask(terms, ["Try the options", "Choose without trials"]) == 0

        shown = await attending.tried(self._core, fork, self._wishes, agrees, self._screen.warn)
        if not shown.is_open:  # through another door
            return True
        titles, lines = [], [shown.question]
        for number, card in enumerate(shown.cards, 1):
            titles.append(f"{number}. {card.title}")
            lines.append(
                f"{titles[-1]}{f' [{card.result}]' * bool(card.result)} {card.why}".strip()
            )
        if (answer := await self._screen.ask("\n".join(lines), titles)) is not None:
            await self._core.choose(fork, answer + 1)
        return answer is not None
