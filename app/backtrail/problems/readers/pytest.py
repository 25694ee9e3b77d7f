"""pytest's report, in each of its traceback styles."""

import re
from collections import defaultdict, deque
from textwrap import dedent

from msgspec.structs import replace

from backtrail.problems.messages import message_of
from backtrail.problems.output import MOST_CAUSES, NUMBER, PATH, Output, frame_of, reader
from backtrail.problems.readers.python import CHAINED, EXCEPTION, last_raised
from backtrail.protocol.problems import Frame, Problem

_TITLE = r"_++ (?!_ )(?P<title>.+) _++$"
_BANNER = r"=++ .+ =++$|!{3,}+ .+ !++$"
_BLOCK_END = re.compile(f"{_TITLE}|{_BANNER}")
_CAPTURED = re.compile(r"-++ (?:Captured|generated|coverage)")
_PLACE = re.compile(
    rf"(?!E |>){PATH}:(?P<line>{NUMBER})(?::(?: in (?P<function>\S+)| (?P<said>.*))?)?$"
)
_DEFINITION = re.compile(r"[>\s]\s*+(?:async )?def (\w+)")
_STAGE = re.compile(r"ERROR (?:at \w+ of|collecting) |\[doctest\] ")
_NODE = r"(?P<node>[^\s:][^:]{0,400}?\.(?:py|rst|txt|md)(?:::[^\s\[]++(?:\[.*?\](?= |$))?)?)"
_UNNAMED = "?"  # starts the `test` of a failure until `with_node_ids` has found its id


@reader(_TITLE)
def failure(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, _BLOCK_END.match)
    block = Output(output.lines[at + 1 : end])
    captured = block.until(0, _CAPTURED.match)
    problem = _raised(block.lines[:captured])
    if problem:
        test = _UNNAMED + _STAGE.sub("", start["title"], 1)
        output.found.append(replace(problem, tool="pytest", test=test))
    return end if problem or captured < len(block.lines) else 0


@reader(r"(?:ImportError|ConftestImportFailure) while loading conftest ")
def broken_conftest(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, lambda line: not line or line.startswith("E "))
    end = output.until(end, lambda line: line[:2].rstrip() != "E")
    output.found.extend(filter(None, [_raised(output.lines[at + 1 : end])]))
    return end


@reader(r"=++ (?:XFAILURES|PASSES|XPASSES|warnings summary) =++$")
def harmless(output: Output, at: int, start: re.Match[str]) -> int:
    return output.until(at + 1, re.compile(rf"{_BANNER}|-- Docs: |\d++ (?:passed|failed)").match)


@reader(r"=++ FAILURES =++$")
def one_line_failures(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, _BLOCK_END.match)
    for line in output.lines[at + 1 : end]:
        if (found := _PLACE.match(line)) and found["said"] and found["file"].endswith(".py"):
            output.found.append(_problem([found["said"]], (frame_of(found),), _UNNAMED))
    return end


@reader(rf"(?:\[gw\d++\] (?:\[ *+\d++%\] )?)?(?:FAILED|ERROR) {_NODE}(?: - (?P<said>.*))?$")
def summary(output: Output, at: int, start: re.Match[str]) -> int:
    output.found.append(_problem([start["said"] or ""], (), start["node"]))
    return at + 1


@reader(r"(?P<node>[^\s:]++::.+) (?:FAILED|ERROR)(?: ++\[[ \d/%]++\])?$")
def progress(output: Output, at: int, start: re.Match[str]) -> int:
    output.found.append(_problem([""], (), start["node"]))
    return at + 1


def _problem(said: list[str], frames: tuple[Frame, ...], test: str = "", kind: str = "") -> Problem:
    first, *detail = said
    if first.startswith("assert "):
        kind = "AssertionError"
    elif raised := EXCEPTION.match(first):
        kind, first = raised["kind"], raised["message"] or ""
    return Problem(kind, message_of([first, *detail]), frames, (), "python", "pytest", test)


def _raised(lines: list[str]) -> Problem | None:
    if not any(line.startswith("E ") for line in lines) and (native := last_raised(lines)):
        return native
    parts: list[list[str]] = [[]]
    for line in lines:
        if CHAINED.match(line):
            parts.append([])
        else:
            parts[-1].append(line)
    last, *causes = (_exception(part) for part in reversed(parts))
    return last and replace(last, causes=tuple(filter(None, causes))[:MOST_CAUSES])


def _exception(lines: list[str]) -> Problem | None:
    frames: list[Frame] = []
    said, function, code, kind = list[str](), "", "", ""
    for at, line in enumerate(lines):
        if line == "E" or line.startswith("E "):
            said.append(line[1:])
        elif found := _PLACE.match(line) or _FIXTURE_USER.match(line):
            if " = " in found["file"]:  # an argument's value
                continue
            if found["function"]:  # the short style, where the code follows
                function, code = found["function"], "".join(lines[at + 1 : at + 2])
                code = code.strip() if code.startswith(" ") else ""
            if found["said"] is not None or found["function"] or not said or line.endswith(":"):
                frames.append(replace(frame_of(found), function=function, code=code))
            kind, function, code = found["said"] or "", "", ""
        elif not function and (defined := _DEFINITION.match(line)):
            function = defined[1]
        elif line.startswith("> "):
            code = line[1:].strip()
    if not said:
        # Doctests and `pytest.fail(pytrace=False)` have no marked lines.
        text = [line for line in lines if not (_PLACE.match(line) or line[:3].isdigit())]
        return Problem(kind, message_of(text), tuple(frames), (), "python") if kind else None
    if said[0].lstrip().startswith('File "') and (syntax := last_raised(_dedented(said))):
        return replace(syntax, frames=(*frames, *syntax.frames))
    return _problem(_dedented(said), tuple(frames), kind=kind if kind.isidentifier() else "Error")


_FIXTURE_USER = re.compile(rf"file (?P<file>.+), line (?P<line>{NUMBER})(?P<function>)(?P<said>)$")


def _dedented(lines: list[str]) -> list[str]:
    return dedent("\n".join(lines)).split("\n")


def with_node_ids(problems: list[Problem]) -> list[Problem]:
    """Name each failure as the summary does. Its own heading leaves the file out."""
    nodes = [p.test for p in problems if p.tool == "pytest" and p.test[:1] not in ("", _UNNAMED)]
    by_title: dict[str, deque[str]] = defaultdict(deque)
    for node in dict.fromkeys(nodes):
        name, bracket, parameters = node.partition("[")
        title = (name.partition("::")[2] or name).replace("::", ".")
        by_title[title + bracket + parameters].append(node)
        if "::" in node:
            by_title[""].append(node)
    if len(by_title[""]) > sum(p.test == _UNNAMED for p in problems):
        # The one-line style has no headings, and its failures come before the summary's errors.
        named = {p.test for p in problems if p.frames}
        by_title[""] = deque(n for n in by_title[""] if _UNNAMED + n.split("::")[-1] not in named)

    def node_id(problem: Problem) -> str:
        title = problem.test.removeprefix(_UNNAMED)
        if candidates := by_title[title]:
            return candidates.popleft() if len(candidates) > 1 or not title else candidates[0]
        if not title or not problem.frames or title.endswith(".py"):
            return title
        name, bracket, parameters = title.partition("[")
        file = problem.frames[0].file.replace("\\", "/")
        return f"{file}::{name.replace('.', '::')}{bracket}{parameters}"

    return [
        replace(p, test=node_id(p)) if p.tool == "pytest" and p.test.startswith(_UNNAMED) else p
        for p in problems
    ]


READERS = (harmless, one_line_failures, failure, broken_conftest, summary, progress)
