"""Ending a process with all its descendants."""

import time
from contextlib import suppress

import psutil

_GRACE_SECONDS = 0.5


def end_tree(pid: int) -> None:
    """Politely first, so that tools such as Git can remove their locks."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        root.suspend()  # so that a shell starts no next command
        children = root.children(recursive=True)
        for child in children:
            with suppress(psutil.Error):
                child.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_is_alive, children)) and time.monotonic() < deadline:
            time.sleep(0.01)
        for process in (*children, root):
            with suppress(psutil.Error):
                process.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
