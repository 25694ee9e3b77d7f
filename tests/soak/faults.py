"""Real faults, for Linux. Each is set up in a process of its own, and reaches no further.

A fault is made before the project exists, and its `during` goes around each apply.
"""

import ctypes
import errno
import os
import resource
from contextlib import contextmanager, suppress
from pathlib import Path

from watchdog.observers.inotify_c import InotifyFD

from backtrail.timeline.watcher import Watcher

_libc = ctypes.CDLL(None, use_errno=True)
_NEW_USER, _NEW_MOUNTS = 0x10000000, 0x20000
_CAPABILITIES_V3 = 0x20080522


def _enter_own_namespaces():
    """Whether this process now has a user namespace and a mount namespace to itself."""
    user, group = os.getuid(), os.getgid()
    if _libc.unshare(_NEW_USER | _NEW_MOUNTS):
        return False
    try:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    except OSError:
        return False
    return True


class Fault:
    how = ""
    refuses = False  # whether it must stop some applies, to have been a fault at all
    noticed = False  # whether a save must become a step with no help

    def __init__(self, place, rng):
        self.place, self.rng = place, rng

    @contextmanager
    def during(self, bench):
        yield

    def hide(self, bench, save):
        """Call `save` when the watcher is least likely to hear of it."""
        save()


class FullDisk(Fault):
    """The project and the store share a disk."""

    refuses, mounted = True, "."

    def __init__(self, place, rng):
        super().__init__(place, rng)
        self.disk = place / self.mounted
        self.disk.mkdir(exist_ok=True)
        target = os.fsencode(self.disk)
        own = _enter_own_namespaces() and not _libc.mount(b"", target, b"tmpfs", 0, b"size=64m")
        self.how = "tmpfs" if own else "RLIMIT_FSIZE"

    @contextmanager
    def during(self, bench):
        room, filler = int(2 ** self.rng.uniform(8, 22)), self.disk / "filler"
        if self.how == "tmpfs":
            free = os.statvfs(self.disk)
            with filler.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, free.f_bavail * free.f_frsize - room)
        else:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4 * room, resource.RLIM_INFINITY))
        try:
            yield
        finally:
            filler.unlink(missing_ok=True)
            if self.how != "tmpfs":
                resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


class FullProjectDisk(FullDisk):
    mounted = "work"


class FullStoreDisk(FullDisk):
    mounted = "home"


class ReadOnlyFolder(Fault):
    refuses, paths = True, ("set", "set/one", "set/two/three")

    def __init__(self, place, rng):
        super().__init__(place, rng)
        header, none = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
        assert _libc.capset(header, none) == 0  # so that permissions bind root too

    @contextmanager
    def during(self, bench):
        path = bench.root / self.rng.choice(self.paths)
        mode = path.stat().st_mode
        path.chmod(self.rng.choice([mode, mode & ~0o222]))
        try:
            yield
        finally:
            path.chmod(mode)


class ReadOnlyFile(ReadOnlyFolder):
    paths = ("shared.txt",)  # written last


class DroppedEvents(Fault):
    """Half of the events about the project's files never arrive, and nothing says so."""

    def __init__(self, place, rng):
        super().__init__(place, rng)
        real = Watcher.dispatch

        def dispatch(watcher, event):
            if ".backtrail-" in event.src_path or rng.random() < 0.5:
                real(watcher, event)

        Watcher.dispatch = dispatch


class OverflowingEvents(Fault):
    """The kernel's queue overflows, and a save is among what it drops."""

    noticed = True

    def hide(self, bench, save):
        most = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
        (emitter,) = bench.tracker._watcher._observer.emitters
        with emitter._inotify._lock:  # the reader stands still
            for number in range(most + 5000):
                os.utime(bench.root / ("set/one/always", "set/two/always")[number % 2])
            save()


class NoWatchesLeft(Fault):
    noticed = True

    def __init__(self, place, rng):
        super().__init__(place, rng)
        self.how = "simulated"
        if _enter_own_namespaces():
            with suppress(OSError):  # this limit is the new namespace's own
                Path("/proc/sys/user/max_inotify_watches").write_text("2")
                self.how = "own user namespace"
                return

        def refuse(*_):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

        InotifyFD.add_callback = refuse

    @contextmanager
    def during(self, bench):
        assert bench.tracker._watcher.blind
        yield


FAULTS = [
    *(FullDisk, FullProjectDisk, FullStoreDisk, ReadOnlyFolder, ReadOnlyFile),
    *(DroppedEvents, OverflowingEvents, NoWatchesLeft),
]
