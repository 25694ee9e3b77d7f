"""Reading the project's files. A link is never followed."""

import errno
import os
import re
import secrets
import stat
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from backtrail.protocol.steps import File, Folder, Link, State, Unkept
from backtrail.store.contents import name_of
from backtrail.timeline.paths import ancestors

_READ = os.O_RDONLY
for _flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
    _READ |= getattr(os, _flag, 0)
_STAMP, _WORD = struct.Struct("<qQQQI"), 2**64 - 1

UNREADABLE = "it cannot be read"
SCRATCH = re.compile(r"\.backtrail-\w{8}-\d+\.tmp")
OUR_SCRATCH = f".backtrail-{secrets.token_hex(4)}-"
_serial = count()


def scratch_name() -> str:
    """A name for a short-lived file of ours, which no scan records."""
    return f"{OUR_SCRATCH}{next(_serial)}.tmp"


def drop_if_left_over(full: str) -> None:
    """Remove a scratch file of a process that died."""
    name = os.path.basename(full)
    if SCRATCH.fullmatch(name) and not name.startswith(OUR_SCRATCH):
        with suppress(OSError):
            os.unlink(full)


def stamp_of(info: os.stat_result) -> bytes:
    # The inode tells apart twins that changed places when their folders were renamed.
    modified, changed = info.st_mtime_ns & _WORD, info.st_ctime_ns & _WORD
    return _STAMP.pack(info.st_size, modified, changed, info.st_ino & _WORD, info.st_mode)


def settled_stamp(info: os.stat_result, read_at: int) -> bytes | None:
    """None if a second write, within the same tick of the file system's clock, could hide."""
    modified, changed = info.st_mtime_ns, info.st_ctime_ns
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    settled = abs(read_at - modified) > tick and abs(read_at - changed) > tick
    return stamp_of(info) if settled else None


def unkept(why: str, info: os.stat_result) -> Unkept:
    return Unkept(why, f"{info.st_size}:{info.st_mtime_ns}")


class Disk:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")

    def full(self, path: str) -> str:
        return self._prefix + path

    def stat(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._prefix + path)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                return None
            raise

    def exists(self, path: str) -> bool:
        return os.path.lexists(self._prefix + path)

    def is_folder(self, path: str) -> bool:
        try:
            return stat.S_ISDIR(os.lstat(self._prefix + path).st_mode)
        except OSError:
            return False

    def read(self, path: str, info: os.stat_result) -> tuple[State, bytes | None, bytes | None]:
        """The state of what `info` describes, its stamp, and a file's bytes."""
        now = time.time_ns()
        try:
            if stat.S_ISREG(info.st_mode):
                descriptor = os.open(self._prefix + path, _READ)
                try:
                    data = os.read(descriptor, info.st_size + 1)
                    if len(data) != info.st_size:  # it is being written, or the read was short
                        data += b"".join(iter(lambda: os.read(descriptor, 1 << 20), b""))
                finally:
                    os.close(descriptor)
                return File(name_of(data), info.st_mode & 0o777), settled_stamp(info, now), data
            if stat.S_ISLNK(info.st_mode):
                return Link(os.readlink(self._prefix + path)), settled_stamp(info, now), None
        except (FileNotFoundError, NotADirectoryError):
            return None, None, None
        except OSError:
            return unkept(UNREADABLE, info), None, None
        if stat.S_ISDIR(info.st_mode):
            return Folder(), None, None
        return Unkept("it is not an ordinary file"), None, None

    def state(self, path: str, read: Callable[[str, os.stat_result], State] | None = None) -> State:
        """What is at `path` now. Nothing is, behind a link."""
        if not all(map(self.is_folder, ancestors(path))):
            return None
        try:
            info = self.stat(path)
        except OSError as error:
            return Unkept(f"it cannot be reached ({error.strerror})")
        if info is None:
            return None
        return read(path, info) if read else self.read(path, info)[0]
