"""Combine two sides' changes to the same lines, or say where they overlap."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import product
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from backtrail.edits.align import Span, between, in_place, unchanged
from backtrail.edits.alignments import alignments, likely_alignments
from backtrail.edits.text import has_words

_PAIRS_TRIED = 10_000
_COMPARED = 300
_LONG_RUN = 8


class Contact(IntEnum):
    """How close the two sides' changes came."""

    APART = 0
    NEIGHBOURS = 1
    OVERLAP = 2
    AMBIGUOUS = 3


class Part(NamedTuple):
    """A stretch of the result. `mine` and `theirs` differ only where it is a conflict."""

    mine: list[str]
    theirs: list[str]
    base: list[str]
    contact: Contact = Contact.APART
    line: int = 0  # Where a conflict begins in mine, from 0.


class _Change(NamedTuple):
    start: int
    stop: int
    lines: tuple[str, ...]
    by_me: bool


def merge_lines(base: list[str], mine: list[str], theirs: list[str]) -> list[Part]:
    """Split at the lines that certainly stayed on both sides, and merge what lies between."""
    in_mine, in_theirs = _certain(base, mine), _certain(base, theirs)
    stayed = {n for n in in_mine if n in in_theirs}
    # A repeated line at the edge of a change may belong to it in some account not yet seen.
    repeated = {line for side in (base, mine, theirs) for line, n in Counter(side).items() if n > 1}

    def is_inner(n: int) -> bool:
        return all(side.get(n - 1, -2) + 2 == side.get(n + 1) for side in (in_mine, in_theirs))

    kept = [n for n in sorted(stayed) if base[n] not in repeated or is_inner(n)]
    parts = []
    start = my_start = their_start = shown = 0
    for n in [*kept, len(base)]:
        my_stop, their_stop = in_mine.get(n, len(mine)), in_theirs.get(n, len(theirs))
        if (n, my_stop, their_stop) != (start, my_start, their_start):
            parts.append(_agreed(base[shown:start]))
            region = base[start:n], mine[my_start:my_stop], theirs[their_start:their_stop]
            parts += (part._replace(line=part.line + my_start) for part in _merge_region(*region))
            shown = n
        start, my_start, their_start = n + 1, my_stop + 1, their_stop + 1
    return [*parts, _agreed(base[shown:])]


def _certain(base: list[str], side: list[str]) -> dict[int, int]:
    """Where each line of `base` went, for the lines on which the alignments agree."""
    first, *others = likely_alignments(base, side)
    places = dict(unchanged(first, len(base)))
    for other in others:
        places = {n: to for n, to in unchanged(other, len(base)) if places.get(n) == to}
    return places


def _agreed(lines: list[str], contact: Contact = Contact.APART) -> Part:
    return Part(lines, lines, lines, contact)


def _merge_region(base: list[str], mine: list[str], theirs: list[str]) -> list[Part]:
    """Merge under every fair account of what each side did. They must all give one result."""
    if theirs in (base, mine):
        return [_agreed(mine)]
    if mine == base:
        return [_agreed(theirs)]
    my_accounts, their_accounts = alignments(base, mine), alignments(base, theirs)
    overwritten = in_place(base, mine, my_accounts[0]), in_place(base, theirs, their_accounts[0])
    if overwritten[0] and overwritten[1] and _is_one_run(base, mine, theirs):
        my_accounts, their_accounts = [overwritten[0]], [overwritten[1]]
    for split in (False, True):
        mine_as = [_changes(base, mine, spans, True, split) for spans in my_accounts]
        theirs_as = [_changes(base, theirs, spans, False, split) for spans in their_accounts]
        accounts = list(product(mine_as, theirs_as))
        outcomes = [_combine(base, ours + others) for ours, others in accounts]
        clean = [parts for parts in outcomes if all(p.contact < Contact.OVERLAP for p in parts)]
        results = {tuple(line for part in parts for line in part.mine) for parts in clean}
        if not results:
            continue
        failed = (
            pair for pair, parts in zip(accounts, outcomes, strict=True) if parts not in clean
        )
        if len(results) > 1 or any(_both_rewrite(base, *pair) for pair in failed):
            return [Part(mine, theirs, base, Contact.AMBIGUOUS)]
        contact = min(max(part.contact for part in parts) for parts in clean)
        return [_agreed(list(results.pop()), contact)]
    return outcomes[0]


def _is_one_run(base: list[str], mine: list[str], theirs: list[str]) -> bool:
    """Whether all that stayed in place is many copies of a line, so only position tells."""
    stayed = [a for a, b, c in zip(base, mine, theirs, strict=True) if a == b == c]
    return len(stayed) >= _LONG_RUN and len(set(stayed)) == 1


def _both_rewrite(base: list[str], mine: list[_Change], theirs: list[_Change]) -> bool:
    """Whether both took the same telling line. A blank or a brace can be told either way."""
    times = Counter(change[:3] for change in mine + theirs)
    ours, others = (
        {n for change in side if times[change[:3]] == 1 for n in range(change.start, change.stop)}
        for side in (mine, theirs)
    )
    return any(has_words(base[n]) for n in ours & others)


def _changes(
    base: list[str], side: list[str], spans: Sequence[Span], by_me: bool, split: bool
) -> list[_Change]:
    changes = []
    for start, stop, new_start, new_stop in spans:
        old, new = base[start:stop], side[new_start:new_stop]
        for piece in _line_by_line(old, new) if split else [Span(0, len(old), 0, len(new))]:
            lines = tuple(new[piece.new_start : piece.new_stop])
            changes.append(_Change(start + piece.start, start + piece.stop, lines, by_me))
    return changes


def _line_by_line(old: list[str], new: list[str]) -> list[Span]:
    """One change as several, where its lines are plainly edited versions of each other."""
    pairs: list[tuple[int, int]] = []
    if len(old) * len(new) <= _PAIRS_TRIED:
        old, new = ([line[:_COMPARED] for line in side] for side in (old, new))
        scores = [(-ratio(a, b), i, j) for i, a in enumerate(old) for j, b in enumerate(new)]
        for _, i, j in sorted(score for score in scores if score[0] <= -60):
            if all((i - row) * (j - column) > 0 for row, column in pairs):
                pairs.append((i, j))
    pieces = [Span(i, i + 1, j, j + 1) for i, j in pairs]
    return sorted(pieces + between(iter(sorted(pairs)), len(old), len(new)))


def _combine(base: list[str], changes: list[_Change]) -> list[Part]:
    parts: list[Part] = []
    done = shift = 0
    previous: list[_Change] = []
    for group in _groups(changes):
        start, stop = group[0].start, max(change.stop for change in group)
        mine, theirs = (_applied(base, start, stop, group, by_me) for by_me in (True, False))
        sides = {change.by_me for change in group}
        touches = start == done and any({change.by_me} != sides for change in previous)
        contact = Contact.NEIGHBOURS if touches or len(sides) == 2 else Contact.APART
        parts.append(_agreed(base[done:start]))
        if len(sides) == 1 or mine == theirs:
            parts.append(_agreed(mine if True in sides else theirs, contact))
        elif not any(change.lines for change in group):
            parts.append(_agreed([], contact))
        else:
            parts.append(Part(mine, theirs, base[start:stop], Contact.OVERLAP, start + shift))
        shift += len(mine) - (stop - start)
        done, previous = stop, group
    return [*parts, _agreed(base[done:])]


def _groups(changes: list[_Change]) -> Iterator[list[_Change]]:
    """The changes in order, with those that cannot be applied one after the other together."""
    group: list[_Change] = []
    stop = 0
    for change in sorted(changes):
        if group and change.start >= stop and not _entangled(group[-1], change):
            yield group
            group = []
        group.append(change)
        stop = max(stop, change.stop)
    if group:
        yield group


def _entangled(first: _Change, second: _Change) -> bool:
    """Whether touching changes have no known order, or would each add the same line."""
    if first.by_me == second.by_me or first.stop != second.start:
        return False
    if first.start == second.stop:
        return True
    return any(map(has_words, set(first.lines) & set(second.lines)))


def _applied(
    base: list[str], start: int, stop: int, group: list[_Change], by_me: bool
) -> list[str]:
    lines: list[str] = []
    for change in group:
        if change.by_me == by_me:
            lines += [*base[start : change.start], *change.lines]
            start = change.stop
    return lines + base[start:stop]
