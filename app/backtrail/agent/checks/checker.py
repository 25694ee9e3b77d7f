"""Running one check, and remembering what is confirmed, how long each takes and how it ended."""

import asyncio
import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from backtrail.agent.board import Board
from backtrail.agent.checks.detecting import detect
from backtrail.agent.checks.narrowing import Narrowed, has_many_tests, narrow
from backtrail.agent.commands import Desk
from backtrail.agent.shell import Shell
from backtrail.problems import identity
from backtrail.processes.commands import Command
from backtrail.processes.output import Excerpt
from backtrail.processes.sandbox import Confinement
from backtrail.protocol.checks import Check, CheckRun, Formatter, Setup, Verdict
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.permissions import Access
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import Step
from backtrail.store.database import Database, pack
from backtrail.timeline.timeline import Timeline

SLOW_SECONDS = 20
_QUICK_PATIENCE_SECONDS, _LONGEST_SECONDS = 300, 3_600
_MOST_KEPT, _OUTPUT_KEPT = 100, 6_000
_OUTPUT_READ = 500_000, 1_500_000  # characters of its start and of its end
_NO_WATCH = {"CI": "true"}
_NO_TOOL = re.compile(
    r"(?m)^(\S*python[\d.]*(\.exe)?: No module named \S+|.*is not recognized as an internal.*"
    r"|ImportError: Couldn't import Django|npm (ERR!|error) Missing script.*)"
)
_NO_TESTS = re.compile(r"no tests ran|NO TESTS RAN|Ran 0 tests")


class Checker:
    def __init__(self, timeline: Timeline, database: Database, board: Board, shell: Shell) -> None:
        self._shell = shell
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
        since = run and self._timeline.steps.where(
            "id > ? AND kind NOT IN ('check', 'trial', 'tried')", run.step, newest=1
        )
        return None if since else run

    def recall(self) -> None:
        """List the problems of those last runs that still hold, as after a restart."""
        for check in self.confirmed.checks if self.confirmed else ():
            if run := self.last(check):
                self._board.post(check, run.problems, len(run.marks))

    def narrowed(self, check: Check, paths: Sequence[str]) -> Narrowed | None:
        """The part to run for a change to `paths`; None if the whole is quick, or the only way."""
        return narrow(check, paths, self._timeline) if self.is_slow(check) else None

    def is_slow(self, check: Check) -> bool:
        seconds = self.seconds(check)
        return has_many_tests(check, self._timeline) if seconds is None else seconds >= SLOW_SECONDS

    def needs_timing(self, check: Check, paths: Sequence[str]) -> bool:
        """Whether it has never run, and a part would do if it proved slow."""
        is_unknown = self.seconds(check) is None and not self.is_slow(check)
        return is_unknown and narrow(check, paths, self._timeline) is not None

    def access_of(self, check: Check) -> set[Access]:
        asked: set[Access] = {"network"} if check.network else set()
        return (asked | (self._shell.granted(check.command) or set())) - {"all"}

    async def run(
        self,
        desk: Desk,
        check: Check,
        turn: int | None = None,
        part: Narrowed | None = None,
        seconds: float | None = None,
        earlier: Sequence[CheckRun] = (),
    ) -> CheckRun:
        """On the real files, as a step. `earlier` runs tell its old problems from new ones."""
        if part and not part.tests:
            return _nothing_bears(check)
        desk.tell_if_indexing()
        text = part.command if part else check.command
        command = await self._shell.command(text, check.folder, self.access_of(check), _NO_WATCH)
        command.output = Excerpt(*_OUTPUT_READ)
        seconds = seconds or await asyncio.to_thread(self._patience, check)
        step = await desk.run(
            command, seconds, Step("command", str(check), kind="check", turn=turn)
        )

        def conclude() -> CheckRun:
            run = replace(compared(self._judged(check, part, command), earlier), step=step.id)
            known = run.verdict != "could not run"
            if not part:
                self._database.put(f"run {pack(check)}", run if known else None)
            if known:
                self._board.post(check, run.problems, len(run.marks))
                self._board.post("command", ())
            return run

        return await asyncio.to_thread(conclude)

    async def try_out(
        self,
        check: Check,
        part: Narrowed | None,
        overlay: Confinement | None,
        seconds: float | None,
    ) -> CheckRun:
        """For a trial: no step is recorded, and its problems are not the project's."""
        if part and not part.tests:
            return _nothing_bears(check)
        text, folder = part.command if part else check.command, check.folder
        if overlay:
            variables = self._shell.variables(folder) | _NO_WATCH
            command = Command(text, self._timeline.root / folder, variables, overlay)
        else:
            command = await self._shell.command(text, folder, self.access_of(check), _NO_WATCH)
        command.output = Excerpt(*_OUTPUT_READ)
        await command.run(seconds or await asyncio.to_thread(self._patience, check), lambda _: None)
        return await asyncio.to_thread(self._judged, check, part, command)

    def _patience(self, check: Check) -> float:
        """An edit that makes a quick check loop for ever should not cost an hour."""
        usual = self.seconds(check)
        quick = usual is not None and usual < SLOW_SECONDS
        return _QUICK_PATIENCE_SECONDS if quick else _LONGEST_SECONDS

    def _judged(self, check: Check, part: Narrowed | None, command: Command) -> CheckRun:
        output = self._board.masked(str(command.output)).strip()
        run = CheckRun(check, "passed", seconds=command.seconds, output=output[-_OUTPUT_KEPT:])
        if part:
            run = replace(run, tests=part.tests, partial=True)
        elif command.status == 0 or command.seconds >= SLOW_SECONDS or not self.is_slow(check):
            # A slow suite that fails at once, as on a syntax error, has not become quick.
            self._database.put(f"seconds {pack(check)}", command.seconds)
        if command.status == 0:
            return run
        if why := _obstacle(command, output):
            return replace(run, verdict="could not run", remark=f"could not run: {why}")
        problems = tuple(self._board.read(output, check.folder))
        return replace(run, verdict="failed", problems=problems, marks=tuple(map(_mark, problems)))


def _nothing_bears(check: Check) -> CheckRun:
    why = "The suite is slow, and no test bears on the change."
    return CheckRun(check, "could not run", why, partial=True)


def _obstacle(command: Command, output: str) -> str:
    """What kept a check from giving a verdict, if anything did."""
    if command.status is None:
        return command.ending.rstrip(".").lower()
    if command.status in (126, 127):
        return output.rpartition("\n")[2][:200] or "command not found"
    if command.status == 5 and _NO_TESTS.search(output):
        return "it found no tests"
    if command.confinement and command.confinement.trial and "cross-device link" in output:
        return "a folder cannot be renamed in a trial's overlay"
    return found[0][:200] if (found := _NO_TOOL.search(output[:5_000])) else ""


def compared(run: CheckRun, earlier: Sequence[CheckRun]) -> CheckRun:
    earlier = [
        each for each in earlier if each.check == run.check and each.verdict != "could not run"
    ]
    counts = Counter[str]()
    for each in earlier:
        counts |= Counter(each.marks)
    new: list[Problem] = []
    old: list[Problem] = []
    for problem, mark in zip(run.problems, run.marks, strict=True):
        (old if counts[mark] > 0 else new).append(problem)  # a second one of a kind is new
        counts[mark] -= 1
    verdicts = {each.verdict for each in earlier}
    before: Verdict | None = "failed" if "failed" in verdicts else "passed" if verdicts else None
    # A failure that could not be read still counts as one, so that passing can be said to fix it.
    fixed = (+counts).total() or int(before == "failed" and run.verdict == "passed")
    fixed *= run.verdict == "passed" or bool(run.marks)
    if any(p.test for each in earlier for p in each.problems) and any(map(_stops_tests, new)):
        fixed = 0  # those that failed may not have run at all
    problems = tuple([*new, *old][:_MOST_KEPT])
    return replace(run, problems=problems, before=before, old=len(old), fixed=fixed)


def _stops_tests(problem: Problem) -> bool:
    """Whether it arose while the code was compiled or imported, before any test began."""
    importing = any(frame.function == "<module>" for frame in problem.frames)
    return importing or not problem.test or problem.kind in ("SyntaxError", "IndentationError")


def _mark(problem: Problem) -> str:
    return hashlib.sha256(ascii(identity(problem)).encode()).hexdigest()[:12]
