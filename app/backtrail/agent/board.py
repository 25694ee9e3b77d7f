"""The project's present problems, from checks, commands, language servers and pasted text."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from backtrail.edits import decode, is_binary, split_lines
from backtrail.problems import for_model, parse
from backtrail.protocol.checks import Check
from backtrail.protocol.events import Event, ProblemsChanged
from backtrail.protocol.problems import Frame, Problem
from backtrail.protocol.value import printable
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

_MOST_LISTED = 500
_LARGEST_SOURCE = 5_000_000
_LIBRARIES = {"site-packages", "dist-packages", "node_modules", "lib", "include", ".cargo"}


class Board:
    """Thread-safe. Each source's problems replace those that it gave before."""

    def __init__(self, timeline: Timeline, emit: Callable[[Event], None]) -> None:
        self.parse: Callable[[str], list[Problem]] = parse  # plugins add theirs
        self._timeline, self._emit = timeline, emit
        self._lock = threading.Lock()
        self._sources: dict[object, Sequence[Problem]] = {}
        self._unlisted: dict[object, int] = {}

    def post(self, source: object, problems: Sequence[Problem], found: int = 0) -> None:
        """`found` is how many there are, if these are only the first."""
        with self._lock:
            self._unlisted.pop(source, None)
            self._unlisted |= {source: found - len(problems)} if found > len(problems) else {}
            if list(self._sources.pop(source, ())) or problems:
                self._sources |= {source: problems} if problems else {}
                listed = {problem: None for each in self._sources.values() for problem in each}
                ordered = sorted(listed, key=lambda problem: problem.advice)
                total = len(ordered) + sum(self._unlisted.values())
                self._emit(ProblemsChanged(tuple(ordered[:_MOST_LISTED]), total))

    def sources(self) -> list[object]:
        with self._lock:
            return list(self._sources)

    def posted(self, source: object) -> Sequence[Problem]:
        with self._lock:
            return self._sources.get(source, ())

    def checks_with(self, problem: Problem | None) -> list[Check]:
        with self._lock:
            return [
                s for s, its in self._sources.items() if isinstance(s, Check) and problem in its
            ]

    def read(self, output: str, folder: str = "", foreign: bool = False) -> list[Problem]:
        """The problems in a command's output, with the project's files under their own names.

        `foreign` output may come from another copy of the project, such as a server's.
        """
        paths: dict[str, str] = {}

        def local(problem: Problem) -> Problem:
            for frame in problem.frames:
                if frame.file not in paths:
                    paths[frame.file] = self._path_of(frame.file, folder, foreign) or frame.file
            frames = tuple(replace(frame, file=paths[frame.file]) for frame in problem.frames)
            return replace(problem, frames=frames, causes=tuple(map(local, problem.causes)))

        return [local(p) for p in self.parse(self.masked(output))]

    def source(self, frame: Frame, unsaved: bool = False) -> list[str] | None:
        """The lines of a frame's file, if it is the project's own and no secret."""
        path, ignores = self._file_at(frame.file), self._timeline.tracker.scanner.ignores
        if path and ignores.covers(path) and not (ignores.off_limits(path) or is_secret(path)):
            file = Path(self._timeline.tracker.disk.full(path))
            typed = self._timeline.buffers.text(path) if unsaved else None
            with suppress(OSError):
                data = file.read_bytes() if file.stat().st_size < _LARGEST_SOURCE else b"\0"
                if not is_binary(data):
                    text = self._timeline.secrets.mask(
                        decode(data).text if typed is None else typed
                    )
                    return [line.rstrip("\r\n") for line in split_lines(text)]
        return None

    def told(self, problems: Sequence[Problem], limit: int = 6_000) -> str:
        """For the model: compact, with the code at the project's frames."""
        # Only an editor's own problems count their lines in its unsaved text.
        typed = self._timeline.buffers.texts()
        frames = {f for p in problems if p.in_editor for f in p.frames if f.file in typed}
        told = for_model(problems, lambda frame: self.source(frame, frame in frames), limit)
        for path in sorted({frame.file for frame in frames}):
            told += f"\n({path} is shown with the unsaved changes in the user's editor.)"
        return self.masked(told)

    def masked(self, text: str) -> str:
        return self._timeline.secrets.mask(printable(text))

    def _path_of(self, printed: str, folder: str, foreign: bool) -> str | None:
        candidates = [os.path.join(folder, printed), printed]
        parts = printed.replace("\\", "/").split("/")
        if foreign and _LIBRARIES.isdisjoint(parts[:-2]):
            candidates += [os.path.join(*parts[start:]) for start in range(1, len(parts))]
        return next(filter(None, map(self._file_at, candidates)), None)

    def _file_at(self, given: str) -> str | None:
        disk = self._timeline.tracker.disk
        with suppress(OSError, ValueError):
            if (path := disk.locate(given)) and os.path.isfile(disk.full(path)):
                return path
        return None
