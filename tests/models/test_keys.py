"""Which key goes to which server."""

import os
import threading
from pathlib import Path

import keyring.backends.null
import pytest

from backtrail.models import PROVIDERS, connect
from backtrail.protocol.errors import NoModel
from backtrail.protocol.models import KEY_VARIABLES, ModelChoice
from support.keyrings import forget_entered_keys
from support.strict_server import StrictServer, say


@pytest.fixture
def key_variable(server, provider):
    return PROVIDERS[provider].key_variables[0]


async def test_missing_key(chat, key_variable, monkeypatch):
    monkeypatch.delenv(key_variable)
    await chat.gateway.prepare(chat.choice)
    with pytest.raises(NoModel, match=f"needs a key.*{key_variable}"):
        await chat.ask("Hi")
    assert key_variable in KEY_VARIABLES


@pytest.mark.parametrize("wrong", ["sk-wrong", "sk-wrong\nkey", "sk-wrong…"])
async def test_wrong_key_is_named_by_its_source(chat, key_variable, monkeypatch, wrong):
    monkeypatch.setenv(key_variable, wrong)
    with pytest.raises(NoModel, match=f"key in {key_variable}") as raised:
        await chat.ask("Hi")
    assert "sk-wrong" not in str(raised.value)
    assert chat.retries == []


async def test_entered_key_makes_up_for_a_wrong_one_in_the_environment(
    chat, server, provider, key_variable, monkeypatch, memory_keyring
):
    monkeypatch.setenv(key_variable, "sk-wrong")
    server.script(say("Now"), say("After a restart"))
    with pytest.raises(NoModel):
        await chat.ask("Hi")

    assert (await connect(provider, f" {server.key}\n")).key_kept
    assert (await chat.ask()).text == "Now"
    forget_entered_keys()
    await chat.gateway.close()

    assert (await chat.ask("Hi")).text == "After a restart"
    assert list(memory_keyring.passwords.values()) == [server.key]
    assert threading.current_thread() not in memory_keyring.threads


async def test_working_environment_key_leaves_the_keyring_shut(chat, server, memory_keyring):
    server.script(say("Hi"))
    await chat.ask("Hi")
    assert not memory_keyring.threads


async def test_without_a_keyring_the_key_lasts_for_the_process(
    chat, server, provider, key_variable, monkeypatch
):
    monkeypatch.delenv(key_variable)
    server.script(say("Hi"))

    assert not (await connect(provider, server.key)).key_kept

    assert (await chat.ask("Hi")).text == "Hi"
    assert list(Path(os.environ["BACKTRAIL_HOME"]).parent.rglob("*")) == []


async def test_keyring_that_is_unsafe_or_keeps_nothing_is_not_trusted(server, memory_keyring):
    memory_keyring.priority = 0.5
    assert not (await connect("openai", server.key)).key_kept
    assert memory_keyring.passwords == {}
    keyring.set_keyring(keyring.backends.null.Keyring())
    assert not (await connect("openai", server.key)).key_kept


@pytest.mark.parametrize("key", ["sk-wrong", ""])
async def test_rejected_key_is_not_kept(server, provider, memory_keyring, key):
    with pytest.raises(NoModel):
        await connect(provider, key)
    assert memory_keyring.passwords == {}


async def test_closing_rereads_keys(chat, server, key_variable, monkeypatch):
    await chat.gateway.prepare(chat.choice)
    server.key = "sk-rotated"
    monkeypatch.setenv(key_variable, server.key)
    server.script(say("Hi"))

    await chat.gateway.close()

    await chat.ask("Hi")
    assert server.rejections == []


@pytest.mark.parametrize("keyless", [True, False])
async def test_another_server_gets_nothing_meant_for_others(
    chat_with, server, monkeypatch, memory_keyring, keyless
):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: Bearer private")
    await connect("openai-compatible", server.key)
    with StrictServer(keyless) as other:
        other.script(say("Hi"))
        await connect("openai-compatible", "" if keyless else other.key, other.url())
        forget_entered_keys()

        await chat_with(ModelChoice("openai-compatible", "strict-coder", other.url())).ask("Hi")

    assert "private" not in str(other.headers)
    assert server.key not in str(other.headers)
    assert ("authorization" in other.headers[-1]) != keyless
