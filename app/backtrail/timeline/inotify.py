"""watchdog's Linux observer, taught to leave ignored folders unwatched.

It has no public way to exclude a folder, and watching node_modules can use up a machine's watches.
"""

import os
from collections.abc import Callable

from watchdog.observers.api import BaseObserver
from watchdog.observers.inotify import InotifyEmitter, InotifyWatchGroup


def pruned_observer(wanted: Callable[[str], bool], on_blind: Callable[[], None]) -> BaseObserver:
    """Watches the folders that are `wanted`, and calls `on_blind` when it cannot watch one."""

    class Group(InotifyWatchGroup):
        def _add_all_callbacks(self, path: bytes) -> None:
            waiting = [path]
            while waiting:
                folder = waiting.pop()
                if not wanted(os.fsdecode(folder)):
                    continue
                self._add_callback(folder)
                try:
                    with os.scandir(folder) as entries:
                        waiting += [e.path for e in entries if e.is_dir(follow_symlinks=False)]
                except OSError:
                    continue
                if self._find_node_by_path(folder) is None:  # watchdog only logs that
                    on_blind()

        def _recursive_simulate(self, src_path: bytes) -> list:  # type: ignore[type-arg]
            return []  # a new folder is swept whole, so its files need no events of their own

    class Emitter(InotifyEmitter):
        def on_thread_start(self) -> None:
            mask = self.get_event_mask_from_filter()
            self._inotify = Group(self._inotify_fd, os.fsencode(self.watch.path), mask, True)

    return BaseObserver(Emitter)
