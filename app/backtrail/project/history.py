"""What a door may do with the timeline without changing a file."""

from asyncio import to_thread
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path

from backtrail.agent.describing import Describer, plain_commit_message
from backtrail.agent.run import Workshop
from backtrail.agent.threads import to_the_end
from backtrail.project.files import Files
from backtrail.project.turns import Turn, read_turn
from backtrail.protocol.diffs import FileDiff
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.steps import Change, GitPoint, Part, Step, StepFilter
from backtrail.timeline.review import as_text

_LONGEST_LABEL = 1_000


class History:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._timeline = workshop, workshop.timeline
        self.files = Files(workshop.timeline)

    async def find(
        self, wanted: StepFilter, before: int | None = None, most: int = -1
    ) -> list[Step]:
        """The newest `most` matching steps that are older than `before`, oldest first."""
        return await to_thread(self._timeline.review.find, wanted, before, most)

    async def following(self, after: int, most: int) -> list[Step]:
        """The first `most` listed steps that are newer than `after`."""
        return await to_thread(self._timeline.review.following, after, most)

    async def left_behind(self) -> dict[int, int]:
        """The steps that a rewind or a switch took back, each with the step that did."""
        return await to_thread(self._timeline.steps.left_behind)

    async def taker_of(self, step: int) -> int | None:
        return await to_thread(self._timeline.steps.taker_of, step)

    async def turns(self, ids: Collection[int]) -> dict[int, Turn]:
        """With the flows that are nested in them."""
        each = (read_turn(self._timeline.database, turn).items() for turn in ids)
        return await to_thread(dict, chain.from_iterable(each))

    async def flows_of(self, step: Step) -> list[Turn]:
        """The nested flows that hold a step, outermost first."""
        if not step.turn:
            return []
        groups = await self.turns([step.turn])
        return [groups[flow] for flow in groups[step.turn].within.get(step.id, ())]

    async def steps(self, ids: Sequence[int]) -> list[Step]:
        return await to_thread(self._timeline.steps.among, ids)

    async def group(self, step: Step) -> list[Step]:
        """All the steps of the turn that `step` belongs to."""
        if step.turn is None:
            return [step]
        return await to_thread(self._timeline.steps.where, "turn = ?", step.turn)

    async def between(self, first: int, last: int | None = None) -> list[Change]:
        """From the folder after one step (0: at first opening) to that after another, or now."""
        last = await to_thread(self._timeline.steps.newest_id) if last is None else last
        return await to_thread(self._timeline.review.between, first, last)

    async def diffs(
        self, changes: Sequence[Change], extra: Mapping[str, bytes] = {}, most: int | None = None
    ) -> list[FileDiff]:
        return await to_thread(self._timeline.review.diffs, changes, extra, most)

    async def text(self, changes: Sequence[Change], extra: Mapping[str, bytes] = {}) -> str:
        """As a unified diff."""
        diffs = await self.diffs(changes, extra)
        return await to_thread("".join, map(as_text, diffs))

    async def git_point(self) -> GitPoint | None:
        return await to_thread(self._timeline.tracker.git.point)

    async def label(self, step: int, label: str) -> None:
        if len(label) > _LONGEST_LABEL:
            raise BacktrailError(f"A label has at most {_LONGEST_LABEL:,} characters.")
        await to_the_end(self._timeline.steps.label, step, " ".join(label.split()))

    async def export(self, ids: Sequence[int], file: Path) -> list[str]:
        """Export those steps, or all. Returns the paths that were left out."""
        return await to_the_end(self._timeline.export, ids, file)

    async def commit_to_git(self, ids: Sequence[int], message: str) -> tuple[str, list[str]]:
        """Returns the commit's short hash, and the paths that were left out."""
        return await to_the_end(self._timeline.commit_to_git, ids, message)

    async def commit_message(self, ids: Sequence[int], model: ModelChoice | None) -> str:
        if model is None:
            return plain_commit_message(await self.steps(ids))
        return await self._describer(model).commit_message(ids)

    async def summary(self, ids: Sequence[int], model: ModelChoice) -> str:
        return await self._describer(model).summary(ids)

    async def split(self, step: int, model: ModelChoice) -> tuple[Part, ...]:
        return await self._describer(model).split(step)

    def _describer(self, model: ModelChoice) -> Describer:
        return Describer(self._workshop, model)
