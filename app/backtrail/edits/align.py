"""Where two sequences differ, in bounded time and memory."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import Indel

T = TypeVar("T", bound=Hashable)

# An exact comparison needs a bit for each pair of items: 60 MB at this size.
_EXACT_PAIRS = 22_000**2
_WINDOW = 4_000


class Span(NamedTuple):
    """`old[start:stop]` became `new[new_start:new_stop]`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


# Picks where a run of added or removed items begins, given its size and the equally true starts.
Border = Callable[[Sequence[T], int, Sequence[int]], int]
_Run = tuple[int, int]
_Match = tuple[int, int]


def latest(items: Sequence[Hashable], size: int, starts: Sequence[int]) -> int:
    return starts[-1]


def earliest(items: Sequence[Hashable], size: int, starts: Sequence[int]) -> int:
    return starts[0]


def differences(old: Sequence[T], new: Sequence[T], border: Border[T] = latest) -> list[Span]:
    """What changed, in order, with unchanged items between any two spans."""
    return settle(old, new, compare(old, new), border)


def compare(old: Sequence[T], new: Sequence[T]) -> list[Span]:
    """Some shortest list of changes (a short one, for a huge input), wherever they fall."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    # Items that one side lacks cannot match, and most changes consist of little else.
    codes = dict(zip(dict.fromkeys(old), count()))
    present = set(new)
    rows = [n for n, item in enumerate(old) if item in present]
    columns = [n for n, item in enumerate(new) if item in codes]
    found = _matches([codes[old[n]] for n in rows], [codes[new[n]] for n in columns])
    spans = between(((rows[i], columns[j]) for i, j in found), len(old), len(new))
    return [Span(*(edge + head for edge in span)) for span in spans]


def between(matches: Iterator[_Match], old_size: int, new_size: int) -> list[Span]:
    """The spans that a rising series of matched positions leaves over."""
    spans = []
    start = new_start = 0
    for i, j in chain(matches, [(old_size, new_size)]):
        if i > start or j > new_start:
            spans.append(Span(start, i, new_start, j))
        start, new_start = i + 1, j + 1
    return spans


def unchanged(spans: Sequence[Span], old_size: int) -> Iterator[_Match]:
    """The old and new position of each item outside `spans`."""
    start = new_start = 0
    for span in spans:
        yield from zip(range(start, span.start), count(new_start))
        start, new_start = span.stop, span.new_stop
    yield from zip(range(start, old_size), count(new_start))


def in_place(old: Sequence[T], new: Sequence[T], spans: Sequence[Span]) -> list[Span] | None:
    """The change read as items overwritten where they stand, if that is as short as `spans`."""
    if len(old) != len(new):
        return None
    same = [n for n, item in enumerate(old) if item == new[n]]
    if len(old) - len(same) > sum(span.stop - span.start for span in spans):
        return None
    return between(zip(same, same, strict=True), len(old), len(new))


def settle(
    old: Sequence[T], new: Sequence[T], spans: Sequence[Span], border: Border[T]
) -> list[Span]:
    """Slide changes along repeated items until they join up, or else to where `border` says."""
    removed = [(span.start, span.stop) for span in spans if span.stop > span.start]
    added = [(span.new_start, span.new_stop) for span in spans if span.new_stop > span.new_start]
    removals = _by_rank(_slide(old, removed, _by_rank(added), border))
    additions = _by_rank(_slide(new, added, removals, border))
    settled = []
    gone = come = 0
    for rank in sorted(removals.keys() | additions.keys()):
        start, new_start = rank + gone, rank + come
        gone += removals.get(rank, 0)
        come += additions.get(rank, 0)
        settled.append(Span(start, rank + gone, new_start, rank + come))
    return settled


def _by_rank(runs: Sequence[_Run]) -> dict[int, int]:
    """Each run's size, by how many unchanged items precede it: both sides agree on that."""
    sizes = {}
    changed = 0
    for start, stop in runs:
        sizes[start - changed] = stop - start
        changed += stop - start
    return sizes


def _slide(
    items: Sequence[T], runs: Sequence[_Run], opposite: dict[int, int], border: Border[T]
) -> list[_Run]:
    done: list[_Run] = []
    waiting = deque(runs)
    changed = 0
    while waiting:
        start, stop = waiting.popleft()
        size, top = 0, start
        while size != stop - start:  # A run that has swallowed another may slide further.
            size = stop - start
            while start and items[start - 1] == items[stop - 1]:
                start, stop = start - 1, stop - 1
                if done and done[-1][1] == start:
                    changed -= start - done[-1][0]
                    start = done.pop()[0]
            top = start
            while stop < len(items) and items[start] == items[stop]:
                start, stop = start + 1, stop + 1
                if waiting and waiting[0][0] == stop:
                    stop = waiting.popleft()[1]
        if top < start:
            starts = range(top, start + 1)
            start = border(items, size, [n for n in starts if n - changed in opposite] or starts)
        done.append((start, start + size))
        changed += size
    return done


def _shared(old: Sequence[T], new: Sequence[T]) -> int:
    """The length of the common beginning."""
    size, step = 0, 1024
    while step:
        piece = old[size : size + step]
        if len(piece) == step and piece == new[size : size + step]:
            size += step
        else:
            step //= 4
    return size


def _matches(old: list[int], new: list[int]) -> Iterator[_Match]:
    if len(old) * len(new) <= _EXACT_PAIRS:
        yield from _exact_matches(old, new)
        return
    start = new_start = 0
    for i, j in [*_anchors(old, new), (len(old), len(new))]:
        if i > start and j > new_start:
            for row, column in _windowed_matches(old[start:i], new[new_start:j]):
                yield start + row, new_start + column
        if i < len(old):
            yield i, j
        start, new_start = i + 1, j + 1


def _exact_matches(old: list[int], new: list[int]) -> Iterator[_Match]:
    for tag, start, stop, new_start, _ in Indel.opcodes(old, new).as_list():
        if tag == "equal":
            yield from zip(range(start, stop), count(new_start))


def _windowed_matches(old: list[int], new: list[int]) -> Iterator[_Match]:
    """Compare a window at a time, trusting only its first half, which saw what follows it."""
    i = j = 0
    while i < len(old) and j < len(new):
        last = i + _WINDOW >= len(old) and j + _WINDOW >= len(new)
        found = list(_exact_matches(old[i : i + _WINDOW], new[j : j + _WINDOW]))
        trusted = found if last else found[: len(found) // 2 + 1]
        yield from ((i + row, j + column) for row, column in trusted)
        if last:
            return
        row, column = trusted[-1] if trusted else (0, 0)
        if max(row, column) < _WINDOW // 8:  # Too little in common to be worth a slow crawl.
            row = column = _WINDOW // 2
        i, j = i + row + 1, j + column + 1


def _anchors(old: list[int], new: list[int]) -> list[_Match]:
    """The longest series, in the same order on both sides, of items that each has just once."""
    in_old, in_new = Counter(old), Counter(new)
    columns = {item: j for j, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    pairs = [(i, columns[item]) for i, item in enumerate(old) if item in columns]
    lowest_ends: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(lowest_ends, j)
        lowest_ends[length : length + 1] = [j]
        lengths.append(length)
    series: list[_Match] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(lowest_ends) - len(series) - 1:
            series.append(pair)
    return series[::-1]
