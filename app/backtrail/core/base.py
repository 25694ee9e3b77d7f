"""What all commands share."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from backtrail.protocol.errors import BacktrailError, NoModel
from backtrail.protocol.messages import Approval, Fork, Message, Question
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.terms import Terms, Wishes

if TYPE_CHECKING:
    from backtrail.chat.tree import Chat
    from backtrail.project import Project

_CHATS_KEPT = 8


class Base:
    def __init__(self, project: "Project", variables: Mapping[str, str] | None = None) -> None:
        """`variables` are the models' keys and addresses of a door in another process."""
        self._project, self._variables = project, variables
        self._used: dict[int, Chat] = {}  # one that nobody holds is read from the store again
        self._worked_in: set[int] = set()

    @property
    def _has_joined(self) -> bool:
        return self._variables is not None

    async def _leave(self) -> None:
        """The door has gone, so its background jobs end, unless another has taken their chat."""
        for chat in self._worked_in:
            if not self._project.works_in(chat):
                await self._project.commands.stop_all(chat)

    async def _chat(self, number: int) -> "Chat":
        chat = self._used.get(number) or await self._project.chat(number)
        if not (chat.branch or chat.cut_short):
            raise BacktrailError(f"There is no chat {number}.")
        self._keep(chat)
        return chat

    async def _chat_if(self, number: int | None) -> "Chat | None":
        return await self._chat(number) if number else None

    def _keep(self, chat: "Chat") -> int:
        self._used.pop(chat.id, None)
        self._used = dict([*self._used.items(), (chat.id, chat)][-_CHATS_KEPT:])
        return chat.id

    async def _model(self, name: str, chat: "Chat | None" = None) -> ModelChoice:
        return await self._project.models.meant(name, chat)

    async def _terms(self, wishes: Wishes, chat: "Chat | None") -> Terms:
        project, model = self._project, None
        with suppress(NoModel):  # a flow may never ask one, and a request that does is refused
            model = await self._model(wishes.model, chat)
        budget = project.settings.budget if wishes.budget is None else wishes.budget
        setup = wishes.setup or project.checks.setup
        return Terms(model, budget, wishes.approve, setup, wishes.token_budget)

    async def _message(self, number: int) -> tuple["Chat", Message]:
        self._keep(chat := await self._project.archive.holding(number))
        return chat, chat.message(number)

    def _is_waiting(self, chat: "Chat", message: Message) -> bool:
        asked = (m for m in reversed(chat.branch) if isinstance(m.body, Approval | Fork))
        return next(asked, None) == message and self._project.outcome(chat) == message.body

    async def _waiting(self, question: int) -> tuple["Chat", Question]:
        """Another door may have answered it, and an answer must not pass to the next question."""
        chat, message = await self._message(question)
        if not (isinstance(message.body, Approval | Fork) and self._is_waiting(chat, message)):
            raise BacktrailError("That question is no longer waiting for an answer.")
        return chat, message.body
