"""Carry a later reformatting over to the other two versions, so that it is no longer a change."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

from backtrail.edits.align import Span, differences, unchanged
from backtrail.edits.text import has_words, indent_of
from backtrail.edits.tokens import CLOSERS, OPENERS, Dialect, Token, dialect_of, meaning, tokenize

T = TypeVar("T")

_LARGEST = 1_000_000


def in_my_format(base: str, mine: str, theirs: str) -> tuple[str, str] | None:
    """`base` and `theirs` laid out like `mine`. Each is checked to mean just what it did."""
    if max(len(base), len(mine), len(theirs)) > _LARGEST:
        return None
    dialect = dialect_of(max(base, mine, key=len))
    old, ours, others = (tokenize(text, dialect) for text in (base, mine, theirs))
    style = _Style(old, ours)
    if not style.differs:
        return None
    new_base, new_theirs = (_restyled(tokens, style, dialect) for tokens in (old, others))
    return None if new_base is None or new_theirs is None else (new_base, new_theirs)


def _restyled(tokens: list[Token], style: "_Style", dialect: Dialect) -> str | None:
    """A statement that the new layout would alter keeps its old one, and is only indented."""
    spoilt: set[int] = set()
    for _ in range(2):
        text = style.applied_to(tokens, spoilt)
        damage = differences(meaning(tokens), meaning(tokenize(text, dialect)))
        if not damage:
            return text
        spoilt = {n for span in damage for n in range(span.start - 1, span.stop + 1)}
    return None


class _Origin(NamedTuple):
    """Which gap of the base a gap continues, going by the token on its left and on its right."""

    left: int
    right: int


_NONE = -2
_NEW = _Origin(_NONE, _NONE)


class _Style:
    """How the base was laid out anew. Gap `n` is the one before token `n`."""

    def __init__(self, base: list[Token], mine: list[Token]) -> None:
        self.base = base
        places = dict(unchanged(_token_changes(base, mine), len(base)))
        self.spellings = {n: mine[to].text for n, to in places.items()}
        places[-1] = -1
        self.gaps = {n: mine[to] for n, to in places.items() if places.get(n - 1) == to - 1}
        self.indents: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        self.spacings: defaultdict[tuple[str, ...], list[tuple[int, str]]] = defaultdict(list)
        quotes: Counter[tuple[str, str]] = Counter()
        for n, token in enumerate(base[:-1]):
            if n not in places:
                continue
            now = mine[places[n]]
            if "\n" in token.space and "\n" in now.space and "(" not in token.space + now.space:
                self.indents[_indent(token.space)].append((n, _indent(now.space)))
            elif n in self.gaps and not (token.space + now.space).strip(" \t"):
                self.spacings[_context(base, n)].append((n, now.space))
            if token.kind == "string":
                quotes[token.text[0], now.text[0]] += 1
        self.quotes = {a: b for (a, b), times in quotes.items() if times > quotes[a, a]}
        self.differs = any(n in places and mine[places[n]] != token for n, token in enumerate(base))

    def applied_to(self, tokens: list[Token], spoilt: set[int]) -> str:
        spans = _token_changes(self.base, tokens)
        sources = {to: n for n, to in unchanged(spans, len(self.base))}
        origins = {to: _Origin(n, n) for to, n in sources.items()}
        for start, stop, new_start, new_stop in spans:
            origins[new_stop] = _Origin(_NONE, stop)
            origins[new_start] = _Origin(start, stop if new_start == new_stop else _NONE)
        parts = []
        near = 0
        for statement in _statements(tokens):
            spaces, endings = [], []
            for n in statement:
                near = sources.get(n, near)
                spaces.append(self._space(tokens, n, origins.get(n, _NEW), near))
                endings.append(self._ending(tokens, n + 1, origins.get(n + 1, _NEW)))
            unpaired = "".join(spaces).count("(") != "".join(endings).count(")")
            if unpaired or not spoilt.isdisjoint(statement):
                keeps_first = "(" not in spaces[0] + tokens[statement[0]].space
                own = (self._reindented(tokens[n].space, near) for n in statement[keeps_first:])
                spaces[keeps_first:] = own
                endings = [self._ending(tokens, n + 1, _NEW) for n in statement]
            for n, space, ending in zip(statement, spaces, endings, strict=True):
                parts += [space, self._spelling(tokens[n], sources.get(n), space), ending]
        return "".join(parts)

    def _space(self, tokens: list[Token], n: int, origin: _Origin, near: int) -> str:
        context = left, space, right = _context(tokens, n)
        for gap in (origin.right, origin.left):
            if gap not in self.gaps or self.base[gap].space != space:
                continue
            mine, was = self.gaps[gap].space, _context(self.base, gap)
            # A break belongs to the bracket or comma that calls for it, or to the line it begins.
            by_right = gap == origin.right and (right in CLOSERS or "\n" in space)
            by_left = gap == origin.left and (_opens(left) or "(" in mine)
            same_sort = _opens(left) == _opens(was[0]) and (left == "#") == (was[0] == "#")
            same_sort &= (right in CLOSERS) == (was[2] in CLOSERS)
            if was == context or (same_sort and (by_right or by_left)):
                return mine
        if "\n" in space:
            return self._reindented(space, near)
        return _nearest(self.spacings.get(context), near, space)

    def _ending(self, tokens: list[Token], n: int, origin: _Origin) -> str:
        if n == len(tokens):
            return ""
        token = tokens[n]
        for gap in origin:
            if gap not in self.gaps or self.base[gap].ending != token.ending:
                continue
            was = self.base[gap]
            values = {_shape(tokens[n - 1]), _shape(self.base[gap - 1])} <= {"w", *CLOSERS}
            same_end = was.begins_statement == token.begins_statement and (
                token.begins_statement or gap == origin.right
            )
            if same_end and (values or origin.left == origin.right):
                return self.gaps[gap].ending
        return token.ending

    def _reindented(self, space: str, near: int) -> str:
        if "\n" not in space:
            return space
        old = _indent(space)
        if old in self.indents:
            new = _nearest(self.indents[old], near, old)
        else:
            step = min((pad for pad in self.indents if pad), key=len, default="")
            new = old.replace(step, _nearest(self.indents.get(step), near, step)) if step else old
        above, _, line = space.rpartition("\n")
        return f"{above}\n{new}{line.removeprefix(old)}"

    def _spelling(self, token: Token, source: int | None, space: str) -> str:
        text = token.text
        if source in self.spellings and self.base[source].text == text:
            return self.spellings[source]
        if "\n" in text and (token.kind == "comment" or token.begins_statement) and "\n" in space:
            return text.replace("\n" + _indent(token.space), "\n" + _indent(space))
        quote = self.quotes.get(text[:1]) if token.kind == "string" else None
        if quote and not set(text[1:-1]) & set("'\"\\$"):
            return quote + text[1:-1] + quote
        return text


def _statements(tokens: list[Token]) -> Iterator[range]:
    starts = (n for n, token in enumerate(tokens) if n and token.begins_statement)
    return (range(start, stop) for start, stop in pairwise([0, *starts, len(tokens)]))


def _token_changes(old: list[Token], new: list[Token]) -> list[Span]:
    """Whole statements are matched first, so that stray punctuation does not pair up."""
    keys = meaning(old), meaning(new)
    edges = _chunk_edges(old), _chunk_edges(new)
    chunks = [[tuple(k[a:b]) for a, b in pairwise(e)] for k, e in zip(keys, edges, strict=True)]
    spans = []
    for chunk in differences(chunks[0], chunks[1]):
        start, stop = edges[0][chunk.start], edges[0][chunk.stop]
        new_start, new_stop = edges[1][chunk.new_start], edges[1][chunk.new_stop]
        for a, b, c, d in differences(keys[0][start:stop], keys[1][new_start:new_stop]):
            spans.append(Span(start + a, start + b, new_start + c, new_start + d))
    return spans


def _chunk_edges(tokens: list[Token]) -> list[int]:
    """A closing brace goes with the statement before it: alone it would match any other."""
    starts = (s.start for s in _statements(tokens) if s.start and has_words(tokens[s.start].text))
    return [0, *starts, len(tokens) - 1]


def _shape(token: Token) -> str:
    if token.kind == "comment":
        return "#"
    return "w" if token.kind == "string" or has_words(token.text) else token.text


def _context(tokens: list[Token], n: int) -> tuple[str, str, str]:
    return _shape(tokens[n - 1]), tokens[n].space, _shape(tokens[n])


def _opens(shape: str) -> bool:
    return shape in OPENERS or shape == ","


def _indent(space: str) -> str:
    return indent_of(space.rpartition("\n")[2])


def _nearest(examples: list[tuple[int, T]] | None, near: int, default: T) -> T:
    if not examples:
        return default
    at = bisect_left(examples, near, key=lambda example: example[0])
    return min(examples[max(at - 1, 0) : at + 1], key=lambda example: abs(example[0] - near))[1]
