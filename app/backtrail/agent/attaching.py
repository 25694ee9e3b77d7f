"""What goes along with a message that mentions files, symbols, problems or steps."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from backtrail.agent.board import Board
from backtrail.chat.library.template import Source
from backtrail.code import mentions
from backtrail.code.files import project_files
from backtrail.code.outline import extent, outline
from backtrail.edits import decode, is_binary
from backtrail.edits.text import with_line_feeds
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Attachment, Notice
from backtrail.protocol.problems import Problem
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.paths import ancestors
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

MOST_MENTIONS, MOST_EACH, MOST_IN_ALL = 20, 40_000, 120_000  # the last two in characters
LARGEST_FILE = 5_000_000
_MOST_LOOKED_UP, _MOST_LISTED, _LEAST_ROOM = 500, 200, 500
_Reader = Callable[[int], tuple[str, str]]  # from the room left, a text and a remark on it


class _LeftOut(Exception):
    """Says why."""


def check_attachable(file: Path) -> None:
    """Raises what would keep a file's text from going along."""
    try:
        _bytes_of(file)
    except _LeftOut as why:
        raise BacktrailError(f"{printable(file.name)} cannot be attached: {why}.") from None


class Attacher:
    """`given` are the files outside the project that the person dropped or picked.

    A mention alone does not reach outside: it may be part of a pasted text.
    """

    def __init__(
        self, timeline: Timeline, board: Board, problems: Sequence[Problem], given: Container[str]
    ) -> None:
        self._timeline, self._board, self._problems, self._given = timeline, board, problems, given

    def notice(self, text: str) -> Notice | None:
        targets = dict.fromkeys(
            m.target for m in islice(mentions.mentions_in(text), _MOST_LOOKED_UP)
        )
        return self._notice((target, self._reader(target)) for target in targets)

    def handed(self, attachments: Sequence[Attachment]) -> Notice | None:
        """They pass the same guards as mentions, and their text is not read for more."""
        return self._notice((self.name_of(a), partial(self._handed, a)) for a in attachments)

    def name_of(self, attachment: Attachment) -> str:
        name, root = attachment.source, self._timeline.root
        if os.path.isabs(name) and (real := Path(os.path.realpath(name))).is_relative_to(root):
            name = real.relative_to(root).as_posix()
        return name + (":{}-{}".format(*attachment.lines) if attachment.lines else "")

    def may_send(self, attachment: Attachment) -> bool:
        try:
            self._handed(attachment, _LEAST_ROOM)
        except _LeftOut:
            return False
        return True

    def _handed(self, attachment: Attachment, room: int) -> tuple[str, str]:
        file, text = Path(attachment.source), attachment.text
        real = Path(os.path.realpath(file))
        if file.is_absolute() and real.is_relative_to(self._timeline.root):
            self._inside(file)
        if text is None and not file.is_absolute():
            raise _LeftOut("it is a link, which Backtrail does not fetch")
        if text is None and os.path.isdir(file):
            return self._folder(file, room)
        if text is None:
            return self._file(file, mentions.Place(str(file), lines=attachment.lines), room)
        _refuse_secret(file)
        first = attachment.lines[0] if attachment.lines else 1
        lines = with_line_feeds(text[: 2 * MOST_EACH]).removesuffix("\n").split("\n")
        told = self._board.masked("\n".join(f"{n}\t{line}" for n, line in enumerate(lines, first)))
        return told[:room], "only its start" * (max(len(told), len(text)) > room)

    def _notice(self, readers: Iterable[tuple[str, _Reader | None]]) -> Notice | None:
        parts: list[str] = []
        sent: list[str] = []
        left: list[str] = []
        room = MOST_IN_ALL
        for target, read in readers:
            if not read:
                continue
            try:
                if len(sent) == MOST_MENTIONS or room < _LEAST_ROOM:
                    raise _LeftOut("the message is at its limit")
                content, remark = read(min(room, MOST_EACH))
            except _LeftOut as why:
                left.append(f"{target} ({why})")
                parts.append(f"{mentions.written(target)} is left out: {why}.")
            else:
                room -= len(content)
                remark = f" ({remark})" * bool(remark)
                sent.append(target + remark)
                parts.append(f"{mentions.written(target)}{remark}:\n{content}")
        if not parts:
            return None
        summary = [f"the contents of {', '.join(sent)}"] * bool(sent)
        summary += [f"nothing of {', '.join(left[:MOST_MENTIONS])}"] * bool(left)
        told = prompt_text("mentioned", parts="\n\n".join(parts))
        return Notice(self._board.masked(told), self._board.masked("; ".join(summary)))

    def source_of(self, target: str) -> Source | None:
        """Which of a prompt's sources a mention supplies."""
        if not self._reader(target):
            return None
        if os.path.exists(self._timeline.root / target):
            return "file"
        if target.startswith((mentions.STEP, mentions.PROBLEM)):
            return "diff" if target.startswith(mentions.STEP) else "problem"
        return "diagnostics" if target == mentions.PROBLEMS else "selection"

    def text_of(self, *targets: str) -> str:
        """As a prompt's source. Raises what a message would only remark on."""
        parts = []
        for target in targets:
            if read := self._reader(target):
                try:
                    content, remark = read(min(MOST_EACH, MOST_IN_ALL // len(targets)))
                except _LeftOut as why:
                    raise BacktrailError(f"{printable(target)} cannot be sent: {why}.") from None
                parts.append(f"{target}{f' ({remark})' * bool(remark)}:\n{content}")
        return "\n\n".join(parts)

    def _reader(self, target: str) -> _Reader | None:
        """None if it names nothing, as `@property` and `@someone` do."""
        if (step := mentions.step_in(target)) is not None:
            return partial(self._step, step)
        for place in mentions.readings(target):
            file = self._timeline.root / place.path
            if os.path.isfile(file) or place.path in self._timeline.buffers.texts():
                return partial(self._file, file, place)
            if os.path.isdir(file) and place.path == target and "/" in target.lstrip("/"):
                return partial(self._folder, file)
        if target == mentions.PROBLEMS or target.startswith(mentions.PROBLEM):
            return partial(self._problem, target)
        return None

    def _step(self, number: int, room: int) -> tuple[str, str]:
        try:
            step = self._timeline.steps.get(number)
        except BacktrailError:
            raise _LeftOut("there is no such step") from None
        if step.pruned:
            raise _LeftOut("its contents are no longer kept")
        diff = self._timeline.review.for_model(step.changes, room) or "It changed no file."
        return f"{step.title}\nAuthor: {step.author}\n{diff}", "undone" * step.undone

    def _problem(self, target: str, room: int) -> tuple[str, str]:
        named = [p for p in self._problems if target in (mentions.PROBLEMS, mentions.target_of(p))]
        if not named:
            raise _LeftOut("no such problem is listed now")
        return self._board.told(named, room), ""

    def _folder(self, folder: Path, room: int) -> tuple[str, str]:
        tracker = self._timeline.tracker
        files = project_files(tracker.disk, tracker.scanner.ignores, self._inside(folder))
        paths = [path for path, _ in islice(files, _MOST_LISTED + 1)]
        listed = "\n".join(paths[:_MOST_LISTED])[:room]
        more = len(paths) > _MOST_LISTED or len(listed) == room
        return listed or "It is empty.", "the first of its names" if more else "the names"

    def _file(self, file: Path, place: mentions.Place, room: int) -> tuple[str, str]:
        if os.path.realpath(file) not in self._given:
            self._inside(file)
        buffers = self._timeline.buffers
        unsaved = buffers.unsaved(buffers.path_of(str(file)))
        typed = unsaved.text if unsaved else None
        text, remark = self._lines(_bytes_of(file, typed), place, room)
        which = "without" if typed is None else "with"
        note = f"{which} the unsaved changes in the user's editor" * bool(unsaved)
        return text, "; ".join(filter(None, (note, remark)))

    def _lines(self, data: bytes, place: mentions.Place, room: int) -> tuple[str, str]:
        lines = with_line_feeds(decode(data).text).removesuffix("\n").split("\n")
        first, last = place.lines or (1, len(lines))
        if place.symbol:
            symbols = outline(data)
            named = [s for s in symbols if s.full_name == place.symbol]
            if not (named := named or [s for s in symbols if s.name == place.symbol]):
                raise _LeftOut("the file has no such symbol")
            # Overloads, and a property's setter, share one name.
            spans = [extent(s, symbols, lines) for s in named if s.parents == named[0].parents]
            first, last = spans[0][0], spans[-1][1]
        if (first := max(first, 1)) > len(lines):
            raise _LeftOut(f"the file ends at line {len(lines):,}")
        wanted = enumerate(lines[first - 1 : min(last, first + room)], first)
        numbered = "\n".join(f"{number}\t{line}" for number, line in wanted)
        # Masked before the last cut, which could leave half of a secret.
        text = self._board.masked(numbered[: 2 * MOST_EACH])
        if len(text) <= room and len(numbered) <= 2 * MOST_EACH:
            return text, ""
        text = text[:room].rpartition("\n")[0] or text[:room]
        shown = first + text.count("\n")
        return text, f"cut at line {shown:,} of {len(lines):,}"

    def _inside(self, file: Path) -> str:
        root, real = self._timeline.root, Path(os.path.realpath(file))
        if not real.is_relative_to(root):
            raise _LeftOut("it is outside the project")
        path = "/".join(real.relative_to(root).parts)
        invisible = self._timeline.tracker.scanner.ignores.invisible
        if any(invisible(part) or invisible(part.lower()) for part in (*ancestors(path), path)):
            raise _LeftOut("it is off limits")
        return path


def _refuse_secret(file: Path) -> None:
    if is_secret(file.name) or is_secret(Path(os.path.realpath(file)).name):
        raise _LeftOut("it is a secret file")


def _bytes_of(file: Path, typed: str | None = None) -> bytes:
    _refuse_secret(file)
    if typed is not None:
        return typed.encode(errors="replace")
    try:
        if not file.is_file():
            raise _LeftOut("it is not a file")
        if file.stat().st_size > LARGEST_FILE:
            raise _LeftOut(f"it is over {LARGEST_FILE // 1_000_000} MB")
        data = file.read_bytes()
    except OSError as error:
        raise _LeftOut(f"it cannot be read: {error.strerror}") from None
    if is_binary(data):
        raise _LeftOut("it is not text")
    return data
