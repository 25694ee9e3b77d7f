"""The project as one chat's tools see it."""

import os
import re

from backtrail.chat.tree import Chat
from backtrail.code.servers import Servers
from backtrail.protocol.buffers import Unsaved
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Compacted, Message, Reply, ToolResult
from backtrail.protocol.steps import File, Folder, State, Unkept
from backtrail.timeline.names import unfit
from backtrail.timeline.timeline import Timeline

_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")  # how `printable` shows an odd name
_LABEL = 500  # characters that may be put before a result, for a model without tools


class _Seen(set[str]):
    def take(self, message: Message) -> None:
        if isinstance(message.body, ToolResult):
            self.update(message.body.saw)


class Workspace:
    def __init__(self, timeline: Timeline, chat: Chat, servers: Servers | None = None) -> None:
        self.timeline, self._chat, self.servers = timeline, chat, servers
        self.disk, self.ignores = timeline.tracker.disk, timeline.tracker.scanner.ignores

    def path(self, given: str) -> str:
        """The project's own name for `given`, with links resolved. Refuses what lies outside."""
        name = _ESCAPED_BYTE.sub(lambda found: chr(int(found[1], 16)), given)
        try:
            path = self.disk.locate(os.path.expanduser(name))
        except (OSError, ValueError) as error:
            raise BacktrailError(f"{given!r} is not a valid path: {error}.") from error
        if path is None:
            raise BacktrailError(
                f"{given} is outside the project, or is a link that leads outside it.",
                "Use a path inside the project.",
            )
        if part := self.ignores.off_limits(path):
            raise BacktrailError(f"{part} is off limits to tools.", "Use a project file.")
        if why := unfit(path):
            raise BacktrailError(f"{given!r} is not a valid path: {why}.", "Use another name.")
        return path

    def file(self, path: str) -> tuple[File | None, bytes]:
        """The file as it is now, or None and no bytes if there is none."""
        match self.timeline.look(path):
            case File(content) as file:
                return file, self.timeline.contents.get(content, path)
            case None:
                return None, b""
            case Folder():
                raise BacktrailError(f"{path or '.'} is a folder.", "Use list_files.")
            case Unkept(why):
                raise BacktrailError(f"{path} cannot be read or changed by a tool, as {why}.")
            case _:
                raise BacktrailError(f"{path} is a link that leads nowhere.")

    def editable(self, path: str) -> tuple[File | None, bytes]:
        """As `file`. An edit of unsaved text would otherwise be refused for not matching."""
        if self.timeline.buffers.unsaved(path):
            raise BacktrailError(Unsaved([path]).cause, "Ask the user to save it.")
        return self.file(path)

    def known(self, path: str, now: File | None) -> State:
        """The version of a file that the model has in mind, given the one that is there `now`."""
        answered = False  # a read among this reply's own calls has not reached the model yet
        summary: Compacted | None = None
        branch = self._chat.branch
        for message in reversed(branch) if path in branch.read_by(_Seen) else ():
            if summary and message.id < summary.since:
                break  # to count a read that it has forgotten would let it write over an edit
            match message.body:
                case Compacted(since=since) as compacted if since and not summary:
                    summary = compacted
                case ToolResult(text=text, step=step, saw=saw) if (
                    summary and path in saw and (step or len(text) > summary.longest - _LABEL)
                ):
                    break  # a read that was cut short, or an edit that built on a forgotten one
                case Reply():
                    answered = True
                case ToolResult(saw=saw, step=step) if path in saw and (answered or step):
                    return File(saw[path], now.mode) if now else None
        # It may have seen the file in a search or a command's output, at any time since the start.
        edits = self.timeline.steps.changes_of(path, after=self._chat.root.step, author="human")
        return edits[0].before if edits and now else now
