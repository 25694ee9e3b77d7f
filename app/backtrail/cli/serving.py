"""Running a server from the command line, which ends when it is told to."""

import asyncio
from argparse import Namespace
from collections.abc import Callable, Coroutine
from typing import Protocol

from backtrail.cli.console import DONE, report_error
from backtrail.protocol.errors import BacktrailError


class Command(Protocol):
    def __call__(self, arguments: Namespace) -> int: ...


def server_command(serve: Callable[[Namespace], Coroutine[None, None, int]]) -> Command:
    def run_command(arguments: Namespace) -> int:
        try:
            return asyncio.run(serve(arguments))
        except BacktrailError as error:
            return report_error(error, arguments)
        except (KeyboardInterrupt, asyncio.CancelledError):
            return DONE

    return run_command
