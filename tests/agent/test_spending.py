"""A loop runs up the bill, and what the ledger makes of it."""

from dataclasses import replace as replace_turn

import pytest
from msgspec.structs import replace

from backtrail.models import parse_model, prices
from backtrail.protocol.messages import Approval, Done, Fork, Paused, Reply, Said, Usage
from backtrail.protocol.models import ModelChoice, Profile
from backtrail.protocol.plans import Choose, Rewind
from backtrail.settings.paths import home
from support.chats import bodies, read, write
from support.harness import Bench, run
from support.strict_server import call, cut_stream, say, status


@pytest.fixture
async def priced(bench, server):
    bench.model = parse_model(server.model("anthropic"))
    bench.write("a.txt", "a\n")
    await bench.open()
    return bench


def totals(bench):
    return bench.project.ledger.totals(bench.chat)


def options(old, new):
    edits = [{"path": "a.txt", "old": old, "new": new}]
    both = [{"title": "Edit", "why": "So", "edits": edits}, {"title": "Leave it", "why": "So"}]
    return call("offer_options", question=f"{new}?", options=both)


@pytest.mark.parametrize("command", ["rm -r data", "rm -r data{}"])
async def test_asking_again_for_what_i_declined_pauses_and_can_go_on(priced, server, command):
    asks = [say(run(command.format(n))) for n in range(3)]
    outcome = await priced.ask(*asks, say("I will stop."), approve=False, budget=1)
    while isinstance(outcome, Approval):
        await priced.project.approve(priced.chat, False)
        outcome = await priced.advance(approve=False, budget=1)

    assert "declined 3 times" in outcome.why and len(server.requests) == 3
    await priced.project.requests.go_on(priced.chat)
    assert await priced.advance(budget=1) == Done()


@pytest.mark.parametrize(("varied", "tries"), [(False, 4), (True, 8)])
async def test_options_that_keep_failing_pause(priced, server, varied, tries):
    turns = [say(options("absent", f"b{n * varied}")) for n in range(tries)]
    paused = await priced.ask(*turns, budget=1)

    assert "failed" in paused.why and totals(priced).turn.requests == tries


async def test_choosing_options_does_not_renew_the_cap(priced, server):
    turns = [say(options("a", f"b{n}"), input_tokens=200_000) for n in range(5)]
    outcome = await priced.ask(*turns, budget=1)
    while isinstance(outcome, Fork):
        await priced.do(Choose(priced.chat.id, 2))
        outcome = await priced.advance(budget=1)

    assert "$1.00" in outcome.why and len(server.requests) < 5
    assert 1 <= totals(priced).turn.cost < 1.6


async def test_retries_and_cache_reads_count_and_a_rewind_refunds_nothing(priced):
    await priced.ask(status(529), cut_stream("Half"), say(write("b.txt", "b")), say("Done."))

    spent, replies = totals(priced), bodies(priced.chat, Reply)
    assert spent.turn.requests == 4 and spent.turn.cached > 0
    assert spent.turn.cost > sum(reply.usage.cost for reply in replies)
    await priced.do(Rewind(priced.chat.turn), confirmed=True)
    await priced.reopen()
    assert totals(priced).chat == spent.chat


async def test_the_cap_is_checked_before_a_retry(priced, server):
    dear = replace_turn(say("Half", input_tokens=600_000), fault="cut")
    paused = await priced.ask(dear, say("Done."), budget=1)

    assert isinstance(paused, Paused) and len(server.requests) == 1
    await priced.project.requests.go_on(priced.chat)
    assert await priced.advance(budget=1) == Done()
    assert totals(priced).turn.requests == 2


async def test_a_request_dearer_than_the_cap_is_never_sent(priced, server):
    paused = await priced.ask(say("Done."), text="word " * 100_000, budget=0.1)
    await priced.project.requests.go_on(priced.chat)

    assert await priced.advance(budget=0.1) == paused
    assert "Raise the budget" in paused.why and not server.requests
    await priced.project.requests.go_on(priced.chat)
    assert await priced.advance(budget=1) == Done()


async def test_an_unknown_price_meets_the_token_cap(bench, server):
    await bench.open()
    bench.project.settings = replace(bench.project.settings, token_budget=20_000)
    paused = await bench.ask(*(say(read(f"{n}"), input_tokens=10_000) for n in range(3)))

    assert "20,000 tokens" in paused.why and len(server.requests) == 2
    assert (totals(bench).chat.cost, totals(bench).chat.price) == (None, "unknown")


async def test_the_day_covers_every_project(priced, server, tmp_path):
    await priced.ask(say("Done."))
    other = Bench(tmp_path.resolve() / "other", server, "anthropic")
    await other.open()
    await other.ask(say("Done."))
    await other.close()

    assert (totals(priced).chat.requests, totals(priced).today.requests) == (1, 2)


async def test_a_chat_from_before_the_ledger_shows_its_cost_once(priced):
    await priced.ask(say("One."))
    priced.chat.append(Said("More."), Reply("Two.", model="a/b", usage=Usage(10, 1, cost=0.5)))
    (home() / "usage.db").unlink()
    for _ in range(2):
        await priced.reopen()
        assert (totals(priced).turn.cost, totals(priced).chat.requests) == (0.5, 2)


async def test_a_summary_uses_the_summariser_and_is_counted(priced, server):
    step = await priced.model_does(write("b.txt", "b"))
    profile = Profile(parse_model(server.model("openai")), instructions="Be terse.")
    priced.project.settings = replace(priced.project.settings, roles={"summariser": profile})
    server.script(say("Adds b."))

    assert await priced.project.history.summary([step.id], priced.model) == "Adds b."
    statement = priced.project.ledger.statement(priced.chat)
    assert statement.by_purpose["step-summary"] == statement.by_model[str(profile.model)]
    assert "Be terse." in str(server.requests[-1])


def test_only_a_certain_price_is_given():
    def cost(*choice):
        return prices.cost(ModelChoice(*choice), Usage(1_000, 10))

    assert cost("gemini", "models/gemini-2.5-pro") > cost("deepseek", "deepseek-chat") > 0
    assert cost("openrouter", "anthropic/claude-sonnet-4.5") > 0
    assert cost("openai-compatible", "gpt-4o", "http://127.0.0.1:1/v1") is None
    assert cost("local", "any") == 0


async def test_compaction_is_counted_in_its_turn(priced, server):
    server.window = 46_000
    await priced.ask(say("word " * 30_000), text="Explain.")
    server.script(*[say("A summary.")] * 6)

    await priced.ask(text="Go on.")

    statement = priced.project.ledger.statement(priced.chat)
    compaction = statement.chat_by_purpose["compaction"]
    assert statement.totals.turn.cost > compaction.cost > 0
