"""Differences between two versions of a file, for people to read and to take back in parts."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import repeat
from typing import Literal

from rapidfuzz.distance import Indel

from backtrail.edits.align import Span, differences, in_place
from backtrail.edits.errors import EditRefused
from backtrail.edits.text import Text, decode, is_binary, split_lines, without_end
from backtrail.protocol.value import Value, counted

_CONTEXT = 3
_BORDERS_TRIED = 100
_SMALL_FILE = 2_000
_PIECE = re.compile(rb"[^\n\0 ]{1,64}")


class DiffLine(Value, frozen=True):
    """One line, without its end, and its number in each version that has it."""

    sign: Literal[" ", "-", "+"]
    text: str
    old: int | None
    new: int | None


class DiffHunk(Value, frozen=True):
    header: str
    lines: tuple[DiffLine, ...]


class _Version:
    """A file's lines, both as text to show and as the bytes that are compared and put back."""

    def __init__(self, source: Text, shared_mark: bytes) -> None:
        self.lines = split_lines(source.text)
        self.raw = list(map(str.encode, self.lines, repeat(source.encoding)))
        self.prefix = "\ufeff" if source.mark and not source.wide else ""
        if source.mark != shared_mark:
            self.lines = self.lines or [""]
            self.raw[:1] = [source.mark + b"".join(self.raw[:1])]


class _Diff:
    def __init__(
        self, before: bytes, after: bytes, context: int = _CONTEXT, *, as_patch: bool = False
    ) -> None:
        # A mark that both have belongs to no line, so it stays first whatever is taken back.
        # To the tools that apply patches it is part of the first line.
        old, new = decode(before), decode(after)
        self.mark = old.mark if old.mark == new.mark and not as_patch else b""
        self.old, self.new = _Version(old, self.mark), _Version(new, self.mark)
        self.context = context
        self.groups: list[list[Span]] = []
        for span in line_changes(self.old.raw, self.new.raw):
            if self.groups and span.start - self.groups[-1][-1].stop <= 2 * context:
                self.groups[-1].append(span)
            else:
                self.groups.append([span])

    def hunk(self, group: list[Span]) -> DiffHunk:
        first, last = group[0], group[-1]
        above = min(self.context, first.start)
        below = min(self.context, len(self.old.lines) - last.stop)
        old_range = _range(first.start - above, last.stop + below)
        new_range = _range(first.new_start - above, last.new_stop + below)
        lines: list[DiffLine] = []
        shown = first.start - above
        for span in group:
            lines += self._context(shown, span.start, span.new_start - span.start)
            for n in range(span.start, span.stop):
                lines.append(DiffLine("-", without_end(self.old.lines[n]), n + 1, None))
            for n in range(span.new_start, span.new_stop):
                lines.append(DiffLine("+", without_end(self.new.lines[n]), None, n + 1))
            shown = span.stop
        lines += self._context(shown, shown + below, last.new_stop - last.stop)
        return DiffHunk(f"@@ -{old_range} +{new_range} @@", tuple(lines))

    def _context(self, start: int, stop: int, shift: int) -> Iterator[DiffLine]:
        for n in range(start, stop):
            yield DiffLine(" ", without_end(self.old.lines[n]), n + 1, n + 1 + shift)

    def patch_line(self, line: DiffLine) -> str:
        version, number = (self.old, line.old) if line.old else (self.new, line.new)
        assert number is not None
        text = line.sign + version.prefix * (number == 1) + version.lines[number - 1]
        if text.endswith("\n"):
            return text
        return text + ("\n" if text.endswith("\r") else "\n\\ No newline at end of file\n")


def hunks(before: bytes, after: bytes, context: int = _CONTEXT) -> list[DiffHunk]:
    """The changed lines with `context` lines around them. A binary file has no hunks."""
    if is_binary(before) or is_binary(after):
        return []
    diff = _Diff(before, after, context)
    return [diff.hunk(group) for group in diff.groups]


def unified(path_before: str | None, path_after: str | None, before: bytes, after: bytes) -> str:
    """A unified diff, empty if nothing changed. An absent side has no path and empty content."""
    if before == after and path_before == path_after:
        return ""
    old_name = "/dev/null" if path_before is None else f"a/{path_before}"
    new_name = "/dev/null" if path_after is None else f"b/{path_after}"
    if before != after and (is_binary(before) or is_binary(after)):
        return f"Binary files {old_name} and {new_name} differ\n"
    parts = [f"--- {old_name}\n+++ {new_name}\n"]
    diff = _Diff(before, after, as_patch=True)
    for hunk in map(diff.hunk, diff.groups):
        parts += [hunk.header, "\n", *map(diff.patch_line, hunk.lines)]
    return "".join(parts)


def revert_hunks(before: bytes, after: bytes, numbers: Collection[int]) -> bytes:
    """`after` with these hunks, numbered from 1 as `hunks` gives them, as they were before."""
    if is_binary(before) or is_binary(after):
        raise EditRefused("A binary file has no hunks. Take back the whole file.")
    diff = _Diff(before, after)
    lines = diff.new.raw
    for number in sorted(set(numbers), reverse=True):
        if not 1 <= number <= len(diff.groups):
            there = counted(len(diff.groups), "hunk")
            raise EditRefused(f"There is no hunk {number}: the change has {there}.")
        first, last = diff.groups[number - 1][0], diff.groups[number - 1][-1]
        lines[first.new_start : last.new_stop] = diff.old.raw[first.start : last.stop]
    return diff.mark + b"".join(lines)


def similarity(a: bytes, b: bytes) -> float:
    """How much the two have in common, from 0 to 1. Over a half suggests a rename."""
    if a == b:
        return 1.0
    ours, theirs = _pieces(a), _pieces(b)
    total = max(_weight(ours), _weight(theirs))
    shared = _weight(ours & theirs) / total if total else 0.0
    if len(a) + len(b) > _SMALL_FILE:
        return shared
    # One changed line is much of a small file. Unrelated texts share up to half their letters.
    return max(shared, 2 * Indel.normalized_similarity(a, b) - 1)


def _pieces(data: bytes) -> Counter[bytes]:
    """Its lines without their indentation; a long one in parts, so one change spoils little."""
    lines = [line.strip() for line in data.split(b"\n")]
    pieces = Counter(line for line in lines if len(line) <= 200)
    pieces.update(piece for line in lines if len(line) > 200 for piece in _PIECE.findall(line))
    return pieces


def _weight(pieces: Counter[bytes]) -> int:
    return sum(len(piece) * times for piece, times in pieces.items())


def line_changes(old: Sequence[bytes], new: Sequence[bytes]) -> list[Span]:
    """The changes, told the way a person would: in place, or as whole blocks."""
    spans = differences(old, new, _block_border)
    shifts = any(span.stop != span.new_stop for span in spans)
    return (shifts and in_place(old, new, spans)) or spans


def _block_border(lines: Sequence[bytes], size: int, starts: Sequence[int]) -> int:
    return min(
        reversed(starts[-_BORDERS_TRIED:]),
        key=lambda start: _cut_cost(lines, start) + _cut_cost(lines, start + size),
    )


def _cut_cost(lines: Sequence[bytes], at: int) -> int:
    """How awkward it is to cut before this line: best after a blank, before an outer line."""
    following = next((line for line in lines[at : at + 8] if line.strip()), b"")[:200]
    text = following.lstrip()
    cost = len(following[: len(following) - len(text)].expandtabs(4))
    if text.startswith((b"}", b")", b"]", b"</")) or text.rstrip() == b"end":
        cost += 6
    if at < len(lines) and not lines[at].strip():
        return cost + 1
    return cost if at in (0, len(lines)) or not lines[at - 1].strip() else cost + 3


def _range(start: int, stop: int) -> str:
    size = stop - start
    return str(stop) if size == 1 else f"{start + bool(size)},{size}"
