"""Verdicts, --choose best, switch, bisect and permissions."""

from support.chats import offer
from support.harness import edit, run
from support.strict_server import say

FORK = offer(("Up", ("a.txt", "line 5\n", "UP\n")), ("Down", ("a.txt", "line 5\n", "down\n")))


def test_best_takes_the_first_option_that_passes(either_trial, shell):
    shell(*shell.task(FORK), "--yes", "--choose", "best", "--check", "grep -q down a.txt")
    cards = [(card["verdict"], card["chosen"]) for card in shell.json("options")]
    assert cards == [("failed", False), ("passed", True)]
    assert [step["title"] for step in shell.json("log")] == ["Down"]


def test_best_waits_if_none_passes_and_an_edit_outdates_the_verdicts(either_trial, shell):
    before = shell.read("a.txt")
    shell(*shell.task(FORK), "--yes", "--choose", "best", "--check", "false", status=3)
    assert [card["verdict"] for card in shell.json("options")] == ["failed", "failed"]
    assert shell.read("a.txt") == before
    shell.write("b.txt", "mine")
    assert [(c["verdict"], c["out_of_date"]) for c in shell.json("options")] == [
        ("untried", True)
    ] * 2


def test_with_no_sandbox_and_no_consent_nothing_is_tried(shell):
    shell(*shell.task(FORK), "--check", "touch ran", status=3)
    assert [card["verdict"] for card in shell.json("options")] == ["untried"] * 2
    assert not shell.exists("ran")


def test_switch_keeps_later_steps_unless_it_branches(shell):
    shell(*shell.task(FORK, edit("a.txt", "line 20\n", "later\n")), "--choose", 1)
    shell("switch", 2)
    assert [word in shell.read("a.txt") for word in ("UP", "down", "later")] == [False, True, True]
    assert "no option 3" in shell("switch", 3, status=2).stderr
    way_back = shell("switch", 1, "--new-branch").stderr.split("`")[1]
    assert [word in shell.read("a.txt") for word in ("UP", "down", "later")] == [True, False, False]
    shell(*way_back.split()[1:])
    assert [word in shell.read("a.txt") for word in ("UP", "down", "later")] == [False, True, True]


def test_bisect_prints_the_step(either_trial, shell):
    shell(*shell.task(*(edit("a.txt", f"line {n}\n", f"changed {n}\n") for n in (5, 15, 25))))
    words = "bisect", "--check", "grep -q 'line 15' a.txt"
    if either_trial == "in place":
        assert "--yes" in shell(*words, status=3).stderr
    assert shell.json(*words, "--yes")["id"] == 2


def test_yes_does_not_open_the_sandbox_but_allow_does(sandboxed, shell, server, tmp_path):
    words = shell.task(run(f"touch {tmp_path}/outside", access=["all"]))
    assert "--allow" in shell(*words, "--yes", status=3).stderr
    shell("resume", "--yes", status=3)
    assert not (tmp_path / "outside").exists()
    shell("resume", "--allow")
    assert (tmp_path / "outside").exists()


def test_permissions_are_remembered_shown_and_forgotten(shell, server):
    shell(*shell.task(run("touch one")), status=3)
    shell("resume", "--always")
    (grant,) = shell.json("permissions")["grants"]
    assert shell.json("permissions", "--forget", grant["prefix"], "--mode", "ask", "--trust") == {
        "mode": "ask",
        "trusted": True,
        "grants": [],
        "sandbox": False,
    }
    server.script(say(edit("b.txt", "", "b")), say("I cannot."))
    shell("resume", "Add a file")
    assert not shell.exists("b.txt")
