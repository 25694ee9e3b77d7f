"""The reports of Jest, Vitest, Mocha and Node's own runner, and TAP from any language."""

import re

from msgspec.structs import replace

from backtrail.problems.messages import message_of
from backtrail.problems.output import LINE_AND_COLUMN, Output, frame_of, indentation, reader
from backtrail.problems.places import location
from backtrail.problems.readers.stacks import error_in

_VITEST = re.compile(r" FAIL  (?:\|.+?\| ++)?(?P<test>.+? > .+|.+?(?= \[ .+ \]$))")
_MOCHA = re.compile(r"  \d++\) (.*)")
# Where a compiler that the runner called says that it stopped.
_QUOTED_PLACES = (
    re.compile(rf"(?P<file>\S[^:]*+(?::\\[^:]++)?){LINE_AND_COLUMN}(?: - error|: ERROR)"),
    re.compile(r"(?P<file>(?:/|\w:\\)[^:]++): .* \((?P<line>\d{1,9}):(?P<column>\d{1,9})\)$"),
)


def _report(output: Output, lines: list[str], tool: str, test: str) -> None:
    problem = error_in(lines)
    if not location(problem):
        said = (line.strip().removeprefix("SyntaxError: ") for line in lines)
        places = (found for line in said for p in _QUOTED_PLACES if (found := p.match(line)))
        if found := next(places, None):
            problem = replace(problem, frames=(*problem.frames, frame_of(found)))
    output.found.append(replace(problem, language="javascript", tool=tool, test=test))


@reader(_VITEST.pattern)
def vitest_failure(output: Output, at: int, start: re.Match[str]) -> int:
    top = output.until(at, lambda line: not _VITEST.match(line))  # tests that failed alike
    end = output.until(top, lambda line: line.startswith(("⎯", " FAIL ", " Test Files ")))
    _report(output, output.lines[top:end], "vitest", start["test"])
    for other in filter(None, map(_VITEST.match, output.lines[at + 1 : top])):
        output.found.append(replace(output.found[-1], test=other["test"]))
    return end


@reader(r" ?(?:FAIL|PASS) ++(?P<file>\S.*?\.[cm]?[jt]sx?)(?: \(.*\))?$")
def jest_suite(output: Output, at: int, start: re.Match[str]) -> int:
    output.suite = start["file"].removeprefix("./")
    return at + 1


@reader(r"  console\.\w++$|  ● Console$")
def jest_log(output: Output, at: int, start: re.Match[str]) -> int:
    return output.block_end(at)


@reader(r"std(?:out|err) \| ")
def vitest_log(output: Output, at: int, start: re.Match[str]) -> int:
    return output.until(at, lambda line: not line)


@reader(r"  ● (?P<name>.+)")
def jest_failure(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.block_end(at)
    name = start["name"].removeprefix("Test suite failed to run")
    test = " › ".join(filter(None, (output.suite, name)))
    lines = output.lines[at + 1 : end]
    if not name and "    Details:" in lines:  # after a screen of general advice
        del lines[: lines.index("    Details:") + 1]
    _report(output, lines, "jest", test)
    return end


@reader(r"  \d++ failing$")
def mocha_failures(output: Output, at: int, start: re.Match[str]) -> int:
    at = output.until(at + 1, bool)
    while heading := _MOCHA.match(output[at]):
        # A message's later lines may be unindented, so a failure lasts to the end of its stack.
        end = output.until(at + 1, lambda line: _MOCHA.match(line) or line.startswith("      at "))
        end = output.until(end, lambda line: _MOCHA.match(line) or line[:1].strip())
        block = Output([heading[1], *output.lines[at + 1 : end]])
        top = block.until(0, lambda line: line.endswith(":")) + 1
        test = " › ".join(line.strip() for line in block.lines[:top]).removesuffix(":")
        _report(output, _said_once(block.lines[top:]), "mocha", test)
        at = end
    return at


def _said_once(lines: list[str]) -> list[str]:
    """Mocha prints a message that has changed since it was thrown, and then the first one too."""
    first = lines[0].strip() if lines else ""
    again = (n for n, line in enumerate(lines) if first and line.endswith(f"Error: {first}"))
    return lines[next(again, 0) :]


@reader(r"\s*+✖ (?P<name>.+) \([\d.]++ms\)$")
def node_failure(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.block_end(at)
    lines = list(filter(None, output.lines[at + 1 : end]))
    if lines and "subtest" not in lines[0]:
        _report(output, lines, "node", start["name"])
    return end


@reader(r"\s*+not ok\b(?: \d++)?(?: -)? ?(?P<name>.*)")
def tap_failure(output: Output, at: int, start: re.Match[str]) -> int:
    if re.search(r"# (?:TODO|SKIP)", start["name"], re.IGNORECASE):
        return output.block_end(at)
    end = output.block_end(at) if output[at + 1].strip() == "---" else at + 1
    fields = _fields(output.lines[at + 1 : end])
    if fields.get("failureType") == ["subtestsFailed"]:
        return end
    stack = [f"    at {line.strip().removeprefix('at ')}" for line in fields.get("stack", [])]
    problem = error_in(stack)
    if not location(problem):
        problem = error_in([f"    at {line}" for line in fields.get("location", [])])
    kind = "".join(fields.get("name", ["Error" * bool(problem.frames)]))
    message = message_of(fields.get("error") or fields.get("message") or [])
    test = start["name"] or start[0].strip()
    output.found.append(replace(problem, kind=kind, message=message, tool="tap", test=test))
    return end


def _fields(lines: list[str]) -> dict[str, list[str]]:
    """The top level of a YAML block, each value as its lines."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in filter(None, lines):
        if indentation(line) > indentation(lines[0]):
            value.append(line)
            continue
        key, _, rest = line.strip().partition(": ")
        quoted = rest[:1] in ("'", '"') and rest.endswith(rest[0])
        text = rest[1:-1].replace("\\\\", "\\") if quoted else rest
        value = fields[key] = [] if rest in ("|", "|-", ">", ">-") else [text]
    return fields


READERS = (
    vitest_failure,
    jest_suite,
    jest_log,
    vitest_log,
    jest_failure,
    mocha_failures,
    node_failure,
    tap_failure,
)
