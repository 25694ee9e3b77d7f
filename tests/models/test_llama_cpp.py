"""A real server and a real, tiny model. Its wording varies, so this checks structure."""

import json
import os
import socket
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from backtrail.models import discover
from backtrail.protocol.messages import ToolSpec

SERVE = Path(__file__).resolve().parents[3] / "shared" / "local-model" / "serve"
CACHE = os.environ.get("BACKTRAIL_LLAMA_CACHE")
PATH = {"type": "string", "enum": ["main.py", "README.md"]}
SCHEMA = {"type": "object", "properties": {"path": PATH}, "required": ["path"]}

pytestmark = [
    pytest.mark.skipif(
        not SERVE.exists(), reason="needs ../shared/local-model/serve for llama.cpp"
    ),
    pytest.mark.skipif(not CACHE, reason="set BACKTRAIL_LLAMA_CACHE to a folder for llama.cpp"),
    pytest.mark.timeout(900),  # a cold start installs the server and converts the model
]


def healthy(root):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"{root}/health", timeout=5):
        return True
    return False


@pytest.fixture
def llama_url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    root, log = f"http://127.0.0.1:{port}", tmp_path / "llama.log"
    command = [SERVE, CACHE, str(port), "--threads", "1", "--n-predict", "48"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not healthy(root):
                with suppress(subprocess.TimeoutExpired):
                    pytest.fail(f"llama.cpp exited with {server.wait(0.1)}:\n{log.read_text()}")
            yield f"{root}/v1"
        finally:
            server.kill()


async def test_streamed_tool_round_trip(llama_url, chat_with):
    [offer] = await discover([llama_url])
    chat = chat_with(offer.choice, delays=())
    chat.instructions = ""  # any would distract so small a model from the worked examples
    chat.tools = (ToolSpec("read_file", "Read a file.", SCHEMA),)

    first = await chat.ask("Call read_file on main.py")

    assert (first.stop, first.model) == ("tools", "openai-compatible/smollm2")
    assert first.calls[0].name == "read_file"
    assert json.loads(first.calls[0].arguments) == {"path": "main.py"}

    last = await chat.answer("print('hello')")

    assert len(chat.progress) > 1
    assert last.text.strip()
    assert last.text == chat.shown()
    assert last.usage.cache_read >= 0.9 * first.usage.input > 0
