"""The protocol's methods."""

import asyncio
import hashlib
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

from acp import PROTOCOL_VERSION, Agent, Client, RequestError, run_agent, schema
from msgspec.structs import replace

from backtrail.core.link import Link
from backtrail.core.wire import Failure
from backtrail.processes.signals import cancel_on_signals
from backtrail.protocol.errors import BacktrailError, NeedsConsent, WrongUsage
from backtrail.protocol.events import Event, Trouble
from backtrail.protocol.messages import ChatTitle
from backtrail.protocol.permissions import MODE_NAMES, Mode
from backtrail.protocol.terms import Wishes
from backtrail.protocol.value import printable
from backtrail.server.acp import commands, prompts
from backtrail.server.acp.session import Session, StopReason
from backtrail.server.stdio import private_streams
from backtrail.timeline.folders import checked_folder

_MODES: dict[Mode, str] = {
    "default": "Edits are made at once, and can be undone",
    "review": "Approve each edit and command",
    "ask": "Read-only",
}
_INVALID, _INTERNAL, _NOT_FOUND = -32602, -32603, -32002


async def serve(arguments: Namespace) -> int:
    """Until the editor closes standard input."""
    wishes = Wishes(arguments.model, arguments.budget, arguments.token_budget)
    task, door = cancel_on_signals(), Door(wishes, not arguments.no_lsp, arguments.allow_broad)
    async with private_streams() as (reader, writer):
        try:
            await run_agent(cast(Agent, door), writer, reader)  # it need not have every method
        finally:
            await door.close(patiently=not task.cancelling())
    return 0


class Door:
    _client: Client

    def __init__(self, wishes: Wishes, language_servers: bool, allow_broad: bool) -> None:
        self._wishes, self._servers, self._allow_broad = wishes, language_servers, allow_broad
        self._links: dict[Path, Link] = {}
        self._sessions: dict[str, Session] = {}
        self._modes: dict[str, Mode] = {}  # as each session was last told
        self._untold: dict[Path, list[str]] = {}  # troubles from before a folder's first session
        self._opening = asyncio.Lock()
        self._offering: set[asyncio.Task[None]] = set()

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        abilities = schema.AgentCapabilities(
            load_session=True,
            prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
            session_capabilities=schema.SessionCapabilities(
                list=schema.SessionListCapabilities(),
                resume=schema.SessionResumeCapabilities(),
                close=schema.SessionCloseCapabilities(),
            ),
        )
        about = schema.Implementation(
            name="backtrail", title="Backtrail", version=version("backtrail")
        )
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=abilities,
            agent_info=about,
            auth_methods=[],
        )

    async def new_session(self, cwd: str, **given: Any) -> schema.NewSessionResponse:
        with _as_request_errors():
            session = self._add(uuid4().hex, await self._link(cwd), given)
            modes = await self._begin(session)
            return schema.NewSessionResponse(session_id=session.name, modes=modes)

    async def load_session(
        self, cwd: str, session_id: str, **given: Any
    ) -> schema.LoadSessionResponse:
        return schema.LoadSessionResponse(modes=await self._load(cwd, session_id, given, True))

    async def resume_session(
        self, session_id: str, cwd: str, **given: Any
    ) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse(modes=await self._load(cwd, session_id, given, False))

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _as_request_errors():
            links = [await self._link(cwd)] if cwd else list(self._links.values())
            found = [
                schema.SessionInfo(
                    session_id=name,
                    cwd=cwd or printable(str(link.root)),
                    title=chat.title,
                    updated_at=datetime.fromtimestamp(chat.used, UTC).isoformat(),
                )
                for link in links
                for name, chat in (await _chats(link)).items()
            ]
        return schema.ListSessionsResponse(sessions=found)

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        await self._session(session_id).end_turn()
        self._sessions.pop(session_id, None)
        return schema.CloseSessionResponse()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        session = self._session(session_id)
        with _as_request_errors():
            if mode_id not in _MODES:
                raise WrongUsage(f"There is no mode {mode_id[:80]!r}.")
            await session.core.permit(replace(await session.core.permissions(), mode=mode_id))
            await self._tell_mode(session)
        return schema.SetSessionModeResponse()

    async def prompt(
        self, session_id: str, prompt: Sequence[object], **_: Any
    ) -> schema.PromptResponse:
        session = self._session(session_id)

        async def work() -> StopReason:
            await self._tell_mode(session)  # another door may have changed it
            return await commands.perform(session, prompts.read(prompt))

        with _as_request_errors():
            return schema.PromptResponse(stop_reason=await session.take_turn(work))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            await session.cancel()

    async def close(self, patiently: bool) -> None:
        """`patiently` lets the commands of processes that have joined this one end first."""
        for task in self._offering:
            task.cancel()
        await asyncio.gather(*(session.end_turn() for session in self._sessions.values()))
        waiting = partial(print, "Waiting for the work of another command.", file=sys.stderr)
        await asyncio.gather(
            *(link.close(waiting if patiently else None) for link in self._links.values())
        )

    def _session(self, name: str) -> Session:
        if name not in self._sessions:
            raise RequestError(_NOT_FOUND, f"There is no open session {name[:80]!r}.")
        return self._sessions[name]

    def _in(self, root: Path) -> list[Session]:
        return [session for session in self._sessions.values() if session.root == root]

    async def _link(self, cwd: str) -> Link:
        if not os.path.isabs(cwd) or "\0" in cwd:
            raise WrongUsage(f"The folder {cwd[:200]!r} is not an absolute path.")
        root = checked_folder(Path(cwd))
        async with self._opening:
            if root not in self._links:
                link = Link(
                    root,
                    partial(self._hear, root),
                    language_servers=self._servers,
                    allow_broad=self._allow_broad,
                    reached=lambda: self._links[root].core.catch_up(),
                )
                try:
                    self._links[root] = await link.open()
                except NeedsConsent as error:
                    action = "Open a project's folder, or add --allow-broad to the arguments."
                    raise NeedsConsent(error.cause, action) from error
        return self._links[root]

    def _hear(self, root: Path, event: Event) -> None:
        sessions = self._in(root)
        if isinstance(event, Trouble):
            print(text := str(event), file=sys.stderr)
            for remarks in [s.remarks for s in sessions] or [self._untold.setdefault(root, [])]:
                remarks += [text] * (text not in remarks)
        for session in sessions:
            session.following.hear(event)

    def _add(self, name: str, link: Link, given: dict[str, Any]) -> Session:
        session = self._sessions[name] = Session(self._client, name, link, self._wishes)
        session.remarks += self._untold.pop(link.root, [])
        if servers := ", ".join(server.name for server in given.get("mcp_servers") or ()):
            session.remarks.append(
                f"The editor's MCP servers are not used: {servers}."
                " Backtrail uses its own; add one with: backtrail mcp --add JSON"
            )
        return session

    async def _load(
        self, cwd: str, name: str, given: dict[str, Any], replay: bool
    ) -> schema.SessionModeState:
        with _as_request_errors():
            chats = await _chats(link := await self._link(cwd))
            unnamed = {_name_of(link, chat.id): chat for chat in chats.values()}
            if not (chat := (unnamed | chats).get(name)):
                raise RequestError(_NOT_FOUND, f"{cwd} has no chat {name[:80]!r}.")
            if earlier := self._sessions.get(name):
                await earlier.end_turn()
            await (session := self._add(name, link, given)).load(chat.id, replay)
            return await self._begin(session)

    async def _begin(self, session: Session) -> schema.SessionModeState:
        """The last thing in a request: the commands follow its answer, which names the session."""
        mode = self._modes[session.name] = (await session.core.permissions()).mode
        task = asyncio.create_task(_offer_commands(session, after=asyncio.current_task()))
        self._offering.add(task)
        task.add_done_callback(self._offering.discard)
        modes = [
            schema.SessionMode(id=name, name=MODE_NAMES[name], description=text)
            for name, text in _MODES.items()
        ]
        return schema.SessionModeState(current_mode_id=mode, available_modes=modes)

    async def _tell_mode(self, one: Session) -> None:
        """A mode is the folder's, so it holds for all of its sessions."""
        mode = (await one.core.permissions()).mode
        for session in self._in(one.root):
            if self._modes.get(session.name, mode) != mode:
                self._modes[session.name] = mode
                await session.updates.send(
                    schema.CurrentModeUpdate(
                        session_update="current_mode_update", current_mode_id=mode
                    )
                )


async def _offer_commands(session: Session, after: asyncio.Task[Any] | None) -> None:
    assert after
    await asyncio.wait([after])
    with suppress(BacktrailError):  # the first prompt will report it
        await session.updates.send(await commands.available(session.core))


async def _chats(link: Link) -> dict[str, ChatTitle]:
    """By session. One that began in an editor got its id before there was a chat."""
    names = {chat: name for name, chat in (await link.core.chat_names()).items()}
    return {names.get(c.id) or _name_of(link, c.id): c for c in await link.core.chats()}


def _name_of(link: Link, chat: int) -> str:
    return f"{hashlib.sha256(os.fsencode(link.root)).hexdigest()[:12]}-{chat}"


@contextmanager
def _as_request_errors() -> Iterator[None]:
    """Editors show an error's message, so that holds the cause and what to do."""
    try:
        yield
    except (RequestError, ConnectionError):
        raise
    except Exception as error:
        failure = Failure.of(error)
        code = _INVALID if isinstance(error, WrongUsage) else _INTERNAL
        raise RequestError(code, printable(str(failure.error))) from error
