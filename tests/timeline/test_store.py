"""The store: private, versioned, and owned by one process."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.project import Project
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.plans import Undo
from backtrail.protocol.steps import Change, File
from backtrail.settings.paths import home
from backtrail.store.database import Database, StoreError, pack, to_json, unpack
from backtrail.store.schema import MIGRATIONS
from support.harness import edit
from support.timeline_bench import in_closed_store, store_file


@pytest.fixture
async def edited(bench):
    await bench.start({"a": "1\n", "node_modules/x": "", ".venv/y": "", "d/b": "b\n"})
    await bench.model_does(edit("a", "1", "2"))


async def test_the_store_is_private_and_outside_the_project(bench, edited):
    place = store_file().parent
    kept = [home(), place.parent, place, *place.glob("history.db*")]

    assert [path.stat().st_mode & 0o077 for path in kept] == [0] * 5
    assert {path.name for path in bench.root.iterdir()} == {"a", "node_modules", ".venv", "d"}


async def test_a_migration_keeps_the_history_and_a_failed_one_changes_nothing(bench, edited):
    await bench.close()
    added = "ALTER TABLE steps ADD COLUMN colour TEXT DEFAULT 'red'"

    with pytest.raises(StoreError):
        Database(store_file(), [*MIGRATIONS, f"{added}; DROP TABLE missing"])
    assert in_closed_store("PRAGMA user_version") == [(len(MIGRATIONS),)]

    with closing(Database(store_file(), [*MIGRATIONS, added])) as database:
        assert database.rows("SELECT author, colour FROM steps") == [("model", "red")]
        assert database.one("PRAGMA user_version") == len(MIGRATIONS) + 1


async def test_a_newer_format_is_refused_and_left_as_it_is(bench, edited):
    await bench.close()
    in_closed_store("PRAGMA user_version = 99")
    before = store_file().read_bytes()

    for _ in range(2):  # the refusal frees the lock
        with pytest.raises(StoreError, match="format 99, from a newer Backtrail"):
            await bench.open()

    assert store_file().read_bytes() == before


def test_nobody_hears_of_a_transaction_that_fails(tmp_path):
    heard = []
    with closing(Database(tmp_path / "store")) as database:
        with pytest.raises(sqlite3.IntegrityError), database.transaction():
            database.put("key", 1)
            database.afterwards(lambda: heard.append("void"))
            database.run("INSERT INTO meta VALUES ('key', '2')")
        with database.transaction():
            database.afterwards(lambda: heard.append("kept"))

        assert (database.get("key", int), heard) == (None, ["kept"])


async def test_a_moved_folder_finds_its_history(bench, edited):
    await bench.close()
    bench.root = bench.root.rename(bench.root.with_name("moved"))
    await bench.open()

    await bench.do(Undo())

    assert bench.read("a") == "1\n"


@pytest.mark.parametrize("other", ["a copy", "another project"])
async def test_no_other_folder_takes_a_history(bench, edited, other):
    await bench.close()
    old, bench.root = bench.root, shutil.copytree(bench.root, bench.root.with_name("other"))
    if other == "another project":
        shutil.rmtree(old)
        bench.write("a", "something else")
    await bench.open()

    assert await bench.steps() == []


async def test_a_folder_that_moved_while_open_starts_no_second_history(bench, edited):
    bench.root = bench.root.rename(bench.root.with_name("moved"))

    with pytest.raises(BacktrailError, match="was moved here"):
        await Project.open(bench.root)
    await bench.close()
    await bench.open()

    assert [step.id for step in await bench.project.history.steps([1])] == [1]


@pytest.mark.parametrize("where", [".", "d", "..", "../link"])
async def test_an_overlapping_folder_is_refused_until_the_first_is_closed(bench, edited, where):
    bench.shell("ln -s shop ../link")

    with pytest.raises(BacktrailError, match="already open in another Backtrail"):
        await Project.open(bench.root / where)
    await bench.close()
    project = await Project.open(bench.root / where)
    await project.close()

    assert project.root == (bench.root / where).resolve()


async def test_a_disks_root_is_not_indexed_unasked(bench):
    with pytest.raises(NeedsConsent):
        await Project.open(Path(bench.root.anchor))


@pytest.mark.parametrize(("path", "message"), [("none", "does not exist"), ("a", "is a file")])
async def test_what_is_no_folder_is_refused(bench, path, message):
    bench.write("a", "")

    with pytest.raises(BacktrailError, match=message):
        await Project.open(bench.root / path)


@pytest.mark.parametrize("path", ["plain.txt", "naïve €.txt", "odd\udcff.txt"])
def test_any_file_name_survives_both_encoders(path):
    change = Change(path, None, File("ab"))
    for text in (pack(change), pack(change).encode(), to_json(change)):
        assert unpack(text, Change) == change
