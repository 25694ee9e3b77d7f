"""The project's checks and formatters, in a terminal."""

import msgspec
from msgspec.structs import replace

from backtrail.cli.console import DONE, FAILED, agrees, warn
from backtrail.cli.reading import step_data, step_line
from backtrail.cli.session import Session
from backtrail.protocol.checks import Check, CheckRun, Formatter, Setup
from backtrail.protocol.errors import BacktrailError, NeedsConsent, WrongUsage
from backtrail.protocol.permissions import Permissions


async def setup_for(session: Session, needed: bool) -> Setup:
    """What may run unasked now. If some check is `needed`, the person is asked to confirm it."""
    given, core = session.arguments, session.core
    named = tuple(Check(command) for command in getattr(given, "check", ()))
    setup = (confirmed := await core.checks()) or Setup()
    if not confirmed and given.yes:
        setup = await core.detect_checks()
    elif not confirmed and needed and not named and (found := await core.detect_checks()).checks:
        if not await agrees(f"{_listing(found)}\nUse these from now on?"):
            raise NeedsConsent(
                f"These are not confirmed yet:\n{_listing(found)}\n",
                "Run `backtrail checks --confirm`, or pass --yes.",
            )
        await core.confirm_checks(setup := found)
    return replace(setup, checks=named) if named else setup


async def checks(session: Session) -> int:
    given, core = session.arguments, session.core
    stored = None if given.detect else await core.checks()
    setup, confirmed = stored or await core.detect_checks(), bool(stored)
    if (changed := _changed(session, setup)) != setup or given.confirm:
        await core.confirm_checks(setup := changed)
        confirmed = True
    if given.run:
        if not (chosen := (await setup_for(session, needed=True)).checks):
            raise BacktrailError("This project has no check.", "Add one with --add COMMAND.")
        runs = await core.run_checks(chosen)
        session.report(list(map(run_data, runs)), "\n".join(map(run_line, runs)))
        problems = tuple(problem for run in runs for problem in run.problems)
        for name, title in (await core.recipes_for(problems)).items():
            warn(f"A recipe matches: {title}. Run it with `backtrail fix --recipe {name}`.")
        return DONE if all(run.verdict == "passed" for run in runs) else FAILED
    advice = "" if confirmed or setup == Setup() else "\nNot confirmed: pass --confirm to use them."
    data = {"confirmed": confirmed, "checks": [], "formatters": []} | msgspec.to_builtins(setup)
    session.report(data, (_listing(setup) or "No checks. Add one with --add COMMAND.") + advice)
    return DONE


async def bisect(session: Session) -> int:
    core = session.core
    checks = (await setup_for(session, needed=True)).checks
    if len(checks) > 1:
        checks = tuple(r.check for r in await core.run_checks(checks) if r.verdict == "failed")
    if not checks:
        raise BacktrailError("There is no failing check to go by.", "Name one with --check.")
    try:
        step = await core.bisect(checks[0], session.arguments.yes)
    except NeedsConsent as error:
        if not await agrees(f"{error.cause} Go on?"):
            raise NeedsConsent(error.cause, "Pass --yes to agree.") from error
        step = await core.bisect(checks[0], consent=True)
    session.report(
        step_data(step), f"{step_line(step)}\nTake it back with `backtrail undo {step.id}`."
    )
    return DONE


async def permissions(session: Session) -> int:
    given, core = session.arguments, session.core
    now = await core.permissions()
    if given.forget and all(grant.prefix != given.forget for grant in now.grants):
        raise WrongUsage(f"Nothing is remembered for `{given.forget}`.")
    grants = tuple(grant for grant in now.grants if grant.prefix != given.forget)
    trusted = now.trusted if given.trust is None else given.trust
    await core.permit(now := Permissions(given.mode or now.mode, grants, trusted))
    has_sandbox, why = await core.sandbox()
    lines = [f"Mode: {now.mode}", f"Trusted: {'yes' if trusted else 'no'}"]
    lines.append("Sandbox: on" if has_sandbox else f"Sandbox: none. {why}")
    lines += [
        f"Always: {g.prefix}" + f" (with {', '.join(g.access)})" * bool(g.access) for g in grants
    ]
    data = {"mode": now.mode, "trusted": trusted, "grants": msgspec.to_builtins(grants)}
    session.report(data | {"sandbox": has_sandbox}, "\n".join(lines))
    return DONE


def _changed(session: Session, setup: Setup) -> Setup:
    given = session.arguments
    owners: list[Check | Formatter] = [*setup.checks, *setup.formatters]
    if unknown := [number for number in given.remove if number > len(owners)]:
        raise WrongUsage(f"There is no number {unknown[0]}.", "See `backtrail checks`.")
    owners = [owner for number, owner in enumerate(owners, 1) if number not in given.remove]
    where = session.path(given.folder) if given.folder else "", tuple(given.covers)
    owners += [Check(given.add, *where, given.network)] if given.add else []
    if given.add_formatter and not given.covers:
        raise WrongUsage("A formatter needs the files that it is for.", "Add --covers '*.py'.")
    owners += [Formatter(given.add_formatter, *where)] if given.add_formatter else []
    return Setup.of(owners)


def _listing(setup: Setup) -> str:
    owners: list[Check | Formatter] = [*setup.checks, *setup.formatters]
    return "\n".join(
        f"{number}. {type(owner).__name__.lower():<9}  {owner.command}"
        + f"  (in {owner.folder})" * bool(owner.folder)
        + f"  (for {' '.join(owner.covers)})" * bool(owner.covers)
        for number, owner in enumerate(owners, 1)
    )


def run_line(run: CheckRun) -> str:
    return f"{run.check}: {run}"


def run_data(run: CheckRun) -> dict[str, object]:
    return {
        "command": run.check.command,
        "folder": run.check.folder,
        "verdict": run.verdict,
        "new": len(run.marks) - run.old,
        "old": run.old,
        "only": run.tests,
    }
