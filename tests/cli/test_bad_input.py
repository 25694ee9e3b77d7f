import os
import shutil

import pytest

from backtrail.settings import config
from support.cli import PROGRAM
from support.harness import edit
from support.strict_server import PROVIDERS, cut_stream, say


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run"], "TASK"),
        (["run", " "], "say what you want"),
        (["run", "fix", "it"], "in quotes"),
        (["run", "x", "--budget", "nan"], "amount above 0"),
        (["run", "x", "--budget", "lots"], "amount above 0"),
        (["run", "x", "--choose", "0"], "whole number from 1"),
        (["run", "x", "--model", "sonnet"], "PROVIDER/NAME"),
        (["log", "--colour"], "backtrail log --help"),
        (["log", "--file", "../x"], "outside the project"),
        (["udno"], "Did you mean undo?"),
        (["show", "9" * 30], "whole number"),
        (["undo", "7..3"], "range such as 3..7"),
        (["undo", "1", "--hunk", "1"], "exactly one --file"),
        (["undo", "--turn"], "exactly one step"),
    ],
)
def test_wrong_usage_has_status_2(shell, words, message):
    assert message in shell(*words, status=2).stderr


def test_help_and_version(shell):
    assert "Exit status" in shell("--help").stdout
    assert shell("--version").stdout.startswith("backtrail 0.")


@pytest.mark.parametrize(
    ("words", "cause", "action"),
    [
        (["log", "--project", "nowhere"], "does not exist", "Choose a project folder"),
        (["log", "--project", "a.txt"], "is a file", "Open the folder"),
        (["resume"], "no chat yet", "backtrail run"),
        (["show", "9"], "no step 9", "lists them"),
        (["rewind", "9"], "no message 9", ""),
        (["replay", "a.txt"], "a.txt", ""),
    ],
)
def test_a_failure_gives_its_cause_and_the_next_action(shell, words, cause, action):
    failure = shell.json(*words, status=1)
    assert cause in failure["error"] and action in failure["action"]


def test_an_unreadable_folder(shell):
    program = PROGRAM
    if os.geteuid() == 0:  # give up root's right to read everything
        if not shutil.which("setpriv"):
            pytest.skip("root can read any folder")
        program = ("setpriv", "--bounding-set=-dac_override,-dac_read_search", *PROGRAM)
    (shell.root / "locked").mkdir(mode=0)

    said = shell("log", "--project", "locked", program=program, status=1).stderr

    (shell.root / "locked").rmdir()
    assert "cannot be read" in said and "permissions" in said


def test_a_home_folder_needs_consent(shell, monkeypatch):
    monkeypatch.setenv("HOME", str(shell.root))
    assert "--allow-broad" in shell("log", status=3).stderr
    assert shell.json("log", "--allow-broad") == []


def test_damaged_settings_are_named(shell):
    config.settings_file().parent.mkdir()
    config.settings_file().write_text("{")
    assert "settings.json cannot be read" in shell("log", status=1).stderr


def test_with_no_model_only_chats_fail(shell, server, monkeypatch):
    for provider in PROVIDERS:
        for name in server.environment(provider).keys() - {"BACKTRAIL_LOCAL_SERVERS"}:
            monkeypatch.delenv(name)

    assert "--model PROVIDER/NAME" in shell("run", "Go", status=1).stderr
    assert shell.json("messages") == []


def test_a_wrong_key_is_not_shown_and_the_task_is_kept(shell, server):
    task = shell.task()
    wrong = os.environ | {"BACKTRAIL_API_KEY": "sk-wrong-123456789"}

    said = shell(*task, env=wrong, status=1).stderr

    assert "BACKTRAIL_API_KEY" in said and "123456789" not in said
    server.rejections.clear()
    assert shell("resume", "--model", shell.model).stdout == "Done.\n"


def test_a_server_that_is_down(shell, server):
    server.stop()
    said = shell(*shell.task(), status=1).stderr
    assert server.url() in said and "check its address" in said and "backtrail resume" in said


def test_a_cut_stream_is_tried_again_and_none_of_it_runs(shell, server):
    server.script(cut_stream("Half", edit("a.txt", "line 1\n", "x\n")), say("Whole."))

    ran = shell("run", "Go", "--model", shell.model)

    assert ran.stdout == "Half\nWhole.\n" and "Trying again" in ran.stderr
    assert "line 1\n" in shell.read("a.txt")
