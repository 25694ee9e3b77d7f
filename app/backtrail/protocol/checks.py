"""The project's own commands, and what they said."""

from collections.abc import Sequence
from typing import Literal

from backtrail.protocol.problems import Problem
from backtrail.protocol.value import Value

Verdict = Literal["passed", "failed", "could not run"]


class Check(Value, frozen=True):
    command: str
    folder: str = ""  # where it runs
    covers: tuple[str, ...] = ()  # the folders, files or globs that bear on it; none: its folder

    def __str__(self) -> str:
        return f"{self.folder}: " * bool(self.folder) + self.command


class Formatter(Value, frozen=True):
    command: str  # reads standard input and writes standard output; {file} is the file's path
    folder: str = ""
    covers: tuple[str, ...] = ()


class Setup(Value, frozen=True):
    checks: tuple[Check, ...] = ()
    formatters: tuple[Formatter, ...] = ()

    @classmethod
    def of(cls, owners: Sequence[Check | Formatter]) -> "Setup":
        checks = tuple(owner for owner in owners if isinstance(owner, Check))
        return cls(checks, tuple(owner for owner in owners if isinstance(owner, Formatter)))


class CheckRun(Value, frozen=True):
    check: Check
    verdict: Verdict
    remark: str = ""  # why it could not run
    tests: tuple[str, ...] = ()
    partial: bool = False  # the suite is slow, so only `tests` were run, which may be none
    seconds: float = 0
    step: int | None = None
    output: str = ""  # its end
    problems: tuple[Problem, ...] = ()  # the first so many, new ones first
    marks: tuple[str, ...] = ()  # one for each problem, the same from run to run
    before: Verdict | None = None  # before the turn's edits, if that is known
    old: int = 0  # how many of the problems were there then

    @property
    def is_regression(self) -> bool:
        """Whether it fails in a way that is not known to be old."""
        return self.verdict == "failed" and (self.before != "failed" or self.old < len(self.marks))

    def __str__(self) -> str:
        """The outcome in a few words."""
        words = self.remark or self.verdict
        if self.verdict == "failed":
            new = len(self.marks) - self.old
            if self.before is None or not self.marks:
                words = f"{new} failed" if new else "failed"
                words += ", as before" * (self.before == "failed")
            else:
                counts = (f"{new} new" * bool(new), f"{self.old} from before" * bool(self.old))
                words = f"failed: {', '.join(filter(None, counts))}"
        return words + ", related tests only" * bool(self.tests)
