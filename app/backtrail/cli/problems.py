"""`backtrail problems`: the errors in saved output. It opens no project."""

import json
import os
from argparse import Namespace

from backtrail.cli.console import INTERRUPTED, report_error
from backtrail.cli.piping import read_output
from backtrail.problems import headline, location, parse, place
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.problems import Problem


def run_command(arguments: Namespace) -> int:
    """A file that cannot be read is reported in its turn, and the others are still read."""
    try:
        readable = [_report(name, arguments) for name in arguments.files]
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0 if all(readable) else 1


def _report(name: str, arguments: Namespace) -> bool:
    root = os.path.abspath(arguments.project) if arguments.project else ""
    try:
        problems = list(dict.fromkeys(parse(read_output(name))))
    except BacktrailError as error:
        report_error(error, arguments)
        return False
    if arguments.json:
        lines = [json.dumps([row for problem in problems if (row := _row(problem, root))])]
    else:
        lines = [f"==> {name} <=="] * (len(arguments.files) > 1)
        lines += [_line(problem, root) for problem in problems] or ["No problems found."]
    print("\n".join(lines), flush=True)
    return True


def _row(problem: Problem, root: str) -> dict[str, object] | None:
    frame = location(problem, root)
    if not frame or frame.line is None:
        return None
    where = {"file": frame.file, "line": frame.line, "column": frame.column}
    return {**where, "message": headline(problem), "kind": problem.kind, "test": problem.test}


def _line(problem: Problem, root: str) -> str:
    frame = location(problem, root)
    parts = (place(frame) if frame else "", headline(problem).partition("\n")[0] or "failed")
    return ": ".join(filter(None, parts)) + f"  ({problem.test})" * bool(problem.test)
