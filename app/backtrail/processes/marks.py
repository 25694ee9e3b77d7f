"""A variable that a command's descendants inherit, even those that leave its session."""

import hashlib
import os
import secrets
from contextlib import suppress

from backtrail.settings.paths import home


def new_mark() -> str:
    """The variable's name. Its value is the id of the Backtrail process that started it."""
    return mark_prefix() + secrets.token_hex(6).upper()


def mark_prefix() -> str:
    """Common to Backtrails that have the same data folder and see the same process ids."""
    place = str(home())
    with suppress(OSError):
        place += os.readlink("/proc/self/ns/pid")
    return f"BACKTRAIL_RUN_{hashlib.sha256(os.fsencode(place)).hexdigest()[:8].upper()}_"
