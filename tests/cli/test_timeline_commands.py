import json
import shutil

import pytest

from support.chats import write
from support.harness import edit
from support.strict_server import say


def change(shell, **lines):
    """The person replaces lines, as in `change(shell, top=1)`."""
    for new, number in lines.items():
        shell.write("a.txt", shell.read("a.txt").replace(f"line {number}\n", f"{new}\n"))


@pytest.fixture
def mixed(shell):
    """Step 1 is the person's: two hunks in one file, and a new file."""
    shell("log")
    change(shell, top=1, bottom=28)
    shell.write("sub/b.txt", "new\n")


def test_undo_walks_back_over_the_models_steps_and_keeps_mine(shell):
    shell(*shell.task(edit("a.txt", "line 1\n", "first\n"), write("b.txt", "b\n")))
    change(shell, mine=20)

    log = shell.json("log")
    assert [(step["id"], step["author"], step["paths"]) for step in log] == [
        (1, "model", ["a.txt"]),
        (2, "model", ["b.txt"]),
        (3, "human", ["a.txt"]),
    ]
    assert "delete  b.txt" in shell("undo").stdout
    assert shell.json("undo")["takes_back"] == [1]
    assert "mine" in shell.read("a.txt") and "first" not in shell.read("a.txt")
    assert "No step of the model's" in shell("undo", status=1).stderr

    shell("redo")
    shell("redo")
    assert "first" in shell.read("a.txt") and shell.exists("b.txt")
    assert shell.json("undo", 1, "--turn")["takes_back"] == [1, 2]


def test_the_log_is_filtered_and_steps_are_shown_compared_and_labelled(shell, mixed):
    shell(*shell.task(write("c.txt", "unusual\n")))
    shell.write(".gitignore", "*.log\n")
    shell.write("debug.log", "noise\n")

    assert shell.ids("--author", "model") == shell.ids("--text", "UNUSUAL") == [2]
    assert shell.ids("--all", "-n", 3) == [2, 3, 4] and shell.ids() == [1, 2, 4]
    by_file = shell.json("log", "--project", "..", "--file", "b.txt", cwd=shell.root / "sub")
    assert [step["id"] for step in by_file] == [1]
    assert "[before lunch]" in shell("label", 1, "before lunch").stdout
    shown = shell.json("show", 1)
    assert shown["label"] == "before lunch" and "-line 1\n+top\n" in shown["diff"]
    assert "+top" in shell("diff", 0).stdout
    assert "+top" not in (later := shell.json("diff", 1, 2)["diff"]) and "+unusual" in later


def test_a_hunk_or_a_file_is_undone_alone_after_a_dry_run(shell, mixed):
    planned = shell.json("undo", 1, "--dry-run")
    assert not planned["applied"] and "-top" in planned["diff"] and "top" in shell.read("a.txt")

    shell("undo", 1, "--file", "a.txt", "--hunk", 2)
    assert "top" in shell.read("a.txt") and "bottom" not in shell.read("a.txt")
    shell("undo", 1, "--file", "sub/b.txt")
    assert not shell.exists("sub/b.txt") and "top" in shell.read("a.txt")


@pytest.mark.parametrize(
    ("flag", "kept"),
    [("--keep-mine", ["mine"]), ("--take-back", []), ("--leave-out", ["mine", "bottom"])],
)
def test_a_conflict_writes_nothing_until_it_is_settled(shell, mixed, flag, kept):
    shell("log")
    shell.write("a.txt", shell.read("a.txt").replace("top", "mine"))

    refused = shell("undo", 1, status=1)
    assert "conflict in a.txt" in refused.stdout and flag in refused.stderr
    assert shell.exists("sub/b.txt")
    shell("undo", 1, flag, "a.txt")

    assert [line for line in shell.read("a.txt").splitlines() if "line" not in line] == kept
    assert not shell.exists("sub")


def test_a_conflict_is_handed_to_the_model(shell, server, mixed):
    shell("log")
    shell.write("a.txt", shell.read("a.txt").replace("top", "mine"))
    server.script(say(edit("a.txt", "mine\n", "settled\n")), say("Done."))

    shell("undo", 1, "--ask-model", "--model", shell.model)

    assert "settled" in shell.read("a.txt") and "overlaps later work" in server.heard()


def test_restore_asks_before_it_takes_back_my_changes(shell, mixed):
    waiting = shell.json("restore", 0, status=3)
    assert "your own changes" in waiting["confirm"][0] and shell.exists("sub")
    assert "not in the plan" in shell("restore", 0, "--yes", "--leave-out", "typo", status=2).stderr

    shell("restore", 0, "--yes")

    assert not shell.exists("sub") and "top" not in shell.read("a.txt")


def test_the_model_summarises_and_splits_and_a_part_is_undone(shell, server, mixed):
    parts = [{"title": "Ends", "hunks": [1, 2]}, {"title": "New file", "hunks": [3]}]
    server.script(say("Some words."), say(json.dumps(parts)))

    assert shell.json("summarise", "1..1", "--model", shell.model) == {"summary": "Some words."}
    assert "Part 2: New file" in shell("split", 1, "--model", shell.model).stdout
    assert "no part 3" in shell("undo", 1, "--part", 3, status=1).stderr
    shell("undo", 1, "--part", 1)

    assert "top" not in shell.read("a.txt") and shell.exists("sub/b.txt")


def test_steps_are_committed_with_my_message_or_the_models(shell, server):
    assert "git init" in shell("commit", 1, "--model", shell.model, status=1).stderr
    shell.commit_all()
    shell.write("b.txt", "b\n")
    shell("log")
    shell.write("c.txt", "c\n")
    server.script(say("Drafted"))

    shell("commit", 1, "-m", "Mine")
    made = shell.json("commit", 2, "--model", shell.model)

    assert shell.git("log", "--format=%s").split() == ["Drafted", "Mine", "Start"]
    assert shell.git("rev-parse", "HEAD").startswith(made["commit"])


def test_an_export_replays_in_another_copy_without_secrets(shell, tmp_path):
    copy = shutil.copytree(shell.root, tmp_path / "copy")
    shell("log")
    change(shell, top=1)
    shell.write(".env", "KEY=marker-5c1d\n")

    assert shell.json("export", "../steps")["left_out"] == [".env"]
    shell("replay", "../steps", "--project", copy)

    assert (copy / "a.txt").read_text() == shell.read("a.txt") and not (copy / ".env").exists()
