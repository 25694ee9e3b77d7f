"""A model's edit lands exactly, or is refused."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from backtrail.edits import refusals
from backtrail.edits.align import differences
from backtrail.edits.errors import AlreadyApplied, EditRefused
from backtrail.edits.locate import Fit, Lines, Pair, locate
from backtrail.edits.placeholders import refuse_placeholders
from backtrail.edits.readings import Edit, readings
from backtrail.edits.splice import Misfit, Replacement, splice
from backtrail.edits.text import (
    decode,
    has_words,
    is_binary,
    line_end,
    split_lines,
    with_line_feeds,
    without_end,
)

_MOST_PLACES = 10
_INSIDE_WORD = re.compile(r"\w\w")


def apply_edit(before: bytes, old: str, new: str) -> bytes:
    """`before` with the one place that `old` means changed to `new`. Raises EditRefused."""
    if is_binary(before):
        raise EditRefused("This is a binary file, so it has no text to edit.")
    source = decode(before)
    if not old:
        if not source.text:
            return source.encode(new)
        if with_line_feeds(source.text) == with_line_feeds(new):
            raise AlreadyApplied("The file already exists, with just this content.")
        raise EditRefused(
            "An empty `old` creates a file, but this one already has content. Quote the text to "
            "change in `old`; to add lines, quote a neighbouring line and repeat it in `new`."
        )
    # Every line gets an end while the edit is placed, so the last one is not a special case.
    text = with_line_feeds(source.text)
    open_ended = not text.endswith("\n")
    edit = Edit(*(_as_typed(part, source.text) for part in (old, new)))
    if edit.old == edit.new:
        raise EditRefused("`old` and `new` are the same, line ends aside: nothing would change.")
    replacements = _place(text + "\n" * open_ended, edit)
    return source.encode(_replace(source.text, replacements, open_ended))


def rewrite(before: bytes, content: str) -> bytes:
    """`content` as the file's whole new text, in its encoding and with its line ends."""
    if not before or is_binary(before):
        return decode(b"").encode(content)
    source = decode(before)
    content = _as_typed(content, source.text)
    old, new = Lines(with_line_feeds(source.text)).texts, Lines(content).texts
    refuse_placeholders(old, new)
    replacements = _narrowed(0, old, new)
    return source.encode(_replace(source.text, replacements, not content.endswith("\n")))


def _as_typed(part: str, file: str) -> str:
    """Without the file's mark and line ends, which the model may or may not have copied."""
    part = part.removeprefix("\ufeff").replace("\r\n", "\n")
    return part.replace("\r", "\n") if line_end(file) == "\r" else part


def _place(text: str, typed: Edit) -> list[Replacement]:
    if found := list(islice(_occurrences(text, typed.old), _MOST_PLACES + 1)):
        return _place_exactly(text, typed, found)
    file = Lines(text)
    edits = readings(typed)
    matches = [
        (_looseness(file, old, pairs), edit, old, pairs)
        for edit in edits
        for old in [Lines(edit.old)]
        for pairs in islice(locate(file, old), 20 * _MOST_PLACES)
    ]
    if not matches:
        raise _why_absent(text, file, edits)
    closest = min(match[0] for match in matches)
    matches = [match for match in matches if match[0] == closest]
    places = list(dict.fromkeys(_extent(pairs) for *_, pairs in matches))
    if len(places) > 1:
        raise refusals.ambiguous(file.texts, places[:_MOST_PLACES], len(places) > _MOST_PLACES)
    (place,) = places
    _, edit, old, pairs = matches[0]
    new = Lines(edit.new)
    refuse_placeholders(old.texts, new.texts)
    try:
        if len(matches) > 1:
            raise Misfit("it can be read in more than one way")
        _refuse_if_present(file, old, new, place, closest)
        replacements = splice(file.texts, old.texts, new.texts, pairs)
    except Misfit as error:
        raise refusals.misfit(file.texts, old.texts, place, str(error)) from None
    if all(file.texts[start:stop] == lines for start, stop, lines in replacements):
        raise refusals.already_applied(file.texts, place)
    return replacements


def _occurrences(text: str, part: str) -> Iterator[int]:
    """Overlapping ones too: `str.count` would take "aa" to be in "aaa" only once."""
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def _place_exactly(text: str, edit: Edit, found: list[int]) -> list[Replacement]:
    old, new = edit
    places = [_lines_at(text, at, old) for at in found]
    for offset in islice(_occurrences(new, old), _MOST_PLACES):
        # An edit that adds to what it quotes still matches after it has been applied.
        if all(at >= offset and text.startswith(new, at - offset) for at in found):
            raise refusals.already_applied(
                Lines(text).texts, _lines_at(text, found[0] - offset, new)
            )
    if len(found) > 1:
        more = len(places) > _MOST_PLACES
        raise refusals.ambiguous(Lines(text).texts, places[:_MOST_PLACES], more)
    start, stop = found[0], found[0] + len(old)
    if _cuts_word(text, start, stop, edit):
        reason = "it matches only part of a word or number there"
        raise refusals.misfit(Lines(text).texts, Lines(old).texts, places[0], reason)
    top = text.rfind("\n", 0, start) + 1
    bottom = text.find("\n", stop) + 1 or len(text)
    was = Lines(text[top:bottom]).texts
    now = Lines(text[top:start] + new + text[stop:bottom]).texts
    refuse_placeholders(was, now)
    return _narrowed(places[0].start, was, now)


def _cuts_word(text: str, start: int, stop: int, edit: Edit) -> bool:
    """Whether `x = 1` has matched `max = 1` or `x = 10`, which the model cannot have meant."""
    old, new = edit
    if len(old.split()) < 2 or not old.isascii():
        return False
    at_start = start > 0 and _INSIDE_WORD.match(text, start - 1)
    at_end = _INSIDE_WORD.match(text, stop - 1)
    return bool(
        (at_start and ("\n" not in old or old.split()[:1] != new.split()[:1]))
        or (at_end and ("\n" not in old or old.split()[-1:] != new.split()[-1:]))
    )


def _lines_at(text: str, at: int, part: str) -> range:
    start = text.count("\n", 0, at)
    return range(start, start + part.count("\n", 0, -1) + 1)


def _extent(pairs: Sequence[Pair]) -> range:
    return range(pairs[0].file.start, pairs[-1].file.stop)


def _looseness(file: Lines, old: Lines, pairs: Sequence[Pair]) -> int:
    """Coarse on purpose: a slightly closer twin is no evidence of which one was meant."""
    if any(pair.fit in (Fit.RECALLED, Fit.PARTIAL, Fit.SKIPPED) for pair in pairs):
        return 2
    place = _extent(pairs)
    return int(file.texts[place.start : place.stop] != old.texts)


def _refuse_if_present(file: Lines, old: Lines, new: Lines, place: range, looseness: int) -> None:
    """`old` may fit loosely just because the file already holds `new` there."""
    for pairs in islice(locate(file, new), _MOST_PLACES):
        there = _extent(pairs)
        covers = there.start <= place.start and there.stop >= place.stop
        as_close = _looseness(file, new, pairs) <= (1 if old.keys != new.keys else 0)
        if covers and as_close and (there != place or _looseness(file, new, pairs) < looseness):
            raise refusals.already_applied(file.texts, there)


def _why_absent(text: str, file: Lines, edits: Sequence[Edit]) -> EditRefused:
    for old, new in edits:
        # What is left of `old` after a deletion at its edge is there whether or not it was made.
        if not has_words(new) or new.strip() in old:
            continue
        sought = Lines(new)
        places = [
            _extent(pairs)
            for pairs in islice(locate(file, sought), 2)
            if _looseness(file, sought, pairs) < 2
        ] or [_lines_at(text, at, new) for at in islice(_occurrences(text, new), 2) if " " in new]
        if len(places) == 1:
            return refusals.already_applied(file.texts, places[0])
    return refusals.not_found(file, [Lines(edit.old) for edit in edits])


def _narrowed(first: int, old: list[str], new: list[str]) -> list[Replacement]:
    """Only the lines that differ, so that the others keep their own ends."""
    return [
        Replacement(first + span.start, first + span.stop, new[span.new_start : span.new_stop])
        for span in differences(old, new)
    ]


def _replace(text: str, replacements: Sequence[Replacement], open_ended: bool) -> str:
    """New lines end as those they replace, or else as the line above."""
    lines = split_lines(text)
    usual = line_end(text)
    if lines and not lines[-1].endswith(("\n", usual)):
        lines[-1] += line_end(lines[-2]) if len(lines) > 1 else usual
    result: list[str] = []
    done = 0
    for start, stop, new in replacements:
        above = max(start - 1, 0)
        ends = [line_end(line) for line in lines[start:stop] or lines[above : above + 1]] or [usual]
        result += lines[done:start]
        result += (line + ends[min(n, len(ends) - 1)] for n, line in enumerate(new))
        done = stop
    result += lines[done:]
    if open_ended and result:
        result[-1] = without_end(result[-1])
    return "".join(result)
