"""One open project: the three panes, and what they tell each other."""

import asyncio
from contextlib import suppress

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter

from backtrail.gui.actions import action
from backtrail.gui.banner import Banner
from backtrail.gui.chat.pane import ChatPane
from backtrail.gui.composer.composing import Composing
from backtrail.gui.files.browsing import Browsing
from backtrail.gui.fixing import Fixing
from backtrail.gui.flows import offer_flows
from backtrail.gui.forking import Forking
from backtrail.gui.linking import Linking
from backtrail.gui.narrow import Narrow
from backtrail.gui.planning import Planning
from backtrail.gui.recipes import RecipeCommands
from backtrail.gui.review.pane import ReviewPane
from backtrail.gui.review.reviewing import Reviewing
from backtrail.gui.room import Room
from backtrail.gui.tasks import Tasks
from backtrail.gui.timeline.commands import StepCommands
from backtrail.gui.timeline.entries import StepEntry
from backtrail.gui.timeline.pane import TimelinePane
from backtrail.gui.widgets import STRETCH, Elided, Icon, frame, label, row, visible
from backtrail.project import Project, sample
from backtrail.protocol import events
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Fork
from backtrail.protocol.permissions import Job
from backtrail.protocol.plans import Choose, Plan, Rewind
from backtrail.protocol.steps import Step

_GIT_SECONDS = 2
_SAMPLE = "Sample: recorded replies, real edits"


class Workspace(QSplitter):
    heard = Signal(object)  # each Event, once the panes have it
    file_wanted = Signal(object, int)  # a path in the project, and a line or 0
    needed = Signal(str)  # a chat waits for the person, or has finished: why

    def __init__(
        self, project: Project, queue: asyncio.Queue[events.Event], banner: Banner
    ) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=1)
        self.project, self.tasks = project, Tasks(banner)
        self._queue, self._is_listening = queue, False
        self.timeline = TimelinePane(project.history, self.tasks)
        self.chat = ChatPane(project, self.tasks)
        self.review = ReviewPane(project, self.tasks, self.chat.hand_over)
        self.commands = StepCommands(
            self, project, self.tasks, self.timeline, self.review, self.chat.model.required
        )
        self.fixing = Fixing(
            self, project, self.tasks, self.chat, self.review, self.timeline.graph, self.commands
        )
        self.forking = Forking(
            project, self.tasks, self.chat, self.review, self.timeline.graph, self.commands
        )
        action(self, "Permissions…", self.review.show_permissions, menu="Checks/settings")
        action(self, "MCP servers", self._show_mcp, menu="File/settings")
        action(self, "Search steps", self.timeline.search.setFocus, "Ctrl+F", "Timeline/find")
        action(self, "Write a message", self.chat.composer.setFocus, "Ctrl+L", "Chat/turn")
        action(self, "Cancel", self._escape, "Escape")
        for index, (pane, share) in enumerate(
            ((self.timeline, 0), (self.chat, 5), (self.review, 4))
        ):
            self.addWidget(pane)
            self.setStretchFactor(index, share)
        self.setSizes([264, 620, 540])
        self.loaded = asyncio.Event()
        self._followed: object = None  # the step that was selected only for being the newest
        self._branch_icon, self.branch = Icon(""), Elided(role="muted")
        self.recorded = label(_SAMPLE, "tag")
        self.recorded.setToolTip(_SAMPLE)
        parts = self._branch_icon, self.branch, STRETCH, self.recorded
        self.top = frame(row(*parts, margins=(0, 6, 0, 6)))  # the window puts it in its top bar
        Narrow(self.top, 310, lambda narrow: self.recorded.setText("Sample" if narrow else _SAMPLE))

        for picked in (
            *(self.timeline.graph.pressed, self.review.diff.pressed, self.review.diff.steered),
            *(self.commands.summarise.triggered, self.commands.compare.triggered),
        ):
            picked.connect(self.stop_following)
        self.timeline.graph.pressed.connect(self._leave_side_page)
        self.chat.changed.connect(self._chat_changed)
        self.chat.model.changed.connect(self._chat_changed)
        self.chat.proposed.connect(self.commands.propose)
        self.chat.needed.connect(self.needed)
        self.chat.transcript.option_shown.connect(self._show_option)
        self.review.plan.finished.connect(self._plan_finished)
        self.review.plan.committed.connect(self._plan_committed)
        self.chat.mode.permissions_wanted.connect(self.review.show_permissions)
        self.chat.jobs.output_wanted.connect(lambda job: self.tasks.start(self._show_job(job)))
        self.composing, self.reviewing = Composing(self), Reviewing(self)
        self.browsing, self.linking = Browsing(self), Linking(self)
        self.planning = Planning(self)
        offer_flows(self)
        self.recipes = RecipeCommands(self)
        self.room = Room(self, self.timeline, self.chat, self.review)
        self._chat_changed()
        # They never end, so they are no part of `tasks.idle`.
        self._background = Tasks(banner)
        self._background.start(self._listen())
        self._background.start(self._follow_git())

    @property
    def is_settled(self) -> bool:
        """Whether it shows all that has happened, and nothing is under way."""
        return self.tasks.idle and self._is_listening and self._queue.empty()

    async def shut_down(self) -> None:
        await self._background.close()
        await self.project.stop()
        await self.tasks.close()
        self.chat.sending.rescue_edits()
        with suppress(BacktrailError):  # a full disk must not keep the window from closing
            if self.loaded.is_set():
                await self.composing.save()
                await self.reviewing.save()
        await self.project.close()

    async def _listen(self) -> None:
        await self.timeline.load()
        await self.chat.load()
        await self.composing.load()
        await self.reviewing.load()
        rows = self.timeline.graph.rows
        if changed := [e.key for e in rows if isinstance(e, StepEntry) and e.step.changes]:
            self._follow(changed[-1])
        self.loaded.set()
        while True:
            self._is_listening = True
            event = await self._queue.get()
            self._is_listening = False
            try:
                await self._handle(event)
                self.heard.emit(event)
            except Exception as error:  # one bad event must not deafen the window
                self.tasks.report(error)

    async def _handle(self, event: events.Event) -> None:
        match event:
            case events.StepAdded(step):
                await self.timeline.add(step)
                if step.changes and not step.quiet:
                    self._follow(step.id)
                    self.forking.files_changed()
            case events.StepsChanged(ids):
                await self.timeline.refresh(ids)
                self.commands.enable()
                self.forking.refresh()
                selected = {entry.key for entry in self.timeline.graph.selected_rows()}
                if selected.intersection(ids) and not self.review.is_in_use:
                    self.commands.show_selection()
            case events.ProblemsChanged() | events.Diagnosed():
                self.fixing.handle(event)
            case events.Working(chat, began=True) if chat:
                await self.chat.welcome(chat)
                self.chat.handle(event)
            case events.Indexing():
                self.timeline.show_indexing(event)
            case events.Trouble(cause, advice):
                self.tasks.banner.tell(f"{cause} {advice}", "warning")
            case _:
                self.forking.handle(event)
                self.chat.handle(event)

    def _follow(self, key: object) -> None:
        """Show the newest change, unless the person has picked something to look at."""
        selected = [entry.key for entry in self.timeline.graph.selected_rows()]
        if selected in ([], [self._followed]) and not self.review.is_in_use:
            self._followed = key if self.timeline.select(key) else self._followed

    async def _follow_git(self) -> None:
        """A checkout may change no file, and so make no step."""
        while True:
            point = await self.project.history.git_point()
            self._branch_icon.show_icon("branch" if point else "")
            self.branch.setText(visible(point.branch or (point.head or "")[:7]) if point else "")
            await asyncio.sleep(_GIT_SECONDS)

    def _chat_changed(self) -> None:
        branch = self.chat.branch
        self.timeline.show_forks(branch)
        self.recorded.setVisible(self.chat.model.choice == sample.MODEL)

    def _leave_side_page(self) -> None:
        """A click on the step that is already selected changes no selection."""
        if self.review.has_side_page or self.review.problem:
            self.commands.show_selection()

    def stop_following(self) -> None:
        self._followed = None

    def _show_option(self, fork: Fork, number: int) -> None:
        if not self.timeline.select((fork.call, number)):
            option = fork.options[number - 1]
            self.timeline.graph.clearSelection()
            self.review.show_changes(
                option.title, f"Option {number} · {option.why}", option.changes
            )

    def _plan_finished(self, step: Step | None) -> None:
        self.chat.composer.setFocus()
        if step:  # the step's own event selects it, whether that came already or is still to come
            self.timeline.graph.clearSelection()
        self.commands.show_selection()
        if step:
            self._follow(step.id)

    def _plan_committed(self, plan: Plan) -> None:
        self.forking.committed(plan)
        self.forking.refresh()
        if isinstance(plan.request, Choose):
            self.chat.go_on(plan.request.chat)
        elif isinstance(plan.request, Rewind):
            self.chat.sending.rewound(plan.request.message)

    async def _show_job(self, job: Job) -> None:
        self.timeline.graph.clearSelection()
        self.review.show_output(job.command, await self.project.commands.output(job.number))

    def _show_mcp(self) -> None:
        from backtrail.gui.desktop.mcp_page import show_mcp

        self.tasks.start(show_mcp(self.window(), self.project.mcp, self.tasks), "page")

    def _escape(self) -> None:
        if self.chat.list.isVisible():
            self.chat.show_chat()
        elif self.review.is_planning:
            self.review.plan.cancel.click()
        elif self.review.has_side_page:
            self.commands.show_selection()
        elif self.review.form.isVisible():
            self.review.form.hide()
        else:
            self.chat.stop.trigger()
