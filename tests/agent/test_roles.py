"""Profiles, Plan first and the critic."""

import asyncio
import json
import threading

import pytest

from backtrail.agent import checklists
from backtrail.models import parse_model
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.errors import ModelError, TooLong
from backtrail.protocol.messages import (
    Checked,
    Checklist,
    Compacted,
    Done,
    Ended,
    Fork,
    Paused,
    Said,
    Task,
)
from backtrail.protocol.models import Profile
from backtrail.protocol.plans import Choose
from backtrail.settings import config
from support.harness import Bench, edit, run, until
from support.long_chats import Worker
from support.strict_server import PROVIDERS, call, say

PLAN = "Objective: Count up\n- [ ] Change a\n- [ ] Change b"


async def planned(bench, *turns, **terms):
    bench.write("a", "one\n")
    bench.write("b", "one\n")
    await bench.open()
    bench.server.script(*turns)
    bench.chat = await bench.project.requests.say(None, "Count up in a and b", flow="plan-first")
    return await bench.advance(**{"approve": False} | terms)


def bodies(bench, kind):
    return [message.body for message in bench.chat.branch if isinstance(message.body, kind)]


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_plan_is_reviewed_edited_done_and_reviewed_again(tmp_path, server, provider):
    bench = Bench(tmp_path.resolve() / "shop", server, provider)
    looks = say(call("read_file", path="a"), thinking="Hm.")
    first = say("Objective: Count up\n1. Change a")
    assert isinstance(await planned(bench, looks, first, say("- b is left out"), say(PLAN)), Fork)
    assert "b is left out" in server.heard() and "edit_file" not in str(
        server.requests[-1]["tools"]
    )
    assert len(await bench.project.chats()) == 1

    await bench.reopen()
    await bench.project.checks.confirm(Setup((Check("true"),)))
    seen = checklists.latest(bench.chat)
    await bench.project.edit_checklist(bench.chat, seen, checklists.read(f"{PLAN} to three"))
    await bench.do(Choose(bench.chat.id, 1))
    server.script(
        *(say(edit("a", "one", "two"), thinking="So."), say("a is done.")),
        *(say(edit("b", "one", "tree")), say("b is done.")),
        *(say("- b has a typo"), say(edit("b", "tree", "three")), say("Mended.")),
    )
    assert await bench.advance() == Done()
    assert (bench.read("a"), bench.read("b")) == ("two\n", "three\n")
    assert "+two" in server.heard(-3) and "+tree" in server.heard(-3)
    assert "b has a typo" in server.heard(-2) and "Change b to three" in server.heard(-2)
    ticks = [[task.done for task in each.tasks] for each in bodies(bench, Checklist)]
    assert ticks[-3:] == [[False, False], [True, False], [True, True]]
    assert [each.when for each in bodies(bench, Checked)] == ["before", "after", "after"]
    assert bodies(bench, Ended) == [Ended()]
    await bench.ask(say("You are welcome."), text="Thanks")
    await bench.close()


async def test_words_revise_a_plan_and_one_that_is_put_off_can_be_taken_up(bench):
    await planned(bench, say(PLAN), say("No findings."))
    assert isinstance(await bench.ask(say("- Only a"), text="Leave b", approve=False), Fork)
    assert "Leave b" in bench.server.heard()
    await bench.do(Choose(bench.chat.id, 2))
    assert await bench.advance() == Done() and bench.read("a") == "one\n"

    bench.server.script(say(edit("a", "one", "two")), say("Done."), say("No findings"))
    await bench.project.requests.carry_out_plan(bench.chat)
    assert await bench.advance() == Done()
    assert checklists.latest(bench.chat).tasks == (Task("Only a", done=True),)


async def test_a_planner_that_gives_no_plan_ends_the_flow_and_the_chat_goes_on(bench):
    assert await planned(bench, say("Which files do you mean?")) == Done()
    assert "the plan has no task" in bodies(bench, Ended)[0].trouble
    assert await bench.ask(say("Hello.")) == Done()


async def test_a_critic_that_goes_in_circles_is_not_taken_for_content(bench):
    await planned(bench, say(PLAN), *[say(call("read_file", path="gone"))] * 4)
    assert "The critic got nowhere" in bodies(bench, Ended)[0].trouble


async def test_side_chats_count_towards_the_cap_and_no_reply_is_paid_twice(tmp_path, server):
    bench = Bench(tmp_path.resolve() / "shop", server, "anthropic")
    assert isinstance(await planned(bench, say(PLAN, input_tokens=900_000), budget=1), Paused)
    await bench.reopen()
    await bench.project.requests.go_on(bench.chat)
    server.script(say("No findings"))
    assert isinstance(await bench.advance(approve=False, budget=1), Fork)
    assert len(server.requests) == 2
    await bench.close()


async def test_an_edit_of_the_checklist_keeps_what_was_ticked_meanwhile(bench):
    await planned(bench, say(PLAN), say("No findings"))
    seen = checklists.latest(bench.chat)
    bench.chat.append(checklists.ticked(seen, "Change a"))
    await bench.project.edit_checklist(bench.chat, seen, checklists.read(f"{PLAN}\n* c\n  and d"))
    assert str(checklists.latest(bench.chat)).endswith(
        "- [x] Change a\n- [ ] Change b\n- [ ] c and d"
    )


async def test_the_critic_stops_an_action_with_its_own_profile(bench):
    critic = Profile(parse_model("anthropic/claude-sonnet-5-6"), "low", 500, "Be stern.")
    config.update(review_each_action=True, roles={"critic": critic})
    bench.write("a", "one\n")
    await bench.open()
    turns = (
        say(run("rm a")),
        say("- That deletes a"),
        say(edit("a", "one", "two")),
        say("No findings"),
    )
    await bench.ask(*turns, say("Done."))
    assert bench.read("a") == "two\n" and "That deletes a" in bench.server.heard()
    asked = bench.server.requests[1]
    assert (asked["model"], asked["max_tokens"]) == (critic.model.name, 500)
    assert asked["output_config"]["effort"] == "low" and "Be stern." in bench.server.heard(1)


async def test_the_coders_profile_changes_mid_chat_by_appending(bench):
    await bench.open()
    await bench.ask(say("One."))
    bench.project.settings = config.update(roles={"coder": Profile(instructions="Rhyme.")})
    for _ in range(2):
        await bench.ask(say("More."))
    first, _, last = (request["messages"] for request in bench.server.requests)
    assert last[: len(first)] == first and bench.server.heard().count("Rhyme.") == 1


async def test_the_critics_findings_outlast_a_compaction(bench, server):
    server.window, worker = 9_000, Worker(server)
    bench.write("page", "a line of a page of text\n" * 200)
    findings = "- " + "Mind the gap. " * 40 + "That is all."
    worker.turns += [say("- Change a"), say("No findings"), say(edit("a", "one", "two"))]
    worker.turns += [say("Done."), say(findings), *[say(call("read_file", path="page"))] * 4]
    worker.turns.append(say("Mended."))
    assert await planned(bench, approve=True) == Done()
    assert bodies(bench, Compacted)
    assert all(findings in json.dumps(request) for _, request in worker.requests[5:])


async def test_the_answer_to_a_message_is_not_taken_for_the_next_task(bench, server):
    await planned(bench, say(PLAN), say("No findings"))
    await bench.do(Choose(bench.chat.id, 1))
    hold = threading.Event()
    server.script(say("a needs nothing.", hold=hold), say("Because."))
    server.script(say(edit("b", "one", "two")), say("b is done."), say("No findings"))
    working = asyncio.create_task(bench.advance())
    await until(lambda: len(server.requests) == 3)
    await bench.project.requests.steer(bench.chat, Said("Why?"))
    hold.set()
    assert await working == Done() and bench.read("b") == "two\n"


async def test_the_planner_gets_a_long_last_reply_and_what_a_revision_mentions(bench, server):
    bench.write("style.txt", "Use tabs.\n")
    await bench.open()
    await bench.ask(say("Some thoughts. " * 1_000 + "So split the parser."))
    server.script(say(PLAN), say("No findings"))
    await bench.project.requests.say(bench.chat, "Do that", flow="plan-first")
    await bench.advance(approve=False)
    await bench.ask(say(PLAN), text="Follow @style.txt", approve=False)
    assert "So split the parser." in server.heard() and "Use tabs." in server.heard()


async def test_a_silent_critic_lets_nothing_run(bench):
    config.update(review_each_action=True)
    bench.write("a", "one\n")
    await bench.open()
    with pytest.raises(ModelError, match="no answer"):
        await bench.ask(say(edit("a", "one", "two")), say(" "))
    assert bench.read("a") == "one\n"


async def test_instructions_that_are_cleared_with_a_change_of_model_are_revoked(bench, server):
    config.update(roles={"coder": Profile(instructions="Rhyme.")})
    await bench.open()
    await bench.ask(say("One."))
    bench.project.settings = config.update(roles={})
    bench.model = parse_model(server.model("anthropic"))
    await bench.ask(say("Two."))
    assert "(none)" in server.heard().partition("Rhyme.")[2]


async def test_instructions_too_long_for_the_window_are_an_error_and_no_loop(bench, server):
    config.update(roles={"coder": Profile(instructions="Rhyme. " * 5_000)})
    server.window, worker = 9_000, Worker(server)
    await bench.open()
    with pytest.raises(TooLong):
        await worker.does(bench)
    assert len(server.requests) <= 2


async def test_a_review_that_never_came_is_not_taken_for_a_good_one(bench):
    work = say(edit("a", "one", "two")), say("Done.")
    await planned(bench, say("- Change a"), say("No findings"), *work, say(" "), approve=True)
    assert "no review" in bodies(bench, Ended)[0].trouble
