"""Parsing the command line. It imports nothing heavy, as the window starts through it too."""

import argparse
import os
from collections.abc import Sequence
from difflib import get_close_matches

from backtrail.cli.grammar import add_commands, add_common

_EPILOG = """\
With a folder or nothing, opens the window. `backtrail COMMAND --help` lists a command's options.

Examples:
  backtrail run "add a --verbose flag" --yes
  pytest | backtrail run "fix this"
  backtrail log; backtrail show 3; backtrail undo 3

Exit status: 0 done; 1 failed or conflict, with nothing half-applied; 2 wrong usage;
3 waiting for you (a fork, an approval, a confirmation, the budget) with no terminal to ask on."""


def parse(words: Sequence[str]) -> argparse.Namespace:
    """`command` is None for the window."""
    parser, names = _parser()
    if len(words) == 1 and words[0] not in names and not words[0].startswith("-"):
        if not os.path.lexists(words[0]) and (close := get_close_matches(words[0], names, 1, 0.65)):
            parser.error(f"{words[0]} is no folder and no command. Did you mean {close[0]}?")
        words = ["--project", words[0]]
    elif words and words[0] not in names and not words[0].startswith("-"):
        close = get_close_matches(words[0], names, 1, 0.65)
        advice = f"Did you mean {close[0]}?" if close else 'For a task, use backtrail run "TASK".'
        parser.error(f"{words[0]} is no command. {advice}")
    arguments, extra = parser.parse_known_args(words)
    if extra:
        unquoted = arguments.command in ("run", "ask", "resume") and not extra[0].startswith("-")
        advice = f"See `backtrail {arguments.command or 'COMMAND'} --help`."
        advice = "Put the message in quotes." if unquoted else advice
        parser.error(f"unrecognized arguments: {' '.join(extra)}. {advice}")
    if hasattr(arguments, "steps"):
        arguments.steps = tuple(sorted({step for steps in arguments.steps for step in steps}))
    return arguments


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("backtrail", version("backtrail"))
        parser.exit()


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        "backtrail",
        usage="backtrail [FOLDER]\n       backtrail COMMAND [--project DIR] [--json] ...",
        description="A coding agent whose every change can be taken back.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    add_common(parser)
    parser.set_defaults(project=None, json=False, allow_broad=False, piped="")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", prog="backtrail")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        add_common(added)
        return added

    add_commands(command)
    return parser, list(commands.choices)
