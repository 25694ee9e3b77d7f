"""Keeping one server running, with a thread that does its jobs one after another."""

import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from backtrail.code.servers.choosing import Launch
from backtrail.code.servers.client import MOST_OPEN, Client
from backtrail.code.servers.connection import Broken, Refused
from backtrail.code.servers.documents import extension
from backtrail.code.servers.results import ServerStatus

T = TypeVar("T")
_MOST_FAILURES, _FORGIVEN_SECONDS = 3, 600
_MOST_TOLD = 2_000  # changes; after more, starting afresh is quicker
# Besides a server's own files: folders, configuration, and what C includes.
_SHARED_EXTENSIONS = (
    *("", ".toml", ".json", ".cfg", ".ini", ".lock", ".mod", ".sum", ".work"),
    *(".inc", ".def", ".inl", ".ipp", ".tpp"),
)


class Server:
    def __init__(self, root: Path, launch: Launch) -> None:
        self.launch, self._root = launch, root
        self.changes = 0  # how often something that bears on its answers has changed
        self.given_up = False
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[tuple[Callable[[Client], Any], Future[Any]] | None] = SimpleQueue()
        self._worker: threading.Thread | None = None
        self._client: Client | None = None
        self._closed = False
        self._changed: set[str] = set()
        self._dependencies: object = None
        self._failures: list[float] = []
        self._trouble = ""
        self._waited_in_vain = 0.0  # the longest wait that ran out since it last did a job

    def hear(self, paths: Collection[str]) -> None:
        wanted = {*self.launch.kind.languages, *_SHARED_EXTENSIONS}
        if relevant := [path for path in paths if extension(path) in wanted]:
            with self._lock:
                self.changes += 1
                if len(self._changed) <= _MOST_TOLD:
                    self._changed.update(relevant)

    def submit(self, job: Callable[[Client], T]) -> Future[T]:
        """Never blocks. The future fails with Broken or Refused."""
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                future.set_exception(Broken("It was closed."))
                return future
            self._jobs.put((job, future))
            if not self._worker:
                name = self.launch.kind.name
                self._worker = threading.Thread(target=self._work, name=name, daemon=True)
                self._worker.start()
        return future

    def wait(self, future: Future[Any], seconds: float, since: float) -> None:
        """For at most `seconds`, and not at all if such a wait has already been in vain."""
        if seconds > self._waited_in_vain:
            wait([future], max(0, since + seconds - time.monotonic()))
            with self._lock:
                if not future.done():
                    self._waited_in_vain = max(seconds, self._waited_in_vain)

    def status(self) -> ServerStatus:
        name, client = self.launch.kind.name, self._client
        if self.given_up:
            return ServerStatus(name, "failed", self._trouble)
        if not (client and client.connection.alive):
            return ServerStatus(name, "idle", self._trouble)
        if not client.greeted:
            return ServerStatus(name, "starting", self._trouble)
        if self._waited_in_vain:
            return ServerStatus(name, "busy", "It has not answered yet.")
        return ServerStatus(name, "running")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._jobs.put(None)
        self._stop()
        if self._worker:
            self._worker.join(5)

    def _work(self) -> None:
        while entry := self._jobs.get():
            job, future = entry
            if future.set_running_or_notify_cancel():
                try:
                    result = self._do(job)
                except Exception as error:
                    future.set_exception(error)
                else:
                    with self._lock:
                        self._waited_in_vain = 0
                        future.set_result(result)

    def _do(self, job: Callable[[Client], T]) -> T:
        if self.given_up:
            raise Broken(self._trouble)
        try:
            client = self._ready()
            client.close_oldest()
            return job(client)
        except Broken as error:
            self._fail(error)
            raise
        except (LookupError, TypeError, AttributeError) as error:
            raise Refused(f"its answer has an unexpected form ({error!r})") from error

    def _ready(self) -> Client:
        with self._lock:
            changed, self._changed = self._changed, set()
        if (client := self._client) and not client.connection.alive:
            self._fail(client.connection.failure())
        dependencies = self._stamp_dependencies()
        if dependencies != self._dependencies or (client and not _can_follow(client, changed)):
            self._stop()
        self._dependencies = dependencies
        if client := self._client:
            client.unheard |= changed
            return client
        if self._closed or self.given_up:
            raise Broken(self._trouble or "It was closed.")
        client = self._client = Client(self._root, self.launch)
        if self._closed:  # meanwhile, and too early to end this one
            self._stop()
        try:
            client.greet()
        except (Refused, LookupError, TypeError) as error:
            raise Broken(f"It would not start: {error}") from error
        return client

    def _stamp_dependencies(self) -> object:
        with suppress(OSError):
            patterns = self.launch.kind.dependencies
            return [(p, p.stat().st_mtime_ns) for each in patterns for p in self._root.glob(each)]
        return None

    def _fail(self, error: Broken) -> None:
        self._stop()
        now = time.monotonic()
        self._failures = [*(t for t in self._failures if now - t < _FORGIVEN_SECONDS), now]
        self._trouble = str(error)
        self.given_up = len(self._failures) >= _MOST_FAILURES

    def _stop(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.connection.close()


def _can_follow(client: Client, changed: Collection[str]) -> bool:
    if client.kind.follows == "nothing":
        return not changed
    if client.kind.follows == "open files":
        return len(changed) <= MOST_OPEN and all(
            extension(path) in client.kind.languages and client.disk.exists(path)
            for path in changed
        )
    return len(changed) <= _MOST_TOLD
