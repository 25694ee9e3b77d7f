"""A project's language servers, behind calls that wait no longer than they are told to."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from backtrail.code.servers import diagnosing, documents
from backtrail.code.servers.client import Client
from backtrail.code.servers.connection import Broken, Refused
from backtrail.code.servers.diagnosing import Findings
from backtrail.code.servers.results import Diagnosis, ServerStatus
from backtrail.code.servers.roster import Roster
from backtrail.code.servers.server import Server
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.problems import Problem
from backtrail.settings.servers import ServerSetting
from backtrail.timeline.disk import Disk

T = TypeVar("T")
_MOST_COMPARED = 100  # files of one step, for each server
_BATCH = 10
_USE_SEARCH = "Use search instead."


class NoAnswer(BacktrailError):
    """The file has no server, or that did not answer."""


class _Comparison(NamedTuple):
    before: dict[str, str | None]
    changes: int  # the server's count when it was asked
    future: Future[Findings]


class Servers:
    def __init__(
        self,
        root: Path,
        configured: Mapping[str, ServerSetting],
        environment: dict[str, str],
        trusted: Callable[[], bool],
        enabled: bool = True,
    ) -> None:
        self._disk = Disk(root)
        self._roster = Roster(root, configured, environment, trusted, enabled)
        self._lock = threading.Lock()
        self._owed: dict[Server, _Comparison] = {}

    def covers(self, path: str) -> bool:
        """Whether there is a server for it. Binary, secret and very large files have none."""
        if not self._roster.group([path]):
            return False
        return not self._disk.exists(path) or documents.read(self._disk, path) is not None

    def changed(self, paths: Iterable[str]) -> None:
        """Note created, changed and deleted paths. A server hears of them before its next job."""
        self._roster.reconsider()
        every = list(paths)
        for server in self._roster.servers():
            server.hear(every)

    def warm(self, path: str) -> None:
        """Start its server and learn its errors in the background, so that an edit is quick."""
        for server in self._roster.group([path]):
            server.submit(partial(diagnosing.present, paths=[path]))

    def introduced(self, before: Mapping[str, bytes | None], seconds: float) -> Diagnosis:
        """The errors that the files have now, and had not with the bytes `before`."""
        since, asked = time.monotonic(), {}
        skipped: list[str] = []
        for server, paths in self._roster.group(before).items():
            server.hear(paths)  # `changed` may not have been called yet
            skipped += paths[_MOST_COMPARED:]
            texts = {path: documents.text_of(before[path]) for path in paths[:_MOST_COMPARED]}
            with self._lock:
                asked[server] = self._compare(server, texts)
        for server, comparison in asked.items():
            server.wait(comparison.future, seconds, since)
        with self._lock:
            found = self._collect(asked)
        return Diagnosis(found.problems, (*found.pending, *skipped))

    def foreseen(self, after: Mapping[str, bytes], seconds: float) -> tuple[Problem, ...]:
        """The errors that those bytes would bring, as far as is known in time."""
        since, problems = time.monotonic(), []
        for server, paths in self._roster.group(after).items():
            texts = {path: documents.text_of(after[path]) for path in paths[:_MOST_COMPARED]}
            future = server.submit(partial(diagnosing.foreseen, after=texts))
            server.wait(future, seconds, since)
            if not future.cancel() and future.done() and not future.exception():
                problems += future.result()
        return tuple(problems)

    def late(self) -> Diagnosis:
        """What has arrived for pending paths, once. `pending` has those that are still awaited."""
        with self._lock:
            for server, owed in list(self._owed.items()):
                current = self._roster.group(owed.before)
                if server not in current:  # it was given up or replaced
                    del self._owed[server]
                    for successor, paths in current.items():
                        self._compare(successor, {path: owed.before[path] for path in paths})
                elif owed.future.done() and owed.changes != server.changes:
                    self._compare(server, {})
            return self._collect(list(self._owed))

    def problems_in(self, paths: Iterable[str], seconds: float) -> Diagnosis:
        """Every error that these files have now."""
        since = time.monotonic()
        asked = [
            (server, batch, server.submit(partial(diagnosing.present, paths=batch)))
            for server, its in self._roster.group(dict.fromkeys(paths)).items()
            for batch in (its[start : start + _BATCH] for start in range(0, len(its), _BATCH))
        ]
        for server, _, future in asked:
            server.wait(future, seconds, since)
        problems: list[Problem] = []
        pending: list[str] = []
        behind: set[Server] = set()
        for server, batch, future in asked:
            if findings := self._if_current(future):
                problems += findings.problems
            else:
                # Each keeps one job: only by doing one can it earn being waited for again.
                if server in behind:
                    future.cancel()
                behind.add(server)
                pending += batch
        return Diagnosis(tuple(problems), tuple(pending))

    def ask(self, path: str, job: Callable[[Client], T], seconds: float) -> T:
        """Do `job` with the server of `path`. Raises NoAnswer."""
        for server in self._roster.group([path] if self.covers(path) else []):
            name, future = server.launch.kind.name, server.submit(job)
            server.wait(future, seconds, time.monotonic())
            if not future.done():
                raise NoAnswer(f"The language server {name} has not answered yet.", _USE_SEARCH)
            try:
                return future.result()
            except (Broken, Refused) as error:
                why = str(error).rstrip(".")
                raise NoAnswer(f"The language server {name} failed: {why}.", _USE_SEARCH) from error
        reasons = [f" {s.name}: {s.detail}" for s in self._roster.status(path) if s.detail]
        raise NoAnswer(f"There is no language server for {path}.{''.join(reasons)}", _USE_SEARCH)

    def by_server(self, paths: Iterable[str]) -> list[list[str]]:
        """Those of `paths` that have a server, in a list for each."""
        return list(self._roster.group(paths).values())

    def extensions_like(self, path: str) -> list[str]:
        """Those that the server of `path` takes."""
        return [each for s in self._roster.group([path]) for each in s.launch.kind.languages]

    def status(self) -> list[ServerStatus]:
        """Of each server that a file has called for so far."""
        return self._roster.status()

    def close(self) -> None:
        self._roster.close()

    def _compare(self, server: Server, before: dict[str, str | None]) -> _Comparison:
        if owed := self._owed.get(server):
            owed.future.cancel()
            before = before | owed.before  # what the unanswered step brought is still news
        changes = server.changes
        future = server.submit(partial(diagnosing.introduced, before=before))
        comparison = self._owed[server] = _Comparison(before, changes, future)
        return comparison

    def _collect(self, servers: Iterable[Server]) -> Diagnosis:
        problems: list[Problem] = []
        pending: list[str] = []
        for server in filter(self._owed.__contains__, servers):
            owed = self._owed[server]
            done = owed.future.done()
            if done and (findings := self._if_current(owed.future)):
                del self._owed[server]
                problems += findings.problems
                continue
            pending += filter(self._disk.exists, owed.before)
            if done:
                self._compare(server, {})
        return Diagnosis(tuple(problems), tuple(pending))

    def _if_current(self, future: Future[Findings]) -> Findings | None:
        if not future.done() or isinstance(future.exception(), Broken | Refused):
            return None
        findings = future.result()
        same = all(documents.read(self._disk, p) == text for p, text in findings.texts.items())
        return findings if same else None
