"""Trying again after failures that may pass."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from backtrail.models.failures import Transient, Unreachable
from backtrail.protocol.errors import ModelError
from backtrail.protocol.models import Retrying

T = TypeVar("T")

DELAYS = (0.5, 1.5, 4.0, 10.0)
_LONGEST_WAIT = 60.0  # for a Retry-After
_PATIENCE_WHEN_DOWN = 3.0


async def with_retries(
    attempt: Callable[[], Awaitable[T]], delays: Sequence[float], show: Callable[[Retrying], None]
) -> T:
    """Call `attempt`, and once more after each delay while it fails with Transient."""
    last_answered = time.monotonic()
    for delay in delays:
        try:
            return await attempt()
        except Transient as failure:
            wait = max(delay, failure.wait or 0)
            if not isinstance(failure, Unreachable):
                last_answered = time.monotonic() + wait
            elif time.monotonic() + wait - last_answered > _PATIENCE_WHEN_DOWN:
                raise
            if failure.wait and failure.wait > _LONGEST_WAIT:
                minutes = round(failure.wait / 60)
                action = f"It asks for a wait of about {minutes:,} min. Try again then."
                raise ModelError(failure.cause, action) from None
            show(Retrying(failure.cause, wait))
        await asyncio.sleep(wait)
    return await attempt()
