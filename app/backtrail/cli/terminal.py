"""Reaching the project, running one command, and turning its end into an exit status."""

import asyncio
import io
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path

from backtrail.cli import applying, chatting, checking, forking, library, piping, reading, usage
from backtrail.cli.console import INTERRUPTED, agrees, report_error, warn
from backtrail.cli.progress import Progress
from backtrail.cli.recipes import recipes
from backtrail.cli.session import TALKING, Session
from backtrail.core.following import Following
from backtrail.core.link import Link
from backtrail.processes.signals import cancel_on_signals
from backtrail.protocol.errors import BacktrailError, NeedsConsent, Stopped
from backtrail.protocol.events import NO_CHAT, Event

_COMMANDS: dict[str, Callable[[Session], Awaitable[int]]] = {
    **dict.fromkeys(TALKING, chatting.talk),
    **dict.fromkeys(("undo", "redo", "restore", "rewind", "replay", "switch"), applying.apply),
    "checks": checking.checks,
    "bisect": checking.bisect,
    "permissions": checking.permissions,
    "options": forking.options,
    "usage": usage.usage,
    "prompts": library.prompts,
    "notes": library.notes,
    "plugins": library.plugins,
    "recipes": recipes,
    "compact": chatting.compact,
    "messages": chatting.messages,
    **{name: getattr(reading, name) for name in reading.COMMANDS},
}
_LONG = (*TALKING, "watch", "bisect", "compact", "summarise", "split", "commit")  # can be joined
_PAGED = ("log", "show", "diff", "messages", "options", "usage")


def run_command(arguments: Namespace) -> int:
    go_on, printed = "", io.StringIO()
    is_paged = arguments.command in _PAGED or getattr(arguments, "dry_run", False)
    try:
        if arguments.command in ("run", "ask", "resume") and arguments.message:
            arguments.piped = piping.read_piped()
        go_on = "Go on with `backtrail resume`." * (arguments.command in TALKING)
        # A pager can keep a command waiting for hours, so the folder is given up first.
        with redirect_stdout(printed if is_paged else sys.stdout):
            status = asyncio.run(_run(arguments))
        print(printed.getvalue(), end="", flush=True)
        return status
    except Stopped:
        return report_error(Stopped("Another Backtrail has stopped this work.", go_on), arguments)
    except BacktrailError as error:
        return report_error(error, arguments)
    except (KeyboardInterrupt, asyncio.CancelledError):
        with suppress(OSError):  # after a hang-up there is no terminal to tell
            warn(f"Stopped. {go_on}".strip())
        return INTERRUPTED


async def _run(arguments: Namespace) -> int:
    task, command, progress = cancel_on_signals(), arguments.command, Progress(arguments)
    following, given = Following(progress.show), vars(arguments)
    if runs_checks := command == "bisect" or bool(given.get("run") or given.get("recipe")):
        following.follow(NO_CHAT)
    is_long = command in _LONG or runs_checks or bool(given.get("ask_model"))
    link = await _open(arguments, progress.show if command == "watch" else following.hear, is_long)
    try:
        # A new chat starts while the folder is still being swept; all else needs the result.
        if command not in ("run", "ask"):
            await link.core.catch_up()
        return await _COMMANDS[command](Session(link.core, link.root, following, arguments))
    finally:
        await link.close(None if task.cancelling() or command == "watch" else _say_waiting)


def _say_waiting() -> None:
    warn("Waiting for the work of another command, which has joined this one.")


async def _open(arguments: Namespace, listen: Callable[[Event], None], is_long: bool) -> Link:
    async def attempt(allow_broad: bool) -> Link:
        link = Link(
            arguments.project or Path(),
            listen,
            watch=is_long,
            language_servers=not getattr(arguments, "no_lsp", False),
            allow_broad=allow_broad,
            reached=(lambda: link.core.catch_up()) if arguments.command == "watch" else None,
        )
        return await link.open()

    try:
        return await attempt(arguments.allow_broad)
    except NeedsConsent as error:
        if not await agrees(f"{error.cause} Go on?"):
            raise NeedsConsent(error.cause, "Pass --allow-broad to go on.") from error
        return await attempt(True)
