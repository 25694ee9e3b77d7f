"""Leaving a build's progress reports out of its output."""

import re
from itertools import groupby

_PROGRESS = re.compile(
    r"\[(?: *+\d++%|\d++/\d++)\] (?:Building|Built target|Linking|Compiling|Generating) "
    r"|-- (?:Performing Test|Detecting|Looking for|Check (?:for|size of)) "
    r"|checking (?:for|whether|if|how) |  (?:CC|CXX|CCLD|CXXLD|AR|LD) {2,}+\S++$"
    r"| ++(?:Compiling|Downloaded) \S++ v\d"
    r"| *+(?:Start ++\d++: |\d++/\d++ Test ++#\d++: \S++ \.*+ ++Passed )|\S++:\d++:\w++:PASS$"
)
_SHORTEST = 6
LEFT_OUT = "lines of progress left out]"


def without_progress(output: str) -> str:
    """The last line of each run stays: it says what the next line is about."""
    kept: list[str] = []
    for is_progress, run in groupby(output.split("\n"), lambda line: bool(_PROGRESS.match(line))):
        lines = list(run)
        is_long = is_progress and len(lines) >= _SHORTEST
        kept += [f"[{len(lines) - 1:,} {LEFT_OUT}", lines[-1]] if is_long else lines
    return "\n".join(kept)
