"""One shape for every message: a first line, then any detail, with no blank line or margin."""

from collections.abc import Iterable
from itertools import islice
from textwrap import dedent, indent

from backtrail.protocol.problems import Problem

MOST_LINES = 40


def message_of(lines: Iterable[str]) -> str:
    first, *detail = list(islice(filter(str.strip, lines), MOST_LINES)) or [""]
    return (
        "\n".join([first.strip(), dedent("\n".join(detail))]).rstrip() if detail else first.strip()
    )


def hanging(text: str, margin: str = "  ") -> str:
    """`text` with its later lines indented, so that they cannot be taken for other output."""
    first, feed, detail = text.partition("\n")
    return first + feed + indent(detail, margin)


def first_line(text: str) -> str:
    return text.partition("\n")[0]


def headline(problem: Problem) -> str:
    """The kind and the whole message, as in "KeyError: 'scone'"."""
    return ": ".join(filter(None, (problem.kind, problem.message)))
