"""What macOS and Windows do differently: case, modes, names and locks."""

import errno
import ntpath
import os
import shutil
import subprocess

import pytest

from backtrail.agent.board import Board
from backtrail.project import Project
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Redo, Replay, Undo
from backtrail.protocol.problems import Frame
from backtrail.protocol.steps import Change, File
from backtrail.settings import locks
from backtrail.store.contents import name_of
from backtrail.store.database import pack
from backtrail.timeline import names
from backtrail.timeline.disk import Disk
from backtrail.timeline.exchange import Export
from support.harness import edit, run, until


@pytest.fixture(scope="module")
def any_case_disk(tmp_path_factory):
    """The temporary folder if it ignores case, or else exFAT, which has no modes or links."""
    folder = tmp_path_factory.mktemp("disk")
    (disk := folder / "mounted").mkdir()
    if (folder / "MOUNTED").exists():
        yield disk
        return
    if not (shutil.which("mkfs.exfat") and shutil.which("mount.exfat-fuse")):
        pytest.skip("a disk that ignores case needs exfatprogs and exfat-fuse")
    with open(image := folder / "image", "wb") as file:
        file.truncate(32 << 20)
    subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
    mount = ["mount", "-o", "loop", "-t", "exfat-fuse", image, disk]
    if (mounted := subprocess.run(mount, capture_output=True, text=True)).returncode:
        pytest.skip(f"exFAT cannot be mounted: {mounted.stderr}")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def any_case(bench, any_case_disk, tmp_path):
    bench.root = any_case_disk / tmp_path.name / "Shop"
    bench.root.mkdir(parents=True)
    return bench


def contents(bench):
    return {path: held[0].decode() for path, held in bench.snapshot().items() if held}


def creating(tmp_path, *paths):
    changes = tuple(Change(path, None, File(name_of(b"theirs"), 0o755)) for path in sorted(paths))
    file = tmp_path / "export.json"
    file.write_text(pack(Export(1, ("Create",), (changes,), {name_of(b"theirs"): b"theirs"})))
    return Replay(str(file))


async def test_a_file_has_one_history_however_it_is_spelled(any_case):
    await any_case.start({"Docs/README.md": "one\n"})
    step = await any_case.model_does(edit("docs/Readme.md", "one", "two"))
    assert step.paths == ["Docs/README.md"]
    mine = await any_case.person_writes("Docs/readme.MD", "three\n")
    assert (mine.author, mine.paths) == ("human", ["Docs/README.md"])
    assert contents(any_case) == {"Docs/README.md": "three\n"}


@pytest.mark.parametrize(
    ("old", "new", "path"), [("src/a.py", "src/A.py", "src/A.py"), ("src", "Src", "Src/a.py")]
)
async def test_a_change_of_case_is_a_rename_that_goes_back_and_forth(any_case, old, new, path):
    await any_case.start({"src/a.py": "kept\n"})
    os.rename(any_case.root / old, any_case.root / new)
    (step,) = await any_case.caught_up()
    assert {c.path: c.renamed_from for c in step.changes}[path] == "src/a.py"
    await any_case.do(Undo((step.id,)))
    assert contents(any_case) == {"src/a.py": "kept\n"}
    await any_case.do(Redo())
    assert contents(any_case) == {path: "kept\n"}
    await any_case.reopen()
    assert len(await any_case.caught_up()) == 3


async def test_a_change_of_case_that_breaks_off_is_put_back(any_case, lock):
    await any_case.start({"a.py": "kept\n", "z.txt": "old\n"})
    step = await any_case.person_runs("mv a.py b.py; mv b.py A.py; echo new > z.txt")
    lock("replace", "z.txt")
    with pytest.raises(BacktrailError, match="locked"):
        await any_case.do(Undo((step.id,)))
    assert contents(any_case) == {"A.py": "kept\n", "z.txt": "new\n"}
    assert len(await any_case.caught_up()) == 1


@pytest.mark.parametrize("paths", [["readme.md"], ["b.txt", "B.txt"], ["SRC/b.py"]])
async def test_names_that_collide_are_refused(any_case, tmp_path, paths):
    await any_case.start(files := {"README.md": "mine", "src/a.py": "mine"})
    plan = await any_case.project.plan(creating(tmp_path, *paths))
    assert ["for the same name" in conflict.why for conflict in plan.conflicts] == [True]
    with pytest.raises(BacktrailError):
        await any_case.project.commit(plan)
    assert contents(any_case) == files


async def test_a_deleted_file_does_not_come_back_over_its_namesake(any_case):
    await any_case.start({"notes.txt": "old"})
    deleted = await any_case.person_runs("rm notes.txt")
    await any_case.person_writes("NOTES.txt", "new")
    with pytest.raises(BacktrailError):
        await any_case.do(Undo((deleted.id,)), take_back=["notes.txt"])
    assert contents(any_case) == {"NOTES.txt": "new"}


async def test_a_mode_that_the_disk_lacks_is_no_change(any_case):
    await any_case.start({})
    step = await any_case.model_does(edit("new.txt", "", "text\n"))
    await any_case.reopen()
    assert [each.id for each in await any_case.caught_up()] == [step.id]


async def test_another_spelling_of_the_project_has_its_lock_and_its_history(any_case):
    await any_case.start({"a": "one"})
    step = await any_case.person_writes("a", "two")
    other = any_case.root.with_name("SHOP")
    with pytest.raises(BacktrailError, match="already open"):
        await Project.open(other, lambda _: None)
    await any_case.close()
    any_case.root = any_case.root.rename(other)
    await any_case.open()
    assert [each.id for each in await any_case.caught_up()] == [step.id]


@pytest.mark.parametrize("folder", ["GIT~1", ".git.", ".Git ", ".git::$INDEX", ".g\u200cit"])
async def test_no_other_name_reaches_git(bench, tmp_path, folder):
    await bench.start({"a": "one"})
    with pytest.raises(BacktrailError, match="never writes"):
        await bench.do(creating(tmp_path, f"{folder}/config"))
    await bench.model_does(edit(f"{folder}/config", "", "text"))
    assert contents(bench) == {"a": "one"}


async def test_names_that_windows_cannot_hold_are_conflicts(bench, tmp_path, monkeypatch):
    await bench.start({"a": "one"})
    monkeypatch.setattr(names, "WINDOWS", True)
    bad = {"CON", "src/nul.txt", "dot.", "space /a", "ab:stream", "what?"}
    request = creating(tmp_path, "console.py", *bad)
    assert {conflict.path for conflict in (await bench.project.plan(request)).conflicts} == bad
    await bench.do(request, leave_out=bad)
    assert contents(bench) == {"a": "one", "console.py": "theirs"}


@pytest.mark.skipif(os.name == "nt", reason="a failure would look for the share")
@pytest.mark.parametrize("start", ["//", "\\\\", "\\/", "/\\"])
def test_a_share_is_outside_however_its_slashes_lean(tmp_path, monkeypatch, start):
    monkeypatch.setattr(os.path, "splitdrive", ntpath.splitdrive)
    assert Disk(tmp_path).locate(f"{start}host/share/a.py") is None


async def test_a_traceback_shows_no_file_that_is_off_limits(bench):
    await bench.start({"a.py": "shown\n", ".GIT/config": "hidden\n"})
    board = Board(bench.project._timeline, lambda _: None)
    assert board.source(Frame(str(bench.root / "a.py"), 1)) == ["shown"]
    assert board.source(Frame(".GIT/config", 1)) is None


@pytest.mark.parametrize(("winerror", "absent"), [(123, True), (64, False), (1117, False)])
def test_a_failing_windows_disk_is_no_deletion(tmp_path, monkeypatch, winerror, absent):
    def failing(_):
        error = OSError(errno.EINVAL, "Failed")
        error.winerror = winerror
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", failing)
        state = Disk(tmp_path).state("a.txt")
    assert (state is None) == absent


def test_long_windows_paths():
    assert names.extended(r"C:\shop") == r"\\?\C:\shop"
    assert names.extended(r"\\host\share\shop") == r"\\?\UNC\host\share\shop"


@pytest.fixture
def lock(monkeypatch):
    """Linux has no mandatory locks, so one system call answers as a share's would."""
    monkeypatch.setattr(locks, "PAUSES", (0, 0, 0))
    monkeypatch.setattr("backtrail.timeline.writer.swap", lambda *_: False)  # nor can a share swap

    def lock(call, name, times=10_000):
        real, refusals = getattr(os, call), [errno.EBUSY] * times

        def refusing(*arguments, **options):
            if refusals and any(str(each).endswith(os.sep + name) for each in arguments):
                raise OSError(refusals.pop(), "Busy")
            return real(*arguments, **options)

        monkeypatch.setattr(os, call, refusing)
        return refusals.clear

    return lock


@pytest.mark.parametrize("call", ["open", "replace"])
async def test_a_locked_file_stops_all_of_an_undo_unless_it_is_soon_released(bench, lock, call):
    await bench.start({"a.txt": "old\n", "b.txt": "old\n"})
    await bench.model_does(run("echo new > a.txt; echo new > b.txt"))
    release = lock(call, "b.txt")
    with pytest.raises(BacktrailError, match=r"b\.txt .* locked"):
        await bench.do(Undo())
    release()
    assert contents(bench) == {"a.txt": "new\n", "b.txt": "new\n"}
    lock(call, "b.txt", times=2)
    await bench.do(Undo())
    assert contents(bench) == {"a.txt": "old\n", "b.txt": "old\n"}


async def test_a_save_under_a_lock_is_one_step_once_it_can_be_read(bench, lock):
    await bench.start({"a.txt": "old\n"})
    release = lock("open", "a.txt")
    bench.write("a.txt", "new\n")
    assert await bench.caught_up() == []
    release()
    (step,) = await until(bench.caught_up)
    await bench.do(Undo((step.id,)))
    assert bench.read("a.txt") == "old\n"


async def test_a_folder_out_of_reach_is_no_deletion(bench, lock):
    await bench.start({"src/a.txt": "old\n"})
    release = lock("lstat", "src")
    bench.write("src/a.txt", "new\n")
    assert await bench.caught_up() == []
    release()
