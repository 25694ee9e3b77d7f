"""Find the lines that `old` quotes, when it does not quote them exactly."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extract

from backtrail.edits.comments import is_comment, is_prose, split_comment
from backtrail.edits.errors import EditRefused
from backtrail.edits.placeholders import is_placeholder
from backtrail.edits.text import has_words

_PLAIN = {
    **dict.fromkeys("‘’‚‛“”„‟′″", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys("\u00a0\u2002\u2003\u2009\u200a\u200b\u202f\u3000\ufeff", ""),
    "…": "...",
}
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")
_QUOTES = bytes.maketrans(b"'", b'"')
_WORD = re.compile(r"\w")
_ALIKE = 80
_MOST_STEPS = 300_000
_MOST_ELISIONS = 20


class Fit(Enum):
    """How some lines of `old` answer to some of the file's."""

    SAME = auto()  # But for spacing, wrapping, commas and the kind of quotes or dashes.
    RECALLED = auto()  # A comment or sentence in other words.
    PARTIAL = auto()  # `old` begins or ends inside this line.
    BLANK = auto()  # A blank line that only one of them has.
    SKIPPED = auto()  # A comment that `old` leaves out.
    ELIDED = auto()  # What a "..." stands for.


class Pair(NamedTuple):
    old: range
    file: range
    fit: Fit


class Lines:
    """Lines without their ends, and the keys by which they are compared."""

    def __init__(self, text: str) -> None:
        self.texts = text.removesuffix("\n").split("\n") if text else []
        self.keys = _key(text).split(b"\n")[: len(self.texts)]


def _key(text: str) -> bytes:
    if not text.isascii():
        text = _TYPOGRAPHIC.sub(lambda found: _PLAIN[found[0]], text)
    return text.encode(errors="surrogatepass").translate(_QUOTES, b" \t\r\f,")


class Place(NamedTuple):
    """Somewhere that `old` may mean: its pairs cover all of `old` and of `lines`, in order."""

    pairs: list[Pair]
    lines: range
    exact: bool
    guesses: int

    @property
    def looseness(self) -> int:
        """Coarse on purpose: a slightly closer twin is no evidence of which one was meant."""
        return 2 if self.guesses else int(not self.exact)


def locate(file: Lines, old: Lines) -> Iterator[Place]:
    """The places where at least as many lines surely match as have to be guessed."""
    for pairs in _Search(file, old).places():
        guesses = sum(pair.fit in (Fit.RECALLED, Fit.PARTIAL, Fit.SKIPPED) for pair in pairs)
        sure = sum(has_words(old.texts[n]) for p in pairs if p.fit is Fit.SAME for n in p.old)
        if guesses <= sure:
            start, stop = pairs[0].file.start, pairs[-1].file.stop
            yield Place(pairs, range(start, stop), file.texts[start:stop] == old.texts, guesses)


class _Search:
    def __init__(self, file: Lines, old: Lines) -> None:
        self.file, self.old = file, old
        self.steps = 0
        worded = [n for n, key in enumerate(old.keys) if key]
        self.first, self.last = (worded[0], worded[-1]) if worded else (0, -1)

    def places(self) -> Iterator[list[Pair]]:
        if self.last < 0:
            return
        for at in self._starts(self.first, 0):
            for pairs in self._follow(self.first, at, 0):
                yield self._blanks_above(at) + pairs
        is_quoted = self.old.keys[self.first] in self.file.keys
        if self.first < self.last and not is_quoted and self._elides(self.first):
            for elided, *pairs in self._after_elision(self.first, 0, 1):
                top = elided.file.stop
                yield [Pair(range(elided.old.stop), range(top, top), Fit.ELIDED), *pairs]

    def _elides(self, i: int) -> bool:
        """A worded comment that the file really has is a quotation, whatever it says."""
        line = self.old.texts[i]
        return is_placeholder(line) and not (has_words(line) and self.old.keys[i] in self.file.keys)

    def _blanks_above(self, at: int) -> list[Pair]:
        pairs = []
        for i in reversed(range(self.first)):
            there = at > 0 and not self.file.keys[at - 1]
            pairs.append(
                Pair(range(i, i + 1), range(at - there, at), Fit.SAME if there else Fit.BLANK)
            )
            at -= there
        return pairs[::-1]

    def _starts(self, i: int, lowest: int) -> list[int]:
        """The lines at which line `i` of `old` might begin: a quick sieve for `_follow`."""
        key, keys = self.old.keys[i], self.file.keys
        code = _key(split_comment(self.old.texts[i])[0]) or key
        found = {n for n, k in enumerate(keys) if k and (code in k or key.startswith(k))}
        if is_prose(self.old.texts[i]):
            alike = extract(key, keys, scorer=ratio, score_cutoff=_ALIKE, limit=None)
            found.update(n for _, _, n in alike)
        return sorted(n for n in found if n >= lowest)

    def _follow(self, i: int, at: int, elisions: int) -> Iterator[list[Pair]]:
        """Walk down both texts from here. Only an elision can go on in more than one way."""
        pairs: list[Pair] = []
        while i < len(self.old.keys):
            self.steps += 1
            if self.steps > _MOST_STEPS:
                raise EditRefused(
                    "`old` is not in the file as typed, and the file is too repetitive to look "
                    "for what was meant. Read the lines again and copy them exactly."
                )
            pair = self._pair(i, at)
            if pairs and (pair is None or pair.fit is not Fit.SAME) and self._elides(i):
                if elisions < _MOST_ELISIONS:
                    yield from (pairs + rest for rest in self._after_elision(i, at, elisions + 1))
                return
            if pair is None or not (pairs or (pair.old and pair.file)):
                return
            if pair.fit is Fit.SKIPPED and not self._has_begun(i):
                return
            pairs.append(pair)
            i, at = pair.old.stop, pair.file.stop
        yield pairs

    def _has_begun(self, i: int) -> bool:
        """An empty comment line fits any other above it, so it cannot begin a place alone."""
        return any(has_words(line) or not is_comment(line) for line in self.old.texts[:i])

    def _after_elision(self, i: int, at: int, elisions: int) -> Iterator[list[Pair]]:
        if i == self.last:
            yield [Pair(range(i, len(self.old.keys)), range(at, at), Fit.ELIDED)]
            return
        resume = next(n for n in range(i + 1, self.last + 1) if self.old.keys[n])
        self.steps += len(self.file.keys) // 10
        for start in self._starts(resume, at):
            for rest in self._follow(resume, start, elisions):
                yield [Pair(range(i, resume), range(at, start), Fit.ELIDED), *rest]

    def _pair(self, i: int, at: int) -> Pair | None:
        def taking(typed: int, real: int, fit: Fit) -> Pair:
            return Pair(range(i, i + typed), range(at, at + real), fit)

        key = self.old.keys[i]
        real = self.file.keys[at] if at < len(self.file.keys) else None
        if key == real:
            return taking(1, 1, Fit.SAME)
        if not key:
            return taking(1, 0, Fit.BLANK)
        if real is None:
            return None
        if not real:
            return taking(0, 1, Fit.BLANK)
        if rewrapped := self._rewrapped(i, at):
            return rewrapped
        typed, line = self.old.texts[i], self.file.texts[at]
        if is_prose(typed) and is_prose(line) and ratio(key, real) >= _ALIKE:
            # Of two similar comments in a row, `old` may have left out the first.
            skips = is_comment(line) and self.file.keys[at + 1 : at + 2] == [key]
            return taking(0, 1, Fit.SKIPPED) if skips else taking(1, 1, Fit.RECALLED)
        code = _key(split_comment(typed)[0])
        if code and code == _key(split_comment(line)[0]):
            return taking(1, 1, Fit.RECALLED)
        if is_comment(line):
            return taking(0, 1, Fit.SKIPPED)
        if self.first < self.last and i in (self.first, self.last) and has_words(typed):
            way = -1 if i == self.first else 1  # the first line may be an end, the last a beginning
            part, whole = typed.strip()[::way], line.strip()[::way]
            if whole.startswith(part) and not _WORD.match(whole, len(part)):
                return taking(1, 1, Fit.PARTIAL)
        return None

    def _rewrapped(self, i: int, at: int) -> Pair | None:
        """The fewest lines on each side that spell the same, if the breaks alone differ."""
        typed, real = self.old.keys[i], self.file.keys[at]
        stop, file_stop = i + 1, at + 1
        while typed != real:
            self.steps += 1
            if real.startswith(typed) and stop < len(self.old.keys):
                typed += self.old.keys[stop]
                stop += 1
            elif typed.startswith(real) and file_stop < len(self.file.keys):
                real += self.file.keys[file_stop]
                file_stop += 1
            else:
                return None
        return Pair(range(i, stop), range(at, file_stop), Fit.SAME)
