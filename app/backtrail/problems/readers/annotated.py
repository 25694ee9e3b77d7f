"""A heading, an arrow to the place, and marked source: rustc, Ruff, ty and their like."""

import re

from backtrail.problems.messages import message_of
from backtrail.problems.output import LINE_AND_COLUMN, PATH, Output, frame_of, reader
from backtrail.problems.places import is_own
from backtrail.problems.readers.diagnostics import language_of
from backtrail.protocol.problems import Problem

_ARROW = rf"\s*+(?:-->|┌─|[╭,][─-]\[|:::) ?{PATH}{LINE_AND_COLUMN}"
_HEADING = re.compile(
    r"\s*+(?:(?i:error)(?:\[(?P<code>[^\]]++)\])?:|[×x] |(?P<rule>[A-Z]++\d++)(?= )"
    r"|(?!(?:warning|note|help|info|hint)\b)(?P<name>[a-z][a-z-]++):)"
    r" ?(?:\[\*\] )?(?P<message>.+)"
)
_BODY = re.compile(r"\s*+\d*+\s*+[|│]|\s*+\d++ ++[+~-]|\s++\S|\.\.\.|(?:note|help|info)\b")
_REMARK = re.compile(
    r"\s*+[|│](?:[\s|_/-]*+|\s*+-[^^]*+)\^++[\s^-]*+(\S.*)|\s++= (.+)|((?:note|help): .+)"
)


@reader(_ARROW)
def diagnostic(output: Output, at: int, start: re.Match[str]) -> int:
    end = output.until(at + 1, lambda line: not _BODY.match(line))
    heading = _HEADING.match(output[at - 1])
    if not heading:
        return end
    remarks, frames, primary = [], [frame_of(start)], True
    for line in output.lines[at + 1 : end]:
        primary = primary and not line[:1].isalpha()  # later marks belong to a note's own excerpt
        if (remark := _REMARK.match(line)) and (primary or not remark[1]):
            remarks.append(remark[1] or remark[2] or remark[3])
        elif primary and (user := diagnostic.start.match(line)) and ":::" in line:
            frames.insert(0, frame_of(user))
    frames = frames[-1:] if is_own(frames[-1]) else frames  # in a library macro, keep its user
    language = language_of(frames[-1].file)
    tool = {"rust": "rustc", "python": "ty" if heading["code"] else "ruff"}.get(language, "")
    kind = heading["code"] or heading["rule"] or heading["name"] or ""
    message = message_of([heading["message"], *remarks])
    output.found.append(Problem(kind, message, tuple(frames), (), language, tool))
    return end


@reader(r"\s*+(?:✘|X) \[ERROR\] (?P<message>.+)")
def esbuild(output: Output, at: int, start: re.Match[str]) -> int:
    if not (found := re.match(rf"\s++{PATH}{LINE_AND_COLUMN}:$", output[at + 2])):
        return 0
    frames = (frame_of(found),)
    output.found.append(
        Problem("", start["message"], frames, (), language_of(found["file"]), "esbuild")
    )
    return at + 3


READERS = (diagnostic, esbuild)
