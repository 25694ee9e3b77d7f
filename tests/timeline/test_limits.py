"""What is not kept is named, and never destroyed."""

import os
import random

import pytest

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Restore, Undo
from support.harness import edit, run
from support.timeline_bench import set_limits

noise = random.Random(1).randbytes


@pytest.mark.parametrize(
    ("limit", "why"),
    [
        ("file_mb", "it is larger than 0.5 MB"),
        ("ignored_file_mb", "it is ignored and larger than 0.5 MB"),
        ("store_mb", "the history is at its size limit"),
    ],
)
async def test_a_file_over_a_limit_is_named_and_left_alone(bench, limit, why):
    set_limits(**{limit: 0.5})
    await bench.start({".gitignore": "*.bin\n", "a.bin": noise(600_000), "c": "c"})
    await bench.model_does(run("mv a.bin b.bin; rm c"))

    plan = await bench.project.plan(Undo())
    await bench.project.commit(plan)

    assert set(bench.snapshot()) == {".gitignore", "b.bin", "c"}
    assert plan.notes[:2] == tuple(f"Not covered: {name}.bin, as {why}." for name in "ab")


async def test_raising_a_limit_covers_the_file_without_a_step(bench):
    set_limits(file_mb=0.001)
    await bench.start({"big": "x" * 2000})
    set_limits()
    await bench.reopen()
    assert await bench.steps() == []

    await bench.model_does(run("rm big"))
    await bench.do(Undo())

    assert bench.read("big") == "x" * 2000


async def test_too_many_files_stop_commands_but_not_undoable_edits(bench):
    set_limits(files=3)
    with pytest.raises(BacktrailError, match="more than 3 files"):
        await bench.start(dict.fromkeys("abcd", "1\n"))

    await bench.model_does(run("rm a"), edit("b", "1", "2"))
    await bench.do(Undo())

    assert "cannot be recorded" in bench.troubles()
    assert (bench.read("a"), bench.read("b")) == ("1\n", "1\n")


async def test_pruning_never_breaks_a_step_that_is_listed_as_undoable(bench, tmp_path):
    set_limits(store_mb=1.5)
    shared = noise(100_000)
    bench.shell("mkdir folder; ln -s folder link")
    await bench.start({"a": shared})
    states = [bench.snapshot()]
    for number in range(1, 25):
        await bench.person_writes("ab"[number % 2], noise(100_000) if number % 7 else shared)
        states.append(bench.snapshot())
    pruned = [step.id for step in await bench.steps() if step.pruned]

    assert pruned == list(range(1, len(pruned) + 1))
    assert 0 < len(pruned) < 20
    with pytest.raises(BacktrailError, match="pruned"):
        await bench.do(Undo((1,)))
    with pytest.raises(BacktrailError, match="pruned"):
        await bench.project.history.export([], tmp_path / "all")
    set_limits()
    await bench.reopen()
    for point in range(len(pruned), 24):
        await bench.do(Restore(point), confirmed=True)
        assert bench.snapshot() == states[point]


async def test_old_versions_of_ignored_files_are_pruned_before_any_listed_step(bench):
    set_limits(store_mb=1)
    await bench.start({".gitignore": "*.log\n", "a": "1\n"})
    await bench.model_does(edit("a", "1", "2"))
    for _ in range(15):
        await bench.person_writes("run.log", noise(100_000))

    plan = await bench.project.plan(Restore(0))
    await bench.project.commit(plan, confirmed=True)

    assert bench.read("a") == "1\n"
    assert plan.notes == ("Not covered: run.log, as its old content was pruned.",)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
async def test_what_cannot_be_read_is_not_taken_for_deleted(bench):
    await bench.start({"a": "a", "d/b": "b"})

    step = await bench.person_runs("chmod 0 a d")
    plan = await bench.project.plan(Undo((step.id,)))
    await bench.person_runs("chmod 700 a d")

    assert (step.paths, plan.notes) == (["a"], ("Not covered: a, as it cannot be read.",))
    assert (await bench.person_runs("echo >> d/b")).paths == ["d/b"]
