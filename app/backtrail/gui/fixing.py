"""Fix errors, Write tests and the checks: their commands, and the problems that they show."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from backtrail.agent.moves import turn_of
from backtrail.gui.actions import action, add_item
from backtrail.gui.chat.pane import ChatPane
from backtrail.gui.review.pane import ReviewPane
from backtrail.gui.tasks import Tasks
from backtrail.gui.timeline.commands import StepCommands
from backtrail.gui.timeline.graph import Graph
from backtrail.problems import identity
from backtrail.project import Project
from backtrail.project.forks import IN_PLACE
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Diagnosed, ProblemsChanged
from backtrail.protocol.messages import Checked, Done, ToolResult
from backtrail.protocol.plans import Undo
from backtrail.protocol.problems import Problem

_SET_UP = "Set up checks"


class Fixing:
    def __init__(
        self,
        owner: QWidget,
        project: Project,
        tasks: Tasks,
        chat: ChatPane,
        review: ReviewPane,
        graph: Graph,
        steps: StepCommands,
    ) -> None:
        self._project, self._tasks, self._chat = project, tasks, chat
        self._review, self._graph, self._steps = review, graph, steps
        self._brought: dict[int, set[object]] = {}  # by step, the identities of its problems
        self._failing: list[Check] = []  # by the last run
        self._present: Sequence[Problem] = ()
        self.asked: Sequence[Problem] = ()  # the last that the person asked to have fixed
        self._offered = project.is_sample  # its recording has no reply for a failing check

        self.fix_errors = action(owner, "Fix errors", self._fix_errors, "Ctrl+E", "Checks/run")
        self.run_checks = action(owner, "Run the checks", self._run_checks, "Ctrl+R", "Checks/run")
        self.edit_checks = action(
            owner, "Checks and formatters…", review.show_checks, menu="Checks/settings"
        )
        self.write_tests = action(owner, "Write tests…", self._ask_subject, "Ctrl+T", "Checks/run")

        def for_step(text: str, run: Callable[[int], object]) -> QAction:
            return action(owner, text, lambda: run(self._step()), menu="Timeline/model")

        self._fix_step = for_step("Fix its problems", self._fix_brought)
        self._test_step = for_step("Write tests for it", self.write_tests_for)
        self._other_ways = for_step("Ask for alternatives", self._alternatives)
        self.bisect = action(owner, "Which step broke this?", self._bisect, menu="Checks/run")
        steps.further += [self._fix_step, self._test_step, self._other_ways]
        review.more_for_problem.opens(self._fill_for_problem)

        review.problems.fix_errors.follow(self.fix_errors)
        review.problems.run_checks.follow(self.run_checks)
        review.problems.edit_checks.follow(self.edit_checks)
        review.fix.clicked.connect(lambda: self._fix([review.problem] if review.problem else []))
        review.problems.picked.connect(lambda: graph.clearSelection())
        review.problems.picked.connect(review.show_problem)
        review.diff.tests_wanted.connect(self.write_tests_for)
        review.checks.finished.connect(steps.show_selection)
        graph.fix_wanted.connect(self._fix_brought)
        graph.selectionModel().selectionChanged.connect(lambda: self._enable())
        chat.transcript.whole_check_wanted.connect(lambda check: self._run([check]))
        chat.stop.enabledChanged.connect(lambda: self._enable())
        chat.changed.connect(self._show_verdicts)
        chat.rested.connect(lambda: tasks.start(self._offer_checks()))
        tasks.banner.answered.connect(self._note_answer)
        self._enable()

    def handle(self, event: ProblemsChanged | Diagnosed) -> None:
        if isinstance(event, Diagnosed):
            self._brought[event.step] = set(map(identity, event.problems))
        else:
            self._present = event.problems
            self._review.problems.show_problems(event.problems, event.total)
        present = {identity(problem): problem for problem in self._present}
        self._graph.brought = {
            step: [problem for mark, problem in present.items() if mark in marks]
            for step, marks in self._brought.items()
        }
        self._graph.viewport().update()
        self._enable()

    def _enable(self) -> None:
        idle, selected = not self._chat.is_working, self._steps.steps()
        for each in (
            self.fix_errors,
            self.run_checks,
            self.write_tests,
            self.bisect,
            self._review.fix,
        ):
            each.setEnabled(idle)
        one = selected[0] if len(selected) == 1 and idle else None
        self._fix_step.setVisible(bool(one and self._graph.brought.get(one.id)))
        self._other_ways.setEnabled(bool(one and one.changes))
        self._test_step.setEnabled(bool(one and one.changes and not one.undone))

    def _step(self) -> int:
        return self._steps.steps()[0].id

    def _with_checks(self, then: Callable[[], object]) -> None:
        if self._project.checks.is_confirmed:
            then()
        else:
            self._review.show_checks(then)

    def _fix_errors(self) -> None:
        self._with_checks(lambda: self._chat.ask(self._project.requests.fix_errors))

    def _fix_brought(self, step: int) -> None:
        self._fix(self._graph.brought.get(step, ()))

    def _fix(self, problems: Sequence[Problem]) -> None:
        if problems:
            self.asked = problems
            self._chat.ask(partial(self._project.requests.fix, problems=problems))
            self._steps.show_selection()

    def write_tests_for(self, subject: str | int) -> None:
        ask = partial(self._chat.ask, partial(self._project.requests.write_tests, subject=subject))
        self._with_checks(ask if isinstance(subject, str) else partial(self._with_consent, ask))

    def _alternatives(self, subject: int | Problem) -> None:
        self._chat.ask(partial(self._project.requests.alternatives, subject=subject))

    def _fill_for_problem(self, menu: QMenu) -> None:
        if problem := self._review.problem:
            add_item(menu, "Ask for alternatives", partial(self._alternatives, problem))
            menu.addAction(self.bisect)

    def _bisect(self) -> None:
        async def search() -> None:
            checks = self._project.checks.setup.checks
            known = self._project.problems.checks_with(self._review.problem) or self._failing
            if not known and len(checks) > 1:
                known = [
                    r.check for r in await self._project.run_checks(checks) if r.verdict == "failed"
                ]
            if not (failing := known or checks[:1]):
                raise BacktrailError("There is no check to go by.", "Add one that shows the fault.")
            step = await self._project.bisect(failing[0], consent=True)
            await self._steps.reveal(step.id)
            undo = "Undo it…", partial(self._steps.propose, Undo((step.id,)))
            self._tasks.banner.tell(
                f"Step {step.id} broke `{failing[0]}`: {step.title}", offer=undo
            )

        self._with_checks(lambda: self._with_consent(lambda: self._chat.run(search)))

    def _with_consent(self, then: Callable[[], object]) -> None:
        async def ask() -> None:
            if await self._project.forks.need_consent():
                self._tasks.banner.tell(IN_PLACE, "warning", ("Go on", then))
            else:
                then()

        self._tasks.start(ask())

    def _ask_subject(self) -> None:
        async def submit(subject: str) -> None:
            self.write_tests_for(subject)

        self._review.show_changes("Write tests", "", ())
        advice = "For which file or symbol? For a step, use its menu in the timeline."
        self._review.form.ask(advice, "Write tests", "", submit)

    def _run_checks(self) -> None:
        if self._project.checks.setup.checks:
            self._run(self._project.checks.setup.checks)
        else:
            self._review.show_checks(lambda: self._run(self._project.checks.setup.checks))

    def _run(self, checks: Sequence[Check]) -> None:
        async def run() -> None:
            runs = await self._project.run_checks(checks)
            self._show_status(runs)
            if silent := [each for each in runs if each.verdict != "passed" and not each.problems]:
                output = silent[0].output[-300:]
                self._tasks.banner.tell(
                    f"{silent[0].check}: {silent[0]}\n{output}".strip(), "warning"
                )

        if checks:
            self._chat.run(run)

    def _show_verdicts(self) -> None:
        last = self._chat.branch[-3:]
        for message in last if self._chat.is_working else ():
            if isinstance(body := message.body, Checked) and body.when == "after":
                self._show_status(body.runs, message.time)

    def _show_status(self, runs: Sequence[CheckRun], when: float | None = None) -> None:
        if runs:
            self._failing = [run.check for run in runs if run.verdict == "failed" and run.step]
            passed = sum(run.verdict == "passed" for run in runs)
            words = "Checks passed" if passed == len(runs) else f"{passed} of {len(runs)} passed"
            self._review.problems.status.setText(
                f"{words} at {time.strftime('%H:%M', time.localtime(when))}"
            )

    def _note_answer(self, offer: str) -> None:
        self._offered |= offer == _SET_UP

    async def _offer_checks(self) -> None:
        """When a turn has ended with edits that nothing checked, until the person answers."""
        chat, checks = self._chat.chat, self._project.checks
        if self._offered or checks.is_confirmed or not (chat and chat.branch):
            return
        edited = any(isinstance(b, ToolResult) and b.changed for b in turn_of(chat.branch).bodies)
        if edited and self._project.outcome(chat) == Done():
            for check in (await checks.detect()).checks[:1]:
                offer = _SET_UP, partial(self._review.show_checks, self._chat.go_on)
                self._tasks.banner.tell(f"After edits, Backtrail can run: {check}", offer=offer)
