"""Leaving progress reports, long lists of passing tests and libraries' frames out of an output."""

import re
from itertools import groupby

_PROGRESS = re.compile(
    r"\[(?: *+\d++%|\d++/\d++)\] (?:Building|Built target|Linking|Compiling|Generating) "
    r"|-- (?:Performing Test|Detecting|Looking for|Check (?:for|size of)) "
    r"|checking (?:for|whether|if|how) |  (?:CC|CXX|CCLD|CXXLD|AR|LD) {2,}+\S++$"
    r"| ++(?:Compiling|Downloaded) \S++ v\d"
    r"| *+(?:Start ++\d++: |\d++/\d++ Test ++#\d++: \S++ \.*+ ++Passed )|[^\s:]++:\d++:\w++:PASS$"
)
_PASSED = re.compile(
    r" ++[✔✓√] |[^\s:]++::.* PASSED *+(?:\[ *+\d++%\])?$"
    r"|test\S*+ .* \.\.\. ok$| *+--- PASS: |=== RUN "
)
# Parallel jobs write into each other's lines, and a failure may be indented like a heading.
_COMPLAINT = re.compile(r"(?i)(?:error|warning): |undefined reference")
_NO_HEADING = re.compile(r"(?i)fail|error|warn|exception|[✗✘✖✕×❯●]|^ *+(?:\d++\)|at|not ok) ")
_LIBRARY_FRAME = re.compile(r" ++at .*?(?:node_modules[/\\]|\bnode:)")
_SHORTEST, _MOST_PASSED = 6, 30


def without_progress(output: str) -> str:
    """The last line of each run stays: it says what the next line is about."""
    kept: list[str] = []
    every = _with_short_stacks(output.split("\n"))
    passed = _passed(every)
    for is_progress, run in groupby(
        enumerate(every), lambda each: each[0] in passed or _is_progress(each[1])
    ):
        lines = [line for _, line in run]
        is_long = is_progress and len(lines) >= _SHORTEST
        gap = f"[{len(lines) - 1:,} lines of progress left out]"
        kept += [gap, lines[-1]] if is_long else lines
    return "\n".join(kept)


def _is_progress(line: str) -> bool:
    return bool(_PROGRESS.match(line)) and not _COMPLAINT.search(line)


def _with_short_stacks(lines: list[str]) -> list[str]:
    """Of a long run of Node's and libraries' frames, the one that threw stays."""
    kept: list[str] = []
    for is_library, run in groupby(lines, lambda line: bool(_LIBRARY_FRAME.match(line))):
        first, *rest = run
        is_long = is_library and len(rest) >= _SHORTEST
        kept += [first, f"[{len(rest):,} library frames left out]"] if is_long else [first, *rest]
    return kept


def _passed(lines: list[str]) -> set[int]:
    """The lines of passing tests, with the headings and gaps above them. None, if they are few."""
    tests = {number for number, line in enumerate(lines) if _PASSED.match(line)}
    if len(tests) <= _MOST_PASSED:
        return set()
    found, below = set(tests), 0  # the depth of the line below, if that is left out
    for number, line in reversed(list(enumerate(lines))):
        depth = len(line) - len(line.lstrip())
        if number in tests or (0 < depth < below and not _NO_HEADING.search(line)):
            found.add(number)
            below = depth
        elif below and not line:
            found.add(number)
        else:
            below = 0
    return found
