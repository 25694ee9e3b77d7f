"""Picks a door, importing only that one."""

import gc
import sys


def main() -> int:
    from backtrail.cli.arguments import parse

    arguments = parse(sys.argv[1:])
    if arguments.command is None:
        from backtrail.gui.app import run_window

        return run_window(arguments.project)
    # Most objects are made by imports and live to the end. By default the collector goes over
    # them many times as they load, and again at exit.
    gc.set_threshold(100_000)
    from backtrail.cli.terminal import run_command

    status = run_command(arguments)
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(main())
