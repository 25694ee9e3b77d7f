"""Problems as a model reads them: short, and with the code that they point at."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from textwrap import indent

from msgspec.structs import replace

from backtrail.problems.messages import first_line, hanging, headline
from backtrail.problems.places import is_own, location, place
from backtrail.protocol.problems import Frame, Problem
from backtrail.protocol.value import counted

Source = Callable[[Frame], list[str] | None]

_AROUND = 2  # lines of code on each side of the innermost frame
_OUTERMOST, _INNERMOST = 2, 6  # entries kept of a long stack
_MESSAGE_LINES = 16
_WIDEST = 240
_LAST_LINE = 40  # room for the count of what was left out


def for_model(problems: Iterable[Problem], source: Source, limit: int = 6000) -> str:
    """At most `limit` characters: the first problems in full, then a line each, then a count.

    `source` gives the lines of a frame's file, or None if they may not be shown.
    """
    repeats: dict[Problem, list[Problem]] = {}
    for problem in problems:
        frame = location(problem)
        alike = replace(problem, test="", frames=(frame,), causes=()) if frame else problem
        repeats.setdefault(alike, []).append(problem)
    # One line or one message that fails many times must not crowd out the rest: repeats come last.
    seen = Counter[object]()

    def rank(group: list[Problem]) -> bool:
        first = group[0]
        keys = [(first.kind, each) for each in (location(first) or first, first.message) if each]
        seen.update(keys)
        return any(seen[key] > 1 for key in keys)

    groups, source = sorted(repeats.values(), key=rank), cache(source)
    room, parts, in_full = limit - _LAST_LINE, list[str](), True
    for group in groups:
        if in_full:
            text = "\n".join(_full(group, source)) + "\n"
            last = len(parts) == len(groups) - 1
            spare = room if last else room - limit // 5  # so that later ones are at least named
            text = text if parts else _cut(text, spare - 1)
            in_full = len(text) < spare
        if not in_full:
            text = _brief(group)
        if len(text) >= room:
            break
        parts.append(text)
        room -= len(text) + 1
    if left_out := sum(map(len, groups[len(parts) :])):
        parts.append(f"… and {counted(left_out, 'more problem')}")
    return "\n".join(parts).rstrip()[:limit]


def _cut(text: str, most: int = _WIDEST) -> str:
    return text if len(text) <= most else text[: max(most - 1, 0)] + "…"


def _times(count: int) -> str:
    return f" ({count:,} times)" if count > 1 else ""


def _brief(group: list[Problem]) -> str:
    problem, frame = group[0], location(group[0])
    parts = (problem.test, place(frame) if frame else "", first_line(headline(problem)))
    return _cut(": ".join(filter(None, parts))) + _times(len(group))


def _full(group: list[Problem], source: Source) -> Iterator[str]:
    problem = group[0]
    tests = list(dict.fromkeys(each.test for each in group if each.test))
    if tests:
        more = f" and {len(tests) - 3:,} more" if len(tests) > 3 else ""
        yield f"FAILED {', '.join(map(_cut, tests[:3]))}{more}"
    notes = _times(1 if tests else len(group)) + " (advice only)" * problem.advice
    if problem.kind or problem.message or not tests:
        yield _message(problem, notes)
    yield from _stack(problem, source, _AROUND)
    for cause in problem.causes:
        yield f"  Caused by {hanging(_message(cause))}"
        frame = location(cause)
        for line in _stack(replace(cause, frames=(frame,) if frame else ()), source, 0):
            yield indent(line, "  ")


def _message(problem: Problem, notes: str = "") -> str:
    first, *detail = headline(problem).split("\n")
    if len(detail) > _MESSAGE_LINES:
        detail[_MESSAGE_LINES:] = [f"… {counted(len(detail) - _MESSAGE_LINES, 'more line')}"]
    return hanging("\n".join([_cut(first, 4 * _WIDEST) + notes, *map(_cut, detail)]))


def _stack(problem: Problem, source: Source, around: int) -> list[str]:
    innermost = location(problem)
    entries: list[str] = []
    for own, run in groupby(problem.frames, is_own):
        frames = list(run)
        if not own:
            entries.append(f"  … {counted(len(frames), 'library frame')}, to {_named(frames[-1])}")
            continue
        for frame, same in groupby(frames):
            code = _code(frame, source, around if frame == innermost else 0)
            entries.append("\n".join([f"  {_named(frame)}{_times(len(list(same)))}", *code]))
    if innermost and not is_own(problem.frames[0]):
        del entries[0]  # how the runtime reached the project is of no interest
    if (hidden := len(entries) - _OUTERMOST - _INNERMOST) > 1:
        entries[_OUTERMOST:-_INNERMOST] = [f"  … {hidden:,} more"]
    return entries


def _named(frame: Frame) -> str:
    return _cut(place(frame) + f" in {frame.function}" * bool(frame.function))


def _code(frame: Frame, source: Source, around: int) -> list[str]:
    lines = source(frame) if frame.line else None
    if not lines or not frame.line or frame.line > len(lines):
        return []
    last = min(frame.line + around, len(lines))
    return [
        _cut(f"  {'>' if n == frame.line else ' '} {n:>{len(str(last))}} | {lines[n - 1]}".rstrip())
        for n in range(max(frame.line - around, 1), last + 1)
    ]
