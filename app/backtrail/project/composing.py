"""What a door needs while the person writes a message."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from backtrail.agent import asking
from backtrail.agent.attaching import Attacher, check_attachable
from backtrail.agent.run import Workshop
from backtrail.agent.threads import to_the_end
from backtrail.code import mentions
from backtrail.project.prompts import Focus, Prompts, Selected
from backtrail.project.suggesting import Suggester
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Attachment, Image, Notice
from backtrail.protocol.value import printable
from backtrail.store.database import Database

NEW_CHAT = 0  # in place of a chat's id
MOST_IMAGES, LARGEST_IMAGE = 8, 3_750_000  # bytes, which are 5 MB in base64
MOST_RECALLED, LONGEST_IN_BOX = 200, 20_000  # messages, and characters
_MOST_GIVEN = 200
_ATTACHED: Any = tuple[Image | str, ...]


class Draft(NamedTuple):
    """Typed, and not sent."""

    text: str = ""
    attached: tuple[Image | str, ...] = ()  # images, and pasted texts too long for the box


class Composing:
    def __init__(self, workshop: Workshop, database: Database) -> None:
        self._workshop, self._database = workshop, database
        self.suggester = Suggester(workshop.timeline, database)
        self.prompts = Prompts(workshop)
        self._given = database.get("given files", list[str]) or []
        self._stored: dict[int, Draft] = {}
        self._storing = asyncio.Lock()

    async def drafts(self, shown: int) -> dict[int, Draft]:
        """By chat. A draft that was stored with no chat becomes that of `shown`."""

        def read() -> dict[int, Draft]:
            get = self._database.get
            if (text := get("draft", str)) is not None:
                with suppress(BacktrailError), self._database.transaction():  # a full disk
                    self._database.put(f"draft:{shown}", text)
                    self._database.put("draft", None)
            keys = self._database.rows("SELECT key FROM meta WHERE key GLOB 'draft:*'")
            return {
                int(key.partition(":")[2]): Draft(
                    get(key, str) or "", get(f"attached to {key}", _ATTACHED) or ()
                )
                for (key,) in keys
            }

        self._stored = await to_the_end(read)
        return dict(self._stored)

    async def keep_drafts(self, drafts: Mapping[int, Draft]) -> None:
        """Only what has changed is written: typing does not store the images again."""

        def write(drafts: Mapping[int, Draft]) -> None:
            for chat, draft in drafts.items():
                if draft != (stored := self._stored.get(chat, Draft())):
                    with self._database.transaction():
                        self._database.put(f"draft:{chat}", draft.text if any(draft) else None)
                        if draft.attached != stored.attached:
                            self._database.put(f"attached to draft:{chat}", draft.attached or None)
                    self._stored[chat] = draft

        async with self._storing:
            await to_the_end(write, dict(drafts))

    async def comments(self, kind: Any) -> Any:
        """Those on lines of diffs that have not been sent, in the form that they were kept in."""
        return await asyncio.to_thread(self._database.get, "comments", kind) or []

    async def keep_comments(self, comments: Sequence[object]) -> None:
        async with self._storing:
            await to_the_end(self._database.put, "comments", comments or None)

    async def earlier_messages(self) -> list[str]:
        """The person's, in every chat, oldest first."""
        sql = (
            "SELECT CAST(json_extract(body, '$.text') AS BLOB) AS words FROM messages"
            """ WHERE body GLOB '{"type":"said"*' AND json_valid(body) AND length(words) <= ?"""
            " AND ifnull(json_extract(body, '$.kind'), 'joined') = 'joined'"
            " ORDER BY id DESC LIMIT ?"
        )
        rows = await asyncio.to_thread(self._database.rows, sql, LONGEST_IN_BOX, MOST_RECALLED)
        return [words.decode(errors="replace") for (words,) in reversed(rows)]

    async def mention_of(self, file: Path) -> str:
        """For a file or a folder that the person dropped or picked. It may lie outside."""

        def mention() -> str:
            root, real = self._workshop.timeline.root, Path(os.path.realpath(file))
            if real.is_dir() and real.is_relative_to(root):
                return mentions.written(f"{real.relative_to(root).as_posix()}/")
            check_attachable(file)
            if real.is_relative_to(root):
                return mentions.written(real.relative_to(root).as_posix())
            self._given = [*self._given, str(real)][-_MOST_GIVEN:]
            self._database.put("given files", self._given)
            return mentions.written(real.as_posix())

        return await to_the_end(mention)

    def was_given(self, target: str) -> bool:
        return any(place.path in self._given for place in mentions.readings(target))

    def handed(self, text: str, attached: Sequence[Attachment]) -> Notice | None:
        """Before `asked`: for a prompt, they stand for the file and the selection. Blocks."""
        if not attached:
            return None
        if len(attached) > _MOST_GIVEN or any("\0" in each.source for each in attached):
            raise BacktrailError(f"A message takes up to {_MOST_GIVEN} files, with valid names.")
        timeline, board = self._workshop.timeline, self._workshop.board
        attacher = Attacher(timeline, board, (), {os.path.realpath(a.source) for a in attached})
        names = [attacher.name_of(replace(each, lines=None)) for each in attached]
        selection = [
            Selected(name, f"line {each.lines[0]}", each.text)
            for name, each in zip(names, attached, strict=True)
            if each.lines and each.text and attacher.may_send(each)
        ]
        self.prompts.hold(printable(text).strip(), Focus(names[0], tuple(selection)))
        return attacher.handed(attached)

    def asked(self, text: str, images: tuple[Image, ...]) -> asking.Asked:
        """The message, with what Backtrail adds for the model. Blocks."""
        if len(images) > MOST_IMAGES or any(len(each.data) > LARGEST_IMAGE for each in images):
            raise BacktrailError(
                f"A message takes up to {MOST_IMAGES} images of {LARGEST_IMAGE / 1e6} MB each."
            )
        timeline, board = self._workshop.timeline, self._workshop.board
        attacher = Attacher(timeline, board, self.suggester.problems, self._given)
        if called := self.prompts.asked(text, attacher, self.suggester.problems):
            return replace(called[0], images=images), *called[1:]
        # Before the text is read for errors, which changes the list.
        attached = attacher.notice(text)
        asked = asking.in_words(text, board)
        words = text or f"Look at {'this image' if len(images) == 1 else 'these images'}."
        notices: list[Notice] = [*asked[1:], *filter(None, [attached])]
        return replace(asked[0], text=words, images=images), *notices
