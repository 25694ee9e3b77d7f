"""Secret files, and keeping their values out of whatever leaves the machine."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from backtrail.edits import decode
from backtrail.timeline.disk import Disk, is_subfolder, settled_stamp, stamp_of

MASK = "[secret hidden]"
_SECRET_FILE = re.compile(
    r"(?!.*\.(example|sample|template|dist|defaults)$)"
    r"(\.env(\..*|rc)?|.*\.(env|pem|key|p12|pfx|jks|keystore|tfvars)|id_(rsa|dsa|ecdsa|ed25519)"
    r"|\.(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini))?)",
    re.IGNORECASE | re.DOTALL,
)
_ASSIGNMENT = re.compile(
    r"""\s*(?:export\s+)?["']?([\w.:/@-]+?)["']?\s*(?:=|:\s|:(?=["']))\s*(.*)"""
)
_TELLING_NAME = re.compile(r"key|secret|token|pass|pwd|auth|credential|salt|dsn", re.IGNORECASE)
_TELLING_VARIABLE = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD|CUSTOM_HEADERS)$")
_JSON_MEMBER = re.compile(r""""[^"]*"\s*:\s*"(?:[^"\\]|\\.)*\"""")
_PLAIN_WORD = re.compile(
    r"[A-Z]?[a-z]{0,15}|[A-Z]{0,8}|[\d.]*|(https?://)?(localhost|127\.0\.0\.1)[:\d/]*"
)
_URL_PASSWORD = re.compile(r"://[^:/@]*:((?:(?!://)[^@\s])++)@")
_SHORTENED = re.compile(r"(?<!\S)(\S{0,200}?)(\.\.\.|…)(\S{0,200})")
_SHORTEST = 6  # masking shorter values would garble ordinary text
_LARGEST_FILE = 1_000_000
_MOST_SEARCHED = 500  # folders, before each command


def is_secret(path: str) -> bool:
    return _SECRET_FILE.fullmatch(path, path.rfind("/") + 1) is not None


def names_in(text: str) -> list[str]:
    """The names that a secret file assigns to."""
    found = (_ASSIGNMENT.fullmatch(line) for line in text.splitlines())
    # A key's base64 with its padding, and `user:pass=word`, also look like assignments.
    return [m[1] for m in found if m and ":" not in m[1] and (m[2].strip("=") or m[1].isupper())]


def _readings_of(written: str) -> set[str]:
    """Shells, dotenv readers and JSON differ on where a value ends, and on its escapes."""
    if widest := re.match(r"""(["'])(.*)\1""", written):
        first = re.match(r"""(["'])((?:\\.|.)*?)\1""", written) or widest
        return {widest[2], first[2], re.sub(r"""\\(["'$\\])""", r"\1", first[2])}
    bare = re.split(r"\s#", written)[0].rstrip(", \t").strip("\"'")
    return {bare, bare.rstrip(";")}


def _values_in(text: str) -> Iterable[str]:
    members = _JSON_MEMBER.findall(text) if text.lstrip().startswith("{") else []
    for line in map(str.strip, [*text.splitlines(), *members]):
        if line.startswith("-----"):
            continue
        if (assignment := _ASSIGNMENT.fullmatch(line.lstrip("# "))) and assignment[2].strip("="):
            for value in _readings_of(assignment[2]):
                # `development` and `localhost` are in many a .env, and in the code too.
                if _TELLING_NAME.search(assignment[1]) or not _PLAIN_WORD.fullmatch(value):
                    yield value
                    yield from value.split("\\n")
                    yield from _URL_PASSWORD.findall(value)
        elif not line.startswith("#"):
            yield from re.findall(r"(?<=password )\S+|(?<=:)[^:\s]+$|\S{16,}", line.strip("\"'"))


class Secrets:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._stamps: dict[str, bytes | None] = {}
        self._listed: dict[str, tuple[bytes | None, list[str]]] = {}
        # A value stays masked after its file changes: the old one may still be valid.
        self._values: set[str] = set()
        self._adding = threading.Lock()
        self.unsaved: Callable[[], Mapping[str, str]] = dict  # editors' texts, by path
        with suppress(OSError):  # the usual place is covered before any sweep has come by
            for name in os.listdir(disk.root):
                self.notice(name)

    def notice(self, path: str) -> None:
        if is_secret(path):
            self._stamps.setdefault(path, None)

    def search(self, folders: Iterable[str], skipped: Callable[[str], bool]) -> None:
        """Notice those in folders that no sweep enters, the shallowest first. Reads only names."""
        waiting = deque(folders)
        for _ in range(_MOST_SEARCHED):
            if not waiting:
                break
            with suppress(OSError):
                if not skipped(folder := waiting.popleft()):
                    waiting += self._folders_in(folder)

    def _folders_in(self, folder: str) -> list[str]:
        stamp = settled_stamp(os.lstat(full := self._disk.full(folder)), time.time_ns())
        if stamp is None or self._listed.get(folder, (None,))[0] != stamp:
            inner = []
            with os.scandir(full) as entries:
                for entry in entries:
                    if is_subfolder(entry):
                        inner.append(f"{folder}/{entry.name}")
                    else:
                        self.notice(f"{folder}/{entry.name}")
            self._listed[folder] = stamp, inner
        return self._listed[folder][1]

    def add(self, values: Iterable[str]) -> None:
        new = {value for value in values if len(value) >= _SHORTEST}
        with self._adding:  # servers that start together add theirs on several threads
            self._values = self._values | new

    def add_environment(self, variables: Mapping[str, str]) -> None:
        """The keys, tokens and passwords among them. A stand-in such as `ollama` is none."""
        told = [v.strip() for name, v in variables.items() if _TELLING_VARIABLE.search(name)]
        told += _URL_PASSWORD.findall("\n".join(variables.values()))
        self.add(value for value in told if not _PLAIN_WORD.fullmatch(value))

    def mask(self, text: str) -> str:
        for value in sorted((v for v in self.values() if v in text), key=len, reverse=True):
            text = text.replace(value, MASK)
        return _SHORTENED.sub(self._mask_shortened, text) if self._values else text

    def _mask_shortened(self, found: re.Match[str]) -> str:
        """Test runners cut the middle out of a long value, and show both of its ends."""
        head, dots, tail = found.groups()
        for value in self._values:
            sizes = range(min(len(value), max(len(head), len(tail))), _SHORTEST, -1)
            if size := next((n for n in sizes if head.endswith(value[:n])), 0):
                head = head[:-size] + MASK
            if size := next((n for n in sizes if tail.startswith(value[-n:])), 0):
                tail = MASK + tail[size:]
        return head + dots + tail

    def values(self) -> set[str]:
        for path, stamp in list(self._stamps.items()):
            with suppress(OSError):
                full = self._disk.full(path)
                info = os.stat(full)  # through a link too: `cat .env` follows it
                if stamp_of(info) != stamp and os.path.isfile(full):
                    with open(full, "rb") as file:
                        self.add(_values_in(decode(file.read(_LARGEST_FILE)).text))
                    self._stamps[path] = stamp_of(info)
        # These are not remembered: each half-typed value would stay masked.
        typed = [v for p, text in self.unsaved().items() if is_secret(p) for v in _values_in(text)]
        return self._values | {v for v in typed if len(v) >= _SHORTEST} if typed else self._values
