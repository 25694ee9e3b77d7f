"""Diffs as rows to paint. All of it is slow enough to belong on a worker thread."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

from rapidfuzz.distance import Indel

from backtrail.edits import decode, hunks, is_binary, split_lines
from backtrail.gui.syntax import Span, coloured, lexer_for_file
from backtrail.gui.widgets import visible
from backtrail.protocol.diffs import FileDiff
from backtrail.protocol.problems import Frame, Problem
from backtrail.protocol.steps import Hunk

LONGEST_LINE = 1_000
_WHOLE_FILE_LINES = 1_500  # up to here, colouring starts at the top and so is right in strings
_MOST_COLOURED, _MOST_FRAMES = 5_000, 20
_WORDS = re.compile(r"\w+|\s+|.")


@dataclass(slots=True)
class DiffRow:
    kind: Literal["file", "hunk", "note", "gap", " ", "-", "+", "!"]  # "!": where a problem is
    text: str = ""
    hunk: Hunk | None = None  # what undoing this row's file or hunk would take back
    old: int | None = None  # on a file's row: how many lines were removed
    new: int | None = None  # and how many added
    spans: Sequence[Span] = ()
    marks: Sequence[tuple[int, int]] = ()  # the changed words

    def __str__(self) -> str:
        return f"{self.kind}{self.text}" if len(self.kind) == 1 else self.text


@dataclass
class DiffRows:
    rows: list[DiffRow] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    indent: int = 0  # columns to hide
    files: list[tuple[FileDiff, list[DiffRow]]] = field(default_factory=list)

    def dedent(self) -> None:
        """Hide the indentation that all lines share, where room is short."""
        lines = [row.text for row in self.rows if len(row.kind) == 1 and row.text.strip()]
        self.indent = min((len(line) - len(line.lstrip()) for line in lines), default=0)


def diff_rows(diffs: Sequence[FileDiff], context: int = 3, more_files: int = 0) -> DiffRows:
    result = DiffRows()
    for diff in diffs:
        body = _body(diff, context)
        added, removed = (sum(row.kind == sign for row in body) for sign in "+-")
        name = diff.path if diff.old_path == diff.path else f"{diff.old_path} → {diff.path}"
        head = DiffRow("file", visible(name), Hunk(diff.path), removed, added)
        result.rows += [*[DiffRow("gap")] * bool(result.rows), head, *body]
        result.added, result.removed = result.added + added, result.removed + removed
        result.files.append((diff, body))
    if more_files:
        result.rows += [DiffRow("gap"), DiffRow("note", f"and {more_files:,} more files")]
    return result


class Line(NamedTuple):
    """What fits on one line of the screen."""

    row: DiffRow
    start: int = 0
    end: int | None = None
    hang: int = 0  # a continuation is indented by this, so that it is not read as a new statement

    def __str__(self) -> str:
        return self.row.text[self.start : self.end] if self.hang else str(self.row)


def wrapped(diff: DiffRows, columns: int) -> list[Line]:
    """The end of a long line is often the part that changed, so it is never out of sight."""
    lines = []
    for row in diff.rows:
        text, start, hang = row.text, diff.indent, 0
        full = columns if text.isascii() else _room(text, columns)
        while len(row.kind) == 1 and len(text) - start > (room := full - hang):
            end = text.rfind(" ", start + room // 2, start + room) + 1 or start + room
            lines.append(Line(row, start, end, hang))
            start, hang = end, min(len(text) - len(text.lstrip()) - diff.indent + 2, full // 3)
        lines.append(Line(row, start, None, hang))
    return lines


def _room(text: str, columns: int) -> int:
    return columns // 2 if any(east_asian_width(c) in "WF" for c in text) else columns


def _body(diff: FileDiff, context: int) -> list[DiffRow]:
    notes = [diff.note[:1].upper() + diff.note[1:]]
    notes += ["Changed during a long command: this may be your own edit"] * diff.uncertain
    if diff.before != diff.after and (is_binary(diff.before) or is_binary(diff.after)):
        notes.append(f"Binary file: {len(diff.before):,} → {len(diff.after):,} bytes")
    elif diff.created or diff.deleted:
        notes += ["New file" if diff.created else "Deleted"] * (not diff.note)
    rows = [DiffRow("note", visible(text)) for text in notes if text]
    for number, hunk in enumerate(hunks(diff.before, diff.after, context), 1):
        which = Hunk(diff.path, number)
        if not (diff.created or diff.deleted):
            first = next((line.new for line in hunk.lines if line.new), 1)
            rows.append(DiffRow("hunk", f"Line {first}", which))
        rows += (DiffRow(x.sign, _shown(x.text), which, x.old, x.new) for x in hunk.lines)
    return rows


def problem_rows(problem: Problem, source: Callable[[Frame], list[str] | None]) -> DiffRows:
    """The code at each of a problem's frames, innermost first, and then that of its causes."""
    rows: list[DiffRow] = []
    for depth, each in enumerate((problem, *problem.causes)):
        if depth:
            rows += [
                DiffRow("gap"),
                DiffRow("note", visible(f"Caused by {each.kind}: {each.message}")),
            ]
        for frame in each.frames[::-1][:_MOST_FRAMES]:
            place = f"{frame.file}:{frame.line}" if frame.line else frame.file
            name = visible(f"{place}  in {frame.function}" if frame.function else place)
            if not (lines := source(frame)):
                rows.append(DiffRow("note", name))
                continue
            line, around = frame.line or 1, 3 if any(r.kind == "file" for r in rows) else 8
            rows += [*[DiffRow("gap")] * bool(rows), DiffRow("file", name)]
            start = 0 if line <= _WHOLE_FILE_LINES else line - 1 - around
            texts = [_shown(text) for text in lines[start : line + around]]
            spans = coloured(texts, lexer_for_file(frame.file.rpartition("/")[2]))
            rows += (
                DiffRow("!" if number == frame.line else " ", text, new=number, spans=colours)
                for number, (text, colours) in enumerate(zip(texts, spans, strict=True), start + 1)
                if number >= line - around
            )
    return DiffRows(rows)


def _shown(line: str) -> str:
    rest = f" … {len(line) - LONGEST_LINE:,} more characters" * (len(line) > LONGEST_LINE)
    return visible(line[:LONGEST_LINE].expandtabs(4)) + rest


def colour(result: DiffRows, wanted: Callable[[], bool] = lambda: True) -> None:
    """Fill in the spans and marks, in place, for as long as they are still `wanted`."""
    room = _MOST_COLOURED
    for diff, rows in result.files:
        lexer = lexer_for_file(diff.path.rpartition("/")[2])
        for sign, data, side in (("+", diff.after, "new"), ("-", diff.before, "old")):
            if not (wanted() and room > 0):
                return
            mine = [row for row in rows if row.kind in (" ", sign)][:room]
            if not any(row.kind == sign for row in mine) and sign == "-":
                continue
            numbers = [getattr(row, side) for row in mine]
            if mine and numbers[-1] <= _WHOLE_FILE_LINES:
                lines = split_lines(decode(data).text)[: numbers[-1] + 50]
                whole = coloured([_shown(line.rstrip("\r\n")) for line in lines], lexer)
                spans = [whole[number - 1] for number in numbers]
            else:
                by_hunk = ([r.text for r in run] for _, run in groupby(mine, lambda r: r.hunk))
                spans = [line for texts in by_hunk for line in coloured(texts, lexer)]
            for row, line in zip(mine, spans, strict=True):
                row.spans = line if "".join(text for text, _ in line) == row.text else ()
        _mark_words(rows[:room])
        room -= len(rows)


def _mark_words(rows: Sequence[DiffRow]) -> None:
    runs = [(kind, list(run)) for kind, run in groupby(rows, lambda row: row.kind)]
    for (kind, removed), (next_kind, added) in pairwise(runs):
        if (kind, next_kind) == ("-", "+") and len(removed) == len(added):
            for old, new in zip(removed, added, strict=True):
                a, b = _WORDS.findall(old.text), _WORDS.findall(new.text)
                if Indel.normalized_similarity(a, b) > 0.5:
                    edits = [op for op in Indel.opcodes(a, b) if op.tag != "equal"]
                    old.marks = [_range(a, op.src_start, op.src_end) for op in edits]
                    new.marks = [_range(b, op.dest_start, op.dest_end) for op in edits]


def _range(words: list[str], start: int, end: int) -> tuple[int, int]:
    return len("".join(words[:start])), len("".join(words[:end]))
