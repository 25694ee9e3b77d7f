"""What runs unasked, what needs the person's word, and background jobs."""

import shlex
import socket
import sys

import psutil
import pytest

from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.events import CommandOutput, JobsChanged
from backtrail.protocol.messages import Approval, Done
from backtrail.protocol.permissions import Permissions
from support.harness import edit, run, until
from support.strict_server import call, say

PYTHON = shlex.quote(sys.executable)


async def answer(bench, approved=True, always=False):
    await bench.project.approve(bench.chat, approved, always)
    return await bench.advance(approve=False)


def result(bench):
    return [m for m in bench.server.requests[-1]["messages"] if m["role"] == "tool"][-1]["content"]


async def test_a_sandboxed_command_needs_no_click_and_writes_only_what_can_be_undone(
    sandboxed, bench, tmp_path
):
    bench.write(".gitignore", "data/\n")
    bench.write("data/precious.txt", "mine\n")
    bench.write("inner/a.txt", "a\n")
    bench.commit_all()
    bench.git("init", "-q", "inner")
    await bench.open()
    targets = "made.txt", "data/precious.txt", ".git/made", "inner/.git/made", tmp_path / "outside"
    command = "; ".join(f"echo x > {target}" for target in targets)
    assert await bench.ask(say(run(command)), say("Done."), approve=False) == Done()
    assert [step.paths for step in await bench.steps()] == [["made.txt"]]
    assert bench.read("data/precious.txt") == "mine\n"
    assert not any(map(bench.exists, targets[2:]))


@pytest.fixture
def connect():
    """A command that succeeds only if it reaches a server of this test's."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"import socket; socket.create_connection({listener.getsockname()})"


async def test_more_access_is_one_request_that_can_be_remembered(sandboxed, bench, connect):
    bench.write("reach.py", connect)
    await bench.open()
    command = f"{PYTHON} reach.py"
    asked = await bench.ask(say(run(command)), say(run(command, access=["network"])), say("Done."))
    assert (asked.access, asked.prefix) == (("network",), command)  # even though all is approved
    assert "Exit status 1" in result(bench)
    await answer(bench, always=True)
    assert "Exit status 0" in result(bench)

    await bench.reopen()
    await bench.ask(say(run(f"{command} again")), say("Done."), approve=False)
    assert "Exit status 0" in result(bench)
    await bench.ask(say(run(f"{command}; {command}")), say("Done."), approve=False)
    assert "Exit status 1" in result(bench)


async def test_a_check_reaches_a_local_service_only_if_it_is_marked_so(sandboxed, bench, connect):
    bench.write("reach.py", connect)
    await bench.open()
    checks = [Check(f"{PYTHON} reach.py", network=network) for network in (False, True)]
    await bench.project.checks.confirm(Setup(tuple(checks)))
    assert [run.verdict for run in await bench.project.run_checks(checks)] == ["failed", "passed"]


async def test_a_commit_needs_access_to_git(sandboxed, bench):
    bench.write("a.txt", "a\n")
    bench.commit_all()
    await bench.open()
    command = "git commit -q --allow-empty -m More"
    await bench.ask(say(run(command)), say(run(command, access=["git"])), say("Done."))
    assert bench.git("log", "--format=%s") == "Start"
    await answer(bench)
    assert bench.git("log", "--format=%s") == "More\nStart"


@pytest.mark.parametrize("rider", ["touch a; touch b", "touch a && touch b", "touch $(touch b)"])
async def test_without_a_sandbox_always_covers_one_prefix_and_no_rider(bench, rider):
    await bench.open()
    turns = say(run("touch one")), say(run("touch one two")), say(run(rider))
    await bench.ask(*turns, approve=False)
    asked = await answer(bench, always=True)
    assert (asked.command, asked.prefix, bench.exists("two"), bench.exists("b")) == (
        rider,
        "",
        True,
        False,
    )


async def test_in_review_mode_each_edit_waits_and_merges_with_a_save_made_meanwhile(bench):
    bench.write("a.txt", "one\ntwo\nthree\n")
    await bench.open()
    await bench.project.commands.permit(Permissions("review"))
    turns = say(edit("a.txt", "one", "1")), say(edit("a.txt", "two", "2")), say("Done.")
    asked = await bench.ask(*turns, approve=False)
    assert ([change.path for change in asked.changes], await bench.steps()) == (["a.txt"], [])
    bench.write("a.txt", "one\ntwo\nmine\n")
    assert isinstance(await answer(bench), Approval)
    await answer(bench, approved=False)
    assert bench.read("a.txt") == "1\ntwo\nmine\n"


async def test_ask_only_mode_changes_and_runs_nothing(sandboxed, bench):
    await bench.open()
    await bench.project.commands.permit(Permissions("ask"))
    assert await bench.model_does(edit("a.txt", "", "a"), run("touch b")) is None


async def test_a_secret_reaches_the_model_only_if_i_allow_it_and_is_masked_as_it_prints(bench):
    bench.write(".env", "TOKEN=marker-1234-abcd\n")
    await bench.open()
    split = "head -c 12 .env; sleep 0.2; tail -c +13 .env"
    asked = await bench.ask(say(run(split)), say(call("reveal_secret", path=".env")), say("Seen."))
    shown = "".join(event.text for event in bench.events if isinstance(event, CommandOutput))
    assert (asked.secret, shown) == (".env", "TOKEN=[secret hidden]\n")
    assert "marker" not in bench.server.heard()
    await answer(bench)
    assert "marker-1234-abcd" in result(bench)


async def test_the_rest_of_a_long_output_is_read_on_demand(bench):
    await bench.open()
    await bench.model_does(run("seq 30000"))
    assert ("\n15000\n" in result(bench), "command_output, number 1" in result(bench)) == (
        False,
        True,
    )
    await bench.model_does(call("command_output", number=1, start=15000, lines=2))
    assert result(bench).startswith("15000\n15001\n[From line 15000 of 30000")


SERVER = """\
import os, socket
listener = socket.socket(socket.AF_INET)
listener.bind(("127.0.0.1", 0))
listener.listen()
open("port", "w").write(str(listener.getsockname()[1]))
print("ready")
while True:
    listener.accept()[0].sendall(b"served")
"""
CLIENT = """\
import socket
print(socket.create_connection(("127.0.0.1", int(open("port").read()))).recv(9))
"""


@pytest.mark.parametrize("start", ["as a job", "with an ampersand"])
async def test_a_server_started_by_one_command_serves_the_next_until_stop(
    either_trial, bench, start
):
    def servers():
        found = psutil.process_iter(["cmdline", "status"])
        return [
            p for p in found if name in (p.info["cmdline"] or ()) and p.info["status"] != "zombie"
        ]

    bench.write(name := f"{bench.root.parent.name}.py", SERVER)
    bench.write("client.py", CLIENT)
    await bench.open()
    starting = run(f"{PYTHON} {name}", background=True)
    if start == "with an ampersand":
        starting = run(f"{PYTHON} {name} &")
    await bench.model_does(
        starting, run(f"until test -s port; do sleep .05; done; {PYTHON} client.py")
    )
    assert "served" in result(bench)
    jobs = [event.running for event in bench.events if isinstance(event, JobsChanged)]
    assert [job.number for job in jobs[-1]] == [1]
    assert "ready" in await bench.project.commands.output(1)
    assert servers()

    await bench.project.stop()
    await until(lambda: not servers())
