"""Keeping forks' cards true: their trials, which option is in effect, and switching."""

from collections.abc import Sequence
from functools import partial

from backtrail.gui.chat.fork_cards import ForkCards
from backtrail.gui.chat.pane import ChatPane
from backtrail.gui.review.pane import ReviewPane
from backtrail.gui.tasks import Tasks
from backtrail.gui.timeline.commands import StepCommands
from backtrail.gui.timeline.graph import Graph
from backtrail.gui.widgets import visible
from backtrail.problems import headline
from backtrail.project import Project
from backtrail.project.forks import IN_PLACE
from backtrail.protocol.checks import Trial
from backtrail.protocol.events import Event, MessageAdded, Tried
from backtrail.protocol.messages import Fork, Message
from backtrail.protocol.plans import Plan, Rewind, Switch
from backtrail.settings.paths import prompt_text

QUICK_SECONDS = 10  # a trial this short is run again unasked


class Forking:
    def __init__(
        self,
        project: Project,
        tasks: Tasks,
        chat: ChatPane,
        review: ReviewPane,
        graph: Graph,
        steps: StepCommands,
    ) -> None:
        self._project, self._forks, self._tasks = project, project.forks, tasks
        self._chat, self._review, self._graph, self._steps = chat, review, graph, steps
        self._live: set[str] = set()  # by call: forks that were asked, or tried, in this run
        self._fresh: set[str] = set()  # those of them that have had no trial
        self._branching: tuple[Rewind, int] | None = None
        self._switching = chat.session  # whose fork the last plan was for
        chat.transcript.fork_added.connect(self._adopt)
        chat.rested.connect(self._rested)
        review.checks.finished.connect(self.files_changed)  # other checks give other verdicts
        steps.switch_wanted = self._switch_at

    def handle(self, event: Event) -> None:
        match event:
            # Another door runs the trials of its own forks.
            case MessageAdded(Message(chat=chat, body=Fork(call))) if self._chat.has_driven(chat):
                self._live.add(call)
                self._fresh.add(call)
            case Tried(call, option, trial) if cards := self._chat.transcript.forks.get(call):
                self._show(cards, option, trial)

    def files_changed(self) -> None:
        """The open fork's verdicts are out of date now."""
        if (cards := self._chat.transcript.fork) and not self._chat.is_working:
            self._tasks.start(self._reconsider(cards), "trials", quiet=True)

    def refresh(self) -> None:
        for cards in self._chat.transcript.forks.values():
            if not cards.is_open:
                self._chat.transcript.load(cards, self._load(cards))

    def committed(self, plan: Plan) -> None:
        if self._branching and plan.request == self._branching[0]:
            self._chat.choose(self._branching[1], self._switching)
        elif isinstance(plan.request, Switch):
            words = prompt_text("repair", title=plan.step.title.removeprefix("Switch to: "))
            repair = partial(self._project.requests.say, text=words)
            offer = "Ask the model to repair", partial(self._chat.ask, repair, self._switching)
            self._tasks.banner.tell("Later steps may still assume the old option.", offer=offer)
        self._branching = None

    def _adopt(self, cards: ForkCards) -> None:
        cards.switched.connect(partial(self._switch, cards.message))
        cards.compared.connect(lambda *pair: self._tasks.start(self._compare(cards, pair), "side"))
        cards.output_wanted.connect(lambda n: self._tasks.start(self._output(cards, n), "side"))
        cards.try_them.clicked.connect(
            lambda: self._tasks.start(self._try(cards), "trials", quiet=True)
        )
        if not (cards.is_open and cards.fork.call in self._fresh):
            # A fork that was merely reopened runs nothing by itself.
            self._chat.transcript.load(cards, self._load(cards))
        elif not self._chat.is_working:
            self._tasks.start(self._reconsider(cards), "trials", quiet=True)

    def _rested(self) -> None:
        if (cards := self._chat.transcript.fork) and cards.fork.call in self._live:
            self._tasks.start(self._reconsider(cards), "trials", quiet=True)

    async def _load(self, cards: ForkCards) -> None:
        """Show what is stored, and offer to try what has no verdict."""
        if (chat := self._chat.chat) is None or not self._is_shown(cards):
            return
        trials = await self._forks.trials(chat, cards.fork)
        chosen = None if (is_open := cards.is_open) else await self._forks.chosen(chat, cards.fork)
        checks = await self._forks.checks() if is_open else ()
        seconds = await self._forks.seconds(cards.fork, checks) if is_open else 0
        lacking = await self._forks.due(cards.fork, checks) if is_open else []
        in_place = is_open and await self._forks.need_consent()
        if not self._is_shown(cards):
            return
        for number, trial in enumerate(trials, 1):
            self._show(cards, number, trial)
        if not is_open:
            cards.settle(chosen)
        if not cards.is_open:
            return
        due = any(not trials[number - 1].conflict for number in lacking)
        if not due or seconds == 0:
            untried = "No check covers these files, so they are not tried."
            cards.offer_trial(untried if due else _tried_with(trials))
        else:
            advice = [IN_PLACE * in_place, _expected(seconds)]
            again = any(trial.runs for trial in trials)
            cards.offer_trial(" ".join(advice).strip(), "Try again" if again else "Try the options")

    def _is_shown(self, cards: ForkCards) -> bool:
        return self._chat.transcript.forks.get(cards.fork.call) is cards

    async def _reconsider(self, cards: ForkCards) -> None:
        await self._load(cards)
        checks = await self._forks.checks()
        seconds = await self._forks.seconds(cards.fork, checks)
        harmless = not (checks and await self._forks.need_consent())
        worth_it = cards.fork.call in self._fresh or (seconds or 0) < QUICK_SECONDS
        if cards.fork.call in self._live and harmless and worth_it:
            await self._try(cards)

    async def _try(self, cards: ForkCards) -> None:
        chat, checks = self._chat.session.number, await self._forks.checks()
        seconds = await self._forks.seconds(cards.fork, checks)
        self._live.add(cards.fork.call)
        self._fresh.discard(cards.fork.call)
        if self._is_shown(cards):
            cards.offer_trial(_expected(seconds))
        await self._forks.try_options(cards.fork, checks, consent=True, chat=chat)
        await self._load(self._chat.transcript.forks.get(cards.fork.call, cards))

    def _show(self, cards: ForkCards, number: int, trial: Trial) -> None:
        cards.cards[number - 1].show_trial(trial)
        self._graph.trials[cards.fork.call, number] = trial
        self._graph.viewport().update()

    async def _compare(self, cards: ForkCards, pair: tuple[int, ...]) -> None:
        assert self._chat.chat
        trials = await self._forks.trials(self._chat.chat, cards.fork)
        self._graph.clearSelection()
        self._review.show_page(self._review.comparison)
        sides = [(cards.fork.options[number - 1], trials[number - 1]) for number in pair]
        await self._review.comparison.show_options(self._project.history, sides)

    async def _output(self, cards: ForkCards, number: int) -> None:
        assert self._chat.chat
        trial = (await self._forks.trials(self._chat.chat, cards.fork))[number - 1]
        parts = [f"$ {run.check}\n{run.output or run.remark}" for run in trial.runs]
        parts += [f"{problem.tool}: {headline(problem)}" for problem in trial.foreseen]
        self._graph.clearSelection()
        self._review.show_output(f"Trial of option {number}", "\n\n".join(parts))

    def _switch_at(self, call: str, option: int, keep: bool) -> None:
        forks = (m for m in self._chat.branch if isinstance(m.body, Fork) and m.body.call == call)
        self._switch(next(forks).id, option, keep)

    def _switch(self, fork: int, option: int, keep: bool) -> None:
        self._switching = self._chat.session
        self._branching = None if keep else (Rewind(fork), option)
        self._steps.propose(Switch(fork, option) if keep else Rewind(fork))


def _tried_with(trials: Sequence[Trial]) -> str:
    """A verdict is worth only as much as its check, which the person may not have seen yet."""
    checks = dict.fromkeys(
        str(run.check) + " (related tests only)" * run.partial
        for trial in trials
        for run in trial.runs
    )
    return visible(f"Tried with: {'; '.join(checks)}") if checks else ""


def _expected(seconds: float | None) -> str:
    return f"Each trial takes about {seconds:.0f} s." if seconds and seconds >= 2 else ""
