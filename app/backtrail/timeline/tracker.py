"""Keeping the timeline up with the folder, and deciding whose each change is."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from backtrail.protocol.buffers import Buffer, Standing
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, Indexing, Trouble
from backtrail.protocol.steps import Step
from backtrail.settings.config import Limits
from backtrail.settings.paths import home
from backtrail.store.contents import Contents
from backtrail.store.database import Database
from backtrail.timeline.buffers import Buffers, Editor, Held
from backtrail.timeline.committer import Committer
from backtrail.timeline.disk import Disk
from backtrail.timeline.first_index import FirstIndex
from backtrail.timeline.git import Git
from backtrail.timeline.hints import Hints
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.index import Index
from backtrail.timeline.keeper import Keeper
from backtrail.timeline.recorder import Also, Recorder, Share
from backtrail.timeline.saves import Saves
from backtrail.timeline.scanner import Scanner
from backtrail.timeline.steps import Steps
from backtrail.timeline.watcher import EVERYWHERE, Watcher
from backtrail.timeline.writer import Writer

GIT_PATIENCE_SECONDS = 4
_RETRY_SECONDS, _POLL_SECONDS = 3, 0.1


class Tracker:
    """Thread-safe. Its own thread opens the folder and then records the person's changes."""

    def __init__(
        self, root: Path, database: Database, limits: Limits, emit: Callable[[Event], None]
    ) -> None:
        self._database, self._limits, self._emit = database, limits, emit
        self.disk, self.git = Disk(root), Git(root)
        self.steps, self.index = Steps(database, emit), Index(database)
        self.keeper = Keeper(database, self.steps, limits, emit)
        self.scanner = Scanner(self.disk, self.index, self.keeper, limits, self._read_rules)
        self.writer = Writer(self.disk, Contents(database).get)
        self._recorder = Recorder(database, self.scanner, self.index, self.steps, self.git)
        self.committer = Committer(
            database, self.scanner, self.index, self.keeper, self._recorder, self.writer, emit
        )
        self.buffers = Buffers(self.disk)
        self.scanner.secrets.unsaved = self.buffers.texts
        self._saves = Saves(
            self.scanner, self.index, self.keeper, self._recorder, Contents(database)
        )
        self._reported: set[str] = set()  # saved during this command, by their editors' word
        self.indexed: Future[None] = Future()  # done once the whole folder is in the store
        self.command_began: float | None = None
        self._lock = threading.Lock()
        self._usable = threading.Event()
        self._hints = Hints()
        self._watcher: Watcher | None = None
        self._thread: threading.Thread | None = None

    def start(self, watch: bool) -> None:
        self.indexed.set_running_or_notify_cancel()  # one waiter giving up does not cancel it
        self._thread = threading.Thread(target=self._run, args=(watch,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Record what is pending. Indexing breaks off, and goes on at the next opening."""
        self._hints.close()
        if self._thread:
            self._thread.join()
        try:
            if self._is_indexed() and self.command_began is None:
                self.catch_up()
                self._database.put("open", None)
        except BacktrailError:
            pass  # the next opening sweeps, and reports what is wrong
        finally:
            if self._watcher:
                self._watcher.stop()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Holds the index and the files still, as far as Backtrail is concerned."""
        self._usable.wait()
        with self._locked():
            yield

    @contextmanager
    def caught_up(self, paths: Collection[str] = ()) -> Iterator[None]:
        """`exclusive`, after `record`. Waits a little for Git, and refuses during a command."""
        deadline = time.monotonic() + GIT_PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with self.exclusive():
                if self.command_began is not None:
                    raise BacktrailError("A command is still running.", "Wait for it, or stop it.")
                if self.record(paths):
                    yield
                    return
            time.sleep(_POLL_SECONDS)
        raise BacktrailError("Git is still changing files.", "Try again when it has finished.")

    def record(self, paths: Collection[str] = ()) -> bool:
        """Record every change of the person's so far, and doubt `paths` even without a hint.

        Never those paths alone: that would cut a rename or a checkout in two.
        Needs `exclusive`. False if Git is still at work.
        """
        if self.command_began is not None:
            return True
        if self.scanner.adopting:  # the hints must wait for an index to compare with
            self._recorder.record_human(self.scanner.find(paths), time.time())
            return True
        if self._watcher:
            self._watcher.drain()
        for path in paths:
            self._hints.add(path)
        return self._record_hinted()

    def catch_up(self) -> bool:
        """`record`, for a caller that does not hold `exclusive`."""
        with self.exclusive():
            return self.record()

    def begin_command(self) -> bool:
        """From now on, changes are the command's. False if Git is still at work."""
        self.indexed.result()
        with self.exclusive():
            if ready := self.record(() if self._watcher else [EVERYWHERE]):
                self.command_began, self._reported = time.monotonic(), set()
        return ready

    def saved(self, editor: Editor, path: str, buffer: Buffer) -> Standing:
        """An editor has written a file. Outside a command, that is recorded like any change."""
        base = None
        if self.command_began is not None:
            with self.exclusive():
                if command := self.command_began:
                    read = editor.held.get(path, Held()).read_during(command, buffer.text)
                    self._hints.add(path)  # the command's step takes up what is left
                    if (data := self._saves.record(path, buffer.text, read)) is not None:
                        base = command, data
                        self._reported.add(path)
        return self.buffers.saved(editor, path, buffer, base)

    def end_command(self, draft: Step, also: Also) -> Step:
        return self.end_shared([Share(draft, also)])[0]

    def end_shared(self, shares: Sequence[Share]) -> list[Step]:
        """As `end_command`, for several pieces of work that ran together."""
        seconds = time.monotonic() - (self.command_began or 0)
        self.buffers.await_saves()
        if self._watcher:
            self._watcher.drain()
        else:
            self._hints.add(EVERYWHERE)
        try:
            with self.exclusive(), self._hinted() as (paths, _):
                found = self.scanner.find(paths)
                steps = self._recorder.record_command(found, shares, seconds, self._reported)
                self.command_began = None  # before a save's report can get the lock
                return steps
        finally:
            self.command_began = None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock, self.disk.remembering():
            try:
                self.committer.recover()
                yield
            finally:
                self.keeper.release()

    @contextmanager
    def _hinted(self) -> Iterator[tuple[set[str], float]]:
        paths, since = self._hints.take()
        try:
            yield paths, since
        except BaseException:
            self._hints.give_back(paths, since)
            raise
        if self._watcher and not self._watcher.serves(self.scanner.ignores):
            self._watch()

    def _record_hinted(self) -> bool:
        if self.git.is_working():
            return False
        with self._hinted() as (paths, since):
            found = self.scanner.find(paths)
            if found.changes:
                self.git.refresh()
                if self.git.is_working(since):
                    self._hints.give_back(paths, since)
                    return False
            self._recorder.record_human(found, since)
        return True

    def _run(self, watch: bool) -> None:
        try:
            self._open(watch)
        except BaseException as error:
            if not self._hints.closed:
                self._emit(
                    Trouble(f"This folder cannot be recorded. {error}", "Then open it again.")
                )
            self.indexed.set_exception(error)
            return
        finally:
            self._usable.set()
            self._emit(Indexing(0, 0, finished=True))
        self.indexed.set_result(None)
        if watch:
            self._follow()

    def _open(self, watch: bool) -> None:
        self.scanner.adopting = not self._database.get("indexed", bool)
        with self._locked():
            self.keeper.tidy(crashed=bool(self._database.get("open", bool)))
            self._database.put("open", True)
            if self._database.get("limits", Limits) != self._limits:
                self.index.doubt_unkept()
                self._database.put("limits", self._limits)
            seen_before = not self.scanner.adopting or not self.index.is_empty()
        if self.scanner.adopting:
            self._usable.set()
        if watch:  # before the sweep, so that nothing falls between the two
            self._watch()
        if self.scanner.adopting:
            self._recorder.mark_git()
            first = FirstIndex(self.disk, self.scanner, self.index, self.keeper, self._emit)
            if not first.run(self._locked, lambda: self._hints.closed):
                raise BacktrailError("The folder was closed before it was indexed.")
        with self._locked():
            self._database.put("indexed", True)
            self.scanner.adopting = False
            if seen_before:
                self._recorder.record_human(self.scanner.find([EVERYWHERE]), since=None)
                self._recorder.mark_git()

    def _follow(self) -> None:
        told, took = "", 0.0

        def between_sweeps() -> float | None:
            """Without watches, sweep as often as a tenth of one core allows."""
            if self._is_blind():
                return max(0.8, 10 * took)
            return _RETRY_SECONDS if self.scanner.locked else None  # no event tells of a release

        while self._hints.wait(between_sweeps):
            if self._is_blind():
                self._hints.add(EVERYWHERE)
            began = time.monotonic()
            try:
                with self._locked():
                    done = self.command_began is None and self._record_hinted()
            except Exception as error:  # recording must outlive any one failure
                if str(error) != told:
                    self._emit(Trouble(f"Your changes are not being recorded. {error}"))
                told = str(error)
                self._hints.pause(_RETRY_SECONDS)
                continue
            told, took = "", time.monotonic() - began
            if not done:
                self._hints.pause(_POLL_SECONDS)

    def _watch(self) -> None:
        """Start watching by the present rules; an earlier watcher stops only afterwards."""
        ignores, earlier = self.scanner.ignores, self._watcher

        def hint(path: str) -> None:
            self._hints.add(path, ignored=bool(path) and ignores.ignored(path))

        self._watcher = Watcher(self.disk, ignores, hint)
        if earlier:
            earlier.stop()
            self._hints.add(EVERYWHERE)

    def _read_rules(self) -> Ignores:
        return Ignores(self.disk, self.git, home())

    def _is_blind(self) -> bool:
        return self._watcher is not None and self._watcher.blind

    def _is_indexed(self) -> bool:
        return self.indexed.done() and not self.indexed.exception()
