"""Carry out an edit at a place that `old` quotes loosely: context keeps the file's own lines."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from backtrail.edits.align import differences, unchanged
from backtrail.edits.comments import is_comment
from backtrail.edits.indentation import indent_rule
from backtrail.edits.locate import Fit, Pair
from backtrail.edits.text import indent_of
from backtrail.edits.tokens import STRING

_TOKEN = re.compile(rf"{STRING}|\w+|[-+*/<>=!&|]+|\S")
_TRAILING_COMMA = re.compile(r",(?=[^\S\n]*+\n\s*+[)\]}])")
_NEARBY = 60


class Misfit(Exception):
    """The place is found, but the edit cannot be carried out there with certainty."""


class Replacement(NamedTuple):
    """The file's lines `start:stop` give way to `lines`."""

    start: int
    stop: int
    lines: list[str]


def splice(file: list[str], old: list[str], new: list[str], pairs: list[Pair]) -> list[Replacement]:
    """The replacements that the edit comes to, in order. Raises Misfit."""
    spans = differences(old, new)
    kept = dict(unchanged(spans, len(old)))
    # Context stays as the file has it. Each run of other pairs is replaced as a whole.
    context = [pair for pair in pairs if _is_context(pair, kept)]
    top, bottom = pairs[0].file.start, pairs[-1].file.stop
    starts = [pair.old.start for pair in pairs]
    changes = []
    start, at, new_start = 0, top, 0
    above = None
    for below in [*context, None]:
        stop, file_stop = (below.old.start, below.file.start) if below else (len(old), bottom)
        new_stop = kept[stop] if below else len(new)
        if stop > start or new_stop > new_start:
            run = pairs[bisect_left(starts, start) : bisect_right(starts, stop)]
            run = [pair for pair in run if at <= pair.file.start and pair.file.stop <= file_stop]
            _check_edges(above, below, pairs)
            typed, lines = old[start:stop], new[new_start:new_stop]
            changes.append(Replacement(*_replaced(file, typed, lines, run, at), lines))
        if below:
            start, at, new_start = below.old.stop, below.file.stop, new_stop + len(below.old)
        above = below
    reindent = _reindenter(file, old, new, pairs, [line for c in changes for line in c.lines])
    return [change._replace(lines=[*map(reindent, change.lines)]) for change in changes]


def _is_context(pair: Pair, kept: dict[int, int]) -> bool:
    if not pair.old or any(n not in kept for n in pair.old):
        return False
    return kept[pair.old[-1]] - kept[pair.old[0]] == len(pair.old) - 1


def _check_edges(above: Pair | None, below: Pair | None, pairs: list[Pair]) -> None:
    ends_inside = above is pairs[-1] and above.fit is Fit.PARTIAL
    if ends_inside or (below is pairs[0] and below.fit is Fit.PARTIAL):
        raise Misfit("it quotes only part of the line beside the change")


def _replaced(
    file: list[str], typed: list[str], lines: list[str], run: list[Pair], at: int
) -> tuple[int, int]:
    """Which of the file's lines go. What is deleted must be just what the model saw."""
    if any(pair.fit is Fit.ELIDED and pair.file for pair in run if pair.old) and typed:
        raise Misfit("what it leaves out with `...` would be deleted unseen")
    if any(pair.fit is Fit.SKIPPED for pair in run):
        raise Misfit("it leaves out a comment beside the change")
    quoted = [pair.file for pair in run if pair.old and pair.file]
    if not quoted:
        # Among blank lines that the model did not see, a comment goes with what follows it.
        if run and lines and all(map(is_comment, lines)):
            at = run[-1].file.stop
        return at, at
    start, stop = quoted[0].start, quoted[-1].stop
    if not _same_code(typed, file[start:stop]):
        raise Misfit("a line that it changes is different in the file")
    return start, stop


def _same_code(typed: list[str], real: list[str]) -> bool:
    """Equal but for wrapping and the spaces between tokens."""
    ours, theirs = ("\n".join(lines) for lines in (typed, real))
    if len(typed) != len(real):
        ours, theirs = _TRAILING_COMMA.sub("", ours), _TRAILING_COMMA.sub("", theirs)
    return _TOKEN.findall(ours) == _TOKEN.findall(theirs)


def _reindenter(
    file: list[str], old: list[str], new: list[str], pairs: list[Pair], added: list[str]
) -> Callable[[str], str]:
    seen = [
        (indent_of(old[pair.old[0]]), indent_of(file[pair.file[0]]))
        for pair in pairs
        if pair.fit is Fit.SAME and old[pair.old[0]].strip()
    ]
    top = pairs[0].file.start
    nearby = file[max(top - _NEARBY, 0) : top + _NEARBY]
    pads = [indent_of(line) for line in added if line.strip()]
    typed_tabs, real_tabs = (any(line[:1] == "\t" for line in side) for side in (old, nearby))
    unmeasured = any(pads) and any(map(indent_of, old)) and not any(map(any, seen))
    if unmeasured and typed_tabs != real_tabs:
        raise Misfit("it mistakes tabs and spaces, and does not show how wide a tab is")
    rule = indent_rule(seen, pads, nearby)
    first = ""
    # A quote that begins at the first word of its line: `new` then begins there too.
    bare_start = pairs[0].fit is Fit.SAME and old[0][:1].strip()
    if rule is None and bare_start and all(typed == real for typed, real in seen[1:]):
        rule, first = indent_rule([], pads, nearby), seen[0][1]
    if rule is None:
        raise Misfit("its lines are indented differently from one another in the file")
    leading = new[0] if first and new and new[0] != old[0] else None
    if leading is not None and (indent_of(leading) or new.count(leading) > 1):
        raise Misfit("its first line is indented differently in the file")

    def reindent(line: str) -> str:
        if line == leading:
            return first + line
        if not line.strip():
            return line if rule(line) == line else ""
        pad = rule(indent_of(line))
        if pad is None:
            raise Misfit("it is indented more deeply than the file, and `new` is not")
        return pad + line.lstrip(" \t")

    return reindent
