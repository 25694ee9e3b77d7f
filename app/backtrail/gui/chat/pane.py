"""The chat pane: shows one of the project's chats, and takes the person's moves in it."""

from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QApplication, QFrame, QStackedWidget

from backtrail.chat.branch import Branch
from backtrail.chat.tree import Chat
from backtrail.gui.actions import action
from backtrail.gui.chat.chat_list import ChatList
from backtrail.gui.chat.heading import Heading
from backtrail.gui.chat.jobs_bar import JobsBar
from backtrail.gui.chat.mode_picker import ModePicker
from backtrail.gui.chat.model_setup import ModelSetup
from backtrail.gui.chat.picking import Picking
from backtrail.gui.chat.scroller import WIDEST
from backtrail.gui.chat.sending import Sending
from backtrail.gui.chat.session import Move, Session
from backtrail.gui.chat.transcript import Transcript
from backtrail.gui.chat.warming import warm_when_wanted
from backtrail.gui.composer.box import Composer
from backtrail.gui.composer.model_picker import ModelPicker
from backtrail.gui.tasks import Tasks
from backtrail.gui.widgets import centred, column, empty_state, frame
from backtrail.project import Project
from backtrail.protocol import events
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import ModelError, NoModel
from backtrail.protocol.events import NO_CHAT
from backtrail.protocol.messages import Approval, Done, Fork, Paused
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.plans import Choose, Plan

_RECENT_CHATS = 4


class ChatPane(QFrame):
    changed = Signal()  # the branch on screen
    rested = Signal()  # the next move in the chat on screen is the person's
    needed = Signal(str)  # the same, in any chat: in words
    proposed = Signal(object)  # a Request whose plan the person has to see

    def __init__(self, project: Project, tasks: Tasks) -> None:
        super().__init__()
        self.setMinimumWidth(340)
        self.setProperty("role", "page")
        self._project, self._tasks = project, tasks
        self.sessions: dict[int, Session] = {}  # by chat; the one used last is at the end
        self.session = self._session_for(None)
        self.model = ModelPicker(project, tasks)
        self.mode, self.jobs = ModePicker(project.commands, tasks), JobsBar()
        self.heading = Heading(self, project, tasks)
        self.transcript, self.composer = Transcript(project.history, tasks), Composer(self.mode)
        self.picking = Picking(self, self.transcript)
        self.sending = Sending(self, project, tasks)
        self.setup, self.list = ModelSetup(tasks), ChatList(project, tasks, self.state_of)
        advice = "The model reads, edits and runs your code. You can take back every step."
        if project.is_sample:
            advice = "Press Enter. The replies are recorded; the edits, tests and undo are real."
        self._empty = empty_state("model", "Say what you want", advice)
        self._pages = QStackedWidget()
        for page in (self._empty, self.transcript, self.setup, self.list):
            self._pages.addWidget(page)
        self.foot = column(self.jobs, self.sending.bar, self.composer, spacing=4)
        content = column(
            self.heading.bar,
            self._pages,
            centred(frame(self.foot), WIDEST, (16, 8, 16, 16)),
            spacing=0,
        )
        content.setStretch(1, 1)
        self.setLayout(content)

        turn = partial(action, self, menu="Chat/turn")
        self.stop = turn("Stop", lambda: self.session.stop(), "Ctrl+.")
        self._go_on = turn("Continue", self.go_on)
        self._approve = turn("Approve", self._approve_or_send, "Ctrl+Return")
        self._decline = turn("Decline", partial(self.approve, False), "Ctrl+Shift+D")
        self._choose = [
            turn(f"Choose option {n}", partial(self.choose, n), f"Alt+{n}") for n in range(1, 5)
        ]
        self.composer.stop.follow(self.stop)
        self.composer.go_on.follow(self._go_on)
        self.transcript.approved.connect(self.approve)
        self.transcript.chosen.connect(self.choose)
        self.picking.typed.connect(self._type)
        warm_when_wanted(self, project)
        self.model.setup_wanted.connect(self.show_setup)
        self.setup.chosen.connect(self._use_model)
        self.jobs.stop_wanted.connect(lambda job: tasks.start(project.commands.stop(job.number)))
        self.list.summary_wanted.connect(lambda: self.list.summarise(self.model.required))
        self.list.picked.connect(lambda found: self.open(found.chat.id, found.message))
        for page in (self.setup, self.list):
            page.dismissed.connect(self.show_chat)
        self.refresh()

    @property
    def chat(self) -> Chat | None:
        return self.session.chat

    @property
    def is_working(self) -> bool:
        return self.session.is_working

    @property
    def branch(self) -> Branch:
        return self.session.branch

    def has_driven(self, chat: int) -> bool:
        """Whether that chat's latest work was this window's."""
        return chat in self.sessions and self.sessions[chat].has_advanced

    def is_free(self) -> bool:
        """If not, the person is told."""
        if self.is_working:
            self._tasks.banner.tell("Wait for the model to finish, or start a new chat.")
        return not self.is_working

    def state_of(self, chat: int) -> str:
        return self.sessions[chat].state if chat in self.sessions else ""

    async def load(self) -> None:
        await self.heading.load()
        titles = self.heading.titles
        self.display(await self._project.chat(titles[0].id) if titles else None)
        if not (self.model.choice or self.chat):
            self.show_setup()

    def handle(self, event: events.Event) -> None:
        if isinstance(event, events.JobsChanged):
            self.jobs.show_jobs(event.running)
            return
        if isinstance(event, events.PermissionsChanged):
            self.mode.refresh()
        number = events.chat_of(event)
        everyone = (self.session, *self.sessions.values())
        checking = next((each for each in everyone if each.runs_checks), self.session)
        session = checking if number == NO_CHAT else self.sessions.get(number or NO_CHAT)
        if session is self.session and isinstance(event, events.BranchChanged):
            self.display(self.chat)
        elif session is self.session and isinstance(event, events.MessageAdded):
            self.transcript.add(event.message)
            self.refresh()
            self.changed.emit()
        if session:
            session.hear(event)
        if session is self.session:
            self.transcript.show_live(session.live)

    async def welcome(self, number: int) -> None:
        """Work has begun in that chat. If another door asked for it, the person is told."""
        known = self.sessions.get(number)
        if (
            known is self.session
            or (known and known.is_driven)
            or not self._project.works_in(number)
        ):
            return
        session = self._session_for(await self._project.chat(number))
        await self.heading.load()
        if not (self.chat or self.is_working) and self.composer.is_empty:
            self.display(session.chat)
        elif not session.is_driven:
            text = f"From another program: {self.heading.title_of(number)}"
            self._tasks.banner.tell(text, offer=("Show", partial(self.open, number)))

    def open(self, number: int | None, message: int | None = None) -> None:
        async def load() -> None:
            self.display(None if number is None else await self._project.chat(number))
            if message:
                self.transcript.reveal(message)

        self._tasks.start(load(), "chat")
        self.composer.setFocus()

    def display(self, chat: Chat | None) -> None:
        self.transcript.clear()
        if chat is not self.chat:
            self.session = self._session_for(chat)
        self.session.unseen = False
        self._show_page()
        self.transcript.show_branch(self.branch, self.session.live)
        self.refresh()
        self.changed.emit()

    def show_setup(self) -> None:
        self.setup.back.setVisible(bool(self.chat or self.model.choice))
        self._pages.setCurrentWidget(self.setup)
        self._tasks.start(self.setup.search(), "offers", quiet=True)

    def show_list(self) -> None:
        self._pages.setCurrentWidget(self.list)
        self.list.load()
        self.list.search.setFocus()
        self.list.search.selectAll()

    def show_chat(self) -> None:
        self._show_page()
        self.composer.setFocus()

    def approve(self, approved: bool, always: bool = False) -> None:
        if chat := self.chat:
            self.start(lambda: self._project.approve(chat, approved, always))

    def choose(self, option: int, session: Session | None = None) -> None:
        async def commit(chat: Chat) -> None:
            plan = await self._project.plan(Choose(chat.id, option))
            if plan.conflicts:
                self.proposed.emit(plan.request)
            else:
                await self._project.commit(plan)

        if chat := (session or self.session).chat:
            self.start(partial(commit, chat), session)

    def go_on(self, chat: int | None = None) -> None:
        session = self.sessions.get(chat or NO_CHAT, self.session)

        async def unpause() -> None:
            if session.chat and isinstance(session.outcome, Paused):
                await self._project.requests.go_on(session.chat)

        self.start(unpause, session)

    async def hand_over(self, plan: Plan) -> None:
        self.model.required()
        session = self.session
        chat = await self._project.requests.hand_over(
            None if session.is_working else self.chat, plan
        )
        await self._adopt(session, chat)
        self.go_on(chat.id)

    def ask(
        self, request: Callable[[Chat | None], Awaitable[Chat]], session: Session | None = None
    ) -> None:
        """A request goes to the chat on screen, unless the project starts another for it."""
        asking = session or self.session

        async def move() -> bool:
            await self._adopt(asking, chat := await request(asking.chat))
            if chat is not asking.chat:
                self.go_on(chat.id)
            return chat is asking.chat

        self.start(move, asking)

    def run(self, work: Move) -> None:
        """Work with no model, which Stop ends too."""

        async def move(session: Session) -> bool:
            session.runs_checks = True
            await work()
            return False

        self.start(partial(move, self.session))

    def start(self, move: Move, session: Session | None = None) -> None:
        if not (session := session or self.session).is_working:
            if session is self.session:
                self._tasks.banner.hide()
                self.composer.setFocus()  # the button that had it is about to go
                self.transcript.mark(None)
                self.transcript.follow()
            session.play(move, lambda: self.model.choice)

    def refresh(self) -> None:
        session, working = self.session, self.is_working
        outcome = Done() if working else session.outcome
        status, hint = f"{session.activity or 'Working'}…" * working, "Ask, or describe a change"
        match outcome:
            case Approval():
                status, hint = "Waiting for your approval", "Or say what to do instead"
            case Fork():
                status, hint = "Waiting for your choice", "Or answer in your own words"
            case Paused():
                status = "Paused"
            case None:
                only_checks = self.chat and self._project.outcome(self.chat, Setup())
                status = (
                    "These edits are not checked" if only_checks else "This turn is not finished"
                )
        self.composer.show_state(status, hint, working, isinstance(outcome, Paused | None))
        self.stop.setEnabled(working)
        self._go_on.setEnabled(isinstance(outcome, Paused | None))
        self.transcript.allow_answers(not working)
        for each in (self._approve, self._decline):
            each.setEnabled(isinstance(outcome, Approval))
        for number, choose in enumerate(self._choose, 1):
            choose.setEnabled(isinstance(outcome, Fork) and number <= len(outcome.options))
        for each in (self.picking.edit, self.picking.rewind, self.sending.compact):
            each.setEnabled(bool(self.chat) and not working)
        self.sending.bar.show_waiting(
            self.chat.waiting if self.chat else (), tuple(session.due), working
        )
        self.heading.refresh()
        if self.list.isVisible():
            self.list.show_states()

    def _session_for(self, chat: Chat | None) -> Session:
        """A session holds its whole chat in memory, so old ones with nothing to show are let go."""
        if not (session := self.sessions.pop(chat.id, None) if chat else None):
            session = Session(self._project, self._tasks, chat)
            session.changed.connect(self.refresh)
            session.rested.connect(self._rest)
        for number, old in list(self.sessions.items())[:-_RECENT_CHATS]:
            if not (old is self.session or old.state):
                del self.sessions[number]
        return self.sessions.setdefault(chat.id, session) if chat else session

    async def _adopt(self, session: Session, chat: Chat) -> None:
        """A request of that session's has gone to `chat`, which may be a new one."""
        await self.heading.load()
        is_other = chat is not session.chat
        if session.chat is None and chat.id not in self.sessions:
            session.chat, self.sessions[chat.id] = chat, session
        self._session_for(chat)
        if session is self.session and is_other:
            self.display(chat)
        elif session is self.session:
            self._show_page()

    def _rest(self, session: Session, error: ModelError | None) -> None:
        shown, outcome, tell = session is self.session, session.outcome, self._tasks.banner.tell
        title = self.heading.title_of(session.number)
        whose, go_on = (
            f"{title}: " * (not shown),
            partial(self.go_on, session.number),
        )
        session.unseen = not shown
        if isinstance(error, NoModel):
            tell(f"{whose}{error}", "bad", ("Choose a model", self.show_setup))
        elif error:
            tell(f"{whose}{error}", "bad", ("Try again", go_on))
        elif isinstance(outcome, Paused) and session.has_advanced:
            tell(whose + outcome.why, "warning", ("Continue", go_on))
        if shown:
            self.refresh()
            self.rested.emit()
            if isinstance(outcome, Fork) and self.composer.hasFocus() and self.composer.is_empty:
                self.transcript.setFocus()  # where 1 to 4 choose, and other keys come back here
        # Not at a question, where words written before it was asked would count as its answer.
        if session.was_stopped or outcome != Done():
            session.due.clear()
        if session.due:
            self.sending.send_waiting(session, session.due[0])
        elif session.has_advanced and not session.was_stopped:
            why = outcome.question if isinstance(outcome, Approval | Fork) else "Stopped."
            self.needed.emit(f"{title}: {'Finished.' if outcome == Done() else why}")

    def _approve_or_send(self) -> None:
        """With words typed, these keys mean "send", and the words may well be a refusal."""
        if self.composer.is_empty:
            self.approve(True)
        else:
            self.composer.submit()

    def _type(self, key: QEvent) -> None:
        self.composer.setFocus()
        QApplication.sendEvent(self.composer.editor, key)

    def _show_page(self) -> None:
        self._pages.setCurrentWidget(self.transcript if self.chat else self._empty)

    def _use_model(self, choice: ModelChoice) -> None:
        self._tasks.banner.hide()
        self.model.use(choice)
        self.show_chat()
