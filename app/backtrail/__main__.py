"""Picks a door, importing only that one."""

import sys


def main() -> int:
    from backtrail.cli.arguments import parse

    arguments = parse(sys.argv[1:])
    if arguments.command is None:
        from backtrail.gui.app import run_window

        return run_window(arguments.project)
    from backtrail.cli.terminal import run_command

    return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
