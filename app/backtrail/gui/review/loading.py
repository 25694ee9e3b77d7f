"""Filling a diff view without holding up the window."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from backtrail.gui.review.diff_rows import DiffRows, colour, diff_rows
from backtrail.gui.review.diff_view import DiffView
from backtrail.project.history import History
from backtrail.protocol.steps import Change
from backtrail.timeline.changes import shown

_MOST_FILES = 500
_COLOUR_WAIT_SECONDS = 0.03  # a small diff appears with its colours; a large one does not wait


async def load_diff(
    view: DiffView,
    history: History,
    changes: Sequence[Change],
    extra: Mapping[str, bytes] = {},
    context: int = 3,
    arrange: Callable[[DiffRows], object] = lambda _: None,
) -> None:
    """`arrange` sees the rows, and may alter them, just before they are shown."""
    diffs = await history.diffs(changes, extra, _MOST_FILES)
    rows = await asyncio.to_thread(
        lambda: diff_rows(diffs, context, len(shown(changes)) - len(diffs))
    )
    wanted = True
    colouring = asyncio.ensure_future(asyncio.to_thread(colour, rows, lambda: wanted))
    try:
        await asyncio.wait([colouring], timeout=_COLOUR_WAIT_SECONDS)
        arrange(rows)
        view.show_rows(rows)
        await colouring
        view.viewport().update()
    finally:
        wanted = False
