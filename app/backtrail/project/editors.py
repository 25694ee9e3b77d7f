"""One editor's dealings with the project."""

from asyncio import Lock, to_thread

from msgspec.structs import replace

from backtrail.agent.threads import to_the_end
from backtrail.code import mentions
from backtrail.protocol.buffers import LONGEST_BUFFER, Buffer, Standing
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.steps import Step
from backtrail.timeline.buffers import Editor
from backtrail.timeline.lines import writer_of
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

_LONGEST_QUOTE = 500


class EditorSeat:
    """What is said of a file outside the project is ignored."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._tracker = timeline, timeline.tracker
        self._buffers = timeline.buffers
        self._names: dict[str, list[str]] = {}  # by path: links give a file several buffers
        self._editors: list[Editor] = []  # one for each file's first name, one for its second
        self._has_left, self._in_order = False, Lock()

    def leave(self) -> None:
        for editor in self._editors:
            self._buffers.detach(editor)
        self._has_left = True

    async def mark(self, file: str, version: int) -> None:
        if path := await self._path(file):
            self._buffers.mark(self._editor(path, file), path, version)

    async def close(self, file: str, version: int) -> None:
        if path := await self._path(file):
            self._buffers.close(self._editor(path, file), path, version)

    async def hold(self, buffer: Buffer) -> Standing:
        if not (path := await self._path(buffer.file, buffer.text)):
            return Standing("")
        editor, command = self._editor(path, buffer.file), self._tracker.command_began
        return await to_thread(self._buffers.hold, editor, path, buffer, command)

    async def saved(self, buffer: Buffer) -> Standing:
        if not (path := await self._path(buffer.file, buffer.text)):
            return Standing("")
        editor = self._editor(path, buffer.file)
        if not await to_thread(self._buffers.was_written, editor, path, buffer.text):
            return await self.hold(buffer)
        return await to_the_end(self._tracker.saved, editor, path, buffer)

    async def writer_of(self, file: str, line: int, text: str | None) -> Step | None:
        def find() -> Step | None:
            step = writer_of(self._timeline, path, line, text)
            return replace(self._timeline.steps.get(step), changes=()) if step else None

        path = await self._path(file, text)
        return await to_thread(find) if path else None

    async def sendable(self, file: str) -> str:
        """Its path. Raises if the model may not hear of its contents."""
        if not (path := await self._path(file)):
            raise BacktrailError(f"{file} is outside the project.")
        if is_secret(path) or is_secret(file.replace("\\", "/")):
            raise BacktrailError(f"{path} is a secret file, so it is not sent to the model.")
        if self._tracker.scanner.ignores.off_limits(path):
            raise BacktrailError(f"{path} is off limits, so it is not sent to the model.")
        return path

    async def question(self, file: str, first: int, last: int, part: str) -> str:
        """The words that ask what some lines do."""
        path = await self.sendable(file)
        place = mentions.written(f"{path}:{first}" + f"-{last}" * (last != first))
        part = await to_thread(self._timeline.secrets.mask, part.strip())
        if not 0 < len(part) <= _LONGEST_QUOTE:
            return f"Explain {place}"
        return f"Explain this part of {place}\n```\n{part}\n```"

    def _editor(self, path: str, file: str) -> Editor:
        if self._has_left:  # a report that was under way must not guard a file for ever
            return Editor()
        if file not in (names := self._names.setdefault(path, [])):
            names.append(file)
        if len(self._editors) < len(names):
            self._editors.append(self._buffers.attach())
        return self._editors[names.index(file)]

    async def _path(self, file: str, text: str | None = None) -> str:
        if text and len(text) > LONGEST_BUFFER:
            raise WrongUsage(
                f"That buffer has over {LONGEST_BUFFER:,} characters.", "Leave out its text."
            )
        # A text that overtook its keystroke would pass for one that the editor had read.
        async with self._in_order:
            return await to_thread(self._buffers.path_of, file)
