"""The person's requests, each with what Backtrail adds for the model."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from backtrail.agent.board import Board
from backtrail.agent.flows.flow import Flow
from backtrail.chat.fitting import shortened
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Notice, Said
from backtrail.protocol.problems import Problem
from backtrail.protocol.value import counted, printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.timeline import Timeline

Asked = tuple[Said, *tuple[Notice, ...]]
_MOST_DIFF, _MOST_OUTPUT = 12_000, 40_000


def in_words(text: str, board: Board) -> Asked:
    """A pasted traceback is listed like any other problem, and comes with its code."""
    found = board.read(text, foreign=True)
    if problems := [problem for problem in found if any(map(board.source, problem.frames))]:
        board.post("pasted", problems)
        return Said(text), Notice(prompt_text("pasted", problems=board.told(problems)))
    board.post("pasted", ())
    return (Said(text),)


def with_output(output: str, board: Board) -> Notice:
    """A program's output that came with a message. Its errors are read from the whole of it."""
    found = in_words(output, board)[1:]
    text = prompt_text("piped", output=shortened(board.masked(output), _MOST_OUTPUT))
    summary = f"{counted(output.rstrip().count(chr(10)) + 1, 'line')} of input"
    return Notice("\n\n".join([text, *(notice.text for notice in found)]), summary)


def to_fix_errors() -> Asked:
    return (Said("Fix errors", aim="green", flow="fix-errors"),)


def for_flow(
    flow: Flow[..., Any], text: str, arguments: Mapping[str, Any] | None, board: Board
) -> Asked:
    """Without `arguments`, they are read from the text, which may start with `/NAME`."""
    if flow.name == "fix-errors":
        return to_fix_errors()
    text = printable(text).strip()
    if arguments is None:
        words = re.sub(rf"^/{re.escape(flow.name)}(\s+|$)", "", text)
        text, arguments = f"/{flow.name} {words}".strip(), flow.read(words)
    stored = msgspec.to_builtins(arguments, enc_hook=os.fspath)
    flow.started(stored).close()  # wrong arguments are refused before anything is stored
    return (Said(board.masked(text or flow.title), flow=flow.name, arguments=stored),)


def to_fix(problems: Sequence[Problem], board: Board) -> Asked:
    name = "fix-advice" if all(problem.advice for problem in problems) else "fix-these"
    what = problems[0].message.partition("\n")[0][:200]
    more = f" (and {counted(len(problems) - 1, 'more problem')})" * (len(problems) > 1)
    notice = Notice(prompt_text(name, problems=board.told(problems)))
    return Said(board.masked(f"Fix this: {what}{more}")), notice


def for_alternatives(subject: int | Problem, timeline: Timeline, board: Board) -> Asked:
    """`subject` is a step's id, or a problem."""
    if isinstance(subject, Problem):
        words, told = subject.message.partition("\n")[0][:200], board.told([subject])
        words = f"Show me ways to fix this: {words}"
    else:
        step = timeline.steps.get(subject)
        diff = timeline.review.for_model(step.changes, _MOST_DIFF)
        words = f"Show me alternatives to step {step.id}: {step.title}"
        told = diff if step.undone else prompt_text("alternatives-to-step", diff=diff)
    return Said(board.masked(words)), Notice(prompt_text("alternatives", subject=told))


def for_tests(subject: str | int, timeline: Timeline, checking: bool) -> Asked:
    """`subject` is a file or a symbol, or a step's id."""
    running = prompt_text("tests-run-by-checks" if checking else "tests-run-by-you")
    if isinstance(subject, str):
        if not subject.strip():
            raise BacktrailError("There is nothing to write tests for.", "Name a file or a symbol.")
        arguments = {"request": running, "subject": printable(subject.strip())}
        text = f"Write tests for {printable(subject.strip())}"
        return (Said(text, flow="write-tests", arguments=arguments),)
    step = timeline.steps.get(subject)
    if step.undone or not step.changes:
        raise BacktrailError(f"Step {step.id} has no change in effect to test.")
    diff = timeline.review.for_model(step.changes, _MOST_DIFF)
    text = timeline.secrets.mask(f"Write tests for step {step.id}: {step.title}")
    return (
        Said(
            text, flow="write-tests", arguments={"request": running, "step": step.id, "diff": diff}
        ),
    )
