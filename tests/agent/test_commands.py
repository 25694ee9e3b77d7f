import asyncio
import os
import signal

import pytest

from backtrail.protocol.events import CommandOutput
from backtrail.protocol.messages import Done
from backtrail.protocol.plans import Undo
from support.chats import all_gone, every_call_has_one_result, outcome, process_ids, results
from support.harness import run, until
from support.strict_server import say

# A shell, a child that ignores polite signals, and a grandchild in a process group of its own.
FAMILY = """echo $$ >> pids
(trap '' TERM; echo $BASHPID >> pids; sleep 300) &
(set -m; sleep 300 & echo $! >> pids; wait) &
wait"""


@pytest.fixture(autouse=True)
async def opened(bench):
    bench.write("a.txt", "a\n")
    await bench.open()


async def test_the_model_gets_plain_output_the_status_and_what_changed(bench):
    script = r"cat; printf '\033[31mred\033[0m\r\n\xff\n'; echo worse >&2; mv a.txt b.txt; exit 3"

    result = await outcome(bench, run(script))

    assert result.text == "red\n�\nworse\n[Exit status 3]\n[It changed 2 files: a.txt, b.txt]"
    assert "red" in "".join(e.text for e in bench.events if isinstance(e, CommandOutput))
    (step,) = await bench.steps()
    assert (step.author, step.status) == ("command", 3)
    await bench.do(Undo())
    assert bench.exists("a.txt") and not bench.exists("b.txt")


async def test_huge_output_keeps_its_start_and_its_end(bench):
    text = (await outcome(bench, run("seq 1000000"))).text

    assert text.startswith("1\n2\n") and "1000000\n[Exit status 0" in text
    assert len(text) < 25_000 and "characters left out" in text


async def test_a_command_that_cannot_start_is_a_result(bench):
    result = await outcome(bench, run("echo a\0b"))
    assert result.failed and "could not start" in result.text


async def test_the_projects_virtual_environment_is_active(bench):
    bench.write(".venv/pyvenv.cfg", "")
    bench.write(".venv/bin/python", "#!/bin/sh\necho from the project")
    (bench.root / ".venv/bin/python").chmod(0o755)

    assert "from the project" in (await outcome(bench, run("python"))).text


@pytest.mark.parametrize("child", ["sleep 300", "while :; do echo tick; sleep 1; done"])
async def test_a_background_child_hangs_nothing_and_ends_with_the_project(bench, child):
    result = await outcome(bench, run(f"({child}) & echo $! > pids; echo started"))

    assert "started" in result.text and "still running, as job 1" in result.text
    await bench.close()
    await until(lambda: all_gone(process_ids(bench, 1)))


async def test_a_daemon_that_keeps_the_pipe_hangs_nothing(bench):
    result = await outcome(bench, run("set -m; sleep 300 & echo $! > pids; echo started"))

    os.kill(process_ids(bench, 1)[0], signal.SIGKILL)
    assert "started" in result.text and "Exit status 0" in result.text


async def test_a_timeout_ends_the_command_and_keeps_its_output(bench):
    result = await outcome(bench, run("echo $$ > pids; echo so far; sleep 300", timeout=1))

    assert result.failed and "so far" in result.text and "timeout of 1 s" in result.text
    assert all_gone(process_ids(bench, 1))


@pytest.mark.parametrize("ending", ["stop", "close"])
async def test_stop_ends_the_whole_tree_and_answers_every_call(bench, server, ending):
    asking = asyncio.create_task(bench.ask(say(run("true"), run(FAMILY), run("touch late"))))
    family = await until(lambda: process_ids(bench, 3))

    await (bench.project.stop() if ending == "stop" else bench.reopen())

    with pytest.raises(asyncio.CancelledError):
        await asking
    await until(lambda: all_gone(family))
    done, stopped, skipped = (result.text for result in results(bench.chat))
    assert "Exit status 0" in done and "stopped" in stopped and "Not run" in skipped
    assert [(step.author, step.paths) for step in await bench.steps()] == [("command", ["pids"])]
    server.script(say("Understood."))
    assert await bench.advance() == Done()
    assert every_call_has_one_result(bench.chat) and not bench.exists("late")
    assert process_ids(bench, 3) == family
