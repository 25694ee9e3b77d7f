import asyncio
import threading

import pytest

from backtrail.models import parse_model
from backtrail.protocol.errors import ModelError
from backtrail.protocol.events import Trouble
from backtrail.protocol.messages import Done, Fork, Said
from backtrail.protocol.plans import Choose
from support.chats import bodies, every_call_has_one_result, offer, results, write
from support.harness import until
from support.strict_server import PROVIDERS, say, status


async def steered(bench, said, parts, *later, then=lambda: None):
    """`said` is written while the model streams a reply of `parts`."""
    hold = threading.Event()
    asking = asyncio.create_task(bench.ask(say("Working", *parts, hold=hold), *later))
    await until(lambda: bench.server.requests)
    await bench.project.requests.steer(bench.chat, said)
    then()
    hold.set()
    return await asking


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_message_joins_before_the_rest_of_a_batch(bench, server, provider):
    bench.model = parse_model(server.model(provider))
    bench.write("style.txt", "Use tabs.\n")
    await bench.open()

    batch = [write("a", "a"), write("b", "b")]
    await steered(bench, Said("See @style.txt"), batch, say(write("c", "c")), say("Done."))

    assert bench.exists("a") and not bench.exists("b") and "Not run" in results(bench.chat)[1].text
    assert "Use tabs." in server.heard(1) and every_call_has_one_result(bench.chat)
    assert len({step.turn for step in await bench.steps()}) == 1
    await bench.reopen()
    assert [said.kind for said in bodies(bench.chat, Said)] == ["", "joined"]
    assert not bench.chat.waiting


async def test_a_message_during_the_last_reply_is_answered(bench, server):
    await bench.open()
    assert await steered(bench, said := Said("And this."), [], say("That too.")) == Done()
    assert "And this." in server.heard() and not bench.chat.withdraw(said)


async def test_a_withdrawn_message_is_not_sent(bench):
    await bench.open()
    await steered(bench, said := Said("Oops."), [], then=lambda: bench.chat.withdraw(said))
    assert len(bodies(bench.chat, Said)) == 1


async def test_a_question_holds_a_message_back_for_good(bench, server):
    await bench.open()
    outcome = await steered(bench, Said("Yes."), [offer(("One",), ("Two",))], say("Done."))
    assert isinstance(outcome, Fork)

    await bench.do(Choose(bench.chat.id, 1))
    await bench.advance()

    assert "Yes." not in server.heard() and bench.chat.waiting == (Said("Yes."),)


async def test_an_error_after_joining_neither_loses_nor_doubles_it(bench, server):
    await bench.open()
    with pytest.raises(ModelError):
        await steered(bench, Said("And this."), [], status(400))
    await bench.reopen()
    server.script(say("Done."))
    await bench.advance()
    assert server.heard().count("And this.") == 1 and not bench.chat.waiting


async def test_a_message_that_cannot_be_sent_stays_and_says_why(bench):
    await bench.open()
    await steered(
        bench, huge := Said("x" * 1_000_001), [write("a", "a"), write("b", "b")], say(".")
    )
    await bench.reopen()
    assert bench.chat.waiting == (huge,) and bench.exists("b")
    assert any(isinstance(event, Trouble) and "not sent" in event.cause for event in bench.events)


async def test_a_message_on_its_way_is_still_stored_as_waiting(bench):
    await bench.open()
    await bench.ask(say("Hello."))
    await bench.project.requests.steer(bench.chat, said := Said("Mine."))
    with bench.chat.delivering(said):
        await bench.project.requests.steer(bench.chat, Said("Later."))
        await bench.reopen()
    assert bench.chat.waiting == (said, Said("Later.")) and not bench.chat.due
