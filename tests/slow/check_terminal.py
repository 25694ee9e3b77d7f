"""Prompts, signals and sudden ends."""

import json
import os
import signal
import threading

import pytest

from support.chats import all_gone, offer, process_ids
from support.cli import Terminal, finish
from support.harness import run, until
from support.strict_server import say

WAITING = "echo once >> log; sleep 300 & echo $$ $! > pids; wait"


def test_commands_and_forks_are_asked_about_on_a_terminal(shell, server):
    fork = offer(("B", ("b", "", "bee\n")), ("C", ("c", "", "sea\n")))
    task = shell.task(run("touch yes"), run("touch no"), run("touch words"), fork)

    with Terminal(shell, *task) as terminal:
        terminal.answer("Run this command?", "y")
        terminal.answer("Run this command?", "N")
        terminal.answer("Run this command?", "Ask me instead")
        assert "+sea" in terminal.answer("Which?", "7")
        assert "no option 7" in terminal.answer("Which?", "2")
        terminal.ends("Done.", 0)

    assert sorted(os.listdir(shell.root)) == ["a.txt", "c", "yes"]
    assert "Ask me instead" in server.heard()


def test_enter_or_ctrl_c_at_a_prompt_leaves_the_question_open(shell):
    with Terminal(shell, *shell.task(run("touch made"))) as terminal:
        terminal.answer("Run this command?", "")
        terminal.ends("Waiting for approval", 3)
    with Terminal(shell, "resume") as terminal:
        terminal.expect("Run this command?")
        terminal.process.send_signal(signal.SIGINT)
        terminal.ends("Stopped.", 130)

    assert shell.json("resume", status=3)["command"] == "touch made"


def test_a_confirmation_is_no_unless_it_is_yes(shell):
    shell("log")
    shell.write("b.txt", "mine\n")

    for answer, words, status in [("", "Nothing was written", 3), ("y", "Done.", 0)]:
        with Terminal(shell, "restore", 0) as terminal:
            terminal.answer("Go on? [y/N]", answer)
            terminal.ends(words, status)
        assert shell.exists("b.txt") == bool(status)


async def test_ctrl_c_during_a_stream_can_be_resumed(shell, server):
    server.script(say("A long answer", hold=threading.Event()), say("Again."))
    process = shell.start("run", "Go", "--model", shell.model)
    await until(lambda: server.requests)

    process.send_signal(signal.SIGINT)

    assert "backtrail resume" in finish(process, 130).stderr
    assert shell("resume", "--model", shell.model).stdout == "Again.\n"


@pytest.mark.parametrize(
    ("ending", "status", "told"),
    [
        (signal.SIGINT, 130, "stopped before it ended"),
        (signal.SIGTERM, 130, "stopped before it ended"),
        (signal.SIGKILL, -9, "outcome is unknown"),
    ],
)
async def test_an_interrupted_command_is_ended_recorded_and_not_rerun(
    shell, server, ending, status, told
):
    process = shell.start(*shell.task(run(WAITING)), "--yes")
    family = await until(lambda: process_ids(shell, 2))

    process.send_signal(ending)

    finish(process, status)
    await until(lambda: all_gone(family))
    shell("resume", "--yes")
    assert told in server.heard() and shell.read("log") == "once\n"
    assert [step["paths"] for step in shell.json("log")] == [["log", "pids"]]


def test_watch_reports_saves_and_what_another_command_does(shell):
    watching = shell.start("watch", "--json")
    assert "Recording" in watching.stderr.readline()

    shell.write("b.txt", "mine\n")
    step = json.loads(watching.stdout.readline())
    shell("undo", step["id"])
    undone = json.loads(watching.stdout.readline())
    watching.send_signal(signal.SIGINT)

    finish(watching, 0)
    assert (step["author"], step["paths"]) == ("human", ["b.txt"])
    assert undone["takes_back"] == [step["id"]] and not shell.exists("b.txt")


@pytest.mark.parametrize("words", [["log"], ["log", "--json"], ["show", "9", "--json"]])
def test_a_reader_that_went_away_causes_no_traceback(shell, words):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        assert "Error" not in shell(*words, stdout=pipe, status=1).stderr
