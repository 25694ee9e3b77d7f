"""The files that editors have open, and the text in them that is not saved yet."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from backtrail.edits.buffer_text import fingerprint, is_opaque, shows
from backtrail.protocol.buffers import LONGEST_BUFFER, Buffer, Standing, Unsaved
from backtrail.protocol.steps import Change
from backtrail.timeline.disk import Disk, stamp_of

# How long after a file was written its editor may still report that as a save.
_REPORT_SECONDS, _REPORT_SECONDS_IF_TYPED = 0.3, 1.5
_OLDEST_SAVE_SECONDS = 10  # a file that was written earlier, with another text, was not just saved


@dataclass
class Held:
    """One editor's buffer."""

    version: int = -1
    is_open: bool = True
    was_judged: bool = False
    typed: bool = False  # since the editor last read or saved the file
    text: str | None = None  # as last reported, if it is typed
    behind: bool = False  # there are keystrokes that `text` lacks
    stamp: bytes | None = None  # of the file when the editor last read or saved it
    # What it then held, and during which command. Outside a command it is not needed.
    base: tuple[float, bytes] | None = None
    # The same for typed text that came to match the file: a reload, or a save yet to be reported.
    matched: tuple[float, bytes] | None = None

    def read_during(self, command: float, saved: str | None) -> bytes | None:
        """What the person's typing started from, if the editor got that during the command."""
        is_reload = self.matched and not shows(saved or "", self.matched[1])
        base = self.matched if is_reload else self.base
        return base[1] if base and base[0] == command else None


@dataclass(eq=False)
class Editor:
    held: dict[str, Held] = field(default_factory=dict)


class Buffers:
    """Thread-safe, and apart from the timeline's lock: a keystroke waits for nothing."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._editors: tuple[Editor, ...] = ()
        self._changed = threading.Condition()

    def attach(self) -> Editor:
        with self._changed:
            self._editors += (editor := Editor(),)
        return editor

    def detach(self, editor: Editor) -> None:
        with self._changed:
            self._editors = tuple(each for each in self._editors if each is not editor)
            self._changed.notify_all()

    def path_of(self, file: str) -> str:
        """Empty for what is no file of the project's."""
        with suppress(OSError, ValueError):
            return self._disk.locate(file) or ""
        return ""

    def mark(self, editor: Editor, path: str, version: int) -> None:
        with self._changed:
            if held := self._newer(editor, path, version):
                held.typed = held.behind = True

    def close(self, editor: Editor, path: str, version: int) -> None:
        with self._changed:
            if self._newer(editor, path, version):
                editor.held[path] = Held(version, is_open=False)

    def hold(self, editor: Editor, path: str, buffer: Buffer, command: float | None) -> Standing:
        """A buffer that is as the editor read it is not typed, even if the file has moved on."""
        text, clean, read, data = buffer.text, buffer.clean, None, None
        if text is not None and (mark := fingerprint(text)) != clean:
            stamp, data = self._read(path)
            if data is not None and shows(text, data):
                clean, read = mark, (stamp, data)
        is_private = is_opaque(path, data or b"")
        with self._changed:
            was_typed = editor.held.get(path, Held()).typed
            held = self._newer(editor, path, buffer.version)
            if held and text is not None:
                held.typed, held.behind = mark != clean, False
                held.text = text if held.typed and not is_private else None
            elif held:
                held.text = None
            held = editor.held[path]
            if not held.was_judged:
                held.was_judged, held.stamp = True, self._stamp(path)
            if read:
                seen = (command, read[1]) if command else None
                if was_typed:
                    held.base, held.matched = held.matched or held.base, seen
                else:
                    held.stamp, held.base, held.matched = read[0], seen, None
            return Standing(path, held.typed, clean)

    def was_written(self, editor: Editor, path: str, text: str | None) -> bool:
        """Editors also report a save for a copy that they wrote under another name."""
        stamp, data = self._read(path)
        if text is None or (stamp and data is not None and shows(text, data)):
            return True
        with suppress(OSError):
            if time.time() - os.stat(self._disk.full(path)).st_mtime > _OLDEST_SAVE_SECONDS:
                return False
        return stamp != editor.held.get(path, Held()).stamp

    def saved(
        self, editor: Editor, path: str, buffer: Buffer, base: tuple[float, bytes] | None
    ) -> Standing:
        with self._changed:
            if held := self._newer(editor, path, buffer.version):
                held.typed, held.behind, held.text = False, False, None
            held = editor.held[path]
            held.stamp, held.base, held.matched = self._stamp(path), base, None
            return Standing(
                path, held.typed, "" if buffer.text is None else fingerprint(buffer.text)
            )

    def unsaved(self, path: str) -> Held | None:
        """The buffer whose typed text the file lacks, if there is one."""
        for editor in self._editors:
            if (held := editor.held.get(path)) and held.typed:
                text = None if held.behind else held.text
                data = None if text is None else self._read(path)[1]
                if text is None or data is None or not shows(text, data):
                    return held
        return None

    def text(self, path: str) -> str | None:
        """The unsaved text, if there is any and it is known."""
        return held.text if (held := self.unsaved(path)) else None

    def texts(self) -> dict[str, str]:
        """Of all typed buffers. The files are not looked at."""
        return {p: text for p, held in self._open() if (text := held.text) is not None}

    def among(self, changes: Iterable[Change]) -> list[str]:
        """The paths that these changes would write under."""
        return [c.path for c in changes if self.unsaved(c.path)] if self._editors else []

    def check(self, changes: Iterable[Change]) -> None:
        if paths := self.among(changes):
            raise Unsaved(paths)

    def await_saves(self) -> None:
        """A save reaches the disk before its report comes, so give a fresh one time to."""
        began = time.time()
        with self._changed:
            while (left := self._reports_due(began) - time.time()) > 0:
                self._changed.wait(left)

    def _reports_due(self, began: float) -> float:
        due = 0.0
        for path, held in self._open():
            patience = _REPORT_SECONDS_IF_TYPED if held.typed else _REPORT_SECONDS
            if self._stamp(path) != held.stamp:
                written = began * held.typed  # if it is gone: a save may first move it aside
                with suppress(OSError):
                    written = min(began, os.stat(self._disk.full(path)).st_mtime)
                due = max(due, written + patience)
        return due

    def _open(self) -> list[tuple[str, Held]]:
        with self._changed:
            return [(p, held) for e in self._editors for p, held in e.held.items() if held.is_open]

    def _newer(self, editor: Editor, path: str, version: int) -> Held | None:
        """The buffer, unless a later report has overtaken this one."""
        held = editor.held.setdefault(path, Held())
        if version < held.version:
            return None
        held.version, held.is_open = version, True
        self._changed.notify_all()
        return held

    def _stamp(self, path: str) -> bytes | None:
        with suppress(OSError):
            return stamp_of(os.stat(self._disk.full(path)))
        return None

    def _read(self, path: str) -> tuple[bytes | None, bytes | None]:
        """A missing file is an empty one. No bytes for one that no buffer could match."""
        with suppress(OSError):
            if (info := self._disk.stat(path)) is None:
                return None, b""
            fits = info.st_size <= 4 * LONGEST_BUFFER
            return stamp_of(info), self._disk.read(path, info)[2] if fits else None
        return None, None
