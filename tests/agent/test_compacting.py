import json

import pytest
from msgspec.structs import replace

from backtrail.models import parse_model
from backtrail.project import Terms
from backtrail.protocol.errors import BacktrailError, TooLong
from backtrail.protocol.messages import Checklist, Compacted, Done, Said, Task
from backtrail.protocol.plans import Rewind, Undo
from support.chats import bodies, every_call_has_one_result, offer, read, results, write
from support.harness import run
from support.long_chats import Worker, wants_summary
from support.strict_server import PROVIDERS, call, say, status

CONSTRAINT = "Never touch vendor/, whatever happens."
PAGE = "".join(f"line {n} of a page of text\n" for n in range(150))


def compact(bench):
    return bench.project.compact(bench.chat, Terms(bench.model, 5))


@pytest.mark.parametrize("stated", [True, False], ids=["known", "unknown"])
@pytest.mark.parametrize("provider", PROVIDERS)
async def test_too_long_to_compact(bench, server, provider, stated):
    bench.model, worker = parse_model(server.model(provider)), Worker(server)
    server.window, server.states_window = 9_000, stated
    bench.write("page.txt", PAGE)
    await bench.open()
    await worker.does(bench, write("early.txt", "early\n"), text=CONSTRAINT)
    (early,) = await bench.steps()

    more = call("command_output", number=1, start=15_000, lines=2)
    assert await worker.does(bench, run("seq 30000"), more, *[read("page.txt")] * 6) == Done()

    printed, asked_for = results(bench.chat)[1:3]
    assert len(printed.text) < 25_000 and "command_output" in printed.text
    assert "15000" in asked_for.text
    assert bodies(bench.chat, Compacted) and every_call_has_one_result(bench.chat)
    assert all(CONSTRAINT in json.dumps(request) for _, request in worker.requests)
    if stated and provider != "openai":  # which lists no window
        assert not server.overflows
    await bench.do(Undo((early.id,)))
    assert not bench.exists("early.txt")


async def test_a_server_that_drops_the_prompt_is_noticed(bench, server):
    server.window, server.truncates = 2_048, True
    server.script(say(write("guess.txt", "a guess")))
    await bench.open()

    with pytest.raises(TooLong, match=r"2,048 tokens.*OLLAMA_CONTEXT_LENGTH"):
        await bench.ask(text="word " * 3_500)

    assert not bench.exists("guess.txt") and len(server.requests) == 1


async def test_a_server_that_drops_the_prompt_gets_a_compacted_chat(bench, server):
    server.window, server.truncates = 8_192, True
    worker = Worker(server)
    bench.write("big.txt", "".join(f"{n} {'word ' * 10}\n" for n in range(1_900)))
    await bench.open()
    worker.turns += [say(read("big.txt")), say(write("guess.txt", "a guess")), say("Done.")]

    assert await bench.ask(text=CONSTRAINT) == Done()

    assert not bench.exists("guess.txt") and len(server.overflows) == 1
    assert CONSTRAINT in server.heard()


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_window_too_small_for_the_root_is_an_error_and_no_loop(bench, server, provider):
    bench.model, server.window = parse_model(server.model(provider)), 1_000
    await bench.open()
    with pytest.raises(TooLong, match="larger window"):
        await bench.ask()
    assert len(server.requests) <= 1 and not bodies(bench.chat, Compacted)


async def test_a_server_that_refuses_everything_is_given_up_on(bench, server):
    bench.write("page.txt", PAGE)
    await bench.open()
    await bench.model_does(*[read("page.txt")] * 6)

    def refuse(request):
        return say("Summary.") if wants_summary(request) else status(400, "prompt is too long")

    with pytest.raises(TooLong):
        await bench.ask(*[refuse] * 15)
    assert server.turns


async def test_a_chat_is_summarised_in_pieces_for_a_smaller_window(bench, server):
    worker = Worker(server)
    for n in range(12):
        bench.write(f"{n}.txt", f"{PAGE}marker-{n}-\n")
    await bench.open()
    await worker.does(bench, *(read(f"{n}.txt") for n in range(12)))
    server.window = 7_000
    await bench.reopen()

    await worker.does(bench)

    pieces = [json.dumps(request) for request in server.requests if wants_summary(request)]
    assert len(pieces) > 2 and "Summary 1:" in pieces[1] and not server.overflows
    assert all(f"marker-{n}-" in "".join(pieces) + server.heard() for n in range(12))


async def test_compact_now_takes_fresh_rules_and_the_checklist_and_can_be_rewound(bench, server):
    worker = Worker(server)
    bench.write("page.txt", PAGE)
    await bench.open()
    await worker.does(bench, read("page.txt"))
    bench.chat.append(Checklist("Ship it", (Task("Test it"),)))
    before = bench.chat.branch[-1].id
    bench.write("AGENTS.md", "Use tabs.\n")

    await compact(bench)
    await worker.does(bench)

    assert all(part in server.heard() for part in ("Summary 1", "Use tabs.", "[ ] Test it"))
    assert "line 70 of" not in server.heard()
    await bench.do(Rewind(before))
    await worker.does(bench)
    assert "line 70 of" in server.heard() and "Summary 1" not in server.heard()


async def test_a_forgotten_read_does_not_let_a_rewrite_lose_the_persons_edit(bench, server):
    worker = Worker(server)
    bench.write("page.txt", PAGE)
    await bench.open()
    await worker.does(bench, read("page.txt"))
    await bench.person_saves("page.txt", f"mine\n{PAGE}")
    await worker.does(bench, read("page.txt"))
    await worker.does(bench)
    await compact(bench)

    await worker.does(bench, write("page.txt", f"{PAGE}the model's\n"))

    assert bench.read("page.txt") == f"mine\n{PAGE}the model's\n"


async def test_a_question_or_an_empty_summary_leaves_the_chat_as_it_was(bench, server):
    await bench.open()
    await bench.ask(say(offer(("One",), ("Two",))))
    with pytest.raises(BacktrailError, match="middle of a step"):
        await compact(bench)
    await bench.ask(say(PAGE), say(" "))
    with pytest.raises(BacktrailError, match="no summary"):
        await compact(bench)
    assert not bodies(bench.chat, Compacted)


async def test_another_model_and_back_needs_no_summary_and_sends_no_old_thinking(bench, server):
    await bench.open()
    for n, provider in enumerate(("anthropic", "openai", "anthropic")):
        bench.model = parse_model(server.model(provider))
        await bench.ask(say(f"Answer {n}.", thinking=f"Thought {n}."))

    assert len(server.requests) == 3 and len(bodies(bench.chat, Compacted)) == 2
    assert "Answer 0." in server.heard() and "Thought" not in server.heard()


async def test_a_chat_with_outdated_tools_gets_the_present_ones_once(bench, server):
    await bench.open()
    await bench.ask(say("Hello."))
    root = bench.chat.root
    bench.chat = bench.project._chats.start(replace(root, tools=root.tools[:2]), Said("Old."))

    await bench.ask(say("One."))
    await bench.reopen()
    await bench.ask(say("Two."))

    assert len(server.requests[-1]["tools"]) == len(root.tools) and "Old." in server.heard()
    assert len(bodies(bench.chat, Compacted)) == 1
