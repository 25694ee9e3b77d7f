"""Refusals that show the model the real text, so that its next try lands."""

from collections import Counter
from collections.abc import Sequence

from rapidfuzz.fuzz import partial_ratio, ratio
from rapidfuzz.process import extract

from backtrail.edits.align import compare
from backtrail.edits.errors import AlreadyApplied, EditRefused
from backtrail.edits.locate import Lines

_MOST_LINES = 40
_WIDEST = 300
_PLACES_NAMED = 10
_PLACES_SHOWN = 3
_LINES_SOUGHT = 6


def ambiguous(file: Sequence[str], places: Sequence[range]) -> EditRefused:
    numbers = ", ".join(str(place.start + 1) for place in places[:_PLACES_NAMED])
    numbers += " and more" if len(places) > _PLACES_NAMED else ""
    shown = (
        _excerpt(file, place.start - 2, place.stop + 2, 14) for place in places[:_PLACES_SHOWN]
    )
    return EditRefused(
        f"`old` matches more than one place, at lines {numbers}. Add neighbouring lines to `old` "
        "and `new` until only one fits.\n\n" + "\n\n".join(shown)
    )


def already_applied(file: Sequence[str], place: range) -> AlreadyApplied:
    return AlreadyApplied(
        f"This edit is already present, at line {place.start + 1}. Nothing was changed.\n\n"
        + _excerpt(file, place.start, place.stop)
    )


def misfit(file: Sequence[str], old: Sequence[str], place: range, reason: str) -> EditRefused:
    return EditRefused(
        f"`old` is nearest to the text at line {place.start + 1}, but {reason}."
        f"{_first_difference(file, old, place)}\nCopy `old` from the file as it is now, without "
        f"the line numbers:\n\n{_excerpt(file, place.start - 1, place.stop + 1)}"
    )


def not_found(file: Lines, quotes: Sequence[Lines]) -> EditRefused:
    """`quotes` are the readings of `old`."""
    score, start, old = max(((*_nearest(file, old), old) for old in quotes), key=lambda x: x[0])
    if not score:
        return EditRefused(
            "`old` is not in the file, and nothing there is like it. Check the path, and read the "
            "file again: it may have changed."
        )
    place = range(max(start, 0), min(start + len(old.texts), len(file.texts)))
    return misfit(file.texts, old.texts, place, "does not match it")


def _nearest(file: Lines, old: Lines) -> tuple[float, int]:
    """The start that most of the longest lines of `old` vote for, and the weight of the vote."""
    votes: Counter[int] = Counter()
    longest = sorted(enumerate(old.keys), key=lambda item: -len(item[1]))[:_LINES_SOUGHT]
    keys = [key[:2000] for key in file.keys]
    for i, key in longest:
        sought = key[:_WIDEST]
        alike = extract(sought, keys, scorer=ratio, score_cutoff=60, limit=8) if key else []
        if key and not alike and len(old.keys) == 1:
            longer = [k if len(k) >= len(sought) else b"" for k in keys]
            alike = extract(sought, longer, scorer=partial_ratio, score_cutoff=75, limit=8)
        for _, score, n in alike:
            votes[n - i] += round(score**2 * len(sought))
    return max(((weight, start) for start, weight in votes.items()), default=(0, 0))


def _first_difference(file: Sequence[str], old: Sequence[str], place: range) -> str:
    real = file[place.start : place.stop]
    for strip in (str.strip, str.rstrip):
        for span in compare([*map(strip, old)], [*map(strip, real)]):
            typed = [line for line in old[span.start : span.stop] if line.strip()]
            rows = [n for n in range(span.new_start, span.new_stop) if real[n].strip()]
            if rows:
                there = f"\nLine {place.start + rows[0] + 1} is: {real[rows[0]][:_WIDEST]}"
                return there + (
                    f"\n`old` has: {typed[0][:_WIDEST]}" if typed else "\n`old` lacks it."
                )
            if typed:
                return f"\nThe file lacks: {typed[0][:_WIDEST]}"
    return ""


def _excerpt(file: Sequence[str], start: int, stop: int, most: int = _MOST_LINES) -> str:
    rows = [
        f"{n + 1:6}\t{file[n][:_WIDEST]}{' [cut]' if len(file[n]) > _WIDEST else ''}"
        for n in range(max(start, 0), min(stop, len(file)))
    ]
    if len(rows) > most:
        rows[most // 2 : -most // 2] = [f"[{len(rows) - most} more lines]"]
    return "\n".join(rows)
