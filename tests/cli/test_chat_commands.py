import sys

from backtrail.models import parse_model
from backtrail.settings import config
from support.chats import offer, write
from support.harness import edit, run
from support.strict_server import say

FORK = offer(("Up", ("a.txt", "line 5\n", "UP\n")), ("Down", ("a.txt", "line 5\n", "down\n")))


def test_run_prints_the_models_words_and_comments_apart_without_qt(shell, server):
    server.script(
        say("Editing \x1b[2J.", edit("a.txt", "line 1\n", "one\n"), edit("b.txt", "x", "y")),
        say(run("printf checked; exit 2")),
        say("Done."),
    )
    listing_imports = (sys.executable, "-X", "importtime", "-m", "backtrail")

    ran = shell("run", "Go", "--model", shell.model, "--yes", "--no-lsp", program=listing_imports)

    assert ran.stdout == "Editing \\x1b[2J.\nDone.\n"
    remarks = [line for line in ran.stderr.splitlines() if not line.startswith("import time")]
    assert remarks[0] == "· Edit a.txt" and remarks[1].startswith("  step 1: ")
    assert remarks[2] == "· Edit b.txt" and "failed: b.txt does not exist" in remarks[3]
    assert remarks[4:] == ["· Run printf checked; exit 2", "checked", "  exit status 2"]
    assert "openai" in ran.stderr and "PySide6" not in ran.stderr and "qasync" not in ran.stderr


def test_ask_is_read_only_also_when_resumed(shell, server):
    server.script(say("Thirty lines."), say(write("b.txt", "b")), say("I cannot."))

    answer = shell.json("ask", "What is here?", "--model", shell.model)
    shell("resume", "Add a file", "--yes")

    nothing_else = {"steps": [], "cost": None, "checks": []}
    assert answer == {"status": "done", "reply": "Thirty lines."} | nothing_else
    assert not shell.exists("b.txt")


def test_an_approval_waits_with_status_3_until_resumed_with_yes(shell):
    waiting = shell.json(*shell.task(run("touch made")), status=3)
    assert (waiting["status"], waiting["command"]) == ("waiting", "touch made")
    assert "resume --yes" in shell("resume", status=3).stderr and not shell.exists("made")

    assert shell.json("resume", "--yes")["steps"] == [1]
    assert shell.exists("made") and "has ended" in shell("resume").stderr


def test_a_fork_waits_is_listed_and_is_chosen(shell):
    assert shell.json("options") == []
    shown = shell(*shell.task(FORK), "--yes", status=3)
    assert "1. Up" in shown.stdout and "+down" in shown.stdout and "--choose N" in shown.stderr
    up, down = shell.json("options")
    assert (up["title"], up["verdict"]) == ("Up", "untried") and "+down\n" in down["diff"]
    assert "no option 3" in shell("resume", "--choose", 3, status=2).stderr

    before = shell.read("a.txt")
    shell.write("a.txt", before.replace("line 5\n", "mine\n"))
    assert "conflicts" in shell("resume", "--choose", 2, status=1).stderr
    shell.write("a.txt", before)
    shell("resume", "--choose", 2)

    assert (
        "down\n" in shell.read("a.txt")
        and "2. Down [not tried] [chosen]" in shell("options").stdout
    )


def test_rewind_moves_between_the_listed_branches(shell):
    shell(*shell.task(FORK), "--choose", 1)
    listed = shell.json("messages")
    (fork,) = (message["id"] for message in listed if message["from"] == "fork")

    shell("rewind", fork)
    assert "UP" not in shell.read("a.txt")
    assert shell.json("messages")[-1] == listed[-1] | {"current": False}
    shell("rewind", listed[-1]["id"])
    assert "UP" in shell.read("a.txt") and "* model  Done." in shell("messages").stdout


def test_the_budget_pauses_with_status_3_and_resume_goes_on(shell, server):
    server.script(say(write("b.txt", "b"), input_tokens=150_000), say("Done."))

    paused = shell.json(
        "run", "Go", "--model", server.model("anthropic"), "--budget", 0.01, status=3
    )

    assert "$0.01" in paused["paused"] and paused["cost"] > 0.01
    assert shell.json("resume")["reply"] == "Done."


def test_the_model_in_the_settings_is_the_default_and_a_void_budget_is_named(shell, server):
    config.update(model=parse_model(shell.model))
    server.script(say("Hello."))

    assert "--budget had no effect" in shell("run", "Go", "--budget", 1).stderr
    assert server.requests[0]["model"] == shell.model.partition("/")[2]
