"""Side requests about the timeline. They are no part of any chat."""

import asyncio
from collections.abc import Sequence
from functools import partial

import msgspec

from backtrail.agent.run import Workshop
from backtrail.agent.side_requests import ask_summariser
from backtrail.chat.library.prompts import Library
from backtrail.chat.library.template import Source
from backtrail.edits import hunks, is_binary
from backtrail.protocol.errors import BacktrailError, ModelError
from backtrail.protocol.models import ModelChoice, Profile
from backtrail.protocol.plans import Plan
from backtrail.protocol.steps import Hunk, Part, Step
from backtrail.protocol.value import Value, counted, printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.changes import sum_of
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

_MOST_DIFF, _MOST_HUNKS = 60_000, 300


class _Group(Value, frozen=True):
    title: str
    hunks: list[int]


class Describer:
    def __init__(self, workshop: Workshop, model: ModelChoice) -> None:
        self._timeline, self._ask = workshop.timeline, partial(ask_summariser, workshop, model)
        profile = workshop.settings().roles.get("summariser", Profile())
        self._library = partial(Library, workshop.timeline, profile.model or model)

    async def summary(self, ids: Sequence[int]) -> str:
        return await self._describe("summarise-changes", "step-summary", ids)

    async def commit_message(self, ids: Sequence[int]) -> str:
        text = await self._describe("commit-message", "commit-message", ids)
        return "\n".join(line for line in text.split("\n") if not line.startswith("```")).strip()

    async def split(self, step: int) -> tuple[Part, ...]:
        """The model only groups and names. Each hunk ends up in exactly one part."""
        pieces = await asyncio.to_thread(self._pieces, step)
        listing = "\n".join(f"## {n}. {text}" for n, (_, text) in enumerate(pieces, 1))
        text = await self._ask("split", listing)
        try:
            found = text[text.find("[") : text.rfind("]") + 1]
            groups = msgspec.json.decode(found, type=list[_Group], strict=False)
        except ValueError as error:
            raise ModelError("The model did not answer with parts.", "Try again.") from error
        free = {number: hunk for number, (hunk, _) in enumerate(pieces, 1)}
        parts = [Part(g.title, tuple(free.pop(n) for n in g.hunks if n in free)) for g in groups]
        parts.append(Part("Other changes", tuple(free.values())))
        if len(kept := tuple(part for part in parts if part.hunks)) < 2:
            raise BacktrailError("The model sees one change in this step, so it stays whole.")
        await asyncio.to_thread(self._timeline.steps.split, step, kept)
        return kept

    async def _describe(self, prompt: str, purpose: str, ids: Sequence[int]) -> str:
        sources = await asyncio.to_thread(step_sources, self._timeline, ids)
        sources["diff"] = sources["diff"] or "No file."
        rendered = await asyncio.to_thread(
            self._library().render, prompt, sources, always=("diff",)
        )
        return await self._ask("describing", rendered.text, purpose)

    def _pieces(self, step: int) -> list[tuple[Hunk, str]]:
        pieces: list[tuple[Hunk, str]] = []
        mask = self._timeline.secrets.mask
        for diff in self._timeline.review.diffs(self._timeline.steps.get(step).changes):
            secret = is_secret(diff.path) or is_secret(diff.old_path)
            unreadable = secret or is_binary(diff.before) or is_binary(diff.after)
            found = [] if unreadable else hunks(diff.before, diff.after)
            texts = ["".join(f"\n{line.sign}{line.text}" for line in h.lines) for h in found]
            if diff.note or diff.old_path != diff.path or len(texts) < 2:
                moved = f" (renamed from {diff.old_path})" * (diff.old_path != diff.path)
                pieces.append((Hunk(diff.path), f"{diff.path}{moved} {diff.note}{''.join(texts)}"))
            else:
                pieces += [(Hunk(diff.path, n), diff.path + t) for n, t in enumerate(texts, 1)]
        if not 2 <= len(pieces) <= _MOST_HUNKS:
            raise BacktrailError(
                f"This step has {counted(len(pieces), 'hunk')}.",
                f"A step of 2 to {_MOST_HUNKS} can be split.",
            )
        return [(hunk, mask(text)[: _MOST_DIFF // len(pieces)]) for hunk, text in pieces]


def step_sources(timeline: Timeline, ids: Sequence[int]) -> dict[Source, str]:
    steps = timeline.steps.among(ids)
    rounds = sum_of(steps)
    diffs = (timeline.review.for_model(each, _MOST_DIFF // len(rounds)) for each in rounds)
    titles = "\n".join(f"- {step.author}: {step.title}" for step in _telling(steps)[-200:])
    return {"timeline": titles, "diff": "".join(diffs)}


def _telling(steps: Sequence[Step]) -> Sequence[Step]:
    return [step for step in steps if step.changes] or steps


def plain_commit_message(steps: Sequence[Step]) -> str:
    """A draft that needs no model."""
    titles = list(dict.fromkeys(step.label or step.title for step in _telling(steps)))
    return "\n".join([titles[0], "", *(f"- {title}" for title in titles[1:])]).strip()


def conflict_request(plan: Plan, timeline: Timeline) -> str:
    """The person's message that hands a plan's conflicts to the model."""
    overlaps = [
        f"{conflict.path}: {conflict.why}."
        + "".join(
            f"\nNow, at line {clash.line}:\n```\n{clash.mine.rstrip()}\n```"
            f"\nWhat it would have become:\n```\n{clash.theirs.rstrip()}\n```"
            for clash in conflict.clashes
            if not is_secret(conflict.path)
        )
        for conflict in plan.conflicts
    ]
    text = prompt_text(
        "settle",
        title=plan.step.title,
        overlaps=timeline.secrets.mask("\n\n".join(overlaps))[:_MOST_DIFF],
        rest=timeline.review.for_model(plan.step.changes, _MOST_DIFF // 4, plan.contents) or "none",
    )
    return printable(text)
