"""Slash commands. Prompts and skills are not among these: `say` reads them from a message."""

import os
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from acp import schema

from backtrail.core.commands import Core
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.messages import Done, Fork
from backtrail.protocol.plans import Conflicted, Redo, Request, Switch, Undo
from backtrail.server.acp import content
from backtrail.server.acp.prompts import Prompt
from backtrail.server.acp.session import Session, StopReason

_CALL = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
_STEPS_LISTED = 20


class Command(NamedTuple):
    perform: Callable[[Session, Prompt], Awaitable[StopReason | None]]  # its text: what follows
    description: str
    hint: str = ""  # none: it takes no words


async def perform(session: Session, prompt: Prompt) -> StopReason:
    if call := _CALL.fullmatch(prompt.text):
        name, words = call[1].lower(), call[2] or ""
        if (command := _COMMANDS.get(name)) and (command.hint or not words):
            return await command.perform(session, prompt._replace(text=words)) or "end_turn"
        if command and name != "fix":  # with words, that is the prompt of the same name
            raise WrongUsage(f"/{name} takes no words.")
        if name in (flow.name for flow in await session.core.flows()):
            start = session.core.start_flow(name, words, None, session.chat, session.wishes)
            return await session.work(await start)
    return await session.say(prompt)


async def available(core: Core) -> schema.AvailableCommandsUpdate:
    found = {name: (command.description, command.hint) for name, command in _COMMANDS.items()}
    for flow in await core.flows():
        found.setdefault(flow.name, (flow.summary, flow.usage))
    for entry in (await core.prompts())[0]:
        found.setdefault(entry.name, (entry.description, "words or files"))
    commands = [schema.AvailableCommand(name=n, description=text) for n, (text, _) in found.items()]
    for command in commands:
        if hint := found[command.name][1]:
            command.input = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint))
    return schema.AvailableCommandsUpdate(
        session_update="available_commands_update", available_commands=commands
    )


def _numbers(words: str, usage: str) -> tuple[int, ...]:
    if not all(re.fullmatch(r"[0-9]{1,15}", word) for word in words.split()):
        raise WrongUsage(f"{words[:80]!r} is no number.", usage)
    return tuple(sorted(set(map(int, words.split()))))


def _chat_of(session: Session) -> int:
    if not session.chat:
        raise BacktrailError("This chat has no message yet.")
    return session.chat


async def _apply(session: Session, request: Request) -> None:
    core, updates = session.core, session.updates
    await core.catch_up()
    plan = await core.propose(request)
    if plan.conflicts:
        cause = Conflicted(plan.conflicts).cause
        raise BacktrailError(cause, "Nothing was written. Settle it in the window or a terminal.")
    terms = content.words(content.plain("\n\n".join((*plan.confirm, *plan.notes))))
    if plan.confirm and not await session.questions.agrees(plan.step.title, terms, "Go on"):
        await updates.tell("Nothing was written.")
        return
    step = await core.apply(request, stamp=plan.stamp, confirmed=True)
    if step:
        diffs = await content.of_changes(core, session.root, step.changes)
        places = content.locations(diffs)
        await updates.start(
            step.title, kind="edit", status="completed", content=diffs, locations=places
        )
    done = f"Done. This is step {step.id}." if step else "Done."
    await updates.tell("\n\n".join([done, *map(content.plain, plan.notes)]))


async def _undo(session: Session, prompt: Prompt) -> None:
    await _apply(session, Undo(_numbers(prompt.text, "`/log` lists the steps.")))


async def _redo(session: Session, _: Prompt) -> None:
    await _apply(session, Redo())


async def _switch(session: Session, prompt: Prompt) -> StopReason | None:
    usage = "Name one option, as in `/switch 2`."
    if len(numbers := _numbers(prompt.text, usage)) != 1:
        raise WrongUsage(usage)
    messages = await session.core.messages(chat := _chat_of(session))
    if not (forks := [m.id for m in messages if isinstance(m.body, Fork) and m.body.options]):
        raise BacktrailError("This chat has had no fork, so there is nothing to switch.")
    shown = await session.core.cards(forks[-1])
    if not 1 <= numbers[0] <= len(shown.cards):
        raise WrongUsage(f"This fork has no option {numbers[0]}.")
    if shown.is_open:
        await session.core.choose(shown.fork, numbers[0])
        return await session.work(chat)
    await _apply(session, Switch(shown.fork, numbers[0]))
    return None


async def _log(session: Session, _: Prompt) -> None:
    await session.core.catch_up()
    lines = [
        f"{step.id:>4}  {step.author:<7}  {content.title(step.title)}" + " (undone)" * step.undone
        for step in await session.core.log(most=_STEPS_LISTED)
    ]
    await session.updates.tell(content.fenced("\n".join(lines)) if lines else "No steps yet.")


async def _confirmed_checks(session: Session) -> Setup | None:
    """None if the person declines those that were detected."""
    confirmed = await session.core.checks()
    if not (setup := confirmed or await session.core.detect_checks()).checks:
        raise BacktrailError("This project has no check.", "See `backtrail checks --add`.")
    if not confirmed:
        commands = [*map(str, setup.checks), *(each.command for each in setup.formatters)]
        listed = content.words(content.fenced("\n".join(commands)))
        if not await session.questions.agrees("Run these unasked from now on?", listed, "Yes"):
            return None
        await session.core.confirm_checks(setup)
    return setup


async def _checks(session: Session, _: Prompt) -> None:
    if setup := await _confirmed_checks(session):
        for run in await session.core.run_checks(setup.checks):
            await session.updates.show_check(run)


async def _fix(session: Session, _: Prompt) -> StopReason | None:
    if not await _confirmed_checks(session):
        return None
    return await session.work(await session.core.fix_errors(session.chat, session.wishes))


async def _tests(session: Session, prompt: Prompt) -> StopReason:
    given = prompt.attached[0].source if prompt.attached else prompt.text.removeprefix("@")
    subject = given.removeprefix(f"{session.root}{os.sep}")
    return await session.work(await session.core.write_tests(subject, session.chat, session.wishes))


async def _plan(session: Session, prompt: Prompt) -> StopReason:
    if any(prompt):
        return await session.say(prompt, plan_first=True)
    return await session.work(await session.core.carry_out_plan(_chat_of(session), session.wishes))


async def _continue(session: Session, _: Prompt) -> StopReason | None:
    await session.core.go_on(chat := _chat_of(session))
    if isinstance((await session.core.report(chat, session.wishes)).outcome, Done):
        await session.updates.tell("That turn has ended. Send a message to go on.")
        return None
    return await session.work(chat)


async def _compact(session: Session, _: Prompt) -> None:
    await session.updates.tell(await session.core.compact(_chat_of(session), session.wishes))


async def _model(session: Session, prompt: Prompt) -> None:
    await session.updates.tell(f"Using {content.code(await session.use_model(prompt.text))}.")


_COMMANDS = {
    "undo": Command(_undo, "Take back the newest model or command step, or those named", "steps"),
    "redo": Command(_redo, "Take back the newest undo"),
    "log": Command(_log, "List the timeline's newest steps"),
    "switch": Command(_switch, "Take another option of the latest fork", "option"),
    "fix": Command(_fix, "Run the checks, and fix their errors until they pass"),
    "checks": Command(_checks, "Run the project's checks"),
    "tests": Command(_tests, "Write tests, and run them", "file or symbol"),
    "plan": Command(_plan, "Agree on a checklist first; alone, go on with it", "request"),
    "continue": Command(_continue, "Go on after a pause or a stop, or be asked again"),
    "compact": Command(_compact, "Summarise the chat, to make room in the model's window"),
    "model": Command(_model, "Show or change this thread's model", "PROVIDER/NAME"),
}
