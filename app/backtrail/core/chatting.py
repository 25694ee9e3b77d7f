"""Commands that read a chat, or move it on."""

import asyncio
from itertools import takewhile

from backtrail.agent.moves import turn_of
from backtrail.core.base import Base
from backtrail.protocol.messages import (
    Approval,
    ChatTitle,
    Done,
    Ended,
    Fork,
    Message,
    Paused,
    Reply,
    ToolResult,
)
from backtrail.protocol.replies import Report, Status
from backtrail.protocol.terms import Wishes


class Chatting(Base):
    async def chats(self) -> list[ChatTitle]:
        """The folder's chats. The one used last comes first."""
        return await self._project.chats()

    async def chat_names(self) -> dict[str, int]:
        """The chats that `name_chat` has named."""
        return await self._project.archive.names()

    async def name_chat(self, chat: int, name: str) -> None:
        """Remember a chat under an id of the client's own, such as an editor's thread."""
        await self._project.archive.name((await self._chat(chat)).id, name)

    async def messages(
        self, chat: int, before: int | None = None, most: int = -1, every_branch: bool = False
    ) -> list[Message]:
        """A chat's newest `most` messages that are older than `before`, oldest first."""
        found = await self._chat(chat)
        each = found.messages() if every_branch else found.branch
        older = [message for message in each if before is None or message.id < before]
        return older if most < 0 else older[max(0, len(older) - most) :]

    async def model(self, name: str = "", chat: int | None = None) -> str:
        """The model that would be asked. Fails if there is none."""
        return str(await self._model(name, await self._chat_if(chat)))

    async def advance(self, chat: int, wishes: Wishes = Wishes(), since: int = 0) -> Report:
        """Let the model work until the next move is the person's, and `report`."""
        found = await self._chat(chat)
        terms = await self._terms(wishes, found)
        self._worked_in.add(chat)
        if wishes.approve and not self._has_joined:  # language servers serve every door
            self._project.runs_anything = True
        try:
            await self._project.advance(found, terms)
        finally:
            await asyncio.sleep(0)  # its last events arrive before its result
        return await self.report(chat, wishes, since)

    async def go_on(self, chat: int) -> None:
        """End the chat's pause, if it has one, with the whole budget anew."""
        if isinstance(self._project.outcome(found := await self._chat(chat)), Paused):
            await self._project.requests.go_on(found)

    async def approve(self, question: int, approved: bool, always: bool = False) -> None:
        """Answer an approval. `always` remembers it for commands that start the same."""
        await self._project.approve((await self._waiting(question))[0], approved, always)

    async def stop(self, chat: int) -> None:
        """End the chat's work, trials and background jobs, whichever client started them."""
        await self._project.stop(chat)

    async def compact(self, chat: int, wishes: Wishes = Wishes()) -> str:
        """Summarise the chat, to make room in the model's window. Gives the summary."""
        from backtrail.chat.conversation import conversation_of

        await self._model(wishes.model, found := await self._chat(chat))
        await self._project.compact(found, await self._terms(wishes, found))
        return compacted.summary if (compacted := conversation_of(found).summary) else ""

    async def report(self, chat: int, wishes: Wishes = Wishes(), since: int = 0) -> Report:
        """Where the chat stands, and what followed message `since` or the start of its turn."""
        project, found = self._project, await self._chat(chat)
        found.check_sound()
        branch, working = found.branch, project.works_in(chat)
        outcome = None if working else project.outcome(found, wishes.setup)
        turn, began = turn_of(branch), found.turn or 0
        later = list(takewhile(lambda message: message.id > (since or began), reversed(branch)))
        start, bodies = branch[max(0, len(branch) - len(later) - 1)], [m.body for m in later[::-1]]
        reply = next((body for body in turn.bodies if isinstance(body, Reply)), Reply())
        results = [b for b in reversed(turn.bodies) if isinstance(b, ToolResult) and b.changed]
        ends = [body for body in turn.bodies if isinstance(body, Ended)]
        trouble = next((end.trouble for end in ends if end.trouble), "")
        failing = turn.failing(wishes.must_pass)
        status: Status = "waiting"
        match outcome:
            case None:
                status, why = "working" if working else "unfinished", project.failure_in(chat)
            case Approval() | Fork():
                why = outcome.question
            case Paused():
                why = outcome.why
            case Done() if reply.stop == "refused":
                status, why = "refused", "The model declined the request."
            case Done():
                why = " ".join([trouble, *(f"`{run.check}` does not pass." for run in failing)])
                status = "failed" if trouble or failing else "done"
        asks = isinstance(outcome, Approval | Fork)
        return Report(
            chat,
            branch[-1].id,
            began,
            status,
            why.strip(),
            outcome,
            question=next(m.id for m in reversed(branch) if m.body == outcome) if asks else 0,
            subject=await self._subject(outcome) if isinstance(outcome, Approval) else "",
            reply=reply.text,
            steps=tuple(b.step for b in bodies if isinstance(b, ToolResult) and b.step),
            spent=await asyncio.to_thread(project.ledger.since, found, start.time),
            edits=tuple(result.step for result in results if result.step),
            checks=tuple(turn.checks),
            failing=tuple(failing),
            trouble=trouble,
            value=next((end.value for end in ends), None),
            flow=turn.said.flow,
            aims_at_green=turn.said.aim == "green",
        )

    async def _subject(self, approval: Approval) -> str:
        words = approval.command or approval.secret or approval.note
        words = words or f"{approval.action}\n{approval.details}".strip()
        return words or await self._project.history.text(approval.changes)
