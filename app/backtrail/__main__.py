"""Picks a door, importing only that one."""

import gc
import io
import os
import sys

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
    elif arguments.command == "lsp":
        from backtrail.cli.serving import server_command
        from backtrail.server.lsp.serving import serve as serve_lsp

        run_command = server_command(serve_lsp)
    elif arguments.command == "serve":
        from backtrail.cli.serving import server_command
        from backtrail.server.web.serving import serve

        run_command = server_command(serve)
    elif arguments.command == "local":
        from backtrail.cli.local import run_command
    elif arguments.command == "acp":
        from backtrail.cli.serving import server_command
        from backtrail.server.acp.agent import serve as serve_acp

        run_command = server_command(serve_acp)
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


if __name__ == "__main__":
    sys.exit(main())
