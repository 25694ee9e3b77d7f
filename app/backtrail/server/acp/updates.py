"""A chat's events and messages as a session's updates, in order."""

import asyncio
import json
import logging
import os
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from acp import Client, schema

from backtrail.core.commands import Core
from backtrail.protocol.checks import CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import NO_CHAT, CommandOutput, Event, MessageAdded, Streamed
from backtrail.protocol.messages import (
    Checked,
    Checklist,
    Compacted,
    Effect,
    Ended,
    Intent,
    Message,
    Notice,
    Paused,
    Reply,
    Returned,
    Said,
    ToolCall,
    ToolResult,
    describe_call,
)
from backtrail.protocol.models import Queued, Retrying, TextDelta
from backtrail.protocol.value import printable
from backtrail.server.acp import content
from backtrail.server.acp.content import Content

_KINDS = {
    **dict.fromkeys(("read_file", "reveal_secret", "load_skill"), "read"),
    **dict.fromkeys(("search", "list_files", "look_up", "earlier_chats"), "search"),
    **dict.fromkeys(("edit_file", "write_file", "rename_symbol"), "edit"),
    **dict.fromkeys(("run_command", "command_output"), "execute"),
}
_SECONDS_BETWEEN_OUTPUTS = 0.1  # each replaces the one before, so a flood is sent in few


class Updates:
    def __init__(self, client: Client, session: str, core: Core, root: Path) -> None:
        self._client, self._session, self._core, self._root = client, session, core, root
        self.chat = NO_CHAT  # any other that is heard of is one of its side chats
        self.is_prompting = False  # the editor shows its own prompt
        self._events: deque[Event] = deque()
        self._sending: asyncio.Task[None] | None = None
        # Some servers use a call's id again, so the editor gets ids of ours.
        self._open: dict[str, tuple[str, ToolCall]] = {}
        self._outputs: dict[str, str] = {}
        self._unsent_outputs: set[str] = set()
        self._streamed: set[int] = set()  # the chats whose reply is arriving in pieces
        self._last_text = ""  # its kind, if the last update was one
        self._new_paragraph = False

    def begin_turn(self) -> None:
        self.is_prompting, self._last_text = True, ""

    def hear(self, event: Event) -> None:
        self._events.append(event)
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send_all())

    async def flush(self) -> None:
        while self._sending and not self._sending.done():
            await asyncio.wait([self._sending])

    async def send(self, update: Any) -> None:
        self._last_text = ""
        with suppress(ConnectionError):  # the editor has gone
            await self._client.session_update(session_id=self._session, update=update)

    async def tell(self, markdown: str) -> None:
        """Backtrail's own words, after all that has been heard."""
        await self.flush()
        await self._paragraph(markdown)

    async def start(self, title: str, number: str = "", **more: Any) -> schema.ToolCallUpdate:
        """Show a tool call. Gives the form in which a permission request names it."""
        fields: dict[str, Any] = {"kind": "other", "status": "pending", **more}
        fields |= {"tool_call_id": number or uuid4().hex, "title": content.title(title)}
        await self.send(schema.ToolCallStart(session_update="tool_call", **fields))
        return schema.ToolCallUpdate(**fields)

    async def change(self, number: str, **fields: Any) -> None:
        await self.send(
            schema.ToolCallProgress(
                session_update="tool_call_update", tool_call_id=number, **fields
            )
        )

    async def asking(self, call: str, title: str, shown: Content) -> schema.ToolCallUpdate:
        """Put a question on the call that it is about."""
        await self.flush()
        fields: dict[str, Any] = {"content": shown, "status": "pending"}
        if call not in self._open:  # one that began before this session heard of it
            started = await self.start(title, **fields)
            self._open[call] = started.tool_call_id, ToolCall(call, title, "")
            return started
        number, asked = self._open[call]
        await self.change(number, **fields)
        described = self._described(asked) | fields
        return schema.ToolCallUpdate(tool_call_id=number, **described)

    async def show_check(self, run: CheckRun, when: str = "") -> None:
        await self.start(
            f"Check{when}: {run.check}: {run}",
            kind="execute",
            status="completed" if run.verdict == "passed" else "failed",
            content=content.verbatim(run.output),
        )

    async def _send_all(self) -> None:
        while self._events:
            try:
                await self._show(self._events.popleft())
            except Exception:
                logging.getLogger("backtrail").exception("An update was not sent")
            if self._unsent_outputs and not self._events:
                while self._unsent_outputs:
                    shown = content.verbatim(self._outputs[call := self._unsent_outputs.pop()])
                    await self.change(self._open[call][0], content=shown)
                await asyncio.sleep(_SECONDS_BETWEEN_OUTPUTS)

    async def _show(self, event: Event) -> None:
        match event:
            case Streamed(chat, TextDelta(text, thinking)):
                self._streamed.add(chat)
                await self._text(text, thinking or chat != self.chat)
            case Streamed(chat, Retrying(cause, seconds)):
                void = " The reply above is void." * (chat in self._streamed)
                self._streamed.discard(chat)
                await self._paragraph(
                    f"{content.plain(cause)}{void} Trying again in {seconds:g} s."
                )
            case Streamed(_, Queued(cause)) if cause:
                await self._paragraph(f"{content.plain(cause)}.", thought=True)
            case CommandOutput(_, call, text) if call in self._open:
                whole = self._outputs.get(call, "") + text
                self._outputs[call] = whole[-content.MOST_OUTPUT - 1 :]
                self._unsent_outputs.add(call)
            case MessageAdded(message):
                await self._show_message(message)

    async def _show_message(self, message: Message) -> None:
        is_side = message.chat != self.chat
        match body := message.body:
            case Said():
                self._streamed.discard(message.chat)
                self._new_paragraph = True
                if not (is_side or self.is_prompting):
                    await self._show_said(body)
            case Reply():
                if message.chat not in self._streamed:
                    await self._paragraph(body.thinking, thought=True)
                    await self._paragraph(body.text, thought=is_side)
                self._streamed.discard(message.chat)
                self._new_paragraph = True
                await self._announce(message.id, body.asked)
            case Effect():
                await self._announce(message.id, body.asked)
            case Intent(call) if call in self._open:
                await self.change(self._open[call][0], status="in_progress")
            case ToolResult(call) if call in self._open:
                await self._finish(body)
            case Checked(runs):
                for run in runs:
                    await self.show_check(run, body.occasion)
            case Checklist():
                await self.send(_plan(body))
            case Notice(summary=summary, step=None) if summary and not is_side:
                await self._paragraph(f"Told the model: {content.plain(summary)}", thought=True)
            case Returned(value, "critic"):
                await self._paragraph(f"The critic: {value}")
            case Compacted(since=since) if since and not is_side:
                await self._paragraph("The chat was compacted.")
            case Paused(why):
                await self._paragraph(f"Paused. {content.plain(why)} `/continue` goes on.")
            case Ended(trouble, value) if trouble or isinstance(value, str):
                await self._paragraph(content.plain(trouble or value))

    async def _show_said(self, said: Said) -> None:
        blocks: list[Any] = [content.block("/continue" if said.kind == "go-on" else said.text)]
        blocks += [
            schema.ImageContentBlock(type="image", data=image.encoded, mime_type=image.media_type)
            for image in said.images
        ]
        for each in blocks:
            await self.send(
                schema.UserMessageChunk(session_update="user_message_chunk", content=each)
            )

    async def _announce(self, message: int, calls: tuple[ToolCall, ...]) -> None:
        for index, call in enumerate(calls):
            self._open[call.id] = (number := f"{message}-{index}"), call
            await self.start(number=number, **self._described(call))

    def _described(self, call: ToolCall) -> dict[str, Any]:
        kind = _KINDS.get(call.name, "other")
        verb, subject = describe_call(call)
        is_fork = call.name == "offer_options"
        title = subject if is_fork and subject else f"{verb} {subject}"
        fields: dict[str, Any] = {"title": content.title(title)}
        with suppress(ValueError, AttributeError, RecursionError):  # the model wrote them
            arguments = json.loads(call.arguments)
            if kind in ("read", "edit") and isinstance(path := arguments.get("path"), str):
                full, line = os.path.normpath(self._root / path), arguments.get("start")
                if Path(full).is_relative_to(self._root):
                    fields["locations"] = [schema.ToolCallLocation(path=printable(full), line=line)]
            elif kind != "edit" and not is_fork:  # those are shown as diffs
                fields["raw_input"] = arguments
        return fields | {"kind": kind}

    async def _finish(self, result: ToolResult) -> None:
        number, call = self._open.pop(result.call)
        self._outputs.pop(result.call, None)
        self._unsent_outputs.discard(result.call)
        kind, diffs, failed = _KINDS.get(call.name), [], result.failed
        if result.step:
            with suppress(BacktrailError):  # the result is worth showing without its step
                (step,) = await self._core.steps((result.step,))
                failed = failed or bool(step.status)
                diffs = await content.of_changes(self._core, self._root, step.changes)
        # What was read may be a secret, and the editor has the file.
        is_told = failed or not (kind == "read" or (kind == "edit" and diffs))
        shown = content.verbatim(result.text if is_told else "") + diffs
        places = {"locations": content.locations(diffs)} if diffs else {}
        await self.change(
            number, status="failed" if failed else "completed", content=shown, **places
        )

    async def _paragraph(self, markdown: str, thought: bool = False) -> None:
        if markdown:
            self._new_paragraph = True
            await self._text(markdown, thought)
            self._new_paragraph = True

    async def _text(self, text: str, thought: bool) -> None:
        kind: Any = "agent_thought_chunk" if thought else "agent_message_chunk"
        chunk = schema.AgentThoughtChunk if thought else schema.AgentMessageChunk
        gap = "\n\n" * (self._new_paragraph and self._last_text == kind)
        await self.send(chunk(session_update=kind, content=content.block(gap + text)))
        self._last_text, self._new_paragraph = kind, False


def _plan(checklist: Checklist) -> schema.AgentPlanUpdate:
    in_hand = next((task for task in checklist.tasks if not task.done), None)
    is_begun = any(task.done for task in checklist.tasks)
    entries = [
        schema.PlanEntry(content=task.text, priority="medium", status="pending")
        for task in checklist.tasks
    ]
    for task, entry in zip(checklist.tasks, entries, strict=True):
        if task.done or (is_begun and task is in_hand):
            entry.status = "completed" if task.done else "in_progress"
    return schema.AgentPlanUpdate(session_update="plan", entries=entries)
