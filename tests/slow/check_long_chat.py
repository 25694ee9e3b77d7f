"""A chat of many compactions, on each API."""

from itertools import pairwise

import pytest

from backtrail.models import parse_model
from backtrail.protocol.messages import Compacted, Done
from backtrail.protocol.plans import Undo
from support.chats import bodies, read, results, write
from support.harness import edit
from support.long_chats import Worker, conversation
from support.strict_server import PROVIDERS, call


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_over_200_steps_every_request_between_compactions_extends_the_last(
    bench, server, provider
):
    bench.model, worker = parse_model(server.model(provider)), Worker(server)
    server.window = 12_000
    bench.write("a.py", "n = 0\n")
    await bench.open()

    for turn in range(10):
        calls = []
        for n in range(turn * 5, turn * 5 + 5):
            calls += [read("a.py"), edit("a.py", f"n = {n}\n", f"n = {n + 1}\n")]
            calls += [call("search", pattern=f"= {n + 1}"), write(f"{n}.txt", f"{n} " * 60)]
        assert await worker.does(bench, *calls, text=f"Rule {turn} holds.") == Done()
        await bench.person_saves("notes.txt", f"note {turn}\n")
        if turn == 3:
            await bench.do(Undo(((await bench.steps(author="model"))[-1].id,)))
        if turn == 6:
            await bench.reopen()

    assert len(results(bench.chat)) == 200 and bench.read("a.py") == "n = 50\n"
    sent = [(epoch, conversation(request)) for epoch, request in worker.requests]
    breaks = [(a, b) for (a, old), (b, new) in pairwise(sent) if new[: len(old)] != old]
    assert 2 <= len(breaks) <= len(bodies(bench.chat, Compacted))
    assert all(before != after for before, after in breaks)
    assert all(f"Rule {turn} holds." in server.heard() for turn in range(10))
