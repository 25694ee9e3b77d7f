"""Running tasks and commands on a folder from Python, without Qt. docs/api.md describes it."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

from backtrail.core import attending
from backtrail.core.commands import Core
from backtrail.core.link import Link
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, Trouble
from backtrail.protocol.messages import Approval, Fork
from backtrail.protocol.plans import Choices, Redo, Replay, Restore, Rewind, Switch, Undo
from backtrail.protocol.replies import Report
from backtrail.protocol.steps import Hunk, StepFilter, paths_of
from backtrail.protocol.terms import Wishes

__all__ = ["BacktrailError", "Question", "Request", "Result", "open_folder", "run", "run_async"]
# What commands take.
__all__ += ["Check", "Choices", "Hunk", "Setup", "StepFilter", "Wishes"]
__all__ += ["Redo", "Replay", "Restore", "Rewind", "Switch", "Undo"]

_Status = Literal["done", "waiting", "failed"]
_STATUSES: dict[str, _Status] = {"done": "done", "failed": "failed", "refused": "failed"}
P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """What needs approval."""

    kind: Literal["command", "edit", "tool", "secret", "note"]
    subject: str  # the command, the paths, the tool, the file or the note
    details: str  # an edit's diff, or a tool's arguments
    access: tuple[str, ...]  # what a command wants beyond the sandbox


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    status: _Status
    text: str  # the model's last words
    why: str  # it waits, or has failed
    files: list[str]  # that the turn has changed
    steps: list[int]
    cost: float | None  # US dollars for this call; None where no price is known
    chat: int
    value: Any  # what the flow returned, as JSON data
    warnings: list[str]  # what the window would show in a banner, such as a plugin's failure


Approver = Callable[[Request], bool | Awaitable[bool | None] | None]
Answerer = Callable[[Question], int | str | Awaitable[int | str | None] | None]


@asynccontextmanager
async def open_folder(
    folder: str | PathLike[str],
    listen: Callable[[Event], None] = lambda _: None,
    *,
    language_servers: bool = True,
) -> AsyncIterator[Core]:
    """The folder's commands, with all that has changed in it recorded. It joins any owner."""
    link = await Link(Path(folder), listen, language_servers=language_servers).open()
    try:
        await link.core.catch_up()
        yield link.core
    finally:
        is_cancelled = (running := asyncio.current_task()) and running.cancelling()
        await link.close(waiting=None if is_cancelled else lambda: None)


async def run_async(
    folder: str | PathLike[str],
    task: str = "",
    *,
    flow: str = "",
    arguments: Mapping[str, Any] | None = None,
    model: str = "",
    chat: int | None = None,
    approve: bool | Approver = False,
    answer: Answerer | None = None,
    checks: Sequence[str] | None = None,
    budget: float | None = None,
    read_only: bool = False,
) -> Result:
    """Work until done, or until something is asked that no callback answers."""
    if not (task or flow or chat):
        raise BacktrailError("There is nothing to do.", "Give a task, a flow or a chat.")
    if read_only and (flow or chat):
        raise BacktrailError("Only a new task can be read-only.", "Leave out `flow` and `chat`.")
    if isinstance(checks, str):
        checks = [checks]
    warnings: list[str] = []

    def listen(event: Event) -> None:
        if isinstance(event, Trouble):
            warnings.append(str(event))
            logging.getLogger("backtrail").warning(warnings[-1])

    setup = None if checks is None else Setup(tuple(map(Check, checks)))
    wishes = Wishes(model, budget, None, approve is True, setup, must_pass=bool(checks))
    async with open_folder(folder, listen) as core:
        since = (await core.report(chat)).last if chat else 0
        if flow:
            chat = await core.start_flow(flow, task, dict(arguments or {}), chat, wishes)
        elif task or not chat:
            chat = await core.say(task, chat, wishes, read_only)
        else:
            await core.go_on(chat)
        answered = partial(_answered, core, approve=approve, answer=answer)
        report = await attending.work(core, chat, wishes, answered, since)
        files = sorted({path for step in await core.steps(report.edits) for path in step.paths})
        status = _STATUSES.get(report.status, "waiting")
        steps, cost = list(report.edits), report.spent.cost
        return Result(
            status, report.reply, report.why, files, steps, cost, chat, report.value, warnings
        )


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(function, assigned=("__doc__",))
    def run(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            raise BacktrailError("An event loop is running.", "Use `await run_async(...)`.")
        return asyncio.run(function(*arguments, **named))

    return run


run = _blocking(run_async)


async def _answered(
    core: Core, report: Report, approve: bool | Approver, answer: Answerer | None
) -> bool:
    if isinstance(outcome := report.outcome, Approval):
        if callable(approve):
            word = await _given(approve(_request(outcome, report.subject)))
        else:
            word = (approve and outcome.is_routine) or None
        if word is not None:
            await core.approve(report.question, bool(word))
        return word is not None
    if not (isinstance(outcome, Fork) and answer):
        return False
    titles = tuple(option.title for option in outcome.options)
    word = await _given(answer(Question(outcome.question, titles)))
    if isinstance(word := titles.index(word) + 1 if word in titles else word, int):
        await core.choose(report.question, word)
    elif word is not None:
        await core.say(word, report.chat, question=report.question)
    return word is not None


async def _given(value: object) -> Any:
    return await value if inspect.isawaitable(value) else value


def _request(approval: Approval, subject: str) -> Request:
    if approval.changes:
        return Request("edit", ", ".join(paths_of(approval.changes)), subject, ())
    if approval.action:
        return Request("tool", approval.action, approval.details, ())
    kind: Literal["command", "note", "secret"] = (
        "command" if approval.command else "note" if approval.note else "secret"
    )
    return Request(kind, subject, "", approval.access)
