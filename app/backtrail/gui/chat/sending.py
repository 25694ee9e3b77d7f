"""The person's words on their way: sent, waiting for the model, or edited and sent again."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from backtrail.chat.tree import Chat
from backtrail.gui.actions import action
from backtrail.gui.chat.said import SaidBox
from backtrail.gui.chat.session import Session
from backtrail.gui.chat.waiting_bar import WaitingBar
from backtrail.gui.tasks import Tasks
from backtrail.project import Project, Terms
from backtrail.protocol.messages import Message, Said
from backtrail.protocol.plans import Rewind

if TYPE_CHECKING:
    from backtrail.gui.chat.pane import ChatPane


class Sending:
    def __init__(self, pane: "ChatPane", project: Project, tasks: Tasks) -> None:
        self._pane, self._project, self._tasks = pane, project, tasks
        self._after_rewind: dict[int, Callable[[], object]] = {}  # by the message that it goes to
        self._resent = ""
        self.compact = action(pane, "Compact now", self._compact, menu="Chat/turn")
        self.bar = WaitingBar()
        self.bar.send_wanted.connect(lambda said: self.send_waiting(pane.session, said))
        self.bar.edit_wanted.connect(self._take_back)
        self.bar.withdrawn.connect(lambda said: self._withdraw(pane.session, said))
        pane.composer.sent.connect(self._send_typed)
        pane.transcript.resent.connect(self._resend)
        pane.transcript.clearing.connect(self.rescue_edits)
        pane.picking.rewind_wanted.connect(self._rewind)

    def send(self, said: Said) -> bool:
        """Now, or at the model's next step. If it cannot be stored, it goes to the composer."""
        session = self._pane.session
        if not session.is_working:
            self._send_in(session, said)
        elif session.chat:
            self._tasks.start(self._project.requests.steer(session.chat, said))
            self._pane.refresh()
        else:  # the chat's first message is still on its way
            return False
        return True

    def send_waiting(self, session: Session, said: Said) -> None:
        self._send_in(session, said, is_waiting=True)

    def rewound(self, message: int) -> None:
        if then := self._after_rewind.pop(message, None):
            then()

    def rescue_edits(self) -> None:
        """The messages are about to go, so words that were edited there move to the composer."""
        for box in (item.content for item in self._pane.transcript.items):
            if isinstance(box, SaidBox) and box.edited and not self._has_gone(box):
                self._give_back(replace(box.said, text=box.edited))

    def _has_gone(self, box: SaidBox) -> bool:
        """Resending it has made a rewind, which is what draws the chat again."""
        on_the_branch = any(message.body is box.said for message in self._pane.branch)
        return box.edited == self._resent and not on_the_branch

    def _send_typed(self) -> None:
        composer = self._pane.composer
        if self.send(Said(composer.text, images=composer.images)):
            composer.mark_sent(composer.text)

    def _send_in(self, session: Session, said: Said, is_waiting: bool = False) -> None:
        async def say(chat: Chat | None) -> Chat:
            try:
                with chat.delivering(said) if chat and is_waiting else nullcontext():
                    if said.flow and said.text.startswith(f"/{said.flow}"):
                        return await self._project.requests.start_flow(chat, said.flow, said.text)
                    if not (chat and self._project.flows.awaits_answer(chat)):
                        self._pane.model.required()
                    if said.arguments:
                        return await self._project.requests.start_flow(
                            chat, said.flow, said.text, said.arguments
                        )
                    return await self._project.requests.say(
                        chat, said.text, images=said.images, flow=said.flow
                    )
            except BaseException:
                if not is_waiting:
                    self._give_back(said)
                raise

        self._pane.ask(say, session)

    def _compact(self) -> None:
        pane = self._pane

        async def compact(chat: Chat) -> bool:
            setup, budget = self._project.checks.setup, self._project.settings.budget
            await self._project.compact(chat, Terms(pane.model.required(), budget, setup=setup))
            return False

        if pane.chat:
            pane.start(partial(compact, pane.chat))

    def _withdraw(self, session: Session, said: Said) -> bool:
        if (chat := session.chat) is None or not chat.withdraw(said):
            self._tasks.banner.tell("That message has just gone to the model.", "warning")
            return False
        self._tasks.start(self._project.archive.queue(chat, chat.waiting))
        self._pane.refresh()
        return True

    def _take_back(self, said: Said) -> None:
        if self._withdraw(self._pane.session, said):
            self._give_back(said)

    def _give_back(self, said: Said) -> None:
        composer = self._pane.composer
        composer.put("\n" * (not composer.is_empty) + said.text, said.images)
        composer.setFocus()

    def _rewind(self, message: int) -> None:
        """At the person's own message, go to just before it, and give the words back."""
        picked = next(each for each in self._pane.branch if each.id == message)
        self._after_rewind = {}
        if isinstance(picked.body, Said) and picked.body.kind != "go-on" and picked.parent:
            message = picked.parent
            self._after_rewind[message] = partial(self._give_back, picked.body)
        self._pane.proposed.emit(Rewind(message))

    def _resend(self, message: Message, text: str) -> None:
        """A new branch from just before the message. Steps to take back are shown first."""
        assert isinstance(message.body, Said) and message.parent
        said, request, session = (
            replace(message.body, text=text),
            Rewind(message.parent),
            self._pane.session,
        )
        self._resent = text
        self._after_rewind = {request.message: partial(self._send_in, session, said)}

        async def branch_off() -> None:
            self._pane.model.required()
            plan = await self._project.plan(request)
            if plan.step.changes or plan.conflicts or plan.confirm or plan.notes:
                self._pane.proposed.emit(request)
            else:
                await self._project.commit(plan)
                self.rewound(request.message)

        self._tasks.start(branch_off(), "resend")
