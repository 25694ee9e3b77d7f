"""Python's tracebacks, and the reports of unittest, doctest and Django's checks."""

import re
from itertools import groupby

from msgspec.structs import replace

from backtrail.problems.messages import MOST_LINES, message_of
from backtrail.problems.output import MOST_CAUSES, NUMBER, Output, frame_of, indentation, reader
from backtrail.protocol.problems import Frame, Problem

_PLACE = rf'File "(?P<file>[^"]++)", line (?P<line>{NUMBER})(?:,? in (?P<function>.+))?$'
_FRAME = re.compile(rf"\s*+{_PLACE}")
EXCEPTION = re.compile(r"(?P<kind>[^\W\d][\w.<>]*+)(?::(?: (?P<message>.*))?)?$")
CHAINED = re.compile(r"(?:The above exception was the direct cause|During handling of the above)")
_SURELY_RAISED = re.compile(r"[\w.<>]*(?:Error|Exception|Interrupt|Exit)(?::|$)")
_HEADER = "Traceback (most recent call last):"
_CARETS = re.compile(r"\s*+[~^]++$")
_GROUP_GUTTER = re.compile(r"\s*+(?:\|(?: |$)|(?P<rule>\+-)|\+ )")
# Nothing marks the end of a message, so it runs until a line that looks like other output.
_OTHER_OUTPUT = re.compile(
    r"$|[^\s:]++:(?:\d|$)|/|.{0,60}\d\d:\d\d:\d\d|[=_*-]{3}|[$>#%\[]|.*Traceback \("
    r"|DEBUG|INFO|WARN|ERROR|CRITICAL|FAIL|make|npm|error|During|The above|PS |[A-Z]++\d++ "
    r"|Exception (?:in|ignored)"
)
_RULE = re.compile(r"={70}$|-{70}$")
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)


class _Margin:
    """The lines of a traceback without what a logger, or an exception group, put before each."""

    def __init__(self, output: Output, prefix: str) -> None:
        self._output, self._shape = output, prefix.translate(_DIGITS_ALIKE)

    def __getitem__(self, at: int) -> str:
        line, width = self._output[at], len(self._shape)
        has_margin = line[:width].ljust(width).translate(_DIGITS_ALIKE) == self._shape
        return line[width:] if has_margin else ""


@reader(rf"(?P<prefix>(?:.*[\s:|>\]])?){_PLACE}")
def traceback(output: Output, at: int, start: re.Match[str]) -> int:
    """It starts at a frame, as the header is missing from syntax errors and from many pastes."""
    prefix = start["prefix"].removesuffix("  ")
    lines = _Margin(output, prefix)
    if lines[at + 1] == "Failed example:":
        return _doctest(output, at, frame_of(start))
    frames, end = _frames(lines, at)
    headed = output[at - 1].endswith(_HEADER)
    raised = EXCEPTION.match(lines[end])
    if not raised or not (headed or _SURELY_RAISED.match(lines[end])):
        return max(end, at + 1)  # a stack that was only printed
    first, end = end + 1, _message_end(output, lines, end + 1)
    message = [raised["message"] or "", *(lines[at] for at in range(first, end))]
    if raised["kind"].endswith("Warning") and output[at - 2].startswith("Exception ignored"):
        return end  # from a finaliser, where it stopped nothing
    causes: list[Problem] = []
    if prefix.endswith("  | "):
        lines = _Margin(output, prefix.removesuffix("  | "))
        causes, end = _members(lines, end)
    causes += _chained(output, lines, at - headed)
    problem = Problem(
        raised["kind"], message_of(message), frames, tuple(causes[:MOST_CAUSES]), "python", "python"
    )
    output.found.append(problem)
    return end


def _frames(lines: _Margin, at: int) -> tuple[tuple[Frame, ...], int]:
    frames = []
    while found := _FRAME.match(lines[at]):
        frame, depth, code = frame_of(found), indentation(lines[at]), lines[at + 1]
        at += 1
        unindented = code and not depth and not (_FRAME.match(code) or EXCEPTION.match(code))
        if (indentation(code) > depth or unindented) and not _CARETS.match(code):
            frame, at = replace(frame, code=code.strip()), at + 1
        while not _FRAME.match(lines[at]) and (lines[at][:1] == " " or _CARETS.match(lines[at])):
            at += 1
        frames.append(frame)
    return tuple(frames), at


def _message_end(output: Output, lines: _Margin, at: int) -> int:
    while (line := lines[at])[:1].isspace():
        if _FRAME.match(line) or line.endswith(_HEADER):
            return at
        at += 1
    limit = at + MOST_LINES
    while at < limit and not any(
        is_other(lines[at])
        for is_other in (_OTHER_OUTPUT.match, _SURELY_RAISED.match, output.starts_report)
    ):
        at += 1
    return at


def _chained(output: Output, lines: _Margin, top: int) -> list[Problem]:
    """The causes printed above line `top`. They stop being problems of their own."""
    link = top - 1 if lines[top - 1] else top - 2
    if not CHAINED.match(lines[link]):
        return []
    just_read = output.found and output.found[-1].tool == "python"
    unread = output.above(link, MOST_LINES + 1)
    another = len(unread) > MOST_LINES or any(_SURELY_RAISED.match(lines[at]) for at in unread)
    if just_read and not another:
        cause = output.found.pop()
        return [replace(cause, causes=()), *cause.causes]
    for at in unread:
        if never_raised := EXCEPTION.match(lines[at]):
            return [_bare(never_raised, [lines[later] for later in range(at + 1, link)])]
    return []


def _bare(raised: re.Match[str], detail: list[str]) -> Problem:
    message = message_of([raised["message"] or "", *detail])
    return Problem(raised["kind"], message, language="python", tool="python")


def _members(lines: _Margin, at: int) -> tuple[list[Problem], int]:
    """Of an exception group, and of the groups in it."""
    inside: list[str | None] = []
    while gutter := _GROUP_GUTTER.match(lines[at]):
        inside.append(None if gutter["rule"] else _flattened(lines[at][gutter.end() :]))
        at += 1
    members = []
    for is_rule, run in groupby(inside, lambda line: line is None):
        member = [line for line in run if line]
        if is_rule or not member:
            continue
        if raised := last_raised(member):
            members.append(replace(raised, causes=()))
        elif bare := EXCEPTION.match(member[0]):
            members.append(_bare(bare, member[1:]))
    return members, at


def _flattened(line: str) -> str:
    return re.sub(r"  \| [ |]*", lambda gutters: " " * len(gutters[0]), line)


def last_raised(lines: list[str]) -> Problem | None:
    """The last traceback of a block. Its message runs to the block's end."""
    block = Output(lines)
    for at, line in enumerate(lines):
        if at >= block.read_to and (start := traceback.start.match(line)):
            block.read_to = traceback.read(block, at, start)
    if not block.found:
        return None
    first, *detail = block.found[-1].message.split("\n")
    rest = [line for line in lines[block.read_to :] if line]
    return replace(block.found[-1], message=message_of([first, *detail, *rest]))


def _doctest(output: Output, at: int, frame: Frame) -> int:
    end = output.until(at + 1, lambda line: line.startswith(("*****", 'File "')))
    message = message_of(output.lines[at + 1 : end])
    output.found.append(
        Problem("DocTestFailure", message, (frame,), (), "python", "python", frame.function)
    )
    return end


@reader(r"(?:FAIL|ERROR): (?P<name>\S++) \((?P<owner>[^\s()]++)\)(?P<subtest> .*)?$")
def unittest_failure(output: Output, at: int, start: re.Match[str]) -> int:
    rule = next((line for line in (at + 1, at + 2) if _RULE.match(output[line])), None)
    if rule is None:
        return 0
    end = output.until(rule + 1, _RULE.match)
    block = Output(output.lines[rule + 1 : end])
    block.lines[block.until(0, {"Stdout:", "Stderr:"}.__contains__) :] = []
    name, owner = start["name"], start["owner"]
    test = owner if owner.endswith(f".{name}") else f"{owner}.{name}"
    problem = last_raised(block.lines) or Problem("", message_of(block.lines), language="python")
    output.found.append(replace(problem, tool="unittest", test=test + (start["subtest"] or "")))
    return end


@reader(r"(?P<subject>[^\s:]++): \((?P<kind>\w++\.[EC]\d{3})\) (?P<message>.+)")
def django_check(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, lambda line: not line.startswith("\t"))
    first = f"{start['subject']}: {start['message']}".removeprefix("?: ")
    message = message_of([first, *output.lines[at + 1 : end]])
    output.found.append(Problem(start["kind"], message, language="python", tool="django"))
    return end


@reader(r"Fatal Python error: (?P<message>.+)")
def crash(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(
        at + 1, lambda line: line and not line.startswith(("  ", "Thr", "Cur", "Sta"))
    )
    threads = Output(output.lines[at + 1 : end])
    top = threads.until(0, lambda line: line.startswith(("Current thread", "Stack ")))
    frames, _ = _frames(_Margin(threads, ""), top + 1)
    output.found.append(
        Problem("FatalError", start["message"], frames[::-1], (), "python", "python")
    )
    return end


READERS = (unittest_failure, traceback, django_check, crash)
