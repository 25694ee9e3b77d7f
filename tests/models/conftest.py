import asyncio

import pytest

from backtrail.models import Gateway, parse_model
from backtrail.protocol.messages import Prompt, Said, ToolResult, ToolSpec
from backtrail.protocol.models import Retrying, TextDelta
from support.keyrings import forget_entered_keys, memory_keyring  # noqa: F401
from support.strict_server import PROVIDERS, StrictServer

READ_FILE = ToolSpec(
    "read_file",
    "Read a file.",
    {
        "type": "object",
        "properties": {"path": {"type": "string"}, "start": {"type": "integer"}},
        "required": ["path"],
    },
)


class Chat:
    """Keeps the messages of a chat, as the agent would."""

    def __init__(self, gateway, choice):
        self.gateway, self.choice = gateway, choice
        self.messages, self.progress = [], []
        self.instructions, self.tools = "You are a coding agent.", (READ_FILE,)
        self._progressed = asyncio.Event()

    async def ask(self, *messages):
        self.messages += [Said(m) if isinstance(m, str) else m for m in messages]
        self.progress.clear()
        prompt = Prompt(self.instructions, tuple(self.messages), self.tools, "chat-1")
        self.messages.append(await self.gateway.reply(self.choice, prompt, self._show))
        return self.messages[-1]

    async def answer(self, text="contents"):
        """Give each call of the last reply this result."""
        return await self.ask(*(ToolResult(call.id, text) for call in self.messages[-1].calls))

    async def until(self, condition):
        """Wait until what has been shown meets `condition`."""
        async with asyncio.timeout(20):
            while not condition():
                self._progressed.clear()
                await self._progressed.wait()

    def _show(self, item):
        self.progress.append(item)
        self._progressed.set()

    def shown(self, thinking=False):
        deltas = (item for item in self.progress if isinstance(item, TextDelta))
        return "".join(delta.text for delta in deltas if delta.thinking == thinking)

    @property
    def retries(self):
        return [item for item in self.progress if isinstance(item, Retrying)]


@pytest.fixture(autouse=True)
def no_other_servers(monkeypatch):
    monkeypatch.setenv("BACKTRAIL_LOCAL_SERVERS", "")
    monkeypatch.delenv("BACKTRAIL_API_KEY", raising=False)
    yield
    forget_entered_keys()


@pytest.fixture
def server(isolated, no_other_servers, monkeypatch):
    """A server that all three providers point at, with the right key."""
    with StrictServer() as server:
        for provider in PROVIDERS:
            for name, value in server.environment(provider).items():
                monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
async def chat_with():
    """Starts a chat with a model, through a gateway of its own that retries twice, at once."""
    gateways = []

    def start(choice, delays=(0, 0)):
        gateways.append(Gateway() if delays is None else Gateway(delays))
        return Chat(gateways[-1], parse_model(choice) if isinstance(choice, str) else choice)

    yield start
    for gateway in gateways:
        await gateway.close()


@pytest.fixture
def chat(chat_with, server, provider):
    return chat_with(server.model(provider))
