"""What holds for all three APIs. The server refuses any history that is not valid."""

import asyncio
import itertools
import threading

import msgspec
import pytest

from backtrail.models import parse_model
from backtrail.protocol.messages import Notice, Reply, ToolCall, ToolResult
from support.strict_server import PROVIDERS, call, say, token_limit

READ = call("read_file", path="a.py")


def assert_each_extends_the_last(requests):
    for earlier, later in itertools.pairwise(requests):
        history = "input" if "input" in earlier else "messages"
        assert later | {history: later[history][: len(earlier[history])]} == earlier


async def test_tool_round_trip(chat, server):
    server.script(
        say("Let me look ☃\u2028", READ, call("read_file", path="é.py"), thinking="Both files."),
        say("Fixed."),
    )

    first = await chat.ask("Fix it")

    assert (first.stop, first.model) == ("tools", str(chat.choice))
    assert first.text == chat.shown() == "Let me look ☃\u2028"
    assert first.thinking == chat.shown(thinking=True) == "Both files."
    assert [msgspec.json.decode(c.arguments)["path"] for c in first.calls] == ["a.py", "é.py"]

    last = await chat.answer("x = 1")

    assert (last.text, last.stop, last.calls) == ("Fixed.", "done", ())
    for text in ("coding agent", "Fix it", "Both files.", "x = 1"):
        assert text in server.heard()
    assert server.rejections == []
    assert len(server.connections) == 1


async def test_text_is_shown_before_the_reply_ends(chat, server):
    hold = threading.Event()
    server.script(say("first half|other half", hold=hold))

    asking = asyncio.create_task(chat.ask("Hi"))
    await chat.until(lambda: chat.shown() == "first half|")
    assert not asking.done()
    hold.set()

    assert (await asking).text == "first half|other half"


async def test_requests_only_grow_across_storage_and_restarts(chat, chat_with, server):
    server.script(*[say("Reading", READ, thinking="Hm")] * 2, say("Done", thinking="So"), say("Ok"))
    await chat.ask(Notice("The rules"), "Fix it")
    await chat.answer()
    await chat.ask(ToolResult(chat.messages[-1].calls[0].id, "No", failed=True), Notice("Saved"))

    reopened = chat_with(chat.choice)
    for message in chat.messages:
        reopened.messages.append(
            msgspec.json.decode(msgspec.json.encode(message), type=type(message))
        )
    reply = await reopened.ask("Thanks", "And more")

    assert_each_extends_the_last(server.requests)
    assert 0 < reply.usage.cache_read < reply.usage.input
    assert server.rejections == []


@pytest.mark.parametrize(
    "turn",
    [say(), say(" \n"), say(thinking="Only thought"), say("\n", READ)],
    ids=["empty", "blank", "thinking only", "blank before a call"],
)
async def test_empty_replies_and_results_replay(chat, server, turn):
    server.script(turn, say("Ok"))
    reply = await chat.ask("")

    await chat.ask(*(ToolResult(c.id, "", failed=True) for c in reply.calls), "Go on")

    assert server.rejections == []
    assert_each_extends_the_last(server.requests)


@pytest.mark.parametrize("raw", ["{broken", "[1]", ""])
async def test_bad_arguments_reach_the_caller_and_replay(chat, server, raw):
    server.script(say(call("read_file", raw=raw), thinking="Hm"), say("Sorry"))

    reply = await chat.ask("Read")

    assert [c.arguments for c in reply.calls] == [raw or "{}"]
    assert (await chat.answer("Bad arguments")).text == "Sorry"
    assert server.rejections == []


@pytest.mark.parametrize("parts", [("Half", READ, READ), (READ,), ()])
async def test_reply_at_the_token_limit_has_no_calls_and_replays(chat, server, parts):
    server.script(token_limit(*parts, thinking="Long"), say("Ok"))

    reply = await chat.ask("Write")

    assert (reply.stop, reply.calls) == ("cut", ())
    assert (await chat.ask("Go on")).text == "Ok"
    assert server.rejections == []


async def test_file_names_that_are_not_utf8_are_escaped(chat, server):
    server.script(say("Ok"))
    await chat.ask("Look at caf\udce9.txt")
    assert "caf\\udce9.txt" in server.heard()


async def test_no_tools(chat, server):
    server.script(say("A title"))
    chat.tools = ()
    await chat.ask("Name this chat")
    assert "tools" not in server.requests[0]


async def test_reasoning_goes_back_to_its_own_model_alone(chat, server, provider):
    others = [server.model(other) for other in PROVIDERS if other != provider]
    models = [str(chat.choice), f"{provider}/{server.models[provider][1]}", *others]
    server.script(*(say(f"Text {n}", READ, thinking=f"Thought {n}") for n in range(5)))
    await chat.ask("Start")

    for model in models[1:]:
        chat.choice = parse_model(model)
        await chat.answer()
        assert "Text 0" in server.heard()
        assert "Thought" not in server.heard()
    chat.choice = parse_model(models[0])
    await chat.answer()

    assert [n for n in range(4) if f"Thought {n}" in server.heard()] == [0]
    assert server.rejections == []


async def test_another_models_odd_calls_replay(chat, server):
    server.script(say("Ok"))
    odd = ToolCall("functions.read_file:0", "read file!", "{broken")
    foreign = Reply(calls=(odd,), stop="tools", model="other/model", native={"x": 1})

    reply = await chat.ask("Read", foreign, ToolResult(odd.id, "No such tool", failed=True))

    assert reply.text == "Ok"


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_reasoning_from_another_account_is_dropped_once(chat, server):
    server.script(*(say(READ, thinking=thought) for thought in ("Old", "Fresh", "Last")))
    await chat.ask("Start")
    server.account = "second"

    await chat.answer()
    await chat.answer()

    assert len(server.rejections) == 1
    assert "Old" not in server.heard()
    assert "Fresh" in server.heard()
