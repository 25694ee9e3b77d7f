"""Approvals and forks."""

import asyncio

import pytest

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Approval, Done, Fork
from backtrail.protocol.plans import Choose, Conflicted, Rewind, Undo
from support.chats import every_call_has_one_result, offer, outcome, results, write
from support.harness import run
from support.strict_server import call, say

START = "a = 1\n\n\nb = 2\n"
TWO_WAYS = offer(
    ("Ten", ("a.py", "a = 1", "a = 10"), ("new.py", "", "x\n"), ("new.py", "x", "y")),
    ("Eleven", ("a.py", "a = 1", "a = 11")),
    ("Neither",),
)


@pytest.fixture(autouse=True)
async def opened(bench):
    bench.write("a.py", START)
    await bench.open()


async def finish(bench):
    bench.server.script(say("Done."))
    assert await bench.advance(approve=False) == Done()
    assert every_call_has_one_result(bench.chat)


async def test_each_command_waits_for_its_own_approval_across_a_restart(bench):
    await bench.ask(say(run("touch one"), run("touch two")), approve=False)
    await bench.reopen()
    assert bench.project.outcome(bench.chat).command == "touch one"
    assert not bench.exists("one")

    await bench.project.approve(bench.chat, True)
    second = await bench.advance(approve=False)
    assert isinstance(second, Approval) and second.command == "touch two"
    await bench.project.approve(bench.chat, False)
    await finish(bench)

    assert bench.exists("one") and not bench.exists("two")
    assert "declined" in bench.server.heard()


@pytest.mark.parametrize("question", [run("touch one"), TWO_WAYS], ids=["approval", "fork"])
async def test_words_answer_a_question_and_nothing_is_done(bench, question):
    await bench.ask(say(question, write("later.txt", "x")), approve=False)

    await bench.project.requests.say(bench.chat, "Try something else.")
    await finish(bench)

    assert await bench.steps(commands=True) == []
    assert "Try something else." in bench.server.heard()


async def test_a_save_while_an_approval_waits_is_the_persons(bench):
    await bench.ask(say(run("touch one")), approve=False)
    bench.write("a.py", "mine\n")

    await bench.project.approve(bench.chat, True)
    await finish(bench)

    steps = [(step.author, step.paths) for step in await bench.steps()]
    assert steps == [("human", ["a.py"]), ("command", ["one"])]


async def test_a_fork_leaves_no_trace_until_chosen_even_after_a_restart(bench):
    fork = await bench.ask(say(TWO_WAYS))
    await bench.reopen()
    assert bench.project.outcome(bench.chat) == fork
    assert bench.read("a.py") == START and not bench.exists("new.py")

    step = await bench.do(Choose(bench.chat.id, 1))
    await finish(bench)

    assert (step.title, step.kind, step.paths) == ("Ten", "option", ["a.py", "new.py"])
    assert bench.read("new.py") == "y\n" and "chose option 1: Ten" in bench.server.heard()
    await bench.do(Undo())
    assert bench.read("a.py") == START


async def test_a_choice_merges_with_a_later_save(bench):
    await bench.ask(say(TWO_WAYS))
    bench.write("a.py", START.replace("b = 2", "b = 3"))

    await bench.do(Choose(bench.chat.id, 2))

    assert bench.read("a.py") == "a = 11\n\n\nb = 3\n"
    assert [step.author for step in await bench.steps()] == ["human", "model"]


async def test_a_choice_that_overlaps_a_later_save_waits_to_be_settled(bench):
    fork = await bench.ask(say(TWO_WAYS))
    bench.write("a.py", mine := START.replace("a = 1", "a = 7"))

    with pytest.raises(Conflicted):
        await bench.do(Choose(bench.chat.id, 1))
    assert not bench.exists("new.py") and bench.project.outcome(bench.chat) == fork

    await bench.do(Choose(bench.chat.id, 1), keep_mine=["a.py"])
    await finish(bench)
    assert bench.read("a.py") == mine and bench.exists("new.py")
    assert "applied as" in results(bench.chat)[0].text


async def test_an_option_that_does_not_place_goes_back_to_the_model(bench):
    result = await outcome(bench, offer(("Fine",), ("Broken", ("a.py", "no such line", "x"))))
    assert result.failed and "In option 2, a.py" in result.text


async def test_options_may_have_nulls_for_what_they_lack(bench):
    options = [{"title": title, "why": None, "edits": None} for title in ("Yes", "No")]
    fork = await bench.ask(say(call("offer_options", question="Go?", options=options)))
    assert isinstance(fork, Fork)


async def test_answers_that_fit_no_question_are_refused(bench):
    await bench.ask(say(TWO_WAYS))

    with pytest.raises(BacktrailError, match="Choose 1 to 3"):
        await bench.do(Choose(bench.chat.id, 4))
    with pytest.raises(BacktrailError, match="Nothing is waiting"):
        await bench.project.approve(bench.chat, True)


async def test_a_double_click_answers_once(bench):
    await bench.ask(say(TWO_WAYS))
    plan = await bench.project.plan(Choose(bench.chat.id, 3))

    clicks = [bench.project.commit(plan) for _ in range(8)]
    first, *rest = await asyncio.gather(*clicks, return_exceptions=True)

    assert first is None and all(isinstance(error, BacktrailError) for error in rest)
    await finish(bench)


async def test_rewinding_to_a_fork_lets_another_option_be_chosen(bench):
    await bench.ask(say(TWO_WAYS))
    at_fork = bench.chat.branch[-1].id
    await bench.do(Choose(bench.chat.id, 1))
    await finish(bench)
    first_way = bench.chat.branch[-1].id

    await bench.do(Rewind(at_fork))
    await bench.do(Choose(bench.chat.id, 2))
    await finish(bench)
    assert bench.read("a.py").startswith("a = 11") and not bench.exists("new.py")
    assert "not by you" not in bench.server.heard()

    await bench.do(Rewind(first_way))
    assert bench.read("a.py").startswith("a = 10") and bench.exists("new.py")
