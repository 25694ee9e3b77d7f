"""Commands on the timeline that change no file of the project."""

from pathlib import Path

from backtrail.core.base import Base
from backtrail.protocol.diffs import FileDiff
from backtrail.protocol.errors import NoModel, NoRepository
from backtrail.protocol.replies import Group
from backtrail.protocol.steps import Change, Step, StepFilter
from backtrail.protocol.value import printable


class Reading(Base):
    async def catch_up(self) -> None:
        """Wait until all that has changed in the folder is recorded."""
        await self._project.catch_up()

    async def log(
        self, wanted: StepFilter = StepFilter(), before: int | None = None, most: int = -1
    ) -> list[Step]:
        """The newest `most` matching steps that are older than `before`, oldest first."""
        return await self._project.history.find(wanted, before, most)

    async def steps(self, ids: tuple[int, ...]) -> list[Step]:
        """The steps with those numbers."""
        return await self._project.history.steps(ids)

    async def turn_of(self, step: int) -> list[Step]:
        """All the steps of the turn that a step belongs to."""
        return await self._project.history.group(await self._step(step))

    async def flows_of(self, step: int) -> list[Group]:
        """The nested flows that hold a step, outermost first."""
        flows = await self._project.history.flows_of(await self._step(step))
        return [Group(flow.words, flow.steps) for flow in flows]

    async def diff(self, step: int) -> str:
        """A step's changes, as a unified diff."""
        return await self._project.history.text((await self._step(step)).changes)

    async def compare(self, first: int, last: int | None = None) -> str:
        """The diff from the folder after one step (0: at first opening) to another, or to now."""
        history = self._project.history
        return await history.text(await history.between(first, last))

    async def sides(self, changes: tuple[Change, ...]) -> list[FileDiff]:
        """The whole files before and after the changes of a step, an option or an approval."""
        return await self._project.history.diffs(changes)

    async def label(self, step: int, label: str) -> Step:
        """Name a step. An empty label removes the name."""
        await self._project.history.label(step, label)
        return await self._step(step)

    async def summarise(self, ids: tuple[int, ...], model: str = "") -> str:
        """Have the model summarise steps."""
        return await self._project.history.summary(ids, await self._model(model))

    async def split(self, step: int, model: str = "") -> Step:
        """Have the model split a step into parts that can be undone alone."""
        await self._project.history.split(step, await self._model(model))
        return await self._step(step)

    async def draft_commit(self, ids: tuple[int, ...], model: str = "") -> str:
        """A commit message for steps, by the model if there is one."""
        await self._need_git()  # before a draft is paid for
        try:
            choice = await self._model(model)
        except NoModel:
            choice = None
        return await self._project.history.commit_message(ids, choice)

    async def commit(self, ids: tuple[int, ...], message: str) -> tuple[str, list[str]]:
        """Commit steps to Git. Gives the short hash, and the paths that were left out."""
        await self._need_git()
        return await self._project.history.commit_to_git(ids, printable(message))

    async def export(self, file: str, ids: tuple[int, ...] = ()) -> list[str]:
        """Write steps, by default all, to an absolute path. Gives the paths that were left out."""
        return await self._project.history.export(ids, Path(file))

    async def _step(self, number: int) -> Step:
        return (await self.steps((number,)))[0]

    async def _need_git(self) -> None:
        if await self._project.history.git_point() is None:
            raise NoRepository
