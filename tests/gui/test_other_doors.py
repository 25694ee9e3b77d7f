"""The command line, while the window has the folder."""

import asyncio
import threading

import pytest

from backtrail.protocol.messages import Said
from support.cli import Shell, finish
from support.harness import edit, until
from support.strict_server import say


@pytest.fixture
def shell(shop, model):
    shell = Shell(shop.root, model)
    shell.write("a.txt", "one\n")
    yield shell
    shell.close()


async def test_log_and_undo_work_and_the_window_shows_the_result(person, shell, model):
    await person.opens(shell.root)
    model.script(say(edit("a.txt", "one", "two")), say("Edited."))
    await person.says("Go")
    await person.sees("Edited.")

    (step,) = await asyncio.to_thread(shell.json, "log")
    await asyncio.to_thread(shell, "undo")
    await asyncio.to_thread(shell, "permissions", "--mode", "review")

    assert shell.read("a.txt") == "one\n"
    await until(lambda: person.timeline == [step["title"], f"Undo: {step['title']}"])
    await until(lambda: any(row.endswith("one") and "+" in row for row in person.diff))
    await person.sees("Review each edit")


async def test_the_window_takes_the_folder_and_shows_and_stops_a_commands_chat(
    person, shell, model
):
    watching = shell.start("watch")
    await asyncio.to_thread(watching.stderr.readline)
    await person.opens(shell.root)
    never = say("Thinking aloud for ever", hold=threading.Event())
    model.script(say(edit("a.txt", "one", "two")), never)

    running = shell.start("run", "From the terminal")
    await person.sees("Thinking", person.transcript)
    await person.sees("From the terminal", person.transcript)
    await person.clicks("Stop")

    assert "stopped" in (await asyncio.to_thread(finish, running, 1)).stderr
    assert "a.txt" in await asyncio.to_thread(watching.stdout.readline)
    await person.sees("This turn is not finished")


async def test_words_written_during_a_commands_last_reply_are_sent_after_it(person, shell, model):
    await person.opens(shell.root)
    model.script(say("Nearly there", hold=(hold := threading.Event())), say("Heard you."))
    running = shell.start("run", "From the terminal")
    await person.sees("Nearly", person.transcript)
    person.workspace.chat.sending.send(Said("One more thing"))

    hold.set()

    await person.sees("Heard you.", person.transcript)
    await asyncio.to_thread(finish, running, 0)
