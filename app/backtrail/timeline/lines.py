"""Following one line back through a file's steps."""

import math
from collections.abc import Sequence
from contextlib import suppress

from backtrail.edits import decode, split_lines
from backtrail.edits.diff import line_changes
from backtrail.edits.text import without_end
from backtrail.protocol.steps import File, State
from backtrail.store.contents import MissingContent
from backtrail.timeline.timeline import Timeline


def writer_of(timeline: Timeline, path: str, line: int, text: str | None) -> int | None:
    """The step that wrote a line, counted from 1 in `text`, or with none, in the file.

    None for a line that is unsaved, or older than what the timeline holds. An undo only brings a
    line back, so it is named only if the line's first writer is not known.
    """

    def lines_of(state: State) -> list[bytes]:
        if not isinstance(state, File):
            return []
        return _lines(decode(timeline.contents.get(state.content, path)).text)

    now, writer, first_undone = timeline.look(path), None, math.inf
    with suppress(MissingContent):
        lines, at = lines_of(now) if text is None else _lines(text), line - 1
        if not 0 <= at < len(lines):
            return None
        held = now if text is None else None  # the state that `lines` are of
        for number, before, after in timeline.steps.versions_of(path):
            if number >= first_undone:
                continue
            if after != held:
                older = lines_of(after)
                if (found := _place_in(older, lines, at)) is None:
                    break
                lines, at, held = older, found, after
            if (found := _place_in(older := lines_of(before), lines, at)) is not None:
                lines, at, held = older, found, before
            elif (step := timeline.steps.get(number)).undone:
                break
            elif step.takes_back:
                writer, first_undone = number, min(step.takes_back)
            else:
                return number
    return writer


def _lines(text: str) -> list[bytes]:
    return [f"{without_end(line)}\n".encode(errors="replace") for line in split_lines(text)]


def _place_in(old: Sequence[bytes], new: Sequence[bytes], at: int) -> int | None:
    shift = 0
    for span in line_changes(old, new):
        if at < span.new_start:
            break
        if at < span.new_stop:
            return None
        shift = span.stop - span.new_stop
    return at + shift
