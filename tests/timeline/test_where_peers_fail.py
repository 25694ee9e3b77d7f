"""The cases in which other agents' undo was measured. Each fails in at least one of them."""

import asyncio
import random

import pytest

from backtrail.protocol.errors import NeedsConsent
from backtrail.protocol.plans import Undo
from support.harness import edit, run, until
from support.timeline_bench import lines

COMMITTED = {"a.txt": lines(), "b.txt": "b\n", ".gitignore": ".env\n*.log\n"}


@pytest.mark.parametrize("path", ["a.txt", "small", "large", "run.log"])
async def test_a_file_that_the_shell_deleted_comes_back(bench, path):
    for name, content in COMMITTED.items():
        bench.write(name, content)
    bench.commit_all()
    await bench.start({"small": "s", "large": random.randbytes(3_000_000), "run.log": "ignored"})
    await bench.model_does(edit("b.txt", "b", "the edit before"))
    before = bench.snapshot()

    await bench.model_does(run(f"rm {path}"))
    assert not bench.exists(path)
    await bench.do(Undo())

    assert bench.snapshot() == before


async def test_an_edit_of_an_ignored_env_file_is_undone(bench):
    await bench.start(COMMITTED | {".env": "DEBUG=0\n"}, git=True)
    await bench.model_does(edit(".env", "DEBUG=0", "DEBUG=1"))
    assert bench.read(".env") == "DEBUG=1\n"

    await bench.do(Undo())

    assert bench.read(".env") == "DEBUG=0\n"


async def test_my_later_edit_of_the_same_file_stays(bench):
    await bench.start(COMMITTED, git=True)
    await bench.model_does(edit("a.txt", "line 2;", "model"))
    bench.write("a.txt", lines(l2="model", l18="mine"))

    await bench.do(Undo())

    assert bench.read("a.txt") == lines(l18="mine")


async def test_my_later_edit_of_another_file_and_my_new_file_stay(bench):
    await bench.start(COMMITTED, git=True)
    await bench.model_does(edit("a.txt", "line 2;", "model"))
    bench.shell("echo mine > b.txt; echo new > c.txt")

    await bench.do(Undo())

    assert [bench.read(f"{name}.txt") for name in "abc"] == [lines(), "mine\n", "new\n"]


async def test_my_edit_during_a_command_is_not_taken_back_unasked(bench, long_commands):
    await bench.start(COMMITTED, git=True)
    command = run("touch made; until grep -q mine b.txt; do sleep 0.01; done")
    working = asyncio.create_task(bench.model_does(command))
    await until(lambda: bench.exists("made"))
    bench.write("b.txt", "mine\n")
    await working

    with pytest.raises(NeedsConsent, match=r"b\.txt changed during a long command"):
        await bench.do(Undo())
    await bench.do(Undo(), leave_out=["b.txt"])

    assert (bench.read("b.txt"), bench.exists("made")) == ("mine\n", False)


@pytest.mark.parametrize("git", [True, False], ids=["in a repository", "without one"])
async def test_only_the_second_of_three_steps_is_undone_after_a_restart(bench, git):
    await bench.start(COMMITTED, git=git)
    await bench.model_does(*(edit("a.txt", f"line {n};", f"new {n}") for n in (10, 20, 30)))
    await bench.reopen()

    await bench.do(Undo((2,)))

    assert bench.read("a.txt") == lines(l10="new 10", l30="new 30")
