"""Whatever can happen to a path is recorded, undone and redone."""

import os
import py_compile
import subprocess
import sys

import pytest

from backtrail.protocol.plans import Redo, Undo
from support.harness import edit, run

FILES = {"a.txt": "one\r\ntwo", "data.bin": b"\0\xff" * 99, "d/b.txt": "b\n", "d/e/c.txt": "c\n"}
KINDS = {
    "echo new > new.txt": "Create new.txt",
    "rm a.txt": "Delete a.txt",
    "mv a.txt z.txt": "Rename a.txt to z.txt",
    "mv a.txt d/": "Move a.txt to d/",
    "mv d f": "Rename d/ to f/",
    "mv a.txt d/b.txt": "Change a.txt and b.txt",
    "mv a.txt t; mv data.bin a.txt; mv t data.bin": "Edit a.txt and data.bin",
    "mkdir -p x/y": "Create folder y",
    "rmdir empty": "Delete folder empty",
    "rm -r d": "Delete b.txt and c.txt",
    "touch d/1 d/2 d/e/3": "Create 3 files in d/",
    "chmod +x a.txt": "Make a.txt executable",
    "chmod 400 a.txt": "Change the permissions of a.txt",
    "ln -s /nowhere dangling": "Link dangling to /nowhere",
    "ln -sfn a.txt link": "Link link to a.txt",
    "rm link; mkdir link; touch link/b.txt": "Change link and b.txt",
    "rm -r d; ln -s empty d": "Change 3 files",
    "echo >> data.bin": "Edit data.bin",
    "rm a.txt; mkdir a.txt; echo x > a.txt/x": "Change a.txt and x",
    "rm -r d; echo x > d": "Change 3 files",
    "mv a.txt t; mkdir a.txt; mv t a.txt/a.txt": "Change 2 files",
    "mkdir 4913; touch 4913/notes": "Create notes",
    "echo x > a.txt; touch -t 240001010000 a.txt": "Edit a.txt",
}


@pytest.mark.parametrize(("command", "title"), KINDS.items(), ids=list(KINDS))
async def test_a_change_is_titled_undone_and_redone(bench, command, title):
    bench.shell("mkdir empty; ln -s d link")
    await bench.start(FILES)
    before = bench.snapshot()
    step = await bench.person_runs(command)
    after = bench.snapshot()

    await bench.do(Undo((step.id,)))
    assert bench.snapshot() == before
    await bench.do(Redo())
    assert bench.snapshot() == after

    await bench.reopen()
    assert [step.kind for step in await bench.steps()] == ["edit", "undo", "redo"]
    assert step.title == title


@pytest.mark.parametrize(
    "name", ["-rf", "a b\n\t'\"\\*?[c]", "naïve 名.py", os.fsdecode(b"caf\xe9.py"), "n" * 255]
)
async def test_odd_names_survive_undo_and_export(bench, tmp_path, name):
    await bench.start({f"{name}/{name}": "old\n"}, git=True)
    before = bench.snapshot()
    step = await bench.person_writes(f"{name}/{name}", "new\n")
    await bench.project.history.export([], tmp_path / "out")
    await bench.project.history.commit_to_git([1], "Change it")
    await bench.reopen()

    assert (await bench.steps(path=name))[0].paths == [f"{name}/{name}"]
    assert step.title.encode()
    assert bench.git("status", "--porcelain") == ""
    await bench.do(Undo((1,)))
    assert bench.snapshot() == before


async def test_a_name_that_is_too_long_is_refused_and_makes_no_step(bench):
    await bench.open()

    await bench.model_does(edit("n" * 300, "", "x"), edit(f"new/{'n' * 300}", "", "x"))

    assert (await bench.steps(), bench.snapshot()) == ([], {})
    assert "File name too long" in bench.server.heard()


async def test_a_pipe_is_never_read_or_replaced(bench):
    await bench.start({"a": "a\n"})
    await bench.model_does(run("rm a; mkfifo a"))

    plan = await bench.project.plan(Undo())

    assert plan.step.changes == ()
    assert "Not covered: a, as it is not an ordinary file." in plan.notes


async def test_stale_bytecode_never_outlives_an_undo(bench):
    await bench.start({"price.py": "print(1)\n"})
    await bench.model_does(edit("price.py", "1", "2"), edit("new/a.py", "", "a = 1\n"))
    for path in ("price.py", "new/a.py"):  # as trusted as after a rewrite within the second
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(bench.root / path, invalidation_mode=unchecked)

    await bench.do(Undo((1, 2)))

    command = [sys.executable, "-Bc", "import price"]
    assert subprocess.check_output(command, cwd=bench.root) == b"1\n"
    assert set(bench.snapshot()) == {"price.py"}
