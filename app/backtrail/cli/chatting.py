"""Commands about chats."""

import asyncio
import re
from contextlib import suppress

from msgspec.structs import asdict

from backtrail.cli import forking
from backtrail.cli.checking import run_data, run_line, setup_for
from backtrail.cli.console import DONE, FAILED, WAITING, ask, has_terminal, warn
from backtrail.cli.piping import read_output
from backtrail.cli.session import Overtaken, Session
from backtrail.core import attending
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import BacktrailError, ModelError, NoModel, WrongUsage
from backtrail.protocol.messages import (
    Approval,
    Done,
    Fork,
    Paused,
    Reply,
    Said,
    ToolResult,
    describe_call,
)
from backtrail.protocol.plans import Choices, Request
from backtrail.protocol.replies import Report
from backtrail.protocol.terms import Wishes

_LOOKS, _PAUSE = 10, 0.2  # seconds


async def talk(session: Session) -> int:
    given, core = session.arguments, session.core
    if given.command == "flow" and not given.name:
        return await _list_flows(session)
    chat = await session.chat_to_go_on_with() if given.command == "resume" else None
    before = await core.report(chat) if chat else None
    if before:
        session.following.resume(before)
    # These may never ask a model.
    if given.model or not (given.command in ("flow", "fix") or (before and before.flow)):
        await core.model(given.model, chat)
    needs_checks = given.command in ("fix", "write-tests")
    setup = Setup() if given.command == "ask" else await setup_for(session, needs_checks)
    limits = given.budget, given.token_budget
    wishes = Wishes(given.model, *limits, given.yes, setup, must_pass=bool(given.check))
    if before and given.message is None:
        await core.go_on(before.chat)
        if isinstance((await core.report(before.chat, wishes)).outcome, Done):
            warn("That chat has ended. Give a message to go on with it.")
        return await _work(session, before.chat, wishes, before)
    return await _work(session, await _ask(session, chat, wishes), wishes)


async def _ask(session: Session, chat: int | None, wishes: Wishes) -> int:
    given, core = session.arguments, session.core
    match given.command:
        case "fix" if given.recipe:
            text = await asyncio.to_thread(read_output, given.output) if given.output else None
            return await core.start_recipe(given.recipe, text, wishes)
        case "fix" if given.output:
            raise WrongUsage("--output is for a recipe.", "Add --recipe NAME.")
        case "fix":
            return await core.fix_errors(chat, wishes)
        case "write-tests":
            return await core.write_tests(given.step or given.subject, chat, wishes)
        case "flow":
            words = " ".join(map(_kept_whole, given.words))
            return await core.start_flow(given.name, words, wishes=wishes)
    read_only, plan_first = given.command == "ask", getattr(given, "plan", False)
    return await core.say(given.message, chat, wishes, read_only, plan_first, output=given.piped)


def _kept_whole(word: str) -> str:
    """The shell has taken away the quotes of NAME="TWO WORDS"."""
    quote = "'" if '"' in word else '"'
    return re.sub(r"(?s)^(\w+=)(.*\s.*)", rf"\1{quote}\2{quote}", word)


async def _list_flows(session: Session) -> int:
    flows = await session.core.flows()
    lines = [f"{flow.name} {flow.usage}".strip() + f"\n    {flow.summary}" for flow in flows]
    session.report(list(map(asdict, flows)), "\n".join(lines) or "No plugin adds a flow here.")
    return DONE


async def hand_over(session: Session, request: Request, choices: Choices) -> int:
    core, chat = session.core, await session.latest_chat()
    await core.model(session.arguments.model, chat)
    wishes = Wishes(session.arguments.model, setup=await setup_for(session, needed=False))
    return await _work(session, await core.hand_over(request, choices, chat), wishes)


async def _work(session: Session, chat: int, wishes: Wishes, before: Report | None = None) -> int:
    """`before` is where the chat stood, if nothing new was asked."""
    core, since = session.core, before.last if before else 0
    began = since
    session.following.follow(chat)

    async def answered(report: Report) -> bool:
        nonlocal began
        began = began or report.turn
        if isinstance(asked := report.outcome, Approval):
            return await _approve(session, report, asked, wishes, waited=report.last == since)
        return isinstance(asked, Fork) and await forking.answer(session, report.question, wishes)

    try:
        report = await attending.work(core, chat, wishes, answered, since)
    except Overtaken:
        warn("\nThat was answered in another Backtrail, so the chat goes on there.")
        report = await _at_rest(session, chat, wishes, began)
    except ModelError as error:
        model = "MODEL"
        with suppress(NoModel):
            model = await core.model(wishes.model, chat)
        kept = f"The chat is kept for `backtrail resume --model {model}`."
        raise ModelError(error.cause, f"{error.action} {kept}".strip()) from error
    return await _report(session, report, wishes)


async def _at_rest(session: Session, chat: int, wishes: Wishes, since: int) -> Report:
    """Once the work of the door that has answered is over, or has failed to begin."""
    for _ in range(_LOOKS):
        while (report := await session.core.report(chat, wishes, since)).status == "working":
            await asyncio.sleep(_PAUSE)
        if report.outcome:
            break
        await asyncio.sleep(_PAUSE)
    return report


async def _approve(
    session: Session, report: Report, approval: Approval, wishes: Wishes, waited: bool
) -> bool:
    """Whether it was answered. --yes opens neither the sandbox nor a secret; --allow does, once."""
    given, core = session.arguments, session.core
    always = waited and getattr(given, "always", False)
    allowed = always or (waited and getattr(given, "allow", False))
    if allowed or (wishes.approve and approval.is_routine):
        await core.approve(report.question, True, always)
        return True
    if not has_terminal():
        return False
    warn(f"{report.subject}\n{approval.terms}".strip())
    prompt = f"{approval.question} [y, n, {'always, ' * bool(approval.prefix)}or a message]"
    answer = await session.unless_answered(report.question, ask(prompt))
    word = answer.lower()
    if word in ("y", "yes", "n", "no") or (approval.prefix and word in ("a", "always")):
        await core.approve(report.question, word[0] != "n", always=word[0] == "a")
        return True
    return bool(answer and await core.say(answer, report.chat, wishes, question=report.question))


async def _report(session: Session, report: Report, wishes: Wishes) -> int:
    if report.spent.unpriced and wishes.budget:
        warn("A model's price is not known, so --budget had no effect on it; --token-budget does.")
    data: dict[str, object] = {
        "status": report.status,
        "reply": report.reply,
        "steps": report.steps,
        "cost": report.spent.cost,
    }
    match outcome := report.outcome:
        case Done() if report.status == "refused":
            session.report(data, "")
            warn(report.verdict)
            return FAILED
        case Done():
            return await _conclude(session, report, data)
        case Approval(command=command, access=access, secret=secret, note=note):
            text = f"Waiting for approval: {report.subject}\n{outcome.terms}"
            data |= {"note": note} if note else {}
            data |= {"tool": outcome.action, "details": outcome.details} if outcome.action else {}
            session.report(data | {"command": command, "access": access, "secret": secret}, text)
            flag = "--yes" if outcome.is_routine else "--allow"
            warn(f"Approve with `backtrail resume {flag}`, or give `backtrail resume MESSAGE`.")
        case Fork(question=question):
            shown = await session.core.cards(report.question, wishes)
            cards = list(map(forking.card_data, shown.cards))
            session.report(data | {"question": question, "options": cards}, forking.text_of(shown))
            choosing = "`backtrail resume --choose N`, or " * bool(cards)
            warn(f"Go on with {choosing}`backtrail resume MESSAGE`.")
        case Paused(why):
            session.report(data | {"paused": why}, f"Paused. {why}")
            warn("Go on with `backtrail resume`.")
        case None:
            raise BacktrailError(
                "This chat has been taken up in another Backtrail.",
                "Go on there, or with `backtrail resume`.",
            )
    return WAITING


async def _conclude(session: Session, report: Report, data: dict[str, object]) -> int:
    """The model's word is not the last: a check that it left failing is a failure."""
    core, runs = session.core, report.checks
    if report.trouble:
        session.report(data | {"error": report.trouble}, "")
        warn(report.trouble)
        return FAILED
    if report.value is not None:
        data["value"] = report.value
        if isinstance(report.value, str):
            warn(report.value)
    session.report(data | {"checks": list(map(run_data, runs))}, "")
    for run in report.failing:
        warn(f"Not passing: {run_line(run)}")
    if report.aims_at_green and not report.failing:
        warn(report.verdict or "There is no check to run. See `backtrail checks`.")
    if not session.arguments.yes and (check := await attending.unconfirmed_check(core, report)):
        warn(f"`{check}` was not run. Allow it with `backtrail checks --confirm`.")
    return FAILED if report.failing else DONE


async def compact(session: Session) -> int:
    chat = await session.chat_to_go_on_with()
    session.following.follow(chat)
    summary = await session.core.compact(chat, Wishes(session.arguments.model))
    session.report({"summary": summary}, summary)
    return DONE


async def messages(session: Session) -> int:
    core, chat = session.core, await session.latest_chat()
    current = {message.id for message in await core.messages(chat)} if chat else set()
    rows = []
    verbs: dict[str, str] = {}
    for message in await core.messages(chat, every_branch=True) if chat else ():
        match body := message.body:
            case Said() | Reply():
                who, text = "you" if isinstance(body, Said) else "model", body.text
                verbs |= {c.id: " ".join(describe_call(c)) for c in getattr(body, "calls", ())}
            case ToolResult(call=call):
                who, text = "tool", verbs.get(call, "")
            case Fork(question=text):
                who = "fork"
            case _:
                continue
        if text:
            rows.append(
                {"id": message.id, "from": who, "text": text, "current": message.id in current}
            )
    lines = [
        f"{row['id']:>4} {'*' if row['current'] else ' '} {row['from']:<5}  "
        + " ".join(str(row["text"]).split())[:100]
        for row in rows
    ]
    session.report(rows, "\n".join([*lines, "(* the branch in use)"]) if rows else "No messages.")
    return DONE
