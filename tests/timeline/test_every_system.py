"""The timeline's promises, with nothing but Python for commands: it runs on all three systems."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from backtrail.processes.shells import quoted
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Conflicted, Redo, Restore, Undo
from support.harness import edit, run, until
from support.timeline_bench import lines

START = {"a.txt": "a\n", "b.txt": "b\n", "old/c.txt": "c\n", "z.txt": "z\n"}
CHANGED = {"a.txt": "1", "new/b.txt": "b\n", "z.txt": "2"}
CHANGING = (
    "import os, shutil; os.renames('b.txt', 'new/b.txt'); shutil.rmtree('old');"
    " open('a.txt', 'w').write('1'); open('z.txt', 'w').write('2')"
)
HOLDING = """
import sys
if sys.argv[2] == "alone":
    import _winapi
    held = _winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
else:
    held = open(sys.argv[1])
print("held", flush=True)
sys.stdin.read()
"""
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only its locks are mandatory")


def files(bench):
    """Under the names that the folders list."""
    found = bench.snapshot().items()
    return {path.replace(os.sep, "/"): file[0].decode() for path, file in found if file}


@contextmanager
def held_open(file, how="shared"):
    words = [sys.executable, "-c", HOLDING, file, how]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        yield


@pytest.fixture
async def command(bench):
    await bench.start(START)
    step = await bench.model_does(run(quoted([sys.executable, "-c", CHANGING])))
    assert files(bench) == CHANGED
    return step


async def test_saves_are_recorded_and_restored(bench, short_bursts):
    await bench.start({"src/é.txt": "one\n"})
    first = await bench.person_saves("src/é.txt", "two\n")
    await bench.person_saves("src/é.txt", "three\n")
    assert (first.author, [change.path for change in first.changes]) == ("human", ["src/é.txt"])
    await bench.reopen()
    await bench.do(Restore(first.id), confirmed=True)
    assert files(bench) == {"src/é.txt": "two\n"}


async def test_an_edit_keeps_crlf_and_is_undone_around_mine(bench):
    def crlf(**changed):
        return lines(**changed).replace("\n", "\r\n")

    await bench.start({"a.txt": crlf()})
    step = await bench.model_does(edit("a.txt", "line 2;\nline 3;", "two\nthree"))
    assert bench.read("a.txt") == crlf(l2="two", l3="three")
    await bench.person_writes("a.txt", crlf(l2="two", l3="three", l90="mine"))
    await bench.do(Undo((step.id,)))
    assert bench.read("a.txt") == crlf(l90="mine")


async def test_a_conflict_writes_nothing(bench):
    await bench.start({"a.txt": "old\n"})
    step = await bench.model_does(edit("a.txt", "old", "new"))
    await bench.person_writes("a.txt", "mine\n")
    with pytest.raises(Conflicted):
        await bench.do(Undo((step.id,)))
    assert files(bench) == {"a.txt": "mine\n"}


async def test_a_command_is_one_step_to_undo_and_redo(bench, command):
    assert [step.id for step in await bench.caught_up()] == [command.id]
    assert {c.path: c.renamed_from for c in command.changes}["new/b.txt"] == "b.txt"
    await bench.do(Undo())
    assert (files(bench), bench.exists("new")) == (START, False)
    await bench.do(Redo())
    assert (files(bench), bench.exists("old")) == (CHANGED, False)
    assert len(await bench.caught_up()) == 3  # none of our own writes is taken for a save


async def test_a_kill_in_the_middle_of_an_undo_is_put_back(bench, command):
    await bench.close()
    await bench.another_process("""
        project = await Project.open(root)
        plan = await project.plan(Undo())
        die_at(os, "replace", 2)
        await project.commit(plan)
    """)
    assert (bench.read("a.txt"), bench.read("z.txt")) == ("a\n", "2")
    await bench.open()
    assert (files(bench), await bench.undone()) == (CHANGED, [])
    assert "broke off, and was put back" in bench.troubles()


@pytest.mark.parametrize(("old", "new"), [("src/a.txt", "src/A.txt"), ("src", "SRC")])
async def test_a_change_of_case_is_a_rename(bench, old, new):
    await bench.start({"src/a.txt": "text\n"})
    # By way of another name, since Wine does nothing when asked to change only the case.
    (bench.root / old).rename(bench.root / "between").rename(bench.root / new)
    renamed = "src/a.txt".replace(old, new)
    (step,) = await until(bench.caught_up)
    assert {c.path: c.renamed_from for c in step.changes}[renamed] == "src/a.txt"
    await bench.do(Undo((step.id,)))
    assert files(bench) == {"src/a.txt": "text\n"}
    await bench.do(Redo())
    assert files(bench) == {renamed: "text\n"}


@pytest.mark.parametrize("how", ["shared", pytest.param("alone", marks=on_windows)])
async def test_an_undo_is_whole_or_nothing_while_a_file_is_held_open(bench, command, how):
    if sys.platform == "win32":
        with (
            held_open(bench.root / "z.txt", how),
            pytest.raises(BacktrailError, match=r"z.*locked"),
        ):
            await bench.do(Undo())
        assert (files(bench), len(await bench.caught_up())) == (CHANGED, 1)
        await bench.do(Undo())
    else:
        with held_open(bench.root / "z.txt"):
            await bench.do(Undo())
    assert files(bench) == START


@on_windows
async def test_a_save_that_is_locked_at_once_is_recorded_on_release(bench):
    await bench.start({"a.txt": "old\n"})
    bench.write("a.txt", "new\n")
    with held_open(bench.root / "a.txt", "alone"):
        assert await bench.caught_up() == []
    (step,) = await until(bench.caught_up)
    await bench.do(Undo((step.id,)))
    assert files(bench) == {"a.txt": "old\n"}
