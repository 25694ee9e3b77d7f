"""Crashes of compiled programs: Rust's panics and test results, and the sanitizers' reports."""

import re
from itertools import pairwise

from msgspec.structs import replace

from backtrail.problems.messages import message_of
from backtrail.problems.output import LINE_AND_COLUMN, PATH, Output, frame_of, frames_of, reader
from backtrail.protocol.problems import Problem

_RUST_FUNCTION = re.compile(r"\s++\d++: (?:\s*+0x\w++ - )?(.+)")
_RUST_PLACE = re.compile(rf"\s++at {PATH}{LINE_AND_COLUMN}$")
_AFTER_MESSAGE = re.compile(r"$|note: |stack backtrace:|thread '|test \S++ \.\.\. |error: ")
_SANITIZED = re.compile(
    rf"\s++#\d++ (?:0x\w++ in )?(?P<function>.+) (?P<file>\S+?){LINE_AND_COLUMN}(?: \([^()]++\))?$"
)


@reader(
    r"thread '(?P<thread>[^']*+)'(?: \(\d++\))? panicked at (?:'(?P<message>.*)', )?"
    rf"{PATH}{LINE_AND_COLUMN}:?$"
)
def panic(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, _AFTER_MESSAGE.match)
    message = message_of([start["message"] or "", *output.lines[at + 1 : end]])
    frames = [frame_of(start)]
    if output[end] == "stack backtrace:":
        top, end = end + 1, output.block_end(end)
        stack = [
            replace(frame_of(where), function=named[1])
            for first, second in pairwise(output.lines[top:end])
            if (named := _RUST_FUNCTION.match(first)) and (where := _RUST_PLACE.match(second))
        ]
        # Inside the frame that panicked there is only the machinery of panicking.
        for number, frame in enumerate(stack):
            if frame.line == frames[0].line and frame.file.endswith(frames[0].file):
                frames = [replace(frames[0], function=frame.function), *stack[number + 1 :]]
                break
    test = output.suite if start["thread"] != "main" or " - " in output.suite else ""
    output.found.append(Problem("panic", message, tuple(frames[::-1]), (), "rust", "rust", test))
    return end


@reader(r"test (?P<test>.+?)(?: - should panic)? \.\.\. FAILED$")
def test_failed(output: Output, at: int, start: re.Match[str]) -> int:
    output.found.append(Problem("", "", language="rust", tool="rust", test=_stable(start["test"])))
    return at + 1


@reader(r"---- (?P<test>.+) stdout ----$|failures:$|test result: ")
def test_output(output: Output, at: int, start: re.Match[str]) -> int:
    output.suite, found = _stable(start["test"] or ""), output.found
    if output[at].startswith("test result: ok"):
        while found and found[-1].tool == "rust" and not found[-1].test:
            found.pop()  # a panic that a test expected, shown by --nocapture
    if output.suite and output[at + 1].startswith(("Error: ", "note: test did not panic")):
        said = output[at + 1].partition(": ")[2]
        where = re.search(rf" at {PATH}{LINE_AND_COLUMN}$", said) if said[:4] == "test" else None
        frames = (frame_of(where),) if where else ()
        output.found.append(
            Problem("panic" * bool(where), said, frames, (), "rust", "rust", output.suite)
        )
        return at + 2
    return at + 1


def _stable(test: str) -> str:
    """A documentation test is named after its line, which moves."""
    return re.sub(r" \(line \d+\)$", "", test)


@reader(r"(?:==\d++== ?ERROR|WARNING): (?P<kind>\w++(?<=Sanitizer)): (?P<message>.+)")
def sanitizer(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, re.compile(r"SUMMARY: |(?:==\d++== ?ERROR|WARNING): ").match)
    report = Output(output.lines[at + 1 : end])
    top = report.until(0, lambda line: line.lstrip().startswith("#0 "))
    frames = frames_of(_SANITIZED, report.lines[top : report.until(top, lambda line: not line)])
    message = message_of([start["message"], *report.lines[:top]])
    output.found.append(Problem(start["kind"], message, frames, (), "c", "sanitizer"))
    return end + output[end].startswith("SUMMARY: ")


READERS = (panic, test_failed, test_output, sanitizer)
