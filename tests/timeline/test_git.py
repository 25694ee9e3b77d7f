"""What Git does to the folder is one step that says so. Backtrail only reads the repository."""

import asyncio
import os
import subprocess

import pytest

from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.events import Activity
from backtrail.protocol.plans import Undo
from backtrail.protocol.steps import GitPoint
from backtrail.timeline import tracker
from backtrail.timeline.recorder import WHILE_CLOSED
from support.harness import edit, until
from support.strict_server import say


@pytest.fixture(autouse=True)
def branches(bench):
    bench.shell("echo 1 | tee a b c")
    bench.commit_all()
    bench.shell(
        "git checkout -qb other; echo 2 | tee a b; git commit -qam 'Double a and b';"
        "git checkout -q main"
    )


@pytest.mark.parametrize(
    ("before", "command", "title"),
    [
        ("", "git checkout other", "Git: check out other"),
        ("", "git pull --ff-only . other", "Git: pull"),
        ("", "git merge other", "Git: merge other"),
        ("", "git reset --hard other", "Git: reset to other"),
        ("echo 3 > c; git commit -am Own", "git rebase other", "Git: rebase onto other"),
        ("echo 3 | tee a b", "git stash", "Git: stash"),
        ("echo 3 | tee a b; git stash", "git stash pop", "Git: pop the stash"),
    ],
)
async def test_a_git_operation_is_one_titled_step(bench, before, command, title):
    bench.shell(before)
    await bench.open()

    step = await bench.person_runs(command)

    assert (step.title, step.kind, step.paths) == (title, "git", ["a", "b"])


@pytest.mark.parametrize(
    "git", ["git commit -am Mine", "git checkout -b new", "git checkout @~0; git checkout main"]
)
async def test_my_edit_is_not_put_down_to_git(bench, git):
    await bench.open()

    assert (await bench.person_runs(f"echo mine > c; {git}")).title == "Edit c"


async def test_a_look_at_another_branch_while_closed_explains_nothing(bench):
    await bench.open()
    await bench.close()
    bench.shell("git checkout other; git checkout main; echo mine > c")
    await bench.open()

    assert [step.title for step in await bench.steps()] == ["Edit c"]


async def test_changes_made_while_closed_come_with_their_commits(bench):
    await bench.open()
    await bench.close()
    bench.shell("git merge other; echo 3 > c; git commit -am 'Triple c'")
    await bench.open()

    (step,) = await bench.steps()

    first, *commits = step.detail.split("\n")
    assert (first, step.paths) == (WHILE_CLOSED, ["a", "b", "c"])
    assert [line.split(" ", 1)[1] for line in commits] == ["Triple c", "Double a and b"]


async def test_a_checkout_just_before_the_models_edit_stays_one_step(bench):
    await bench.open()

    def checking_out(_):
        bench.git("checkout", "-q", "other")
        return say(edit("a", "2", "3"))

    await bench.ask(checking_out, say("Done."))

    steps = [(step.title, step.paths) for step in await bench.caught_up()]
    assert steps == [("Git: check out other", ["a", "b"]), ("Edit a", ["a"])]


@pytest.fixture
def held_git(bench, tmp_path):
    """Starts Git with `$HOLD`, a program that waits. Calling the result lets it go on."""
    hold, started = tmp_path / "hold", []
    hold.write_text('#!/bin/sh\ntouch "$0.began"\nwhile [ -e "$0" ]; do sleep 0.01; done\n')
    hold.chmod(0o755)

    async def start(command):
        environment = os.environ | {"HOLD": str(hold)}
        started.append(subprocess.Popen(command, shell=True, cwd=bench.root, env=environment))
        await until(hold.with_suffix(".began").exists)
        return hold.unlink

    yield start
    hold.unlink(missing_ok=True)
    for process in started:
        process.wait()


async def test_the_model_and_an_undo_wait_for_a_rebase_to_end(bench, held_git, monkeypatch):
    bench.shell("echo 3 > c; git commit -am Own; touch d; git add d; git commit -m More")
    await bench.open()
    go_on = await held_git('git rebase -q --exec "test ! -e $HOLD || $HOLD" other')
    with monkeypatch.context() as patch, pytest.raises(BacktrailError, match="Git is still"):
        patch.setattr(tracker, "GIT_PATIENCE_SECONDS", 0.05)
        await bench.do(Undo())

    working = asyncio.create_task(bench.model_does(edit("a", "2", "3")))
    await until(lambda: any(isinstance(e, Activity) and "Git" in e.text for e in bench.events))
    assert (await bench.steps(), bench.read("a")) == ([], "2\n")
    go_on()
    await working

    steps = [(step.title, step.paths) for step in await bench.steps()]
    assert steps == [("Git: rebase onto other", ["a", "b"]), ("Edit a", ["a"])]


@pytest.mark.parametrize("reading", ["stash show -p --ext-diff", "log -p --ext-diff --grep stash"])
async def test_a_git_that_only_reads_holds_nothing_up(bench, held_git, reading):
    bench.shell("echo 3 > c; git commit -am stash; echo 3 > a; git stash")
    await bench.open()
    await held_git(f"GIT_EXTERNAL_DIFF=$HOLD git {reading} > /dev/null")
    bench.write("c", "mine")

    assert await asyncio.to_thread(bench.tracker.catch_up)


async def test_a_stopped_rebase_and_a_dead_lock_hold_nothing_up(bench):
    bench.shell("echo 3 > a; git commit -am Own; git rebase other; touch -t 202001010000 .git/x")
    bench.shell("mv .git/x .git/index.lock")
    await bench.open()

    await bench.model_does(edit("c", "1", "2"))

    assert bench.read("c") == "2\n"


@pytest.mark.parametrize(
    ("command", "question"),
    [
        ("git checkout other", "recorded on main, and Git is now on other"),
        ("git commit --amend -m Again", "rebased, reset or amended"),
    ],
)
async def test_undoing_across_a_checkout_or_a_rewrite_asks_first(bench, command, question):
    await bench.open()
    step = await bench.model_does(edit("c", "1", "2"))
    assert step.git == GitPoint("main", bench.git("rev-parse", "HEAD"))
    bench.shell(command)

    with pytest.raises(NeedsConsent, match=question):
        await bench.do(Undo())
    await bench.do(Undo(), confirmed=True)

    assert bench.read("c") == "1\n"


async def test_undoing_across_a_commit_asks_nothing(bench):
    await bench.open()
    await bench.model_does(edit("c", "1", "2"))
    bench.commit_all("Next")

    await bench.do(Undo())

    assert bench.git("status", "--porcelain") == "M c"


async def test_a_repositorys_configuration_runs_nothing(bench, tmp_path):
    await bench.open()
    await bench.close()
    bench.shell("git merge other; echo '* filter=x diff=x' > .gitattributes")
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    for key in (
        *("core.fsmonitor", "core.pager", "core.sshCommand", "diff.external", "gpg.program"),
        *("filter.x.clean", "filter.x.smudge", "filter.x.process", "diff.x.textconv"),
    ):
        bench.git("config", key, program)
    for hook in ("post-index-change", "reference-transaction"):
        (bench.root / ".git/hooks" / hook).symlink_to(program)

    await bench.open()
    await bench.model_does(edit("c", "1", "2"))
    await bench.do(Undo((1, 2)))

    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "damage",
    [
        "mkdir ../else; git config core.worktree $PWD/../else",
        "git config core.bare true",
        "echo '[broken' > .git/config",
        "echo junk > .git/HEAD",
        "echo junk > .git/index",
        "echo junk > .git/refs/heads/main",
        "rm -rf .git; echo 'gitdir: /nowhere' > .git",
    ],
)
async def test_a_broken_repository_does_not_stop_the_timeline(bench, damage):
    bench.shell(damage)
    await bench.open()

    await bench.model_does(edit("c", "1", "2"))
    await bench.do(Undo())

    assert (bench.read("c"), len(await bench.steps())) == ("1\n", 2)
