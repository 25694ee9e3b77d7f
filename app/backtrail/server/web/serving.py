"""Starting the server, and ending it in good order."""

import asyncio
import json
import logging
import os
import secrets
import stat
import sys
from argparse import Namespace
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from backtrail.core.link import Link
from backtrail.processes.signals import cancel_on_signals
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.events import Event, Trouble
from backtrail.protocol.terms import Wishes
from backtrail.server.web.routes import application
from backtrail.server.web.sockets import Sockets
from backtrail.server.web.work import Work
from backtrail.settings.paths import home

_LOOPBACK = "127.0.0.1"


async def serve(arguments: Namespace) -> int:
    """Until it is cancelled."""
    cancel_on_signals()
    sockets, token = Sockets(), secrets.token_urlsafe(32)

    def listen(event: Event) -> None:
        sockets.tell(event)
        if isinstance(event, Trouble):  # no page may be open
            logging.getLogger("backtrail").warning("%s %s", event.cause, event.action)

    link = Link(
        arguments.project or Path(),
        listen,
        language_servers=not arguments.no_lsp,
        allow_broad=arguments.allow_broad,
        reached=sockets.greet_again,
    )
    _check_output(link.root)
    work = Work(link.perform, Wishes(arguments.model, arguments.budget, arguments.token_budget))
    app = application(link.root, token, work.perform, sockets)
    runner = web.AppRunner(
        app, access_log=None, logger=_logger(), auto_decompress=False, shutdown_timeout=1
    )
    async with AsyncExitStack() as ending:
        ending.push_async_callback(link.close)
        try:
            await link.open()
        except NeedsConsent as error:
            raise NeedsConsent(error.cause, "Pass --allow-broad to go on.") from error
        if arguments.model:
            await link.core.model(arguments.model)
        await runner.setup()
        for close in (runner.cleanup, sockets.close, work.close):
            ending.push_async_callback(close)
        _announce(await _listen(runner, arguments.port), token, link.root, arguments.json)
        return await asyncio.Future[int]()


def _check_output(root: Path) -> None:
    """The token goes there, and with it a sandboxed command could approve its own requests."""
    if not stat.S_ISREG((output := os.fstat(sys.stdout.fileno())).st_mode):
        return
    for file in root.iterdir():  # where `nohup` and `> log` put it
        with suppress(OSError):
            if os.path.samestat(file.stat(), output):
                raise BacktrailError(
                    f"The token would be printed into {file.name}, which the model can read.",
                    f"Send the output to a terminal, a pipe or a file in {home()}.",
                )


async def _listen(runner: web.AppRunner, port: int) -> int:
    try:
        await web.TCPSite(runner, _LOOPBACK, port).start()
    except OSError as error:
        raise BacktrailError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}.",
            "Name another with --port, or leave that out.",
        ) from error
    return int(runner.addresses[0][1])


def _announce(port: int, token: str, root: Path, as_json: bool) -> None:
    base = f"http://{_LOOPBACK}:{port}"
    address = f"{base}/#token={token}"  # a browser sends no fragment
    if as_json:
        data = {"address": address, "base": base, "port": port, "token": token, "folder": str(root)}
        print(json.dumps(data), flush=True)
        return
    print(address, flush=True)
    print(
        "Open that address. Whoever has it can run commands as you. Ctrl+C stops the server.\n"
        f"From another computer, first: ssh -N -L {port}:{_LOOPBACK}:{port} THIS_MACHINE",
        file=sys.stderr,
    )


def _logger() -> logging.Logger:
    """Leaves out malformed requests, whose errors quote the line, which may hold the token."""
    logger = logging.getLogger("backtrail.web")
    logger.addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
    )
    return logger
