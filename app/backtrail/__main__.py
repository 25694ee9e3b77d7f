"""Picks a door, importing only that one."""

import gc
import io
import os
import sys
from argparse import Namespace

from backtrail.processes.frozen import restore_environment


def main() -> int:
    restore_environment()
    from backtrail.cli.arguments import parse

    arguments = parse(sys.argv[1:])
    if arguments.command is None:
        gc.disable()  # from the start: the window collects by itself
        from backtrail.gui.starting import start

        return start(arguments.project)
    # Most objects are made by imports and live to the end. By default the collector goes over
    # them many times as they load, and again at exit.
    gc.set_threshold(100_000)
    if arguments.command == "problems":
        from backtrail.cli.problems import run_command
    elif arguments.command == "doctor":
        from backtrail.cli.doctor import run_command
    elif arguments.command == "mcp":
        from backtrail.cli.mcp import run_command
    elif arguments.command == "local":
        from backtrail.cli.local import run_command
    elif arguments.command in ("acp", "lsp", "serve"):
        run_command = _run_server
    else:
        from backtrail.cli.terminal import run_command

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = run_command(arguments)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    gc.freeze()
    return status


def _run_server(arguments: Namespace) -> int:
    """It ends when it is told to."""
    import asyncio

    from backtrail.cli.console import DONE, report_error
    from backtrail.protocol.errors import BacktrailError

    if arguments.command == "acp":
        from backtrail.server.acp.agent import serve
    elif arguments.command == "lsp":
        from backtrail.server.lsp.serving import serve
    else:
        from backtrail.server.web.serving import serve
    try:
        return asyncio.run(serve(arguments))
    except BacktrailError as error:
        return report_error(error, arguments)
    except (KeyboardInterrupt, asyncio.CancelledError):
        return DONE


if __name__ == "__main__":
    sys.exit(main())
