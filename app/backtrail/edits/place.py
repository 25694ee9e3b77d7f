"""A model's edit lands exactly, or is refused."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from backtrail.edits import refusals
from backtrail.edits.align import differences
from backtrail.edits.errors import AlreadyApplied, EditRefused
from backtrail.edits.locate import Lines, Place, locate
from backtrail.edits.placeholders import refuse_placeholders
from backtrail.edits.readings import Edit, readings
from backtrail.edits.splice import Misfit, Replacement, splice
from backtrail.edits.text import (
    decode,
    has_words,
    indent_of,
    is_binary,
    line_end,
    split_lines,
    with_line_feeds,
    without_end,
)

_MOST_PLACES = 50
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
    if found := list(islice(_occurrences(text, typed.old), _MOST_PLACES)):
        return _place_exactly(text, typed, found)
    file = Lines(text)
    edits = readings(typed)
    # The best reading is the one that explains most, but its own twins stay equal.
    candidates = [(edit, places) for edit in edits if (places := _closest(file, edit.old))]
    if not candidates:
        raise _why_absent(text, file, edits)
    candidates.sort(key=_doubt)
    edit, (place, *twins) = candidates[0]
    if twins:
        raise refusals.ambiguous(file.texts, [each.lines for each in (place, *twins)])
    old, new = Lines(edit.old), Lines(edit.new)
    refuse_placeholders(old.texts, new.texts)
    _refuse_if_present(file, old, new, place)
    try:
        if candidates[1:] and _doubt(candidates[1]) == _doubt(candidates[0]):
            raise Misfit("it can be read in more than one way")
        replacements = splice(file.texts, old.texts, new.texts, place.pairs)
    except Misfit as error:
        raise refusals.misfit(file.texts, old.texts, place.lines, str(error)) from None
    if all(file.texts[start:stop] == lines for start, stop, lines in replacements):
        raise refusals.already_applied(file.texts, place.lines)
    return replacements


def _closest(file: Lines, quote: str) -> list[Place]:
    places = list(locate(file, Lines(quote)))
    closest = min((place.looseness for place in places), default=0)
    return [place for place in places if place.looseness == closest]


def _doubt(candidate: tuple[Edit, list[Place]]) -> tuple[int, int]:
    return min((place.looseness, place.guesses) for place in candidate[1])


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
        raise refusals.ambiguous(Lines(text).texts, places)
    start, stop = found[0], found[0] + len(old)
    top = text.rfind("\n", 0, start) + 1
    reason = ""
    if _cuts_word(text, start, stop, edit):
        reason = "it matches only part of a word or number there"
    elif _forgets_indent(text[top:start], edit):
        reason = "it lacks that line's indentation, and so would the lines that `new` adds"
    if reason:
        raise refusals.misfit(Lines(text).texts, Lines(old).texts, places[0], reason)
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


def _forgets_indent(skipped: str, edit: Edit) -> bool:
    """One line still matches without its indentation, but lines added to it would fall out."""
    first, second = [*edit.new.split("\n", 2), ""][:2]
    if not skipped.isspace() or "\n" in edit.old.strip() or not second.strip():
        return False
    depth, next_depth = len(indent_of(first)), len(indent_of(second))
    if first.endswith((":", "{")):
        return depth < next_depth <= depth + len(skipped)
    leaves_block = second.lstrip().startswith(("}", ")", "]", "end")) or second.endswith(":")
    return depth == next_depth and not leaves_block


def _lines_at(text: str, at: int, part: str) -> range:
    start = text.count("\n", 0, at)
    return range(start, start + part.count("\n", 0, -1) + 1)


def _refuse_if_present(file: Lines, old: Lines, new: Lines, place: Place) -> None:
    """`old` may fit loosely just because the file already holds `new` there."""
    for there in locate(file, new):
        covers = there.lines.start <= place.lines.start and there.lines.stop >= place.lines.stop
        fits_better = there.lines != place.lines or there.looseness < place.looseness
        # An edit of spacing alone is present only if the spacing is exactly right.
        present = there.exact or (old.keys != new.keys and not there.guesses)
        if covers and fits_better and present:
            raise refusals.already_applied(file.texts, there.lines)


def _why_absent(text: str, file: Lines, edits: Sequence[Edit]) -> EditRefused:
    for old, new in edits:
        # What is left of `old` after a deletion at its edge is there whether or not it was made.
        if not has_words(new) or new.strip() in old:
            continue
        places = [place.lines for place in _closest(file, new) if not place.guesses]
        if not places and len(new.split()) > 1:
            places = [_lines_at(text, at, new) for at in islice(_occurrences(text, new), 2)]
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
    last = lines[-1] if lines else "\n"
    lacks_end = not last.endswith(("\n", usual))
    if lacks_end:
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
        result[-1] = last if lacks_end and done < len(lines) else without_end(result[-1])
    return "".join(result)
