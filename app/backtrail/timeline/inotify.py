"""watchdog's Linux observer, taught to leave ignored folders unwatched.

It has no public way to exclude a folder, and watching node_modules can use up a machine's watches.
Nor does it pair the halves of a move here. That holds every event back for half a second after a
lone half, and misses a folder that was made just before its parent moved.
"""

import os
from collections.abc import Callable

from watchdog.observers.api import BaseObserver
from watchdog.observers.inotify import InotifyEmitter, InotifyWatchGroup
from watchdog.observers.inotify_c import InotifyEvent, WatchDescriptor
from watchdog.observers.inotify_move_event_grouper import (
    InotifyMoveEventGrouper,
    PathedInotifyEvent,
)


class _Unpaired(InotifyMoveEventGrouper):
    def put_event(self, event: PathedInotifyEvent) -> None:
        self._queue.put(event)

    def purge_events_for_wds(self, wds: set[WatchDescriptor]) -> None:
        """A needless hint is harmless."""


def pruned_observer(wanted: Callable[[str], bool], on_blind: Callable[[], None]) -> BaseObserver:
    """Watches the folders that are `wanted`, and calls `on_blind` when it cannot watch one."""

    class Group(InotifyWatchGroup):
        def __post_init__(self) -> None:
            self._move_event_grouper = _Unpaired()
            super().__post_init__()

        def on_event(self, event: InotifyEvent) -> None:
            # A folder that moves is watched afresh where it arrives.
            if event.is_directory and (event.is_moved_from or event.is_delete):
                with self._lock:
                    path = self._build_event_source_path(event)
                    if path and (node := self._find_node_by_path(path)):
                        self._remove_node_and_watches(node, path)
            super().on_event(event)

        def remove_watched_directory(self, path: bytes) -> list[bytes]:
            return []  # `on_event` did, before another folder could take its name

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
