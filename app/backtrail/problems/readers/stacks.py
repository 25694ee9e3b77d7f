"""Stacks of `at` lines under an error's name: JavaScript, the JVM and .NET."""

import re

from msgspec.structs import replace

from backtrail.problems.messages import MOST_LINES, message_of
from backtrail.problems.output import (
    LINE_AND_COLUMN,
    MOST_CAUSES,
    NUMBER,
    PATH,
    Output,
    frame_of,
    indentation,
    reader,
)
from backtrail.problems.places import location
from backtrail.protocol.problems import Frame, Problem

_JVM = re.compile(
    rf"\s++(?:at )?(?:[\w.@-]*+/){{0,2}}(?P<function>[\w$.<>/ -]++)"
    rf"\((?P<file>[\w$-]++\.(?:java|kts?|scala|groovy|clj)):(?P<line>{NUMBER})\)"
)
_DOTNET = re.compile(
    rf"\s++at (?P<function>[^()]++\([^()]*+\)) in (?P<file>.+):line (?P<line>{NUMBER})$"
)
_NODE = re.compile(
    r"\s*+at (?!.*\(eval at )(?:async )?(?P<called>(?P<function>[^\s(/][^(]*?) \((?=.*\)[ {,]*+$))?"
    rf"(?P<file>\S.*?){LINE_AND_COLUMN}(?(called)\))(?: \{{|,)?$"
)
_VITEST = re.compile(rf"\s*+❯ (?:(?P<function>[^\s/]++) )?(?P<file>\S.*?){LINE_AND_COLUMN}$")
_FRAMES = {
    _JVM: ("java", "java"),
    _DOTNET: ("csharp", "dotnet"),
    _NODE: ("javascript", "node"),
    _VITEST: ("javascript", "vitest"),
}
_AT = r"\s++at \S|at \S++ \(.+:\d++\)$|\s*+❯ .+:\d++$|\s++[\w$./<>]++\([\w$]++\.(?:java|kt):\d++\)$"
_IN_STACK = re.compile(
    rf"{_AT}|\s++(?:\.\.\. \d++ |\[\.\.\.\]|--- End of|[^\s(]++\((?:Native M|Unknown S))"
)
_NAMED = r"(?: \[[\w ]++\])?(?::(?: (?P<message>.*))?| \{)?$"
_HEADER = re.compile(
    r"(?:.{0,200}?[\s\[])??"
    r"(?P<kind>(?=[\w$.]{0,200}?(?:Error|Exception|Failure|Throwable)\b)[\w$.]++)"
    rf"(?<!\.js)(?<!\.ts){_NAMED}"
)
_ANY_NAME = re.compile(
    r'\s*+(?:Exception in thread ".*" |Unhandled exception\. )?'
    rf"(?!Trace\b|Expected|Received)(?P<kind>(?:[a-z_]\w*+\.)*+[A-Z][\w$.]*+){_NAMED}"
)
_HARMLESS = re.compile(r"\s*+(?:\(node:\d++\) |Trace\b|\w*Warning: )")
_CAUSE = re.compile(r"\s*+(?:Caused by:|Suppressed:|\[cause\]:|cause:|Cause:) ")
_EXCERPT = re.compile(r"\s*+>?\s*+\d*+ *+\|")
_THROWN_AT = re.compile(rf"{PATH}:(?P<line>{NUMBER})$")
_JVM_TEST = re.compile(
    r"(?:\d++\) |\[ERROR\] )(?P<method>[\w\[\]]++)\((?P<owner>[\w.$]++)\)"
    r"|\[ERROR\] (?P<whole>\S++) ++(?:-- )?Time elapsed"
    r"|\s*+MethodSource \[className = '(?P<class>[^']++)', methodName = '(?P<name>[^']++)'"
)
_LONGEST_MESSAGE = 200


def _frame(line: str) -> tuple[Frame, tuple[str, str]] | None:
    if _IN_STACK.match(line):
        for pattern, origin in _FRAMES.items():
            if found := pattern.match(line):
                return frame_of(found), origin
    return None


def error_in(lines: list[str]) -> Problem:
    """The error that `lines` start with, its stack, and the causes after that."""
    parts: list[list[str]] = [[]]
    for line in lines:
        if cause := _CAUSE.match(line):
            parts.append([])
        parts[-1].append(line[cause.end() :] if cause else line)
    error, *causes = map(_single, parts[: MOST_CAUSES + 1])
    return replace(error, causes=tuple(causes))


def _single(lines: list[str]) -> Problem:
    block = Output([line for line in lines if line and not _EXCERPT.match(line)])
    top = block.until(0, _IN_STACK.match)
    stack = block.lines[top : block.until(top, lambda line: not _IN_STACK.match(line))]
    found = list(filter(None, map(_frame, reversed(stack))))
    kind, said = "Error", block.lines[:top]
    if said and (named := _ANY_NAME.match(said[0])):
        kind, said[0] = named["kind"], named["message"] or ""
    frames = tuple(frame for frame, _ in found)
    return Problem(kind, message_of(said), frames, (), *(found[-1][1] if found else ()))


@reader(r"[\w$.]++(?:(?<=Error)|(?<=Exception)): ")
def error_with_detail(output: Output, at: int, start: re.Match[str]) -> int:
    """Read from the top where possible, as the message may quote another error."""
    for below in range(at + 1, at + MOST_LINES + 1):
        if stack.start.match(output[below]):
            return _read(output, at, 0, below)
        if not indentation(output[below]):
            break
    return 0


@reader(_AT)
def stack(output: Output, at: int, start: re.Match[str]) -> int:
    if header := _header(output, at):
        return _read(output, *header, at)
    return output.until(at, lambda line: not _IN_STACK.match(line))


def _read(output: Output, top: int, column: int, first_frame: int) -> int:
    end = _stack_end(output, first_frame)
    problem = error_in([output[top][column:], *output.lines[top + 1 : end]])
    if (thrown := _thrown_at(output, top)) and (
        # A syntax error's stack is that of whoever loaded the file.
        not location(problem)
        or (problem.kind == "SyntaxError" and thrown.file not in {f.file for f in problem.frames})
    ):
        problem = replace(problem, frames=(*problem.frames, thrown))
    problems = output.found if problem.frames else output.guessed
    problems.append(replace(problem, test=_jvm_test(output[top - 1])))
    return end


def _header(output: Output, at: int) -> tuple[int, int] | None:
    """The line and column of the error's name, above the stack that starts at `at`."""
    for above in output.above(at, _LONGEST_MESSAGE):
        line = output[above]
        if _HARMLESS.match(line):
            return None
        # What a message quotes is indented as far as the stack, or further.
        quoted = above < at - 1 and indentation(line) >= indentation(output[at]) > 1
        if not quoted and (named := _HEADER.match(line)):
            return above, named.start("kind")
    if at > output.read_to and (named := _ANY_NAME.match(output[at - 1])):
        return at - 1, named.start("kind")
    return None


def _stack_end(output: Output, at: int) -> int:
    """Past the frames, Node's list of the error's properties, and the causes."""
    while True:
        at = output.until(at, lambda line: not _IN_STACK.match(line))
        if output[at - 1].endswith(" {"):
            at = output.until(at, lambda line: not line.startswith(" "))
        if not _CAUSE.match(output[at]):
            return at
        at += 1
        for ahead in range(at, at + 10):
            if not output[ahead] or _CAUSE.match(output[ahead]):
                break
            if _IN_STACK.match(output[ahead]):
                at = ahead
                break


def _thrown_at(output: Output, top: int) -> Frame | None:
    """From the excerpt that Node prints above an uncaught error."""
    for above in output.above(top, 6):
        if found := _THROWN_AT.match(output[above]):
            return frame_of(found) if not output[above + 2].strip(" \t^") else None
    return None


def _jvm_test(line: str) -> str:
    found = _JVM_TEST.match(line)
    parts = found.group("whole", "owner", "method", "class", "name") if found else ()
    return ".".join(filter(None, parts))


@reader(r"\(Use `node --trace-uncaught ")
def thrown_value(output: Output, at: int, start: re.Match[str]) -> int:
    """What is not an `Error` has no stack."""
    if not (frame := _thrown_at(output, at)):
        return 0
    output.found.append(
        Problem("Error", output[at - 1].strip(), (frame,), (), "javascript", "node")
    )
    return at + 1


@reader(r"(?P<owner>[\w.$]++) > (?P<name>.+) FAILED$")
def gradle_failure(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.block_end(at)
    lines = output.lines[at + 1 : end]
    problem = error_in(lines)
    if short := re.match(rf"\s++(\S++) at (?P<file>\S+):(?P<line>{NUMBER})$", "".join(lines[:1])):
        problem = Problem(short[1], "", (replace(frame_of(short), function=start["owner"]),))
    test = f"{start['owner']}.{start['name'].removesuffix('()')}"
    output.found.append(replace(problem, language="java", tool="java", test=test))
    return end


READERS = (error_with_detail, stack, thrown_value, gradle_failure)
