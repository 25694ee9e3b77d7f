"""Commands that change no file of the project."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from backtrail.cli.console import DONE, FAILED, agrees, has_terminal, warn
from backtrail.cli.session import Session
from backtrail.protocol.steps import Step, StepFilter

COMMANDS = ("log", "show", "diff", "watch", "label", "summarise", "split", "commit", "export")


def step_data(step: Step) -> dict[str, object]:
    return {
        "id": step.id,
        "author": step.author,
        "title": step.title,
        "paths": step.paths,
        "time": step.time,
        "kind": step.kind,
        "undone": step.undone,
        "pruned": step.pruned,
        "label": step.label,
        "takes_back": step.takes_back,
        "uncertain": [change.path for change in step.changes if change.uncertain],
    }


def step_line(step: Step) -> str:
    marks = [step.label, "undone" * step.undone, "pruned" * step.pruned]
    marks.append("uncertain" * any(change.uncertain for change in step.changes))
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(step.time))
    tail = "".join(f"  [{mark}]" for mark in marks if mark)
    return f"{step.id:>4}  {when}  {step.author:<7}  {step.title}{tail}"


def _parts(step: Step) -> list[str]:
    return [
        f"Part {number}: {part.title} ({', '.join(dict.fromkeys(h.path for h in part.hunks))})"
        for number, part in enumerate(step.parts, 1)
    ]


async def log(session: Session) -> int:
    given = session.arguments
    path = given.file and session.path(given.file)
    wanted = StepFilter(given.author, path, given.text, commands=given.all, quiet=given.all)
    steps = await session.core.log(wanted, most=given.most)
    session.report(list(map(step_data, steps)), "\n".join(map(step_line, steps)) or "No steps.")
    return DONE


async def show(session: Session) -> int:
    (step,) = await session.core.steps((session.arguments.step,))
    text = await session.core.diff(step.id)
    git = (
        step.git and f"Git: {step.git.branch or 'detached'} at {(step.git.head or 'no commit')[:9]}"
    )
    flows = [flow.words for flow in await session.core.flows_of(step.id)]
    place = f"In the flow: {' > '.join(flows)}" * bool(flows)
    head = filter(None, [step_line(step).lstrip(), git or "", place, step.detail, *_parts(step)])
    data = {"diff": text, "detail": step.detail, "parts": [part.title for part in step.parts]}
    session.report(step_data(step) | data | {"flows": flows}, "\n".join([*head, "", text]))
    return DONE


async def diff(session: Session) -> int:
    text = await session.core.compare(session.arguments.first, session.arguments.last)
    session.report({"diff": text}, text or "No difference.")
    return DONE


async def watch(session: Session) -> int:
    warn(f"Recording changes to {session.root}. Press Ctrl+C to stop.")
    with suppress(asyncio.CancelledError):
        await asyncio.Future()
    return DONE


async def label(session: Session) -> int:
    step = await session.core.label(session.arguments.step, session.arguments.label)
    session.report(step_data(step), step_line(step))
    return DONE


async def summarise(session: Session) -> int:
    text = await session.core.summarise(session.arguments.steps, session.arguments.model)
    session.report({"summary": text}, text)
    return DONE


async def split(session: Session) -> int:
    step = await session.core.split(session.arguments.step, session.arguments.model)
    hint = f"Undo one with `backtrail undo {step.id} --part N`."
    session.report([part.title for part in step.parts], "\n".join([*_parts(step), hint]))
    return DONE


async def commit(session: Session) -> int:
    given = session.arguments
    if (message := given.message) is None:
        message = await session.core.draft_commit(given.steps, given.model)
        if has_terminal() and not await agrees(f"{message}\n\nCommit with this message?"):
            warn("Nothing was committed. Give your own message with -m.")
            return FAILED
    name, left_out = await session.core.commit(given.steps, message)
    session.report(
        {"commit": name, "message": message, "left_out": left_out},
        "\n".join([f"Committed {name}: {message.partition(chr(10))[0]}", *_left_out(left_out)]),
    )
    return DONE


async def export(session: Session) -> int:
    file = session.arguments.file
    left_out = await session.core.export(str(file.absolute()), session.arguments.steps)
    lines = [f"Wrote {file}.", *_left_out(left_out)]
    session.report({"file": str(file), "left_out": left_out}, "\n".join(lines))
    return DONE


def _left_out(paths: Sequence[str]) -> list[str]:
    return [f"Left out: {path}" for path in paths]
