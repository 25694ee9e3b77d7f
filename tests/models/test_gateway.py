import json
import os
import subprocess
import sys

import pytest

from backtrail.protocol.messages import Reply
from backtrail.protocol.models import ModelChoice
from support.strict_server import StrictServer, say

# Prints which slow packages are imported before and after one reply, and by which thread.
WATCH_IMPORTS = """
import asyncio, json, sys, threading

SLOW, imported = {"anthropic", "openai", "keyring", "httpx2", "genai_prices"}, {}

class Watcher:
    def find_spec(name, *_):
        if name in SLOW:
            imported[name] = threading.current_thread() is threading.main_thread()

sys.meta_path.insert(0, Watcher)
from backtrail.models import Gateway, parse_model
from backtrail.protocol.messages import Prompt, Said
at_first = list(imported)

async def main():
    gateway = Gateway()
    await gateway.reply(parse_model(sys.argv[1]), Prompt("", (Said("Hi"),)), lambda _: None)
    await gateway.close()

asyncio.run(main())
print(json.dumps([at_first, sorted(imported), any(imported.values())]))
"""


@pytest.mark.parametrize(
    ("provider", "needed"),
    [
        ("anthropic", ["anthropic", "genai_prices", "httpx2"]),
        ("openai-compatible", ["httpx2", "openai"]),
    ],
)
def test_only_what_is_needed_is_imported_and_off_the_loop(provider, needed):
    with StrictServer(keyless=True) as server:
        server.script(say("Hi"))
        run = subprocess.run(
            [sys.executable, "-c", WATCH_IMPORTS, server.model(provider)],
            env=os.environ | server.environment(provider),
            capture_output=True,
            text=True,
        )
    assert run.stderr == ""
    assert json.loads(run.stdout) == [[], needed, False]


async def test_added_adapter_serves_its_provider(chat_with):
    class Echo:
        closed = False

        async def reply(self, model, prompt, show):
            return Reply(f"{model}: {prompt.messages[-1].text}")

        async def close(self):
            self.closed = True

    chat, echo = chat_with(ModelChoice("recorded", "sample")), Echo()
    chat.gateway.add("recorded", echo)
    await chat.gateway.prepare(chat.choice)
    await chat.gateway.close()

    assert await chat.ask("Hi") == Reply("sample: Hi", model="recorded/sample")
    assert chat.shown() == "sample: Hi"
    assert echo.closed


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_replies_are_priced_and_cached_tokens_cost_less(chat, server):
    server.script(*[say("Hi", input_tokens=10_000)] * 2)

    cold = (await chat.ask("word " * 7000)).usage
    warm = (await chat.ask("Again")).usage

    assert cold.input == warm.input == 10_000
    assert 0 < warm.cost < cold.cost / 2 < 0.1


async def test_unknown_price_is_none(chat_with, server, provider):
    server.models[provider] = ["house-model"]
    server.script(say("Hi"))
    usage = (await chat_with(server.model(provider)).ask("Hi")).usage
    assert usage.input > 0
    assert usage.cost is None
