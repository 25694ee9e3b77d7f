"""One editor's dealings with the project."""

from asyncio import to_thread

from msgspec.structs import replace

from backtrail.agent.threads import to_the_end
from backtrail.code import mentions
from backtrail.protocol.buffers import LONGEST_BUFFER, Buffer, Standing
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.steps import Step
from backtrail.timeline.lines import writer_of
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

_LONGEST_QUOTE = 500


class EditorSeat:
    """What is said of a file outside the project is ignored."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._tracker = timeline, timeline.tracker
        self._buffers = timeline.buffers
        self._editor = self._buffers.attach()

    def leave(self) -> None:
        self._buffers.detach(self._editor)

    async def mark(self, file: str, version: int) -> None:
        if path := await self._path(file):
            self._buffers.mark(self._editor, path, version)

    async def close(self, file: str, version: int) -> None:
        if path := await self._path(file):
            self._buffers.close(self._editor, path, version)

    async def hold(self, buffer: Buffer) -> Standing:
        if not (path := await self._path(buffer.file, buffer.text)):
            return Standing("")
        command = self._tracker.command_began
        return await to_thread(self._buffers.hold, self._editor, path, buffer, command)

    async def saved(self, buffer: Buffer) -> Standing:
        if not (path := await self._path(buffer.file, buffer.text)):
            return Standing("")
        if not await to_thread(self._buffers.was_written, self._editor, path, buffer.text):
            return await self.hold(buffer)
        return await to_the_end(self._tracker.saved, self._editor, path, buffer)

    async def writer_of(self, file: str, line: int, text: str | None) -> Step | None:
        def find() -> Step | None:
            step = writer_of(self._timeline, path, line, text)
            return replace(self._timeline.steps.get(step), changes=()) if step else None

        path = await self._path(file, text)
        return await to_thread(find) if path else None

    async def question(self, file: str, first: int, last: int, part: str) -> str:
        """The words that ask what some lines do."""
        if not (path := await self._path(file)):
            raise BacktrailError(f"{file} is outside the project.")
        if is_secret(path) or is_secret(file.replace("\\", "/")):
            raise BacktrailError(f"{path} is a secret file, so it is not sent to the model.")
        place = mentions.written(f"{path}:{first}" + f"-{last}" * (last != first))
        part = await to_thread(self._timeline.secrets.mask, part.strip())
        if not 0 < len(part) <= _LONGEST_QUOTE:
            return f"Explain {place}"
        return f"Explain this part of {place}\n```\n{part}\n```"

    async def _path(self, file: str, text: str | None = None) -> str:
        if text and len(text) > LONGEST_BUFFER:
            raise WrongUsage(
                f"That buffer has over {LONGEST_BUFFER:,} characters.", "Leave out its text."
            )
        return await to_thread(self._buffers.path_of, file)
