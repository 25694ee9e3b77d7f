"""Commands of an editor: what its buffers hold, and questions about their lines."""

from typing import TYPE_CHECKING

from backtrail.core.asking import Asking
from backtrail.protocol.buffers import Buffer, Standing
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import Step
from backtrail.protocol.terms import Wishes

if TYPE_CHECKING:
    from backtrail.project.editors import EditorSeat


class Editing(Asking):
    _taken: "EditorSeat | None" = None

    async def buffer_typed(self, file: str, version: int = 0) -> None:
        """Report a keystroke in a buffer. Nothing writes to its file until its text is known."""
        await self._seat().mark(file, version)

    async def buffer_holds(self, buffer: Buffer) -> Standing:
        """Report a buffer's text. If it is unsaved, the model reads it and its file is guarded."""
        return await self._seat().hold(buffer)

    async def buffer_saved(self, buffer: Buffer) -> Standing:
        """Report that the editor saved a buffer. It is the person's step, even during a command."""
        return await self._seat().saved(buffer)

    async def buffer_closed(self, file: str, version: int = 0) -> None:
        """Forget a buffer that the editor has closed."""
        await self._seat().close(file, version)

    async def forget_buffers(self) -> None:
        """Forget all of this client's buffers, as happens when it leaves."""
        if seat := self._taken:
            self._taken = None
            seat.leave()

    async def step_of_line(self, file: str, line: int, text: str | None = None) -> Step | None:
        """The step, less its changes, that wrote a line (from 1) of `text` or of the file."""
        return await self._seat().writer_of(file, line, text)

    async def explain(
        self, file: str, first: int, last: int, part: str = "", wishes: Wishes = Wishes()
    ) -> int:
        """Ask in a new, read-only chat about lines (from 1), or about a `part` of them."""
        question = await self._seat().question(file, first, last, part)
        return await self.say(question, wishes=wishes, read_only=True)

    async def fix(
        self, problem: Problem, chat: int | None = None, wishes: Wishes = Wishes()
    ) -> int:
        """Ask for one problem to be fixed."""
        for frame in problem.frames if problem.in_editor else ():
            await self._seat().sendable(frame.file)  # a linter's message quotes the file
        return await super().fix(problem, chat, wishes)

    async def _leave(self) -> None:
        await self.forget_buffers()
        await super()._leave()

    def _seat(self) -> "EditorSeat":
        self._taken = self._taken or self._project.seat_editor()
        return self._taken
