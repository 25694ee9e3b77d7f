"""Chats in the store. Messages are appended, and never changed or removed."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from weakref import WeakValueDictionary

from backtrail.chat.branch import Branch
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import BranchChanged, Event, MessageAdded, Trouble
from backtrail.protocol.messages import (
    Body,
    ChatTitle,
    Fork,
    Message,
    Notice,
    Root,
    Said,
    starts_turn,
)
from backtrail.protocol.value import printable
from backtrail.store.database import Database, pack, unpack

LONGEST_TITLE = 80
_BODY: Any = Body  # a union is no `type` to mypy


class Chat:
    """One tree of messages, and the branch that is in use."""

    def __init__(self, number: int, database: Database, emit: Callable[[Event], None]) -> None:
        self.id, self._database, self._emit = number, database, emit
        sql = "SELECT id, parent, time, CAST(body AS BLOB) FROM messages WHERE chat = ? ORDER BY id"
        self._messages: dict[int, Message] = {}
        nearest: dict[int | None, int | None] = {None: None}  # to each, the last sound one above
        for key, parent, when, text in database.rows(sql, number):
            try:
                body = unpack(text, _BODY) if nearest.get(parent) == parent else None
            except ValueError:  # a damaged entry hides what follows it, and nothing else
                body = None
            nearest[key] = key if body else nearest.get(parent)
            if body:
                self._messages[key] = Message(key, number, parent, when, body)
        head = database.one("SELECT head FROM chats WHERE id = ?", number)
        self.branch = self.path_to(nearest.get(head) or max(self._messages, default=None))
        self.waiting = database.get(f"waiting {number}", tuple[Said, ...]) or ()  # not sent yet
        # Those of them that join at the next step. It is not stored, so a restart holds all back.
        self.due: list[Said] = []
        self.resolve: Callable[[Said], tuple[Said, *tuple[Notice, ...]]] = lambda said: (said,)
        self._leaving: tuple[Said, ...] = ()  # no longer waiting, and not in the branch yet
        self._lists = threading.Lock()  # so that a message is never stored as in both
        # Until the chat moves on, a call that seems open may in truth have run.
        self.cut_short = head is not None and head not in self._messages
        if self.cut_short and self.branch:
            emit(
                Trouble("Part of this chat is damaged.", "It goes on from its last sound message.")
            )

    @property
    def root(self) -> Root:
        if not (self.branch and isinstance(root := self.branch[0].body, Root)):
            raise BacktrailError("The start of this chat is damaged.", "Start a new chat.")
        return root

    def check_sound(self) -> None:
        """Raises if nothing of the chat can be read."""
        _ = self.root

    @property
    def turn(self) -> int | None:
        """The person's latest message."""
        return said.id if (said := self.branch.newest(starts_turn)) else None

    def append(self, *bodies: Body) -> None:
        """All or none. In a step's transaction, they are stored with that step or not at all."""
        added: list[Message] = []
        with self._database.transaction():
            head, now = self.branch[-1].id if self.branch else None, time.time()
            for body in bodies:
                sql = "INSERT INTO messages (chat, parent, time, body) VALUES (?, ?, ?, ?)"
                key = self._database.run(sql, self.id, head, now, pack(body))
                added.append(Message(key, self.id, head, now, body))
                head = key
            self._set_head(head)
            if self._leaving and any(isinstance(body, Said) for body in bodies):
                self._database.put(f"waiting {self.id}", self.waiting or None)
                self._database.afterwards(lambda: setattr(self, "_leaving", ()))
            self._database.afterwards(lambda: self._extend(added))

    def store_waiting(self) -> None:
        with self._database.transaction():
            with self._lists:
                unsent = (*self._leaving, *self.waiting)
            self._database.put(f"waiting {self.id}", unsent or None)

    def withdraw(self, said: Said) -> bool:
        """False if it is too late. Only the event loop changes what waits, so there is no race."""
        was_waiting = any(each is said for each in self.waiting)
        self.waiting = tuple(each for each in self.waiting if each is not said)
        self.due[:] = [each for each in self.due if each is not said]
        return was_waiting

    @contextmanager
    def delivering(self, said: Said) -> Iterator[None]:
        """The Said that is appended in here takes this waiting one's place, in one transaction.

        If none is, it waits again, and is no longer due.
        """
        place = next((n for n, each in enumerate(self.waiting) if each is said), None)
        if place is None:
            raise BacktrailError("That message is no longer waiting.")
        with self._lists:
            self._leaving = (said,)
            self.withdraw(said)
        try:
            yield
        finally:
            with self._lists:
                self.waiting = (*self.waiting[:place], *self._leaving, *self.waiting[place:])
                self._leaving = ()

    def holding_still(self) -> AbstractContextManager[None]:
        """Nobody else appends meanwhile. Append once: the branch grows only at the end."""
        return self._database.transaction()

    def move_to(self, message: int) -> None:
        def moved() -> None:
            self.branch, self.cut_short = self.path_to(message), False
            self._emit(BranchChanged(self.id))

        with self._database.transaction():
            self._set_head(message)
            self._database.afterwards(moved)

    def has(self, message: int) -> bool:
        return message in self._messages

    def message(self, number: int) -> Message:
        return self._messages[number]

    def path_to(self, message: int | None) -> Branch:
        path = []
        while message in self._messages:
            path.append(self._messages[message])
            message = path[-1].parent
        return Branch(reversed(path))

    def messages(self) -> list[Message]:
        """Of every branch, oldest first."""
        return list(self._messages.values())

    def tips(self) -> list[Message]:
        """The last message of each branch, oldest first."""
        parents = {message.parent for message in self.messages()}
        return [message for message in self.messages() if message.id not in parents]

    def _set_head(self, message: int | None) -> None:
        sql = "UPDATE chats SET head = ?, used = iif(used = 0, 0, ?) WHERE id = ?"
        self._database.run(sql, message, time.time(), self.id)

    def _extend(self, messages: list[Message]) -> None:
        self._messages.update({message.id: message for message in messages})
        self.branch.extend(messages)  # at once: another thread may be reading it
        self.cut_short = False
        for message in messages:
            self._emit(MessageAdded(message))


class Chats:
    def __init__(self, database: Database, emit: Callable[[Event], None]) -> None:
        self._database, self._emit = database, emit
        # A chat has one object while it is in use, and takes no memory when it is not,
        # except for the last one read: commands that name it by number come in runs.
        self._last_read: Chat | None = None
        self._loaded: WeakValueDictionary[int, Chat] = WeakValueDictionary()
        self._loading = threading.Lock()

    def start(self, root: Root, first: Said, *notices: Notice) -> Chat:
        with self._database.transaction():
            sql = "INSERT INTO chats (title, used) VALUES (?, ?)"  # a side chat stays at 0
            number = self._database.run(sql, _title(first.text), root.role == "coder")
            chat = Chat(number, self._database, self._emit)
            chat.append(root, first, *notices)
        return self._only(chat)

    def get(self, number: int) -> Chat:
        if not (chat := self._loaded.get(number)):
            chat = self._last_read = self._only(Chat(number, self._database, self._emit))
        return chat

    def _only(self, chat: Chat) -> Chat:
        with self._loading:
            return self._loaded.setdefault(chat.id, chat)

    def holding(self, message: int) -> Chat:
        number = self._database.one("SELECT chat FROM messages WHERE id = ?", message)
        if number is None or not (chat := self.get(number)).has(message):
            raise BacktrailError(f"There is no message {message}.")
        return chat

    def latest_fork(self) -> int | None:
        """The newest on the branch in use, of the chat used last that has one."""
        # A body is matched by its start, so that chats with no fork are never loaded.
        sql = """SELECT 1 FROM messages WHERE chat = ? AND body LIKE '{"type":"fork"%' LIMIT 1"""
        chats = (self.get(each.id) for each in self.titles() if self._database.one(sql, each.id))
        messages = (message for chat in chats for message in reversed(chat.branch))
        return next((message.id for message in messages if isinstance(message.body, Fork)), None)

    def rename(self, number: int, title: str) -> None:
        self._database.run("UPDATE chats SET title = ? WHERE id = ?", _title(title), number)

    def titles(self) -> list[ChatTitle]:
        """The one used last comes first."""
        rows = self._database.rows(
            "SELECT id, title, used FROM chats WHERE used ORDER BY used DESC, id DESC"
        )
        return [ChatTitle(*row) for row in rows]


def _title(text: str) -> str:
    return " ".join(printable(text[:1000]).split())[:LONGEST_TITLE]
