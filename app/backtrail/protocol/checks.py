"""The project's own commands, and what they said."""

from collections.abc import Sequence
from typing import Literal

from backtrail.protocol.problems import Problem
from backtrail.protocol.value import Value, counted

Verdict = Literal["passed", "failed", "could not run"]


class Check(Value, frozen=True):
    command: str
    folder: str = ""  # where it runs
    covers: tuple[str, ...] = ()  # the folders, files or globs that bear on it; none: its folder
    network: bool = False  # it needs the network, or a service on this machine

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
    hints: int = 0  # a language server's advice, which is listed and is no verdict
    fixed: int = 0  # how many of those from then are gone

    @property
    def is_regression(self) -> bool:
        """Whether it fails in a way that is not known to be old, or has ceased to run."""
        if self.verdict == "could not run":
            return self.before is not None
        return self.verdict == "failed" and (self.before != "failed" or self.old < len(self.marks))

    def judged(self, when: str) -> tuple[str, bool | None]:
        """Its outcome at that point of a turn, and whether that is good. None: neither."""
        if self.verdict == "could not run":
            return "not run", None
        if when == "without the fix":
            good = self.is_regression
            return "fails, as it should" if good else "no new test fails", good
        return str(self), None if when == "before" else self.verdict == "passed"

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
        words += f", with {counted(self.hints, 'hint')}" * bool(self.hints)
        return words + ", related tests only" * bool(self.tests)


class Trial(Value, frozen=True):
    """What is known of one option before it is chosen."""

    runs: tuple[CheckRun, ...] = ()
    foreseen: tuple[Problem, ...] = ()  # new ones, by a language server
    moment: int = 0  # the newest step that it ran on
    conflict: bool = False  # with changes made since it was offered
    out_of_date: bool = False
    running: bool = False

    @property
    def verdict(self) -> Literal["passed", "failed", "untried"]:
        verdicts = {run.verdict for run in self.runs}
        if self.out_of_date or not ("failed" in verdicts or verdicts == {"passed"}):
            return "untried"
        return "failed" if "failed" in verdicts else "passed"

    @property
    def problems(self) -> list[Problem]:
        """Those that the option brings."""
        new = (run.problems[: len(run.marks) - run.old] for run in self.runs)
        return [*(problem for problems in new for problem in problems), *self.foreseen]

    def is_current_for(self, checks: Sequence[Check]) -> bool:
        return (
            bool(self.runs) and not self.out_of_date and [r.check for r in self.runs] == [*checks]
        )

    def __str__(self) -> str:
        if self.running or self.conflict or not self.runs:
            return (
                "trying…"
                if self.running
                else "conflicts with a later change" * self.conflict or "not tried"
            )
        verdicts = {run.verdict for run in self.runs}
        if "failed" not in verdicts and verdicts != {"passed"}:
            return next(run.remark for run in self.runs if run.remark)
        fixes = sum(run.fixed for run in self.runs)
        breaks = sum(len(run.marks) - run.old for run in self.runs if run.before)
        old = sum(run.old for run in self.runs)
        counts = [f"fixes {fixes}"] * bool(fixes) + [f"breaks {breaks}"] * bool(breaks)
        counts += [f"{old} still failing"] * bool(old)
        words = ("fails" if "failed" in verdicts else "passes") + f": {', '.join(counts)}" * bool(
            counts
        )
        return words + " (out of date)" * self.out_of_date
