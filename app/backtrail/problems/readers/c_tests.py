"""Test runners of C and C++ projects: Unity, and CTest around any test program."""

import re

from backtrail.problems.output import NUMBER, PATH, Output, frame_of, reader
from backtrail.protocol.problems import Problem

_CTEST_ROW = re.compile(r"\s*+\d++/\d++ Test ++#\d++: |\s++Start ++\d++: |\d++% tests passed, ")


@reader(rf"{PATH}:(?P<line>{NUMBER}):(?P<test>\w++(?:\(.*?\))?):FAIL(?:: ?(?P<message>.*))?$")
def unity(output: Output, at: int, start: re.Match[str]) -> int:
    message, test = start["message"] or "failed", start["test"]
    output.found.append(Problem("", message, (frame_of(start),), (), "c", "unity", test))
    return at + 1


@reader(
    r"\s*+\d++/\d++ Test ++#\d++: (?P<test>\S++) \.*+ *+(?:\*\*\*|(?=\w++ aborted))"
    r"(?!Skipped|Not Run \(Disabled)(?P<ending>\S.*) [\d.]++ sec$"
)
def ctest(output: Output, at: int, start: re.Match[str]) -> int:
    """It names only the program, so it counts only if that program's own output gives no error."""
    from backtrail.problems.parsing import read  # which needs the readers

    end = output.until(at + 1, _CTEST_ROW.match)
    ending = " ".join(start["ending"].split())
    failed = Problem("", ending, tool="ctest", test=start["test"])
    output.found += read(output.lines[at + 1 : end]).found or [failed]
    return end


READERS = (unity, ctest)
