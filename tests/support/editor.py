"""An editor: the ACP SDK's own client, and the real `backtrail acp`."""

import asyncio
import json
import os
from contextlib import asynccontextmanager

from acp import PROTOCOL_VERSION, connect_to_agent, schema, spawn_stdio_transport
from acp.connection import StreamDirection

from .cli import PROGRAM

DISMISS = "dismiss"


class Editor:
    """`answers` are for the permission requests, in order. With none left, one stays open."""

    def __init__(self, root):
        self.root, self.agent = root, None
        self.answers, self.asked, self.received, self.withdrawn = [], [], [], 0

    async def session_update(self, session_id, update, **_):
        """The SDK has validated it. `observe` keeps it, in the order of its arrival."""

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call, options))
        if not self.answers:
            try:
                await asyncio.Future()
            finally:
                self.withdrawn += 1
        outcome = schema.DeniedOutcome(outcome="cancelled")
        if (answer := self.answers.pop(0)) != DISMISS:
            outcome = schema.AllowedOutcome(outcome="selected", option_id=answer)
        return schema.RequestPermissionResponse(outcome=outcome)

    def observe(self, event):
        if event.direction == StreamDirection.INCOMING:
            self.received.append(event.message)

    async def new(self, root=None, servers=()):
        started = await self.agent.new_session(cwd=str(root or self.root), mcp_servers=[*servers])
        return started.session_id

    async def load(self, session):
        self.received.clear()
        await self.agent.load_session(cwd=str(self.root), session_id=session, mcp_servers=[])

    async def say(self, session, *parts, answers=()):
        self.answers += answers
        blocks = [
            schema.TextContentBlock(type="text", text=p) if isinstance(p, str) else p for p in parts
        ]
        return (await self.agent.prompt(session_id=session, prompt=blocks)).stop_reason

    def updates(self, *kinds, session=None):
        sent = (m["params"] for m in self.received if m.get("method") == "session/update")
        mine = (each["update"] for each in sent if session in (None, each["sessionId"]))
        return [update for update in mine if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(u["content"].get("text", "") for u in self.updates(kind, session=session))

    def calls(self):
        """As they now stand on the screen."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            if update["sessionUpdate"] == "tool_call":
                calls[update["toolCallId"]] = {}
            calls[update["toolCallId"]] |= update
        return list(calls.values())

    def call(self, title):
        return [call for call in self.calls() if call["title"].startswith(title)][-1]

    def shown(self):
        return json.dumps(self.received, ensure_ascii=False)


def diffs(call):
    found = (part for part in call["content"] if part["type"] == "diff")
    return [(diff["path"], diff.get("oldText"), diff["newText"]) for diff in found]


@asynccontextmanager
async def editor_on(root, *options):
    """The process must end by itself when its input closes, having written only the protocol."""
    editor, lines = Editor(root), []
    spawning = spawn_stdio_transport(
        *PROGRAM,
        "acp",
        *options,
        env=os.environ,
        stderr=asyncio.subprocess.PIPE,
        shutdown_timeout=20,
    )
    async with spawning as (output, writer, process):
        errors, reader = asyncio.create_task(process.stderr.read()), asyncio.StreamReader()

        async def relay():
            while data := await output.read(1 << 16):
                lines.append(data)
                reader.feed_data(data)
            reader.feed_eof()

        relaying = asyncio.create_task(relay())
        editor.agent = connect_to_agent(editor, writer, reader, observers=[editor.observe])
        try:
            editor.about = await editor.agent.initialize(protocol_version=PROTOCOL_VERSION)
            yield editor
        finally:
            await editor.agent.close()
    await relaying
    editor.errors = (await errors).decode()
    assert process.returncode == 0 and "Traceback" not in editor.errors, editor.errors
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in b"".join(lines).splitlines())
