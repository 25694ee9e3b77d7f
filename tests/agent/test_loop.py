import asyncio
import sqlite3
import threading
from contextlib import closing
from itertools import pairwise

import pytest

from backtrail.models import parse_model
from backtrail.protocol.errors import BacktrailError, ModelError
from backtrail.protocol.events import Streamed, Trouble
from backtrail.protocol.messages import Done, Fork, Paused, Reply
from backtrail.protocol.plans import Choose
from backtrail.settings.paths import home
from support.chats import bodies, every_call_has_one_result, offer, outcomes, read, results, write
from support.harness import edit, run, until
from support.long_chats import conversation
from support.strict_server import PROVIDERS, call, say, status, token_limit


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_the_whole_job_only_ever_appends_to_its_requests(bench, server, provider):
    bench.model = parse_model(server.model(provider))
    bench.write("a.py", "one = 1\ntwo = 2\n")
    await bench.open()

    waiting = await bench.ask(
        say("Looking.", read("a.py"), call("search", pattern="two"), thinking="Hmm."),
        say(edit("a.py", "one = 1", "one = 10"), call("no such tool", raw="{")),
        say(run("cat a.py")),
        say(offer(("Twenty", ("a.py", "two = 2", "two = 20")), ("Leave it",))),
    )
    assert isinstance(waiting, Fork)
    await bench.person_saves("notes.txt", "mine\n")
    await bench.reopen()
    await bench.do(Choose(bench.chat.id, 1))
    server.script(say("Done."))
    assert await bench.advance() == Done()
    await bench.ask(say("You are welcome."), text="Thanks.")

    assert bench.read("a.py") == "one = 10\ntwo = 20\n"
    assert [step.author for step in await bench.steps()] == ["model", "human", "model"]
    sent = list(map(conversation, server.requests))
    assert len(sent) == 6
    for earlier, later in pairwise(sent):
        assert later[: len(earlier)] == earlier


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_cut_off_reply_runs_none_of_its_calls(bench, server, provider):
    bench.model = parse_model(server.model(provider))
    await bench.open()

    await bench.ask(token_limit(write("a.txt", "a"), write("b.txt", "b" * 99)), say("Done."))

    assert not bench.exists("a.txt") and not bench.exists("b.txt")
    assert "cut off" in server.heard()


async def test_stop_during_a_stream_stores_no_half_reply(bench, server):
    await bench.open()
    asking = asyncio.create_task(
        bench.ask(say("A long answer", write("a.txt", "a"), hold=threading.Event()))
    )
    await until(lambda: any(isinstance(event, Streamed) for event in bench.events))
    with pytest.raises(BacktrailError, match="still at work"):
        await bench.project.requests.say(bench.chat, "More.")

    await bench.project.stop()

    with pytest.raises(asyncio.CancelledError):
        await asking
    assert not bodies(bench.chat, Reply) and not bench.exists("a.txt")
    server.script(say("Again."))
    assert await bench.advance() == Done()


async def test_a_failed_request_can_be_made_again_without_repeating_work(bench, server):
    await bench.open()
    with pytest.raises(ModelError):
        await bench.ask(say(run("echo once >> log")), status(400))

    server.script(say("Done."))
    await bench.advance()

    assert bench.read("log") == "once\n"


async def test_the_budget_pauses_before_the_next_request(bench, server):
    bench.model = parse_model(server.model("anthropic"))
    await bench.open()

    paused = await bench.ask(say(write("a.txt", "a"), input_tokens=150_000), budget=0.01)

    assert isinstance(paused, Paused) and "$0.01" in paused.why
    assert len(server.requests) == 1 and bench.exists("a.txt")
    assert await bench.ask(say("Done."), text="Go on.", budget=0.01) == Done()


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (lambda n: say(read(f"missing{n}"), read(f"absent{n}")), "all failed"),
        (lambda n: token_limit("word " * (n + 1)), "all failed"),
        (lambda n: say(run("exit 1")), "same call"),
    ],
)
async def test_a_model_that_gets_nowhere_is_paused(bench, server, reply, why):
    await bench.open()

    paused = await bench.ask(*map(reply, range(8)))

    assert isinstance(paused, Paused) and why in paused.why
    assert await bench.ask(say(read("missing")), say("Done.")) == Done()


async def test_a_read_only_chat_changes_and_runs_nothing(bench):
    bench.write("a.txt", "a\n")
    await bench.open()
    bench.chat = await bench.project.requests.say(None, "What is here?", read_only=True)
    change = ("a.txt", "a", "b")

    *refused, looked = await outcomes(
        bench,
        edit(*change),
        write("b.txt", "b"),
        run("touch c"),
        offer(("B", change), ("No",)),
        read("a.txt"),
    )

    assert all("read-only" in result.text for result in refused) and not looked.failed
    assert await bench.steps(commands=True) == []


@pytest.mark.parametrize("text", ["", " \n", "x" * 1_000_001], ids=["empty", "blank", "huge"])
async def test_an_unusable_message_starts_no_chat(bench, text):
    await bench.open()
    with pytest.raises(BacktrailError, match="The message is"):
        await bench.project.requests.say(None, text)
    assert await bench.project.chats() == []


async def damage(bench, sql):
    await bench.close()
    (file,) = home().glob("histories/*/history.db")
    with closing(sqlite3.connect(file)) as database, database:
        assert database.execute(sql).rowcount
    await bench.open()


@pytest.mark.parametrize("kind", ["intent", "result"])
@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE messages SET body = substr(body, 1, 20)",
        "UPDATE messages SET body = CAST(x'ff7b' AS TEXT)",
        "DELETE FROM messages",
    ],
)
async def test_a_damaged_chat_goes_on_and_reruns_nothing(bench, server, harm, kind):
    await bench.open()
    await bench.model_does(run("echo once >> log"))

    await damage(bench, f"""{harm} WHERE body LIKE '{{"type":"{kind}"%'""")
    server.script(say("I see."))
    await bench.advance()

    assert bench.read("log") == "once\n"
    assert every_call_has_one_result(bench.chat)
    assert "outcome is unknown" in results(bench.chat)[0].text
    assert any(isinstance(event, Trouble) and "damaged" in event.cause for event in bench.events)


async def test_a_chat_with_a_damaged_start_harms_no_other(bench):
    await bench.open()
    await bench.ask(say("First."))
    sound, bench.chat = bench.chat.id, None
    await bench.ask(say("Second."))

    await damage(bench, f"UPDATE messages SET body = '' WHERE parent IS NULL AND chat != {sound}")

    assert bench.project.outcome(bench.chat) == Done()
    for attempt in (bench.advance, bench.ask):
        with pytest.raises(BacktrailError, match="Start a new chat"):
            await attempt()
    assert bodies(await bench.project.chat(sound), Reply)[0].text == "First."
