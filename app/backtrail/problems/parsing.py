"""One pass over the lines, offering each to the readers."""

import re

from backtrail.problems.cleaning import streams
from backtrail.problems.output import Output
from backtrail.problems.readers import READERS
from backtrail.problems.readers.pytest import with_node_ids
from backtrail.protocol.problems import Problem

# Most lines start nothing, and one pattern says so several times faster than many.
_ANY_START = re.compile("|".join(re.sub(r"\(\?P<\w+>", "(?:", r.start.pattern) for r in READERS))


def parse(text: str) -> list[Problem]:
    """The errors in `text`, in its order. A failing test is listed once, other repeats are kept."""
    outputs = [read(lines) for lines in streams(text)]
    found = [problem for out in outputs for problem in _once_each(with_node_ids(out.found))]
    return found or [problem for out in outputs for problem in out.guessed]


def read(lines: list[str]) -> Output:
    output = Output(lines, _ANY_START.match)
    for at, line in enumerate(lines):
        if at < output.read_to or not line or not _ANY_START.match(line):
            continue
        for reader in READERS:
            if (start := reader.start.match(line)) and (end := reader.read(output, at, start)):
                output.read_to = end
                break
    return output


def _once_each(problems: list[Problem]) -> list[Problem]:
    """Runners name a failure as it happens, then in full, then in a summary. Keep the fullest."""

    def detail(problem: Problem) -> int:
        return 2 if problem.frames else 1 if problem.kind or problem.message else 0

    fullest: dict[str, int] = {}
    for problem in problems:
        fullest[problem.test] = max(detail(problem), fullest.get(problem.test, 0))
    kept = {
        problem if problem.test else number: problem
        for number, problem in enumerate(problems)
        if not problem.test or detail(problem) == fullest[problem.test]
    }
    return list(kept.values())
