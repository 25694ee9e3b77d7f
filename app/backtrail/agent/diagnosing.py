"""What language servers say of changes: the model's, and the person's own."""

import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

from backtrail.agent.board import Board
from backtrail.agent.run import Run
from backtrail.code.servers import Servers
from backtrail.edits import decode, split_lines
from backtrail.problems import identity
from backtrail.protocol.checks import Check, CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Diagnosed, Event
from backtrail.protocol.messages import Notice, Reply, ToolResult
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import File, Step
from backtrail.protocol.value import counted, printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.changes import net, shown
from backtrail.timeline.timeline import Timeline

_MOST_FILES = 30
_MODEL_SECONDS, _PATIENT_SECONDS = 2, 15
_SERVERS = Check("language servers")


def earlier_texts(
    steps: Sequence[Step], timeline: Timeline, servers: Servers
) -> dict[str, bytes | None]:
    """For the changed files that a server covers: what they held before the steps."""
    files = shown(net(change for step in steps for change in step.changes))
    wanted = (f for f in files if isinstance(f.after, File) and servers.covers(f.path))
    return {
        file.path: timeline.contents.get(file.before.content, file.path)
        if isinstance(file.before, File)
        else None
        for file in islice(wanted, _MOST_FILES)
    }


def new_problems(run: Run) -> Notice | None:
    """What the last reply's changes broke, asked once after all of them, so never out of date."""
    own = []
    for message in reversed(run.chat.branch):
        match message.body:
            case ToolResult(step=int(step), changed=True):
                own.append(step)
            case Reply() | Notice():
                break
    problems = list(run.servers.late().problems)
    pending: Sequence[str] = ()
    if before := own and earlier_texts(run.timeline.steps.among(own), run.timeline, run.servers):
        diagnosis = run.servers.introduced(before, _MODEL_SECONDS)
        problems = [p for p in problems if p.frames[-1].file not in before] + [*diagnosis.problems]
        pending = diagnosis.pending
    parts = []
    if facts := [problem for problem in problems if not problem.advice]:
        parts.append(prompt_text("new-problems", problems=run.board.told(facts, 3_000)))
    if advice := [problem for problem in problems if problem.advice]:
        parts.append(prompt_text("advice", problems=run.board.told(advice, 1_500)))
        _list_hints(advice, run.board)
    if pending:
        parts.append(prompt_text("not-known", paths=printable(", ".join(pending))))
    summary = counted(len(facts), "new problem") * bool(facts)
    return Notice(prompt_text("note", text="\n\n".join(parts)), summary) if parts else None


def _list_hints(brought: Sequence[Problem], board: Board) -> None:
    """The onlooker cannot tell them from a file's old hints, unless they are on a written line."""
    for path in {problem.frames[-1].file for problem in brought}:
        own = (problem for problem in brought if problem.frames[-1].file == path)
        board.post(("file", path), list(dict.fromkeys([*board.posted(("file", path)), *own])))


def recent_errors(run: Run) -> list[CheckRun]:
    """Sure errors in the files changed last, which no test may reach yet."""
    steps = run.timeline.steps.where("size AND NOT quiet AND kind != 'git'", newest=100)
    paths = dict.fromkeys(path for step in reversed(steps) for path in step.paths[:_MOST_FILES])
    wanted = (p for p in paths if run.servers.covers(p) and run.timeline.tracker.disk.exists(p))
    if not (files := list(islice(wanted, _MOST_FILES))):
        return []
    diagnosis = run.servers.problems_in(files, _PATIENT_SECONDS)
    for path in set(files) - set(diagnosis.pending):
        run.board.post(("file", path), [p for p in diagnosis.problems if p.frames[-1].file == path])
    if errors := tuple(problem for problem in diagnosis.problems if not problem.advice):
        return [CheckRun(_SERVERS, "failed", problems=errors, marks=("",) * len(errors))]
    if diagnosis.pending:
        return [CheckRun(_SERVERS, "could not run", "no answer yet")]
    return [CheckRun(_SERVERS, "passed", hints=len(diagnosis.problems))]


class Onlooker:
    """Keeps the board true of every changed file, and notices what the person's saves break."""

    def __init__(
        self, timeline: Timeline, servers: Servers, board: Board, emit: Callable[[Event], None]
    ) -> None:
        self._timeline, self._servers, self._board, self._emit = timeline, servers, board, emit
        self._steps: queue.SimpleQueue[Step | None] = queue.SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def hear(self, step: Step) -> None:
        if step.changes and not step.quiet:
            self._steps.put(step)

    def close(self) -> None:
        """Call it after the servers are closed, so that it waits for none."""
        self._closed = True
        self._steps.put(None)
        self._thread.join()

    def _run(self) -> None:
        while (step := self._steps.get()) and not self._closed:
            with suppress(BacktrailError):  # its earlier text was pruned
                self._look_at(step)

    def _look_at(self, step: Step) -> None:
        before = earlier_texts([step], self._timeline, self._servers)
        saved = before and (step.author, step.kind) == ("human", "edit")
        if brought := self._servers.introduced(before, _PATIENT_SECONDS).problems if saved else ():
            self._emit(Diagnosed(step.id, brought))
        # A change to one file can mend another, so all that are listed are asked again.
        listed = [source[1] for source in self._board.sources() if isinstance(source, tuple)]
        paths = list(dict.fromkeys([*before, *(p.frames[-1].file for p in brought), *listed]))
        there = [path for path in paths if self._timeline.tracker.disk.exists(path)]
        found = self._servers.problems_in(there, _PATIENT_SECONDS).problems if there else ()
        for path in paths:
            own, known = (
                [p for p in found if p.frames[-1].file == path],
                self._board.posted(("file", path)),
            )
            news = set(map(identity, (*known, *brought)))
            written = self._written_lines(before[path], own) if path in before else set()
            # A large file can have dozens of old hints, which would bury what matters.
            self._board.post(
                ("file", path),
                [
                    p
                    for p in own
                    if not p.advice or identity(p) in news or p.frames[-1].line in written
                ],
            )

    def _written_lines(self, before: bytes | None, problems: Sequence[Problem]) -> set[int]:
        """Those of the problems' file that it did not have before."""
        if not (now := problems and self._board.source(problems[0].frames[-1], unsaved=True)):
            return set()
        old = {line.strip() for line in split_lines(decode(before or b"").text)}
        return {number for number, line in enumerate(now, 1) if line.strip() not in old}
