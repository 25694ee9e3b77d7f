"""The errors of Ruby, PHP, Perl, Lua and shells."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from backtrail.problems.messages import MOST_LINES, message_of
from backtrail.problems.output import (
    DRIVE,
    MOST_CAUSES,
    NUMBER,
    PATH,
    Output,
    frame_of,
    frames_of,
    reader,
)
from backtrail.protocol.problems import Frame, Problem

_LINE = rf"(?P<line>{NUMBER})"
_RUBY_PLACE = rf"(?P<file><[^>]++>|{DRIVE}[^\s:][^:]*+):{_LINE}:in [`'](?P<function>[^']*+)'"
_RUBY_CALLER = re.compile(rf"\s++from {_RUBY_PLACE}")
_RUBY_ERROR = re.compile(rf"{_RUBY_PLACE}: (?P<message>.*) \((?P<kind>[A-Z][\w:]*+)\)$")
_PHP_THROWN = re.compile(rf"(?s)(?P<kind>[\w\\]++):? ?(?P<message>.*) in {PATH}:{_LINE}$")
_PHP_CALLER = re.compile(rf"#\d++ (?P<file>.+?)\({_LINE}\): (?P<function>[^(]*+)")
_PERL_PLACE = rf" at (?P<file>\S++|[^:]{{1,200}}?\.(?:pl|pm|t)) line {_LINE}"
_PERL_CALLER = re.compile(
    r"(?:\s++(?P<function>[\w:]++).* called|BEGIN failed--compilation aborted"
    rf"|Compilation failed in require){_PERL_PLACE}"
)
# Perl prints a warning just as it does an error, so its common warnings are known by their words.
_PERL_WARNING = re.compile(
    r"(?i)warn|Use of uninit|Useless use|Name \"|Odd number|Wide character|Scalar value|Possible "
    r"|Deep recursion|Subroutine \S+ redefined|.*(?:isn't numeric|masks earlier|deprecated"
    r"|is experimental|on (?:closed|unopened) filehandle|will not stay shared)"
)
_LUA_CALLER = re.compile(rf"\s++{PATH}:{_LINE}: in (?P<function>.+)")


@reader(_RUBY_ERROR.pattern)
def ruby(output: Output, at: int, start: re.Match[str]) -> int:
    errors = []
    while found := _RUBY_ERROR.match(output[at]):
        top = output.until(at + 1, lambda line: not line.startswith("  "))
        for ahead in range(top, top + MOST_LINES):
            if _RUBY_CALLER.match(output[ahead]) or _RUBY_ERROR.match(output[ahead]):
                top = ahead
                break
        end = output.until(top, lambda line: not line.startswith("\t"))
        detail = [n for n in range(at + 1, top) if "^" not in output[n] + output[n + 1]]
        message = message_of([found["message"], *(output[n] for n in detail)])
        frames = (*frames_of(_RUBY_CALLER, output.lines[top:end]), frame_of(found))
        errors.append(Problem(found["kind"], message, frames, (), "ruby", "ruby"))
        at = end
    output.found.append(replace(errors[0], causes=tuple(errors[1 : MOST_CAUSES + 1])))
    return at


@reader(rf"(?P<test>[A-Z][\w:]*+#test_[^\[]*?)(?: \[{PATH}:{_LINE}\])?:$")
def minitest_failure(output: Output, at: int, start: re.Match[str]) -> int:
    if not output[at - 1].endswith(("Failure:", "Error:")):
        return 0
    end = output.until(at + 1, lambda line: not line)
    lines, called = output.lines[at + 1 : end], re.compile(rf"\s++{_RUBY_PLACE}")
    message = message_of(line for line in lines if not called.match(line))
    if start["file"]:
        problem = Problem("Minitest::Assertion", message, (frame_of(start),))
    else:
        kind, _, message = message.partition(": ")
        problem = Problem(kind, message, frames_of(called, lines))
    output.found.append(replace(problem, language="ruby", tool="ruby", test=start["test"]))
    return end


@reader(r"(?:\[[^\]]++\] )*+(?:PHP )?(?P<kind>(?:Fatal|Parse) error): ++(?P<said>.+)")
def php(output: Output, at: int, start: re.Match[str]) -> int:
    if not start["said"].startswith("Uncaught "):
        found = re.match(rf"(?P<message>.+) in (?P<file>.+) on line {_LINE}$", start["said"][-600:])
        if not found:
            return 0
        message = start["said"][: found.end("message") - len(found[0])]
        output.found.append(Problem(start["kind"], message, (frame_of(found),), (), "php", "php"))
        return at + 1
    errors: list[Problem] = []
    said = start["said"].removeprefix("Uncaught ")
    while top := next((n for n in range(at + 1, at + 9) if output[n] == "Stack trace:"), 0):
        at, detail = output.until(top + 1, lambda line: line[:1] != "#"), output.lines[at + 1 : top]
        if thrown := _PHP_THROWN.match("\n".join([said, *detail])):
            callers = frames_of(_PHP_CALLER, output.lines[top + 1 : at])
            frames = _with_callers(frame_of(thrown), callers)
            message = message_of(thrown["message"].split("\n"))
            errors.append(Problem(thrown["kind"], message, frames, (), "php", "php"))
        if not output[at + 1].startswith("Next "):
            break
        at += 1
        said = output[at].removeprefix("Next ")
    if errors:
        output.found.append(replace(errors[-1], causes=tuple(errors[-2::-1][:MOST_CAUSES])))
    return at + (output[at].startswith("  thrown in ") or not top)


def _with_callers(innermost: Frame, calls: Sequence[Frame]) -> tuple[Frame, ...]:
    """PHP and Perl name the function that each line calls, not the one that it is in."""
    names = ["", *(call.function.removeprefix("require") for call in calls)]
    frames = zip((*calls, innermost), names, strict=True)
    return tuple(replace(frame, function=name) for frame, name in frames)


@reader(
    rf"(?=.* line \d)(?P<message>\S.*?){_PERL_PLACE}"
    r"(?:(?:, <.*> \w++ \d++)?\.$|(?P<near>, (?:near|at) .*))"
)
def perl(output: Output, at: int, start: re.Match[str]) -> int:
    if not re.search(r"\.(?:pl|pm|t|cgi|psgi)$|^[^.]*$|/[^.]*$", start["file"][-100:]):
        return 0
    end = output.until(at + 1, lambda line: not _PERL_CALLER.match(line))
    message, test = start["message"] + (start["near"] or ""), ""
    if message.startswith("#"):  # Test::More
        end = output.until(at + 1, lambda line: not line.startswith("#  ") or "Failed test" in line)
        named = re.match(r"#\s++Failed test '(.*)'$", output[at - 1])
        test = named[1] if named else ""
        message = " ".join(
            ["Failed test", *(line[1:].strip() for line in output.lines[at + 1 : end])]
        )
    if not (_PERL_WARNING.match(message) or _PERL_CALLER.match(start[0])):
        frames = _with_callers(frame_of(start), frames_of(_PERL_CALLER, output.lines[at + 1 : end]))
        output.found.append(Problem("", message, frames, (), "perl", "perl", test))
    return end


@reader(rf"(?:\S*[/\\])?lua(?:jit|c)?[\d.]*+(?:exe)?: (?:{PATH}:{_LINE}: )?(?P<message>.*)")
def lua(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, lambda line: not line.startswith(("\t", "  ")))
    message = message_of([start["message"], *output.lines[at + 1 : end]])
    frames: tuple[Frame, ...] = ()
    if output[end] == "stack traceback:":
        top, end = end, output.block_end(end)
        frames = frames_of(_LUA_CALLER, output.lines[top:end])
    if start["file"] and (not frames or replace(frames[-1], function="") != frame_of(start)):
        blamed = frame_of(start)  # `error` may blame a caller
        alike = [n for n, frame in enumerate(frames) if replace(frame, function="") == blamed]
        frames = frames[: alike[-1] + 1] if alike else (blamed,)
    output.found.append(Problem("", message, frames, (), "lua", "lua"))
    return end


@reader(rf"(?:\w++: )?{PATH}: (?:(?:eval: )?line |(?<=\.sh: )){_LINE}: (?P<message>.+)")
def shell(output: Output, at: int, start: re.Match[str]) -> int:
    if not start["message"].startswith(("`", "warning: ")):  # the first echoes the faulty line
        frames = () if re.search(r"(?:^|/)(?:ba|da|z)?sh$", start["file"]) else (frame_of(start),)
        output.found.append(Problem("", start["message"], frames, (), "shell", "shell"))
    return at + 1


READERS = (ruby, minitest_failure, php, lua, shell, perl)
