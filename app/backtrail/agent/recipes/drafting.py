"""A first draft of a recipe, from a turn that fixed a problem. No model is asked."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from backtrail.agent.board import Board
from backtrail.agent.checks.verifying import edits_in
from backtrail.agent.moves import Turn, turn_of
from backtrail.chat.branch import Branch
from backtrail.problems import identity, location
from backtrail.processes.shells import quoted
from backtrail.protocol.messages import Checked, Reply, ToolResult
from backtrail.protocol.problems import Problem
from backtrail.protocol.steps import Step
from backtrail.settings.paths import prompt_text
from backtrail.timeline.timeline import Timeline

_MOST_DIFF, _MOST_WORDS, _MOST_PATTERN = 2_000, 600, 200
_LOOKING = ("read_file", "search")
# What differs from one occurrence to the next: a quoted name, a path, a number.
_PARTICULAR = re.compile(
    r"""(?<!\w)(?P<quote>['"`]).*?(?P=quote)|(?P<path>[\w.:~-]*[/\\][\w./\\-]+)|\b\d+\b"""
)


class Fix(NamedTuple):
    problem: Problem
    check: str  # that passed after it
    turn: Turn
    steps: list[Step]


class _Run(NamedTuple):
    command: str
    step: int
    passed: bool
    problems: Sequence[Problem]


def last_fix(
    branch: Branch, asked: Sequence[Problem], timeline: Timeline, board: Board
) -> Fix | None:
    """None unless the last turn's edits are in effect, and a check passed after them."""
    turn = turn_of(branch)
    ids = [body.step for body in turn.bodies if isinstance(body, ToolResult) and body.step]
    steps = {step.id: step for step in (timeline.steps.among(ids) if ids else ())}
    if not (edits := [steps[n] for n in sorted(edits_in(turn)) if not steps[n].undone]):
        return None
    runs = _runs(turn, steps, board)
    latest = {run.command: run for run in runs}
    passed = [run.command for run in latest.values() if run.passed and run.step > edits[-1].id]
    left = {identity(problem) for run in latest.values() for problem in run.problems}
    named = [p for p in asked[:1] if p.message.partition("\n")[0][:200] in turn.said.text]
    shown = [(p, run.command) for run in runs if run.command in passed for p in run.problems]
    for problem in (*named, *board.read(turn.said.text, foreign=True), *(p for p, _ in shown)):
        if passed and identity(problem) not in left and (problem.kind or problem.message.strip()):
            own = (command for each, command in shown if identity(each) == identity(problem))
            return Fix(problem, next(own, passed[-1]), turn, edits)
    return None


def _runs(turn: Turn, steps: dict[int, Step], board: Board) -> list[_Run]:
    """The turn's checks and commands, oldest first."""
    runs = []
    for body in reversed(turn.bodies):
        if isinstance(body, Checked) and body.when != "without the fix":
            for run in body.runs:
                going = f"cd {quoted([run.check.folder])} && " if run.check.folder else ""
                passed = run.verdict == "passed"
                runs.append(_Run(going + run.check.command, run.step or 0, passed, run.problems))
        elif isinstance(body, ToolResult) and body.step and (step := steps[body.step]).command:
            problems = board.read(body.text) if step.status else []
            runs.append(_Run(step.command, step.id, step.status == 0, problems))
    return runs


def pattern_for(message: str) -> tuple[str, list[str]]:
    """A pattern that matches this message and its likes, with the names of its groups."""
    line, pattern, at = message.strip().partition("\n")[0][:_MOST_PATTERN].strip(), "", 0
    groups: list[str] = []
    for found in _PARTICULAR.finditer(line):
        pattern, at = pattern + _escaped(line[at : found.start()]), found.end()
        if quote := found["quote"]:
            groups.append(f"name{len(groups) + 1}" if groups else "name")
            pattern += f"{quote}(?P<{groups[-1]}>[^{quote}]*){quote}"
        else:
            pattern += r"\S+" if found["path"] else r"\d+"
    return pattern + _escaped(line[at:]), groups


def _escaped(text: str) -> str:
    """Unlike `re.escape`, it leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?()[\]{}|]", r"\\\g<0>", text)


def draft(fix: Fix, timeline: Timeline, board: Board) -> tuple[str, str]:
    """A name, and the file's text."""
    problem, replies = fix.problem, [b for b in fix.turn.bodies if isinstance(b, Reply)]
    pattern, groups = pattern_for(board.masked(problem.message))
    line = board.masked(problem.message).strip().partition("\n")[0]
    words = re.findall(r"\w+", _PARTICULAR.sub("", line))[:6] or [problem.kind or "problem"]
    where = location(problem)
    suffix = posixpath.splitext(where.file)[1] if where and not problem.language else ""
    used = (call.name for reply in reversed(replies) for call in reply.asked)
    head = {
        "title": f"Fix “{' '.join(words)}”",
        "language": problem.language,
        "files": suffix and f"*{suffix}",
        "kind": problem.kind,
        "message": pattern,
        "tools": ", ".join(dict.fromkeys((*_LOOKING, *used))),
        "check": "" if "\n" in fix.check else fix.check,
    }
    changes = [change for step in fix.steps for change in step.changes]
    body = prompt_text(
        "recipe-draft",
        about="".join(f"It is about `{{{{{group}}}}}`.\n\n" for group in groups[:1]),
        request=_literal(board.masked(fix.turn.said.text)[:_MOST_WORDS]),
        account=_literal(board.masked(replies[0].text if replies else "")[:_MOST_WORDS]),
        diff=_literal(timeline.review.for_model(changes, _MOST_DIFF).rstrip()),
    )
    lines = "".join(f"{key}: {_scalar(value)}\n" for key, value in head.items() if value)
    return "-".join(words).lower(), board.masked(f"---\n{lines}---\n{body}\n")


def _literal(text: str) -> str:
    """So that code with braces is not taken for a field."""
    return re.sub(r"\{(?=\{)", "{ ", text)


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"\w[^:#]*", text) and text == " ".join(text.split())
    return text if plain else "'" + text.replace("'", "''") + "'"
