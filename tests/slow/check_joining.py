"""Real processes that share a folder, at awkward moments."""

import os
import select
import signal
import subprocess
import threading

import pytest

import backtrail
from support.chats import offer
from support.cli import PROGRAM, Terminal, finish
from support.harness import run
from support.strict_server import StrictServer, say


@pytest.fixture
def shell(shell):
    shell.write("a.txt", "one\n")
    return shell


def watching(shell, **options):
    owner = shell.start("watch", **options)
    assert "Recording" in owner.stderr.readline()
    return owner


def without(*starts):
    return {name: value for name, value in os.environ.items() if not name.startswith(starts)}


def test_many_commands_at_once_on_a_fresh_folder(shell, server):
    server.script(*(say("Done.") for _ in range(3)))
    words = [("log",), ("usage",), ("run", "Go", "--model", shell.model)] * 3
    for process in [shell.start(*each) for each in words]:
        finish(process, 0)
    assert len(server.requests) == 3


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_each_key_goes_only_to_its_own_address_and_for_its_own_command(shell, server, provider):
    name = f"{provider.upper()}_API_KEY"
    task = "run", "Go", "--model", server.model(provider)
    watching(shell, env=os.environ | {"ANTHROPIC_AUTH_TOKEN": "the-owners-token"})
    with StrictServer() as other:
        other.key = "the-guests-own-key"
        other.script(say("Done."))
        shell(*task, env=os.environ | other.environment(provider))
        assert server.key not in str(other.headers) and "owners" not in str(other.headers)

        # The next command at that address has no key, and is not lent the last one's.
        keyless = without(name) | other.environment(provider) | {name: ""}
        assert "key" in shell(*task, env=keyless, status=1).stderr

    server.script(say("With the owner's."))
    assert "owner's" in shell(*task, env=without(provider.upper())).stdout
    assert other.key not in str(server.headers)


def test_a_joined_command_finds_a_model_by_its_own_key(shell, server):
    watching(shell, env=without("ANTHROPIC", "OPENAI", "BACKTRAIL_BASE", "BACKTRAIL_API"))
    server.script(say("Found."))
    assert "Found." in shell("run", "Go", env=without("ANTHROPIC", "OPENAI")).stdout


@pytest.mark.parametrize(
    "call, prompt, answer",
    [
        (run("echo first"), "or a message]", ["--allow"]),
        (offer(("Up", ("a.txt", "one", "1")), ("Down", ("a.txt", "one", "2"))), "Which?", ["Up"]),
    ],
)
def test_a_terminal_stops_asking_what_was_answered_elsewhere(shell, call, prompt, answer):
    with Terminal(shell, *shell.task(call, run("rm a.txt"))) as terminal:
        terminal.expect(prompt)
        shell("resume", *answer, status=3)
        terminal.expect("answered in another Backtrail")
        terminal.ends("Waiting for approval: rm a.txt", 3)
    assert shell.exists("a.txt")


def test_a_pager_does_not_keep_the_folder(shell):
    shell("log")
    shell.write("long.txt", "a line\n" * 50_000)
    paged = shell.start("diff", "0")
    select.select([paged.stdout], [], [])

    assert shell.ids() == [1] and paged.poll() is None
    assert finish(paged, 0).stdout.count("a line") == 50_000


def test_a_guest_that_stops_reading_holds_nobody_up(shell, server):
    watching(shell)
    server.script(say(run("seq 200000; touch made")), say("Done."))
    stuck = shell.start("run", "Go", "--yes", "--model", shell.model)
    while len(server.requests) < 2:
        shell("log")
    assert shell.exists("made") and "Done." in finish(stuck, 0).stdout


def test_a_suspended_owner_is_named_and_does_not_defeat_ctrl_c(shell, server):
    owner = watching(shell)
    server.script(say("Never ends", hold=threading.Event()))
    joined = shell.start("run", "Go", "--model", shell.model)
    joined.stdout.read(1)
    owner.send_signal(signal.SIGSTOP)

    joined.send_signal(signal.SIGINT)
    assert f"process {owner.pid}" in shell("log", status=1).stderr
    finish(joined, 130)

    owner.send_signal(signal.SIGCONT)
    assert shell.ids() == []


def test_an_owner_that_is_closed_says_how_to_go_on(shell, server):
    owner = watching(shell)
    server.script(say("Never ends", hold=threading.Event()), say("Done."))
    joined = shell.start("run", "Go", "--model", shell.model)
    joined.stdout.read(1)

    owner.terminate()

    assert "backtrail resume" in finish(joined, 1).stderr
    assert "Done." in shell("resume", "--model", shell.model).stdout


def test_ctrl_c_while_reading_input_offers_no_chat_to_resume(shell):
    reading = shell.start("run", "Go", stdin=subprocess.PIPE)
    assert "Reading standard input" in reading.stderr.readline()
    reading.send_signal(signal.SIGINT)
    assert reading.wait() == 130 and reading.stderr.read() == "Stopped.\n"


def test_a_sandboxed_command_cannot_reach_the_owner(sandboxed, shell):
    watching(shell)
    attempt = f"BACKTRAIL_HOME={os.environ['BACKTRAIL_HOME']} {' '.join(PROGRAM)} permissions"
    source = os.path.dirname(backtrail.__path__[0])
    assert "Trusted" in shell(*shell.task(run(f"PYTHONPATH={source} {attempt} --trust"))).stderr
    assert not shell.json("permissions")["trusted"]
