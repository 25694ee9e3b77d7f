"""The different, equally short accounts of one change, which repeated lines allow."""

from collections.abc import Iterator
from itertools import islice

from backtrail.edits.align import Span, between, compare, earliest, latest, settle

_SEARCHED_PAIRS = 2_500
_MOST_PATHS = 200
_MOST_ACCOUNTS = 24


def likely_alignments(old: list[str], new: list[str]) -> list[list[Span]]:
    """The accounts that comparing from either end and either side finds: the outermost ones."""
    return _settled(old, new, _from_each_corner(old, new))


def alignments(old: list[str], new: list[str]) -> list[list[Span]]:
    """The likely accounts first, then all the others if the texts are small enough to search."""
    found = _from_each_corner(old, new)
    if len(old) * len(new) <= _SEARCHED_PAIRS:
        found += islice(_shortest(old, new), _MOST_PATHS)
    return _settled(old, new, found)[:_MOST_ACCOUNTS]


def _settled(old: list[str], new: list[str], found: list[list[Span]]) -> list[list[Span]]:
    accounts = (
        tuple(settle(old, new, spans, border))
        for spans in dict.fromkeys(map(tuple, found))
        for border in (latest, earliest)
    )
    return [list(spans) for spans in dict.fromkeys(accounts)]


def _from_each_corner(old: list[str], new: list[str]) -> list[list[Span]]:
    def from_both_sides(a: list[str], b: list[str]) -> list[list[Span]]:
        return [compare(a, b), [Span(*span[2:], *span[:2]) for span in compare(b, a)]]

    def mirrored(span: Span) -> Span:
        n, m = len(old), len(new)
        return Span(n - span.stop, n - span.start, m - span.new_stop, m - span.new_start)

    backwards = from_both_sides(old[::-1], new[::-1])
    return from_both_sides(old, new) + [[*map(mirrored, reversed(spans))] for spans in backwards]


def _shortest(old: list[str], new: list[str]) -> Iterator[list[Span]]:
    """Every way to keep as many lines as possible."""
    keepable = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]
    by_rest: dict[int, list[tuple[int, int]]] = {}
    for i in reversed(range(len(old))):
        row, below = keepable[i], keepable[i + 1]
        for j in reversed(range(len(new))):
            if old[i] == new[j]:
                row[j] = below[j + 1] + 1
                by_rest.setdefault(row[j], []).append((i, j))
            else:
                row[j] = max(below[j], row[j + 1])

    def paths(rest: int, after: tuple[int, int]) -> Iterator[list[tuple[int, int]]]:
        if not rest:
            yield []
        for match in by_rest.get(rest, ()):
            if match[0] > after[0] and match[1] > after[1]:
                yield from ([match, *path] for path in paths(rest - 1, match))

    for path in paths(keepable[0][0], (-1, -1)):
        yield between(iter(path), len(old), len(new))
