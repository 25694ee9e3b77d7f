"""Following one line back through a file's steps."""

from collections.abc import Sequence
from contextlib import suppress

from backtrail.edits import decode
from backtrail.edits.diff import line_changes
from backtrail.protocol.steps import File, State
from backtrail.store.contents import MissingContent
from backtrail.timeline.timeline import Timeline


def writer_of(timeline: Timeline, path: str, line: int, text: str | None) -> int | None:
    """The step that wrote a line, counted from 1 in `text`, or with none, in the file.

    None for a line that is unsaved, or older than what the timeline holds.
    """

    def lines_of(state: State) -> list[bytes]:
        if not isinstance(state, File):
            return []
        return _lines(decode(timeline.contents.get(state.content, path)).text)

    now = timeline.look(path)
    with suppress(MissingContent):
        lines, at = lines_of(now) if text is None else _lines(text), line - 1
        if not 0 <= at < len(lines):
            return None
        held = now if text is None else None  # the state that `lines` are of
        for step, before, after in timeline.steps.versions_of(path):
            if after != held:
                older = lines_of(after)
                if (found := _place_in(older, lines, at)) is None:
                    return None
                lines, at = older, found
            if (found := _place_in(older := lines_of(before), lines, at)) is None:
                return step
            lines, at, held = older, found, before
    return None


def _lines(text: str) -> list[bytes]:
    return [line + b"\n" for line in text.encode(errors="replace").splitlines()]


def _place_in(old: Sequence[bytes], new: Sequence[bytes], at: int) -> int | None:
    shift = 0
    for span in line_changes(old, new):
        if at < span.new_start:
            break
        if at < span.new_stop:
            return None
        shift = span.stop - span.new_stop
    return at + shift
