"""One server process: what it has been shown, and what it says of that. For one thread."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from backtrail.code.servers import documents
from backtrail.code.servers.choosing import Launch
from backtrail.code.servers.connection import Connection, Json, Refused
from backtrail.timeline.disk import Disk

MOST_OPEN = 20
_QUIET_SECONDS = 0.2
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_ERROR = 1
_CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True},
        "didChangeWatchedFiles": {"dynamicRegistration": True},  # so it need not watch by itself
    },
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "hover": {"contentFormat": ["plaintext", "markdown"]},
    },
    "experimental": {"serverStatusNotification": True},
}


@dataclass
class _Document:
    text: str
    version: int
    era: int  # when it was sent


class Client:
    def __init__(self, root: Path, launch: Launch) -> None:
        self.root, self.kind, self.disk = root, launch.kind, Disk(root)
        self.open: dict[str, _Document] = {}  # the last used comes last
        self.unheard: set[str] = set()  # changed paths that it has yet to be told of
        self.pulls = self.kind.diagnostics != "as advertised"
        self.greeted = False
        self._loaded = not self.kind.reports_loading
        self._versions = count(1)
        # Any change may alter any file's errors, so each begins an era with none known.
        self._era = 0
        self._errors: dict[str, list[Json]] = {}
        self._published: dict[str, Json] = {}
        self.connection = Connection(launch.command, root, launch.variables, self._hear)

    def greet(self) -> None:
        address = self.root.as_uri()
        hello = {
            "processId": os.getpid(),
            "clientInfo": {"name": "Backtrail"},
            "rootUri": address,
            "workspaceFolders": [{"uri": address, "name": self.root.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.kind.options,
        }
        offered = self.connection.request("initialize", hello)["capabilities"]
        self.pulls |= offered.get("diagnosticProvider") not in (None, False)
        self.connection.notify("initialized", {})
        self.connection.notify("workspace/didChangeConfiguration", {"settings": self.kind.settings})
        self.greeted = True

    def show(
        self, paths: Iterable[str], instead: Mapping[str, str | None] | None = None
    ) -> dict[str, str]:
        """Bring it up to date with the disk, but for `instead`. Opens `paths`; gives their text."""
        instead, wanted = instead or {}, dict.fromkeys(paths)
        had = set(self.open)
        changed = sorted(self.unheard) if self.kind.follows == "open files" else []
        # An open file hides the one on disk, so each is read whether or not we heard of a change.
        for path in [
            *(p for p in dict.fromkeys([*self.open, *changed]) if p not in wanted),
            *wanted,
        ]:
            if path not in had and (path in instead or path in self.unheard):
                self._begin_era()  # it may have read another text from the disk
            self._put(path, instead[path] if path in instead else documents.read(self.disk, path))
        self._tell(self.unheard - instead.keys(), had)
        return {path: self.open[path].text for path in wanted if path in self.open}

    def errors(self, path: str) -> list[Json]:
        """Those of an open file, as the server sees things now."""
        if path not in self._errors:
            document = self.open[path]
            if document.era != self._era and not self.pulls:
                self._close(path)  # nothing else makes every server look again
                self._open(path, document.text)
            found = self._pulled(path) if self.pulls else self._pushed(path)
            self._errors[path] = [d for d in found if (d.get("severity") or _ERROR) == _ERROR]
        return self._errors[path]

    def ask(self, method: str, path: str = "", **params: Json) -> Json:
        self.connection.wait(lambda: self._loaded)
        return self.connection.request(method, params | (self._about(path) if path else {}))

    def close_oldest(self) -> None:
        for path in list(self.open)[:-MOST_OPEN]:
            self._close(path)

    def _put(self, path: str, text: str | None) -> None:
        known = self.open.get(path)
        if text is None:
            if known:
                self._begin_era()
                self._close(path)
        elif known and known.text == text:
            self.open[path] = self.open.pop(path)
        elif known:
            self._begin_era()
            self._change(path, text, fresh=known.era == self._era - 1)
        else:
            self._open(path, text)

    def _tell(self, paths: Collection[str], had: Collection[str]) -> None:
        events = []
        for path in sorted(paths):
            if not self.disk.exists(path):
                kinds = [_DELETED]
            else:
                # Unless it was open we cannot tell which. The order matters: ty takes the first.
                kinds = [_CHANGED] if path in had else [_CREATED, _CHANGED]
            events += [{"uri": documents.address_of(self.root, path), "type": k} for k in kinds]
        if events:
            if any(path not in had for path in paths):
                self._begin_era()
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})
            self.unheard.difference_update(paths)

    def _begin_era(self) -> None:
        self._era += 1
        self._errors.clear()

    def _open(self, path: str, text: str) -> None:
        version = self._sending(path, text, self._era)
        language = self.kind.languages[documents.extension(path)]
        item = self._about(path, version=version, languageId=language, text=text)
        self.connection.notify("textDocument/didOpen", item)

    def _change(self, path: str, text: str, fresh: bool) -> None:
        version = self._sending(path, text, self._era if fresh else -1)
        change = {"contentChanges": [{"text": text}], "wantDiagnostics": True}  # clangd may skip
        self.connection.notify(
            "textDocument/didChange", self._about(path, version=version) | change
        )

    def _sending(self, path: str, text: str, era: int) -> int:
        self.open.pop(path, None)
        self._published.pop(path, None)
        self.open[path] = _Document(text, next(self._versions), era)
        return self.open[path].version

    def _close(self, path: str) -> None:
        del self.open[path]
        self._errors.pop(path, None)
        self.connection.notify("textDocument/didClose", self._about(path))
        if not self.pulls:
            # Closing clears its errors. That must arrive now, not be taken for a later verdict.
            with suppress(Refused):
                self.connection.request("$/backtrail/barrier", {})
        self._published.pop(path, None)

    def _pulled(self, path: str) -> list[Json]:
        if self.kind.diagnostics != "tsserver":
            return list(self.ask("textDocument/diagnostic", path)["items"])
        # What it pushes comes in parts, with no version. The compiler behind it can be asked.
        file = {"file": documents.address_of(self.root, path)}
        return [
            _from_tsserver(found)
            for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync")
            for found in self.ask(
                "workspace/executeCommand",
                command="typescript.tsserverRequest",
                arguments=[command, file],
            )["body"]
            if found["category"] == "error"
        ]

    def _pushed(self, path: str) -> list[Json]:
        self.connection.wait(lambda: self.pulls or path in self._published)
        if self.pulls:  # it has registered for that meanwhile
            return self._pulled(path)
        report = self._published[path]
        while report.get("version") is None:  # then only silence says that it has finished
            self.connection.pause(_QUIET_SECONDS)
            if report is self._published[path]:
                break
            report = self._published[path]
        return list(report["diagnostics"])

    def _about(self, path: str, **more: Json) -> dict[str, Json]:
        return {"textDocument": {"uri": documents.address_of(self.root, path), **more}}

    def _hear(self, method: str, params: Json) -> Json:
        match method:
            case "textDocument/publishDiagnostics":
                document = self.open.get(path := documents.path_of(self.root, params["uri"]))
                if document and params.get("version") in (None, document.version):
                    self._published[path] = params
            case "workspace/configuration":
                return [_section(self.kind.settings, i.get("section")) for i in params["items"]]
            case "client/registerCapability":
                self.pulls |= any(
                    each["method"] == "textDocument/diagnostic" for each in params["registrations"]
                )
            case "experimental/serverStatus":
                self._loaded = params["quiescent"]
            case "workspace/applyEdit":
                return {"applied": False}
        return None


def _section(settings: Json, name: str | None) -> Json:
    for part in name.split(".") if name else ():
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def _from_tsserver(found: Json) -> Json:
    start = {"line": found["start"]["line"] - 1, "character": found["start"]["offset"] - 1}
    return {"range": {"start": start}, "code": found["code"], "message": found["text"]}
