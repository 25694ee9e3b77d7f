import signal

import pytest

from support.chats import all_gone, process_ids, read, write
from support.cli import finish
from support.harness import run, until
from support.killing import kill_and_resume
from support.strict_server import PROVIDERS, say


def test_a_run_that_is_killed_again_and_again_repeats_nothing(shell):
    """`tests/soak/boundaries.py` kills it at every boundary."""
    assert kill_and_resume(shell, "Reply ToolResult", every=9) == 4


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["stop", "kill"])
@pytest.mark.parametrize("provider", PROVIDERS)
async def test_an_interrupt_does_not_break_the_chat(shell, server, provider, ending):
    waits = run("echo once >> log; echo $$ > pids; sleep 60")
    server.script(say(write("first", "1"), waits, write("third", "3")), say("Done."))
    process = shell.start("run", "Do it", "--model", server.model(provider), "--yes")
    family = await until(lambda: process_ids(shell, 1), seconds=30)

    process.send_signal(ending)
    finish(process, 130 if ending == signal.SIGINT else -ending)
    await until(lambda: all_gone(family))
    shell("resume", "Go on.", "--yes")

    told = "stopped before it ended" if ending == signal.SIGINT else "outcome is unknown"
    assert [server.heard().count(words) for words in ("Done:", told, "Not run")] == [1, 1, 1]
    assert shell.read("log") == "once\n" and not shell.exists("third")
    assert [step["paths"] for step in shell.json("log")] == [["first"], ["log", "pids"]]


def test_compact_prints_the_summary_and_the_chat_goes_on_from_it(shell, server):
    shell.write("page.txt", "a line of the page\n" * 200)
    shell(*shell.task(read("page.txt")))
    server.script(say("The page was read."), say("Fine."))

    assert shell.json("compact") == {"summary": "The page was read."}

    shell("resume", "And now?")
    assert "The page was read." in server.heard() and "a line of" not in server.heard()
