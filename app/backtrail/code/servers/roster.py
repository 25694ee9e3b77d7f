"""Which server each file has."""

import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from backtrail.code.servers.catalog import Kind, kinds
from backtrail.code.servers.choosing import Launch, is_configured, launch_of
from backtrail.code.servers.documents import extension
from backtrail.code.servers.results import ServerStatus
from backtrail.code.servers.server import Server
from backtrail.settings.servers import ServerSetting
from backtrail.timeline.secrets import is_secret


class Roster:
    def __init__(
        self,
        root: Path,
        configured: Mapping[str, ServerSetting],
        environment: dict[str, str],
        trusted: Callable[[], bool],
        enabled: bool,
    ) -> None:
        self._root, self._environment, self._trusted = root, environment, trusted
        self._kinds = kinds(configured) if enabled else []
        self._extensions = {each for kind in self._kinds for each in kind.languages}
        self._lock = threading.Lock()
        self._servers: dict[str, Server] = {}
        self._absent: dict[str, ServerStatus] = {}
        self._chosen: dict[str, Server | None] = {}  # by extension
        self._was_trusted = False

    def group(self, paths: Iterable[str]) -> dict[Server, list[str]]:
        """Those of `paths` that have a server. None is started."""
        wanted = [p for p in paths if extension(p) in self._extensions and not is_secret(p)]
        trusted = bool(wanted) and self._trusted()
        groups: dict[Server, list[str]] = {}
        with self._lock:
            if wanted and trusted != self._was_trusted:
                self._was_trusted, self._chosen = trusted, {}
            for path in wanted:
                if server := self._server_for(extension(path)):
                    groups.setdefault(server, []).append(path)
        return groups

    def reconsider(self) -> None:
        """A server may have been installed or configured."""
        with self._lock:
            self._chosen = {}

    def servers(self) -> list[Server]:
        with self._lock:
            return list(self._servers.values())

    def status(self, path: str = "") -> list[ServerStatus]:
        """Of the servers that were wanted so far; with `path`, of those for its language."""
        with self._lock:
            known = {name: server.status() for name, server in self._servers.items()} | self._absent
            names = [k.name for k in self._kinds if not path or extension(path) in k.languages]
        return [known[name] for name in names if name in known]

    def close(self) -> None:
        with self._lock:
            self._kinds, self._chosen = [], {}
        for server in self.servers():
            server.close()

    def _server_for(self, suffix: str) -> Server | None:
        server = self._chosen.get(suffix)
        if suffix not in self._chosen or (server and server.given_up):
            suited = (k for k in self._kinds if suffix in k.languages and self._suits(k))
            server = self._chosen[suffix] = next(filter(None, map(self._usable, suited)), None)
            for kind in self._kinds:
                # One that stands in for another, as for an older TypeScript, leaves none missing.
                if server and kind.markers and kind.markers == server.launch.kind.markers:
                    self._absent.pop(kind.name, None)
        return server

    def _suits(self, kind: Kind) -> bool:
        return not kind.only_if_configured or is_configured(kind, self._root)

    def _usable(self, kind: Kind) -> Server | None:
        launch = launch_of(kind, self._root, self._environment, self._was_trusted)
        server = self._servers.get(kind.name)
        if server and not (isinstance(launch, Launch) and launch.command == server.launch.command):
            self._servers.pop(kind.name).close()
        if isinstance(launch, ServerStatus):
            self._absent[kind.name] = launch
            return None
        self._absent.pop(kind.name, None)
        server = self._servers.setdefault(kind.name, Server(self._root, launch))
        return None if server.given_up else server
