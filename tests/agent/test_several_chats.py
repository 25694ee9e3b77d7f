"""Chats side by side: at once, found again, and exported."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from backtrail.chat.tree import Chats
from backtrail.project import Terms
from backtrail.protocol.events import Activity
from backtrail.protocol.messages import Done, Said
from backtrail.store.database import Database
from backtrail.store.schema import MIGRATIONS
from support.harness import edit, run, until
from support.strict_server import say


async def begin(bench, text, *turns):
    """A new chat at work, once the server has its first request."""
    asked = len(bench.server.requests)
    bench.server.script(*turns)
    chat = await bench.project.requests.say(None, text)
    working = asyncio.ensure_future(bench.project.advance(chat, Terms(bench.model, 5, True)))
    await until(lambda: len(bench.server.requests) > asked)
    return chat, working


async def test_one_chat_finishes_and_another_is_stopped_while_a_third_goes_on(bench):
    await bench.open()
    _, slow = await begin(bench, "slow", say("Slow reply", hold=(hold := threading.Event())))
    stopped, doomed = await begin(bench, "doomed", say("Never", hold=threading.Event()))
    _, quick = await begin(bench, "quick", say("Quick."))
    assert await quick == Done()
    await bench.project.stop(stopped.id)
    with pytest.raises(asyncio.CancelledError):
        await doomed
    assert not slow.done()
    hold.set()
    assert await slow == Done()


async def test_an_edit_waits_for_another_chats_command_and_is_not_part_of_its_step(bench, tmp_path):
    bench.write("a.txt", "one\n")
    await bench.open()
    command = f"touch made; until [ -e {tmp_path}/go ]; do sleep 0.01; done"
    _, running = await begin(bench, "run", say(run(command)))
    await until(lambda: bench.exists("made"))
    second, editing = await begin(bench, "edit", say(edit("a.txt", "one", "two")))
    await until(
        lambda: Activity(second.id, "Waiting for other work in this folder") in bench.events
    )
    assert bench.read("a.txt") == "one\n"
    bench.server.script(say("Done."), say("Done."))
    (tmp_path / "go").touch()
    await asyncio.gather(running, editing)
    assert [(s.author, s.paths) for s in await bench.steps()] == [
        ("command", ["made"]),
        ("model", ["a.txt"]),
    ]


async def test_stopping_a_chat_leaves_another_chats_job_running(bench):
    await bench.open()
    await bench.ask(say(run("echo up; sleep 600", background=True)), say("Serving."))
    other, working = await begin(bench, "other", say("Hello."))
    await working
    await bench.project.stop(other.id)
    assert bench.project._workshop.shell.jobs.running()
    await bench.project.stop(bench.chat.id)
    assert not bench.project._workshop.shell.jobs.running()


@pytest.mark.parametrize(
    ("words", "titles"),
    [
        ("TOTAL rounds", ["About money"]),
        ("money", ["About money"]),
        ('"a" OR* (b', []),
        ("価格を", ["Prices"]),
        ("", ["Prices", "About money"]),
    ],
)
async def test_chats_are_found_by_title_or_by_what_was_said(bench, words, titles):
    await bench.open()
    for text, reply in (("About money", "The subtotal rounds down."), ("Prices", "価格を直す")):
        bench.chat = None
        await bench.ask(say(reply), text=text)
    assert [found.chat.title for found in await bench.project.archive.search(words)] == titles


def test_chats_stored_in_format_1_open_whole_and_are_found(tmp_path):
    Database(file := tmp_path / "history.db", MIGRATIONS[:1]).close()
    bodies = (
        '{"type":"root","instructions":"i","tools":[],"step":0}',
        '{"type":"said","text":"an old question"}',
        '{"type":"reply","text":"dam',
    )
    with closing(sqlite3.connect(file)) as old, old:
        old.execute("INSERT INTO chats VALUES (1, 'Old', 2, 1)")
        for n, body in enumerate(bodies, 1):
            old.execute("INSERT INTO messages VALUES (?, 1, ?, 0, ?)", (n, n - 1 or None, body))
    with closing(Database(file)) as database:
        chats = Chats(database, lambda _: None)
        assert chats.get(1).branch[-1].body == Said("an old question")
        assert database.rows("SELECT rowid FROM words('quest')") == [(2,)]


async def test_an_export_has_the_words_diffs_and_output_and_no_secret(bench, tmp_path):
    bench.write("a.txt", "one\n")
    bench.write(".env", "TOKEN=hunter2-hunter2\n")
    await bench.open()
    turns = say("First.", edit("a.txt", "one", "two")), say(run("echo '```'")), say("Last.")
    await bench.ask(*turns, text=f"{'So ' * 23}my hunter2-hunter2")
    await bench.project.archive.export(bench.chat, file := tmp_path / "chat.md")
    text = file.read_text()
    assert "hunter2" not in text
    assert text.count("## Model") == 1
    for part in ("## You", "**Edit** `a.txt`", "-one\n+two", "``````console\n$ echo", "Last."):
        assert part in text
