"""Several chats in one window, and messages that are edited or have to wait."""

import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from support.harness import edit, run, until
from support.strict_server import say
from support.window import LEFT, PLAIN

CTRL = Qt.KeyboardModifier.ControlModifier
CTRL_SHIFT = CTRL | Qt.KeyboardModifier.ShiftModifier


async def answered(person, model, text, reply):
    model.script(say(reply))
    await person.says(text)
    await person.sees(reply)
    await person.settled()


async def test_a_chat_works_on_while_another_is_on_screen(person, shop, model):
    model.script(say("Slow first half, other half", run("true"), hold=(hold := threading.Event())))
    await person.opens(shop.root)
    needed = []
    person.workspace.needed.connect(needed.append)
    await person.says("slow task")
    await person.sees("Slow first")
    person.presses(Qt.Key.Key_N, CTRL)
    await person.sees("1 working")
    model.script(say("Quick answer."))
    await person.says("quick task")
    await person.sees("Quick answer.")
    assert "Slow first" not in person.text(person.transcript)

    await person.clicks("1 working")
    await person.sees("Slow first", person.transcript)
    person.presses(Qt.Key.Key_Tab, CTRL)
    await person.sees("Quick answer.", person.transcript)
    hold.set()
    await person.clicks("1 needs you")
    await person.sees("Run this command?")
    assert needed[-1] == "slow task: Run this command?"


async def test_chats_are_searched_renamed_and_exported(person, shop, model, tmp_path):
    await person.opens(shop.root)
    await answered(person, model, "first", "The rounding is wrong.")
    person.presses(Qt.Key.Key_N, CTRL)
    await person.sees("Say what you want")
    await answered(person, model, "second", "All is well.")

    person.presses(Qt.Key.Key_F, CTRL_SHIFT)
    view = person.workspace.chat.list.view
    await until(lambda: len(view.rows) == 2)
    person.types("roundin")
    await until(lambda: [str(row) for row in view.rows] == ["first"])
    QTest.mouseClick(view.viewport(), LEFT, PLAIN, view.rect_of(0).center())
    marked = await until(lambda: person.transcript.current)
    assert marked.text == "The rounding is wrong."

    await person.picks(person.workspace.chat.heading.chats, "Rename")
    await until(person.window.isActiveWindow)
    person.types("Money\r")
    await person.sees("Money")
    person.presses(Qt.Key.Key_S, CTRL_SHIFT)
    await person.names_file(tmp_path / "chat.md")
    await until(lambda: "Exported" in person.banner)
    assert (tmp_path / "chat.md").read_text().startswith("# Money\n\n## You\n\nfirst\n")


async def test_an_edited_message_starts_a_branch_and_takes_its_steps_back(person, shop, model):
    shop.write("a.txt", "one\n")
    await person.opens(shop.root)
    await answered(person, model, "a question", "An answer.")
    model.script(say(edit("a.txt", "one", "two")), say("Edited."))
    person.presses(Qt.Key.Key_I, CTRL)
    person.types(", mended\r")
    await person.sees("Edited.")
    assert "a question, mended" in model.heard()
    assert "An answer." not in model.heard() + person.text(person.transcript)

    model.script(say("Third."))
    await person.on_message("a question, mended", "Edit and resend…")
    person.types(" again")
    await person.clicks("Resend")
    await person.confirms("Rewind")
    await person.sees("Third.")
    await person.sees("3 branches")
    assert shop.read("a.txt") == "one\n"


async def test_words_edited_in_place_are_not_lost_with_the_chat(person, shop, model):
    await person.opens(shop.root)
    await answered(person, model, "first", "An answer.")
    person.presses(Qt.Key.Key_I, CTRL)
    person.types(" thoughts")
    person.presses(Qt.Key.Key_N, CTRL)
    await person.sees("Say what you want")
    person.presses(Qt.Key.Key_Tab, CTRL)
    await until(lambda: person.workspace.chat.composer.text == "first thoughts")


async def test_a_waiting_message_can_be_edited_and_outlives_a_restart(person, shop, model):
    model.script(say("Still writing", hold=threading.Event()))
    await person.opens(shop.root)
    await person.says("go")
    await person.sees("Still")
    for words in ("unwanted\r", "and this\r"):
        person.types(words)
    await person.clicks("Withdraw this message", index=0)
    await person.clicks("Edit this message")
    person.types(" too\r")
    await person.quit()

    model.script(say("Heard."))
    await person.launch()
    await person.opens(shop.root)
    await person.clicks("Send now")
    await person.sees("Heard.")
    assert "and this too" in model.heard()
    assert "unwanted" not in model.heard()
    assert person.workspace.chat.sending.bar.isHidden()


async def test_old_chats_leave_memory_unless_they_have_something_to_show(person, shop, model):
    await person.opens(shop.root)
    pane, project = person.workspace.chat, person.workspace.project
    model.script(say(run("true")))
    await person.says("waits for approval")
    await person.sees("Run this command?")
    await person.settled()
    for number in range(9):
        pane.display(await project.requests.say(None, f"chat {number}"))
    assert list(pane.sessions) == [1, 6, 7, 8, 9, 10]
