"""For unknown tools: a line that calls itself an error, and any place near it."""

import re

from backtrail.problems.messages import message_of
from backtrail.problems.output import DRIVE, NUMBER, Output, frame_of, indentation, reader
from backtrail.problems.readers.diagnostics import language_of
from backtrail.protocol.problems import Problem

_PLACE = re.compile(
    rf"(?<![^\s(\['\"`])(?!\w++://(?<!file://))(?P<file>{DRIVE}[\w./\\@~-]{{1,300}}+)"
    rf"(?<![\d.]\.\d)['\"`]?(?::|\(|,? (?:at |on )?line )(?P<line>{NUMBER})"
    rf"(?:(?::|,|,? col(?:umn)? )(?P<column>{NUMBER}))?"
)
_FILE = re.compile(r"\.(?!(?:com|org|net|io|dev|local|internal|test|invalid)$)[A-Za-z]\w{0,9}$")
_POINTER = re.compile(r"[\W_]*+(?:(?i:at|in|on|file|location):? |$)|[\W_]*+\S++$")


@reader(
    r"(?:[│\s]{0,4}|[\w./+-]++(?:\[\d++\])?: |CMake |\*\* )"
    r"(?:(?:(?i:(?:fatal |parse |syntax )?error|fatal)"
    r"(?:\[(?P<code>[^\]]++)\]| (?P<number>[A-Z]++\d++))?"
    r"|(?P<name>[\w.]++(?:(?<=Error)|(?<=Exception))))(?::(?: |$)| (?=(?:in|at|on) ))"
    r"|\[(?i:error)\] |\*\*\* (?=No rule))(?P<message>.*)"
)
def error(output: Output, at: int, start: re.Match[str]) -> int:
    depth = indentation(output[at])
    # It claims only its own line: a stack or an arrow below may yet make more of it.
    below = Output(output.lines[at + 1 : at + 41])
    detail = below.lines[: below.until(0, lambda line: indentation(line) <= depth)]
    kind = start["code"] or start["number"] or start["name"] or ""
    pointers = [line for line in below.lines[:2] if _POINTER.match(line)]
    places = (found for line in [start["message"], *pointers] for found in _PLACE.finditer(line))
    found = next((found for found in places if _FILE.search(found["file"])), None)
    message = message_of([start["message"], *detail])
    if found:
        output.guessed.append(
            Problem(kind, message, (frame_of(found),), (), language_of(found["file"]))
        )
    elif kind or message:
        output.guessed.append(Problem(kind, message))
    return 0


READERS = (error,)
