"""A commit that fails, or is killed, leaves no half of itself."""

import errno
import os
import signal

import pytest

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Rewind, Stale, Undo
from backtrail.timeline.writer import Writer
from support.harness import edit, run


@pytest.fixture
async def changed(bench):
    """The folder after a command that changed it in many ways."""
    await bench.start({"a": "a\n", "b": "b\n", "c/d": "d\n", "e": "e\n", "z": "z\n"})
    await bench.model_does(run("rm -r b c; echo 1 | tee a c z; mv e f; mkdir b; ln -s x b/l"))
    return bench.snapshot()


async def kill_during(bench, request, moment):
    await bench.close()
    killed = await bench.another_process(f"""
        from backtrail.timeline.steps import Steps
        project = await Project.open(root)
        plan = await project.plan({request})
        die_at({moment})
        await project.commit(plan)
    """)
    assert killed.returncode == -signal.SIGKILL, killed.stderr


@pytest.mark.parametrize("moment", ["os, 'chmod', 2", "os, 'replace', 2", "Steps, 'append'"])
async def test_a_killed_rewind_is_put_back_files_and_chat(bench, changed, moment):
    branch = list(bench.chat.branch)
    await kill_during(bench, "Rewind(2)", moment)
    await bench.open()

    assert (bench.snapshot(), bench.chat.branch) == (changed, branch)
    assert [step.undone for step in await bench.steps()] == [False]
    assert "broke off, and was put back" in bench.troubles()
    await bench.do(Rewind(2))
    assert bench.read("c/d") == "d\n"


async def test_recovery_leaves_what_i_wrote_after_the_crash(bench, changed):
    await kill_during(bench, "Undo()", "os, 'replace', 3")
    bench.shell("echo mine | tee a c/mine")
    await bench.open()

    assert [bench.read(path) for path in ("a", "c/mine", "f")] == ["mine\n", "mine\n", "e\n"]
    assert (await bench.steps())[-1].author == "human"


async def test_no_scratch_file_outlives_a_crash_in_an_ignored_folder(bench):
    await bench.start({"node_modules/x.js": "1\n"})
    await bench.model_does(edit("node_modules/x.js", "1", "2"))
    before = bench.snapshot()
    await kill_during(bench, "Undo()", "os, 'chmod'")
    await bench.open()

    assert bench.snapshot() == before


def fail(monkeypatch, name, calls):
    real, numbers = getattr(os, name), iter(range(1, 1000))

    def failing(path, *more):
        if "shop" in str(path) and next(numbers) in calls:
            raise OSError(errno.EIO, "Input/output error")
        return real(path, *more)

    monkeypatch.setattr(os, name, failing)


@pytest.mark.parametrize(
    ("name", "call"), [("chmod", 2), ("rmdir", 1), ("mkdir", 1), ("replace", 1), ("replace", 3)]
)
async def test_a_write_that_fails_changes_no_file(bench, changed, monkeypatch, name, call):
    fail(monkeypatch, name, [call])

    with pytest.raises(BacktrailError, match="No file was changed"):
        await bench.do(Undo())

    assert (bench.snapshot(), len(await bench.caught_up())) == (changed, 1)


async def test_a_failure_to_put_back_is_told_and_mended_when_it_can_be(bench, changed, monkeypatch):
    with monkeypatch.context() as patch:
        fail(patch, "replace", range(3, 1000))
        with pytest.raises(BacktrailError, match="cannot be put back yet"):
            await bench.do(Undo())

    assert (len(await bench.caught_up()), bench.snapshot()) == (1, changed)


async def test_my_save_in_the_middle_of_a_commit_wins(bench, changed, monkeypatch):
    def place(writer, change, staged, real=Writer._place):
        bench.write("z", "mine\n")
        real(writer, change, staged)

    monkeypatch.setattr(Writer, "_place", place)
    with pytest.raises(Stale):
        await bench.do(Undo())

    assert bench.snapshot() == changed | {"z": (b"mine\n", changed["z"][1])}


@pytest.mark.parametrize("save", ["echo mine > z", "echo mine > ../draft; mv ../draft z"])
async def test_my_save_after_the_last_look_wins(bench, changed, monkeypatch, save):
    def expect(writer, path, state, real=Writer._expect):
        real(writer, path, state)
        if path == "z":
            bench.shell(save)

    monkeypatch.setattr(Writer, "_expect", expect)
    with pytest.raises(Stale):
        await bench.do(Undo())

    assert bench.snapshot() == changed | {"z": (b"mine\n", changed["z"][1])}


async def test_a_read_only_file_stops_the_whole_undo(bench, changed):
    bench.shell("chmod a-w z")
    before = bench.snapshot()

    with pytest.raises(BacktrailError, match="z is read-only"):
        await bench.do(Undo())

    assert bench.snapshot() == before
