"""Running a server from the command line, which ends when it is told to."""

import asyncio
from argparse import Namespace
from collections.abc import Callable, Coroutine

from backtrail.cli.console import DONE, report_error
from backtrail.protocol.errors import BacktrailError


def run_server(serve: Callable[[Namespace], Coroutine[None, None, int]], given: Namespace) -> int:
    try:
        return asyncio.run(serve(given))
    except BacktrailError as error:
        return report_error(error, given)
    except (KeyboardInterrupt, asyncio.CancelledError):
        return DONE
