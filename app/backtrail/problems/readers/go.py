"""Go's panics and test results. Its compiler's errors are plain diagnostics."""

import re

from msgspec.structs import replace

from backtrail.problems.messages import message_of
from backtrail.problems.output import NUMBER, PATH, Output, frame_of, reader
from backtrail.protocol.problems import Problem

_CALLED_AT = re.compile(rf"\s++{PATH}:(?P<line>{NUMBER})(?: \+0x.*| fp=.*)?$")
_GOROUTINE = re.compile(r"goroutine \d++ .*\]:$")
_LOGGED = rf"\s++(?P<file>[^\s:]++(?<=\.go)):(?P<line>{NUMBER}):(?: (?P<message>.*))?$"


@reader(r"(?P<kind>panic|fatal error): (?P<message>.+)")
def panic(output: Output, at: int, start: re.Match[str]) -> int:
    top = next((n for n in range(at + 1, at + 50) if _GOROUTINE.match(output[n])), None)
    if top is None:
        return 0
    frames, end = [], top + 1
    while found := _CALLED_AT.match(output[end + 1]):
        if not output[end].startswith("created by "):
            frames.append(replace(frame_of(found), function=output[end].rpartition("(")[0]))
        end += 2
    detail = output.lines[
        at + 1 : output.until(at, lambda line: not line or _GOROUTINE.match(line))
    ]
    first = re.sub(r" \[recovered.*\]$", "", start["message"])
    message = message_of([first, *(line for line in detail if not line.endswith(first))])
    in_test = output.found and output[at - 1].lstrip().startswith("--- FAIL")
    test, tool = (output.found[-1].test, "go test") if in_test else ("", "go")
    output.found.append(Problem(start["kind"], message, tuple(frames[::-1]), (), "go", tool, test))
    return end


@reader(r"=== (?:RUN|CONT|NAME) ++(?P<test>\S++)$")
def started(output: Output, at: int, start: re.Match[str]) -> int:
    output.suite = start["test"]
    return at + 1


@reader(r"\s*+--- (?P<verdict>FAIL|PASS|SKIP): (?P<test>\S++) \(")
def verdict(output: Output, at: int, start: re.Match[str]) -> int:
    """With `-v` a test's lines come before this, and otherwise after."""
    test, end = start["test"], at + 1
    logged = output.running.pop(test, [])
    while found := re.match(_LOGGED, output[end]):
        problem, end = _logged(output, end, found)
        logged.append(problem)
    if start["verdict"] == "FAIL":
        if output.found and output.found[-1] == _failed(test.rpartition("/")[0]):
            output.found.pop()  # it failed only because this subtest did
        output.found += [replace(problem, test=test) for problem in logged] or [_failed(test)]
    output.suite = ""
    return end


def _failed(test: str) -> Problem:
    return Problem("", "", language="go", tool="go test", test=test)


def _logged(output: Output, at: int, found: re.Match[str]) -> tuple[Problem, int]:
    end = output.block_end(at)
    message = message_of([found["message"] or "", *output.lines[at + 1 : end]])
    return Problem("", message, (frame_of(found),), (), "go", "go test"), end


@reader(_LOGGED)
def log(output: Output, at: int, start: re.Match[str]) -> int:
    problem, end = _logged(output, at, start)
    output.running.setdefault(output.suite, []).append(problem)
    return end


@reader(r"FAIL\s++(?P<package>\S++)\s++[\d.]++s$")
def package_failed(output: Output, at: int, start: re.Match[str]) -> int:
    """Only now is it known whose tests those were."""
    for number in reversed(range(len(output.found))):
        problem = output.found[number]
        if problem.tool != "go test" or " " in problem.test:
            break
        output.found[number] = replace(problem, test=f"{start['package']} {problem.test}")
    return at + 1


READERS = (panic, started, verdict, log, package_failed)
