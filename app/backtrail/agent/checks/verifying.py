"""The checks around a turn: before its first edit, and before the model may say "done"."""

import asyncio
from collections.abc import Collection, Sequence
from itertools import takewhile

from msgspec.structs import replace

from backtrail.agent.checks import checker
from backtrail.agent.checks.narrowing import covered
from backtrail.agent.moves import Turn, turn_of
from backtrail.agent.run import Run
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.messages import Checked, Effect, Notice, ToolResult
from backtrail.settings.paths import prompt_text

MOST_ROUNDS = 3


async def take_baseline(run: Run, paths: Collection[str]) -> None:
    """Before an edit: learn what fails already, once for each check that it bears on."""
    if not (checks := [check for check in run.terms.setup.checks if covered(check, paths)]):
        return
    turn, runs = turn_of(run.chat.branch), []
    for check in checks if turn.said.aim != "green" else ():
        if not any(not each.tests for each in baselines(turn, check) if not _timed_out(each)):
            runs += await _baseline(run, turn, check, covered(check, paths))
    if runs:
        await run.record(Checked(tuple(runs), "before"))


async def _baseline(run: Run, turn: Turn, check: Check, paths: Sequence[str]) -> list[CheckRun]:
    had, runs = baselines(turn, check), []
    if not had:
        if covered(check, await changed_in(run, turn)):
            return []  # too late: a command of the model's has changed these files
        await run.desk.after_git(run.timeline.tracker.catch_up)
        if last := await asyncio.to_thread(run.checker.last, check):
            return [replace(last, step=None, before=None, old=0)]  # not this turn's step
        if not await asyncio.to_thread(run.checker.is_slow, check):
            # Given up if it proves slow: an edit should not wait minutes for this.
            seconds = checker.SLOW_SECONDS
            runs.append(await run.checker.run(run.desk, check, run.chat.turn, seconds=seconds))
            if not _timed_out(runs[0]):
                return runs
    part = await asyncio.to_thread(run.checker.narrowed, check, paths)
    if part and not {test for each in had for test in each.tests}.issuperset(part.tests):
        runs.append(await run.checker.run(run.desk, check, run.chat.turn, part))
    return runs


async def verify(run: Run) -> None:
    """Run the checks. Failures go back to the model, for a bounded number of rounds."""
    turn = turn_of(run.chat.branch)
    paths, runs = await changed_in(run, turn), []
    for check in run.terms.setup.checks:
        if mine := covered(check, paths):
            part = await asyncio.to_thread(run.checker.narrowed, check, mine)
            earlier = baselines(turn, check)
            runs.append(
                await run.checker.run(run.desk, check, run.chat.turn, part, earlier=earlier)
            )
    latest = takewhile(lambda body: not isinstance(body, Effect), turn.bodies)
    rounds = sum(isinstance(body, Checked) and body.when == "after" for body in latest)
    failed = failures(runs)
    records: list[Checked | Notice] = [Checked(tuple(runs), "after")]
    # What failed before is told once: it may be the very thing that the person asked for.
    is_news = not rounds or any(each.is_regression for each in failed)
    if failed and is_news and rounds < MOST_ROUNDS:
        text = await asyncio.to_thread(report, run, failed)
        records.append(Notice(prompt_text("checks-failed", report=text)))
    await run.record(*records)


def failures(runs: Sequence[CheckRun]) -> list[CheckRun]:
    return [each for each in runs if each.verdict == "failed" or each.is_regression]


def report(run: Run, failed: Sequence[CheckRun]) -> str:
    parts, share = [], 12_000 // len(failed)
    for each in failed:
        parts.append(f"## `{each.check}` {each}")
        new = len(each.marks) - each.old
        if each.problems[:new]:
            heading = "New since your edits:\n" * (each.before is not None)
            parts.append(heading + run.board.told(each.problems[:new], share))
        if each.problems[new:]:
            told = run.board.told(each.problems[new:], share // 3 if new else share)
            parts.append(f"Already failing before your edits:\n{told}")
        if each.output and not any(problem.frames for problem in each.problems):
            parts.append(f"The end of its output:\n{each.output[-share // 3 :]}")
    return "\n\n".join(parts)


def baselines(turn: Turn, check: Check) -> list[CheckRun]:
    taken = (body for body in turn.bodies if isinstance(body, Checked) and body.when == "before")
    return [each for body in taken for each in body.runs if each.check == check]


def _timed_out(run: CheckRun) -> bool:
    return run.verdict == "could not run" and run.seconds >= checker.SLOW_SECONDS


def edits_in(turn: Turn) -> list[int]:
    return [b.step for b in turn.bodies if isinstance(b, ToolResult) and b.changed and b.step]


async def changed_in(run: Run, turn: Turn) -> set[str]:
    ids = edits_in(turn)
    steps = await asyncio.to_thread(run.timeline.steps.among, ids) if ids else []
    ignored = run.timeline.tracker.scanner.ignores.ignored
    return {path for step in steps for path in step.paths if not ignored(path)}
