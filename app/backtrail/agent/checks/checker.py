"""Running one check, and remembering what is confirmed, how long each takes and how it ended."""

import asyncio
import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from backtrail.agent.board import Board
from backtrail.agent.checks.detecting import detect
from backtrail.agent.checks.narrowing import Narrowed, narrow
from backtrail.agent.commands import Desk
from backtrail.models import KEY_VARIABLES
from backtrail.problems import identity
from backtrail.processes.commands import Command, environment
from backtrail.processes.output import Excerpt
from backtrail.protocol.checks import Check, CheckRun, Formatter, Setup, Verdict
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import Step
from backtrail.store.database import Database, pack
from backtrail.timeline.timeline import Timeline

SLOW_SECONDS = 20
_LONGEST_SECONDS = 3_600
_MOST_KEPT, _OUTPUT_KEPT = 100, 6_000
_NO_TOOL = re.compile(
    r"(?m)^(\S*python[\d.]*(\.exe)?: No module named \S+|.*is not recognized as an internal.*"
    r"|ImportError: Couldn't import Django|npm (ERR!|error) Missing script.*)"
)
_NO_TESTS = re.compile(r"no tests ran|NO TESTS RAN|Ran 0 tests")


class Checker:
    def __init__(self, timeline: Timeline, database: Database, board: Board) -> None:
        self._timeline, self._database, self._board = timeline, database, board
        self.confirmed = database.get("checks", Setup)  # None: the person has not been asked

    def detect(self) -> Setup:
        return detect(self._timeline.root, self._timeline.tracker.scanner.ignores)

    def confirm(self, setup: Setup) -> None:
        root = self._timeline.root
        owners: list[Check | Formatter] = [*setup.checks, *setup.formatters]
        for owner in owners:
            folder = (root / owner.folder.replace("\0", "")).resolve()
            if not (folder.is_dir() and folder.is_relative_to(root)):
                raise BacktrailError(f"{owner.folder} is not a folder of this project.")
            if not owner.command.strip():
                raise BacktrailError("A check needs a command.")
        self._database.put("checks", setup)
        self.confirmed = setup
        for source in self._board.sources():
            if isinstance(source, Check) and source not in setup.checks:
                self._board.post(source, ())

    def seconds(self, check: Check) -> float | None:
        """How long the whole check last took, or at least takes."""
        return self._database.get(f"seconds {pack(check)}", float)

    def last(self, check: Check) -> CheckRun | None:
        """Its last whole run, if nothing but checks has happened since."""
        run = self._database.get(f"run {pack(check)}", CheckRun)
        since = run and self._timeline.steps.where("id > ? AND kind != 'check'", run.step, newest=1)
        return None if since else run

    def narrowed(self, check: Check, paths: Sequence[str]) -> Narrowed | None:
        """The part to run for a change to `paths`; None if the whole is quick, or the only way."""
        slow = (self.seconds(check) or 0) >= SLOW_SECONDS
        return narrow(check, paths, self._timeline) if slow else None

    async def run(
        self,
        desk: Desk,
        check: Check,
        turn: int | None = None,
        part: Narrowed | None = None,
        seconds: float = _LONGEST_SECONDS,
        earlier: Sequence[CheckRun] = (),
        post: bool = True,
    ) -> CheckRun:
        """`earlier` runs tell its old problems from new ones. `post` lists them as present."""
        if part and not part.tests:
            why = "The suite is slow, and no test bears on the change."
            return CheckRun(check, "could not run", why, partial=True)
        root = self._timeline.root
        variables = environment(root, KEY_VARIABLES, check.folder) | {"CI": "true"}  # no watch mode
        command = Command(part.command if part else check.command, root / check.folder, variables)
        command.output = Excerpt(head=500_000, tail=1_500_000)
        step = await desk.run(
            command, seconds, Step("command", str(check), kind="check", turn=turn)
        )
        run = CheckRun(check, "passed", seconds=command.seconds, step=step.id)
        if part:
            run = replace(run, tests=part.tests, partial=True)

        def conclude() -> CheckRun:
            result = _compared(self._judged(run, command), earlier)
            if not part:
                known = result.verdict != "could not run"
                self._database.put(f"seconds {pack(check)}", command.seconds)
                self._database.put(f"run {pack(check)}", result if known else None)
            if post and result.verdict != "could not run":
                self._board.post(check, result.problems)
                self._board.post("command", ())
            return result

        return await asyncio.to_thread(conclude)

    def _judged(self, run: CheckRun, command: Command) -> CheckRun:
        output = self._board.masked(str(command.output)).strip()
        run = replace(run, output=output[-_OUTPUT_KEPT:])
        if command.status == 0:
            return run
        if why := _obstacle(command, output):
            return replace(run, verdict="could not run", remark=f"could not run: {why}")
        problems = self._board.read(output, run.check.folder)
        return replace(run, verdict="failed", problems=tuple(problems))


def _obstacle(command: Command, output: str) -> str:
    """What kept a check from giving a verdict, if anything did."""
    if command.status is None:
        return command.ending.rstrip(".").lower()
    if command.status in (126, 127):
        return output.rpartition("\n")[2][:200] or "command not found"
    if command.status == 5 and _NO_TESTS.search(output):
        return "it found no tests"
    return found[0][:200] if (found := _NO_TOOL.search(output[:5_000])) else ""


def _compared(run: CheckRun, earlier: Sequence[CheckRun]) -> CheckRun:
    earlier = [each for each in earlier if each.verdict != "could not run"]
    counts = Counter[str]()
    for each in earlier:
        counts |= Counter(each.marks)
    new: list[Problem] = []
    old: list[Problem] = []
    marks = tuple(_mark(problem) for problem in run.problems)
    for problem, mark in zip(run.problems, marks, strict=True):
        (old if counts[mark] > 0 else new).append(problem)  # a second one of a kind is new
        counts[mark] -= 1
    verdicts = {each.verdict for each in earlier}
    before: Verdict | None = "failed" if "failed" in verdicts else "passed" if verdicts else None
    problems = tuple([*new, *old][:_MOST_KEPT])
    return replace(run, problems=problems, marks=marks, before=before, old=len(old))


def _mark(problem: Problem) -> str:
    return hashlib.sha256(ascii(identity(problem)).encode()).hexdigest()[:12]
