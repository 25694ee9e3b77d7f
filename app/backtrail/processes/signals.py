"""Ending in good order when told to."""

import asyncio
import signal
import sys
from typing import Any


def cancel_on_signals() -> asyncio.Task[Any]:
    """A hang-up or a request to end cancels the running task, as Ctrl+C does. Returns it."""
    task = asyncio.current_task()
    assert task
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return task
