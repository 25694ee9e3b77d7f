"""undo, redo, restore, rewind, replay and switch: show the plan, then commit it."""

import re
import shutil
from itertools import zip_longest

import msgspec

from backtrail.cli import chatting, forking
from backtrail.cli.console import DONE, FAILED, WAITING, agrees, warn, write
from backtrail.cli.reading import step_data
from backtrail.cli.session import Session
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.plans import (
    Choices,
    Conflict,
    Redo,
    Replay,
    Request,
    Restore,
    Rewind,
    Undo,
)
from backtrail.protocol.replies import Proposal
from backtrail.protocol.steps import Hunk, Step

_MOST_LISTED = 50


async def apply(session: Session) -> int:
    given, core = session.arguments, session.core
    request = await _request(session)
    named = (given.leave_out, given.keep_mine, given.take_back)
    choices = Choices(*(frozenset(map(session.path, paths)) for paths in named))
    if choices != Choices():
        _check_named(choices, await core.propose(request))
    plan = await core.propose(request, choices, diff=given.dry_run)
    branching = given.command == "switch" and isinstance(request, Rewind)
    if not given.json:
        then = (
            f"\nThen option {given.option} is applied: see `backtrail options`."
            if branching
            else ""
        )
        write(_described(plan) + then)
    data = step_data(plan.step) | {
        "applied": False,
        "conflicts": msgspec.to_builtins(plan.conflicts),
        "confirm": plan.confirm,
        "not_covered": plan.notes,
    }
    if given.dry_run:
        session.report(data | {"diff": plan.diff}, f"\n{plan.diff}")
        return FAILED if plan.conflicts else DONE
    if plan.conflicts and given.ask_model:
        return await chatting.hand_over(session, request, choices)
    if plan.conflicts:
        session.report(data, "")
        warn(
            "Conflict: nothing was written. Settle each file with --keep-mine, --take-back or"
            " --leave-out, or pass --ask-model."
        )
        return FAILED
    if plan.confirm and not (given.yes or await agrees("Go on?")):
        session.report(data, "")
        warn("Nothing was written. Pass --yes to confirm, or --leave-out PATH to spare a file.")
        return WAITING
    step = await core.apply(request, choices, plan.stamp, confirmed=True)
    if given.command == "switch" and isinstance(request, Rewind) and step:
        warn(f"To return to the old branch: `backtrail rewind {step.left}`.")
        step = await core.choose(request.message, given.option) or step
    if step is None:  # an option that changes no file
        session.report(data | {"applied": True}, "Done.")
        return DONE
    done = "Done, apart from what is named above." if plan.notes else "Done."
    session.report(data | step_data(step) | {"applied": True}, f"{done} This is step {step.id}.")
    return DONE


async def _request(session: Session) -> Request:
    given = session.arguments
    match given.command:
        case "redo":
            return Redo()
        case "restore":
            return Restore(given.step)
        case "rewind":
            return Rewind(given.to)
        case "switch":
            return await forking.switch_request(session)
        case "replay":
            return Replay(str(given.source.absolute()))
    if given.hunk and len(given.file or ()) != 1:
        raise WrongUsage("--hunk needs exactly one --file.")
    if given.turn or given.part or given.flow is not None:
        if len(given.steps) != 1:
            raise WrongUsage("--turn, --flow and --part need exactly one step.")
        (step,) = await session.core.steps(given.steps)
        if given.flow is not None:
            return Undo(await _steps_of_flow(session, step, given.flow))
        if given.turn:
            return Undo(tuple(s.id for s in await session.core.turn_of(step.id)))
        if given.part > len(step.parts):
            raise BacktrailError(
                f"Step {step.id} has no part {given.part}.", "See `backtrail show`."
            )
        return Undo(given.steps, step.parts[given.part - 1].hunks)
    hunks = (Hunk(session.path(path), n) for path in given.file or () for n in given.hunk or [None])
    return Undo(given.steps, tuple(hunks))


async def _steps_of_flow(session: Session, step: Step, name: str) -> tuple[int, ...]:
    for flow in reversed(await session.core.flows_of(step.id)):
        if re.sub("[-_]", " ", name).capitalize() in ("", flow.words):
            return flow.steps
    raise BacktrailError(
        f"Step {step.id} is in no nested flow{f' {name}' * bool(name)}.",
        "See `backtrail show`, or use --turn.",
    )


def _check_named(choices: Choices, unsettled: Proposal) -> None:
    """A mistyped --leave-out must not let the file that it was meant for be changed."""
    known = {c.path for c in unsettled.step.changes} | {c.path for c in unsettled.conflicts}
    if unknown := (choices.leave_out | choices.keep_mine | choices.take_back) - known:
        raise WrongUsage(f"{min(unknown)} is not in the plan.", "See it with --dry-run.")


def _described(plan: Proposal) -> str:
    files = plan.files
    lines = [plan.step.title, *(f"  {verb:<6}  {path}" for verb, path in files[:_MOST_LISTED])]
    if len(files) > _MOST_LISTED:
        lines.append(f"  and {len(files) - _MOST_LISTED:,} more")
    for conflict in plan.conflicts:
        lines += _side_by_side(conflict)
    return "\n".join([*lines, *plan.notes, *plan.confirm])


def _side_by_side(conflict: Conflict) -> list[str]:
    width = max(30, (shutil.get_terminal_size().columns - 7) // 2)
    rows: list[tuple[str, str]] = []
    for clash in conflict.clashes:
        rows.append((f"-- mine, from line {clash.line}", "-- the plan's"))
        left, right = (side.expandtabs(4).splitlines() for side in (clash.mine, clash.theirs))
        rows += zip_longest(left[:_MOST_LISTED], right[:_MOST_LISTED], fillvalue="")
    lines = (f"    {mine:<{width}} | {theirs}".rstrip() for mine, theirs in rows)
    return [f"  conflict in {conflict.path}: {conflict.why}", *lines]
