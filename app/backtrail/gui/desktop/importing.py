"""Loading code late, while the window goes on painting."""

import asyncio
from importlib import import_module


async def load(*modules: str) -> None:
    """The window's own modules load on its thread, one a turn, and the others on a worker.

    Defining a Qt class changes a table of PySide's that the GUI thread reads without a lock, so
    doing that on another thread can crash.
    """
    for name in modules:
        if name.startswith("backtrail.gui"):
            import_module(name)
            await asyncio.sleep(0)
        else:
            await asyncio.to_thread(import_module, name)
