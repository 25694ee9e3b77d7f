"""What readers share: one program's lines, and the problems found in them so far."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from backtrail.protocol.problems import Frame, Problem

MOST_CAUSES = 10
NUMBER = r"\d{1,9}+"
LINE_AND_COLUMN = rf":(?P<line>{NUMBER})(?::(?P<column>{NUMBER}))?"
DRIVE = r"(?:file://)?(?:(?:\\\\\?\\|/)?[A-Za-z]:(?=[\\/]))?"
PATH = rf"(?P<file>{DRIVE}[^\s:][^:]{{0,400}}+)"  # may hold spaces, and ends at a colon


@dataclass
class Output:
    lines: list[str]
    starts_report: Callable[[str], object] = lambda line: False  # whether any reader wants it
    found: list[Problem] = field(default_factory=list)
    guessed: list[Problem] = field(default_factory=list)  # reported if nothing else is found
    read_to: int = 0  # lines before this one belong to an earlier reader
    suite: str = ""  # the test file whose results are being printed
    running: dict[str, list[Problem]] = field(default_factory=dict)  # held until a test's verdict

    def __getitem__(self, at: int) -> str:
        """Blank beyond either end."""
        return self.lines[at] if 0 <= at < len(self.lines) else ""

    def until(self, at: int, ends: Callable[[str], object]) -> int:
        """The first line from `at` that `ends` holds for, or the end."""
        while at < len(self.lines) and not ends(self.lines[at]):
            at += 1
        return at

    def block_end(self, at: int) -> int:
        """The end of the lines, blank ones among them, that are indented under line `at`."""
        depth = indentation(self[at])
        return self.until(at + 1, lambda line: line and indentation(line) <= depth)

    def above(self, at: int, most: int) -> range:
        """Up to `most` unread lines before `at`, nearest first."""
        return range(at - 1, max(at - most, self.read_to) - 1, -1)


@dataclass(frozen=True)
class Reader:
    """`read` is given a line that `start` matches, and returns where it stopped, or 0 to decline.

    Time stays linear because one that declines has looked only a few lines ahead, or as far as
    its own next start, and none looks back past `Output.read_to`.
    """

    start: re.Pattern[str]
    read: Callable[[Output, int, re.Match[str]], int]


def reader(start: str) -> Callable[[Callable[[Output, int, re.Match[str]], int]], Reader]:
    return lambda read: Reader(re.compile(start), read)


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def frame_of(found: re.Match[str]) -> Frame:
    """From the groups `file`, `line`, `column` and `function`, as far as there are any."""
    groups = found.groupdict()
    file = groups["file"]
    if file.startswith("file://"):
        file = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(file.removeprefix("file://")))
    line, column = (int(groups[name]) if groups.get(name) else None for name in ("line", "column"))
    return Frame(file, line, column, groups.get("function") or "")


def frames_of(pattern: re.Pattern[str], lines: Iterable[str]) -> tuple[Frame, ...]:
    """The frames of a stack that is printed innermost first."""
    return tuple(frame_of(found) for line in lines if (found := pattern.match(line)))[::-1]
