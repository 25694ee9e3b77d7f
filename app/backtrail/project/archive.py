"""What a door may do with chats without a model: list, find, rename and export them."""

from asyncio import to_thread
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any

from backtrail.agent.threads import to_the_end
from backtrail.chat.export import export
from backtrail.chat.searching import Found, search
from backtrail.chat.tree import Chat, Chats
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Said
from backtrail.protocol.value import printable
from backtrail.store.database import Database
from backtrail.timeline.timeline import Timeline


class Archive:
    def __init__(self, chats: Chats, database: Database, timeline: Timeline) -> None:
        self._chats, self._database, self._timeline = chats, database, timeline

    async def search(self, words: str) -> list[Found]:
        """The chats that have all the words in their title and summary, or in one message."""
        return await to_thread(search, self._timeline, self._chats, words)

    async def holding(self, message: int) -> Chat:
        return await to_thread(self._chats.holding, message)

    async def latest_fork(self) -> int | None:
        return await to_thread(self._chats.latest_fork)

    async def rename(self, chat: int, title: str) -> None:
        if not title.strip():
            raise BacktrailError("A chat needs a title.")
        await to_the_end(self._chats.rename, chat, title)

    async def names(self) -> dict[str, int]:
        """The chats that editors know by ids of their own."""
        rows = await to_thread(
            self._database.rows, "SELECT key, value FROM meta WHERE key GLOB 'chat named:*'"
        )
        return {key.partition(":")[2]: int(chat) for key, chat in rows}

    async def name(self, chat: int, name: str) -> None:
        await to_the_end(self._database.put, f"chat named:{printable(name)}", chat)

    async def export(self, chat: Chat, file: Path) -> None:
        """The branch in use, as Markdown, with secret values masked."""
        title = next(
            each.title for each in await to_thread(self._chats.titles) if each.id == chat.id
        )
        await to_the_end(export, title, list(chat.branch), self._timeline, file)

    def queue(self, chat: Chat, waiting: Sequence[Said]) -> Coroutine[Any, Any, None]:
        """Set the messages that wait. Awaiting this stores them."""
        chat.waiting = tuple(waiting)
        return to_the_end(chat.store_waiting)
