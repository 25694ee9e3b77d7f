import socket

import pytest

from backtrail.models import connect, discover, list_models, parse_model
from backtrail.protocol.errors import BacktrailError, ModelError, NoModel
from backtrail.protocol.models import ModelChoice
from support.keyrings import forget_entered_keys
from support.strict_server import StrictServer, say


@pytest.fixture
def local():
    with StrictServer(keyless=True) as server:
        yield server


def test_model_names_may_hold_slashes():
    assert parse_model("openai-compatible/a/b:7b") == ModelChoice("openai-compatible", "a/b:7b")


@pytest.mark.parametrize("text", ["", "gpt-6-luna", "openai/", "/x", "acme/x"])
def test_what_is_not_a_model_is_refused(text):
    with pytest.raises(BacktrailError, match="PROVIDER/NAME"):
        parse_model(text)


async def test_nothing_to_offer():
    assert await discover() == []


async def test_offers_from_the_environment_work(server, chat_with):
    offers = await discover([server.url()])

    assert [str(offer.choice) for offer in offers] == [
        "anthropic/claude-sonnet-5-6",
        "openai/gpt-6.2-sol",
        "openai-compatible/strict-coder",
        "openai-compatible/acme/strict-small",
    ]
    assert "ANTHROPIC_API_KEY" in offers[0].detail
    assert server.key not in str(offers)
    for offer in offers:
        server.script(say("Hi"))
        assert (await chat_with(offer.choice).ask("Hi")).text == "Hi"


async def test_key_in_the_keyring_is_offered(server, memory_keyring, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    await connect("anthropic", server.key)
    forget_entered_keys()
    assert (await discover())[0].detail == "Anthropic, with the key in the system keyring"


async def test_local_servers_are_found_and_used_without_a_proxy(local, chat_with, monkeypatch):
    local.models["openai-compatible"] = ["nomic-embed-text", "a", "b", "c", "d"]
    local.script(say("Hi"))
    monkeypatch.setenv("BACKTRAIL_LOCAL_SERVERS", f" {local.url()}/ ,")
    with StrictServer() as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")

        offers = await discover()
        await chat_with(offers[0].choice).ask("Hi")

    assert [(offer.title, offer.choice.base_url) for offer in offers] == [
        (name, local.url()) for name in "abc"
    ]
    assert proxy.connections == []


async def test_whatever_else_is_at_an_address_is_passed_over(local):
    with (
        StrictServer() as locked,
        StrictServer() as stopped,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        stopped.stop()
        silent = f"http://127.0.0.1:{mute.getsockname()[1]}/v1"
        urls = [locked.url(), stopped.url(), silent, "http://[", local.url() + "/x", local.url()]

        assert {offer.choice.base_url for offer in await discover(urls)} == {local.url()}


async def test_connecting_picks_the_default_model(server, provider):
    connection = await connect(provider, server.key)
    assert connection.choice == parse_model(server.model(provider))
    assert connection.models == await list_models(connection.choice)
    assert len(connection.models) > 1
    assert not any("embed" in name for name in connection.models)


async def test_account_without_the_default_model_gets_one_that_it_has(server):
    server.models["openai"] = ["gpt-4.1", "whisper-1", "gpt-5.5"]
    assert (await connect("openai", server.key)).choice.name == "gpt-5.5"


async def test_server_without_a_listing(server):
    server.lists_models = False
    assert str((await connect("anthropic", server.key)).choice) == server.model("anthropic")
    with pytest.raises(ModelError, match="usually ends in /v1"):
        await connect("openai-compatible", server.key)


async def test_server_without_chat_models(local):
    local.models["openai-compatible"] = ["nomic-embed-text"]
    with pytest.raises(NoModel, match="no chat model"):
        await connect("openai-compatible", "", local.url())
