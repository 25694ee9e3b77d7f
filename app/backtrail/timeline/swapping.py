"""Putting a file in another's place without losing sight of the one that was there.

A look followed by a rename would overwrite a save that falls between the two.
"""

import ctypes
import os
import sys

_HERE, _EXCHANGE, _START_WRITING = -100, 2, 2  # AT_FDCWD, RENAME_EXCHANGE, SYNC_FILE_RANGE_WRITE
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def swap(file: str, scratch: str) -> bool:
    """Exchange the two at once. False, with nothing done, where the system or the disk cannot.

    In this order, watchers see the file leave and then arrive, as with Vim's saves.
    """
    if not (_libc and hasattr(_libc, "renameat2")):
        return False
    names = os.fsencode(file), os.fsencode(scratch)
    return bool(_libc.renameat2(_HERE, names[0], _HERE, names[1], _EXCHANGE) == 0)


def start_writing(descriptor: int) -> None:
    """ext4 does this by itself for a rename over a file, so that a power cut leaves none empty."""
    if _libc:
        whole = ctypes.c_int64(0)
        _libc.sync_file_range(descriptor, whole, whole, _START_WRITING)
