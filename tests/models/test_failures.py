"""A failure either passes after a shown wait, or names its cause and the next action."""

import asyncio
import email.utils
import threading
import time

import pytest

from backtrail.protocol.errors import ModelError, NoModel
from backtrail.protocol.models import ModelChoice
from support.strict_server import call, cut_stream, events, say, status, stream_error

RUN = call("read_file", path="a.py")


async def failure(chat):
    with pytest.raises(ModelError) as raised:
        await chat.ask("Hi")
    assert raised.value.cause
    assert raised.value.action
    return raised.value


async def test_passing_failures_are_retried_and_shown(chat_with, server, provider):
    faults = [status(code) for code in (408, 409, 429, 500, 502, 503, 529)]
    faults += [stream_error("Ha"), cut_stream("Ha", RUN), cut_stream(RUN, abruptly=True)]
    faults += [events(), events(b'data: {"type": "mess')]
    server.script(*faults, say("Whole"))
    chat = chat_with(server.model(provider), delays=[0] * len(faults))

    reply = await chat.ask("Hi")

    assert (reply.text, reply.calls) == ("Whole", ())
    assert len(chat.retries) == len(faults)
    assert "overloaded" in chat.retries[6].cause
    assert all(request == server.requests[0] for request in server.requests)


async def test_stream_that_is_always_cut_yields_no_reply(chat, server):
    server.script(*[cut_stream("Text", RUN)] * 4)
    assert "broke off" in (await failure(chat)).cause
    assert len(server.requests) == 3


async def test_retry_after_is_honoured_and_the_wait_can_be_cancelled(chat, server):
    server.script(status(429, retry_after=45), say("Later"))
    asking = asyncio.create_task(chat.ask("Hi"))
    await chat.until(lambda: chat.retries)

    asking.cancel()

    with pytest.raises(asyncio.CancelledError):
        await asking
    assert chat.retries[0].seconds == 45
    assert len(server.requests) == 1


@pytest.mark.parametrize("as_date", [False, True])
async def test_long_retry_after_is_reported_at_once(chat, server, as_date):
    when = email.utils.formatdate(time.time() + 7200, usegmt=True) if as_date else 7200
    server.script(status(429, retry_after=when))
    assert "120 min" in (await failure(chat)).action
    assert chat.retries == []


async def test_lasting_failures_are_not_retried(chat, server):
    for fault, words in [
        (status(400, "Bad field"), "refused the request (400): Bad field."),
        (status(400, "prompt is too long: 9 > 8"), "too long for the model"),
        (status(402), "out of credit"),
        (status(429, error_code="insufficient_quota"), "out of credit"),
        (status(429, error_code="enforced_spend_limit_reached"), "spending limit"),
        (status(403), "denied access"),
        (events(b'{"error": {"code": 402, "message": "Top up"}}'), "Top up"),
    ]:
        server.script(fault)
        assert words in (await failure(chat)).cause
        assert chat.retries == []


async def test_malformed_streams(chat, server):
    wrong_types = {
        "type": "content_block_start",
        "index": 0,
        "content_block": {"type": "text", "text": 5},
        "choices": [{"delta": {"content": 5}}],
    }
    for stream in [
        events(b"data: {not json}\n\n"),
        events(b"data: \xff\xfe\n\n"),
        events([1, 2]),
        events(wrong_types, {"type": "response.output_text.delta", "delta": 5}),
        events(b"<html>Sign in to the hotel's network</html>"),
        events(b'{"hello": "world"}'),
    ]:
        server.script(stream)
        assert "could not be read" in (await failure(chat)).cause


async def test_messages_never_hold_the_key(chat, server):
    server.script(status(400, f"Bad header: Bearer {server.key} " + "x" * 5000))
    error = await failure(chat)
    assert server.key not in str(error)
    assert len(str(error)) < 600
    assert error.__cause__ is None


async def test_unknown_model(chat_with, server, provider):
    assert "No model named nope" in (await failure(chat_with(f"{provider}/nope"))).cause


async def test_server_that_is_down(chat, server, provider):
    server.stop()
    error = await failure(chat)
    assert error.cause == f"Could not connect to the server at {server.url(provider)}."
    assert len(chat.retries) == 2


async def test_server_that_is_down_is_reported_within_seconds(chat_with, server):
    chat = chat_with(server.model("openai-compatible"), delays=None)
    server.stop()
    await failure(chat)
    assert 0 < sum(retry.seconds for retry in chat.retries) < 3


@pytest.mark.parametrize("url", [None, "localhost", "http://", "http://[", "http://127.0.0.1:x"])
async def test_missing_or_invalid_address(chat_with, url):
    chat = chat_with(ModelChoice("openai-compatible", "model", url))
    await chat.gateway.prepare(chat.choice)
    error = await failure(chat)
    assert isinstance(error, NoModel)
    assert "BACKTRAIL_BASE_URL" in error.action


async def test_unknown_provider(chat_with):
    assert "no provider called" in (await failure(chat_with(ModelChoice("gone", "m")))).cause


async def test_cancelling_a_stream_hangs_up_and_leaves_the_gateway_usable(chat, server):
    server.script(say("Never ends", hold=threading.Event()), say("Ok"))
    asking = asyncio.create_task(chat.ask("Hi"))
    await chat.until(chat.shown)

    asking.cancel()

    with pytest.raises(asyncio.CancelledError):
        await asking
    server.connections[0].settimeout(5)
    assert await asyncio.to_thread(server.connections[0].recv, 1) == b""
    assert (await chat.ask("Again")).text == "Ok"


async def test_closing_during_a_reply_retries_it(chat, server):
    server.script(say("Never ends", hold=threading.Event()), say("Ok"))
    asking = asyncio.create_task(chat.ask("Hi"))
    await chat.until(chat.shown)

    await chat.gateway.close()

    assert (await asking).text == "Ok"
