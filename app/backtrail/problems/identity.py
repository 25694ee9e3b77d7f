"""What stays the same about a problem while the code around it changes."""

import posixpath
import re
from collections.abc import Hashable

from backtrail.problems.messages import first_line
from backtrail.problems.places import location
from backtrail.protocol.problems import Problem

_TEMPORARY = r"(?:/tmp|/var/folders|/temp)/[^\s'\"]*+"
_VOLATILE = re.compile(
    rf"""{_TEMPORARY}
    | \b0x[\da-f]++ | @[\da-f]{{6,}}+\b | \b[\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}}\b
    | \b\d{{4}}-\d\d-\d\d(?:[t\ ][\d:.,]++)? | \b\d\d:\d\d:[\d.,]++
    | (?<![\w.])\d[\d.]*+\ ?(?:[mnµu]?s|secs?|(?:milli)?seconds?)\b
    | \b(?:lines?|col|column|pid|port|process|thread|goroutine)[\ =]\d++
    | \(\d++\ ?[>/]\ ?\d++(?:\ characters)?\) | \b(?:length|complexity)\ of\ \d++
    | (?<=\w)(?::\d++)++ | (?<=\w)\(\d++,\d++\)""",
    re.VERBOSE | re.IGNORECASE,
)


def identity(problem: Problem) -> Hashable:
    """Equal for one error before and after unrelated edits, and for one test however it fails.

    The same mistake made twice in one function has one identity, so compare counts, not sets.
    """
    if problem.test:
        return problem.test
    file = function = ""
    if frame := location(problem):
        file = posixpath.normpath(frame.file.replace("\\", "/"))
        if re.search(_TEMPORARY, file, re.IGNORECASE):
            file = posixpath.basename(file)
        function = re.sub(r"(?<=\$)\d+|(?<=\.func)\d+", "", frame.function)  # numbered closures
    message = _VOLATILE.sub("#", first_line(problem.message).replace("\\", "/"))
    return problem.kind, message, file, function
