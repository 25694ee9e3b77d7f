"""Seeing a turn through, for any door. A door brings only its way to ask and to tell."""

from collections.abc import Awaitable, Callable

from backtrail.core.commands import Core
from backtrail.protocol.errors import BacktrailError, Stopped
from backtrail.protocol.replies import Cards, Report
from backtrail.protocol.terms import Wishes


async def work(
    core: Core,
    chat: int,
    wishes: Wishes,
    answered: Callable[[Report], Awaitable[bool]],
    since: int = 0,
) -> Report:
    """Until the chat is done, or waits for something that was not `answered`."""
    while (report := await core.advance(chat, wishes, since)).status == "waiting":
        if not await answered(report):
            break
        since = since or report.turn  # an answer in words starts another
    return report


async def tried(
    core: Core,
    fork: int,
    wishes: Wishes,
    agrees: Callable[[str], Awaitable[bool]],
    warn: Callable[[str], object],
    begins: Callable[[Cards], Awaitable[object]] | None = None,
) -> Cards:
    """A fork's cards after their trials. `agrees` gets the terms, if those need consent."""
    if (shown := await core.cards(fork, wishes)).seconds == 0:
        return shown
    if shown.consent and not wishes.approve:
        setup = wishes.setup if wishes.setup and wishes.setup.checks else await core.checks()
        checks = "\n".join(map(str, (setup or await core.detect_checks()).checks))
        if not await agrees(f"{shown.consent}{shown.duration}\n{checks}"):
            return shown
    if begins:
        await begins(shown)
    try:
        return await core.try_options(fork, wishes, consent=bool(shown.consent))
    except Stopped:
        raise
    except BacktrailError as error:  # the person can still choose
        warn(f"The options were not tried. {error}")
        return await core.cards(fork, wishes)


async def unconfirmed_check(core: Core, report: Report) -> str:
    """The detected check that a turn's edits went without, if there is one."""
    if not report.edits or report.checks or await core.checks():
        return ""
    return next(map(str, (await core.detect_checks()).checks), "")
