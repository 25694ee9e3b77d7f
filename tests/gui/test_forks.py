"""Tested forks, switching, bisecting, approvals and jobs, from the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from backtrail.protocol.checks import Check, Setup
from support.chats import offer
from support.harness import edit, run, until
from support.strict_server import call, say
from support.window import LEFT

LINES = "".join(f"line {n}\n" for n in range(1, 31))
FORK = offer(("Up", ("a.txt", "line 5\n", "UP\n")), ("Down", ("a.txt", "line 5\n", "down\n")))
CHECK = Check("echo looking; grep -q down a.txt && ! test -e veto")


@pytest.fixture(autouse=True)
def files(shop, model):
    shop.write("a.txt", LINES)


def results(person):
    fork = next(iter(person.transcript.forks.values()), None)
    return [card.result.text() for card in fork.cards] if fork else []


async def at_the_fork(person, shop, model, *later, checks=(CHECK,)):
    model.script(say(FORK), *later)
    await person.opens(shop.root)
    await person.workspace.project.checks.confirm(Setup(checks))
    await person.says("go")
    await until(lambda: person.buttons("Choose option 1"))


async def test_cards_fill_in_and_are_tried_again_after_my_edit(sandboxed, person, shop, model):
    await at_the_fork(person, shop, model)
    await until(lambda: results(person) == ["Fails", "Passes: fixes 1"])
    await person.clicks("Output of option 2")
    await person.sees("looking", person.workspace.review)
    await person.clicks("Compare")
    sides = person.workspace.review.comparison.sides
    await until(lambda: [str(diff.shown.rows[-4:-3]) for _, _, diff in sides][1].count("down"))

    shop.write("veto", "")
    await until(lambda: results(person) == ["Fails", "Fails"])


async def test_without_a_sandbox_trials_wait_for_my_consent(person, shop, model):
    await at_the_fork(person, shop, model)
    await person.sees("changes the real folder")
    await person.clicks("Try the options")
    await until(lambda: results(person) == ["Fails", "Passes: fixes 1"])
    await person.settled()
    assert (shop.read("a.txt"), person.timeline) == (LINES, ["Up", "Down"])

    shop.write("veto", "")
    await person.sees("out of date")
    await until(lambda: person.buttons("Try again"))


async def test_a_reopened_fork_runs_nothing_by_itself(sandboxed, person, shop, model):
    await at_the_fork(person, shop, model)
    await until(lambda: results(person) == ["Fails", "Passes: fixes 1"])
    await person.quit()
    shop.write("veto", "")
    await person.launch()
    await person.opens(shop.root)
    assert results(person) == ["Fails (out of date)", "Passes: fixes 1 (out of date)"]


async def test_switching_later_and_back_onto_a_new_branch(person, shop, model):
    later = say(call("write_file", path="later.txt", content="x")), say("Done.")
    await at_the_fork(person, shop, model, *later, say("Repaired."), say("Anew."), checks=())
    await person.clicks("Choose option 1")
    await person.sees("Done.")
    await person.picks((await until(lambda: person.buttons("Switch to option 2")))[0], "Switch,")
    await person.confirms("Switch")
    assert ("down" in shop.read("a.txt"), shop.exists("later.txt")) == (True, True)
    await person.clicks("Ask the model to repair")
    await person.sees("Repaired.")

    await person.picks((await until(lambda: person.buttons("Switch to option 1")))[0], "Go on")
    await person.confirms("Rewind")
    await person.sees("Anew.")
    assert ("UP" in shop.read("a.txt"), shop.exists("later.txt")) == (True, False)


async def test_which_step_broke_this_offers_to_undo_it(either_trial, person, shop, model):
    model.script(*(say(edit("a.txt", f"line {n}\n", "x\n")) for n in (5, 15, 25)), say("Done."))
    await person.opens(shop.root)
    await person.says("go")
    await person.sees("Done.")
    await person.settled()
    await person.workspace.project.checks.confirm(Setup((Check("grep -q 'line 15' a.txt"),)))
    await person.picks(person.window.menu, "Which step broke this?")
    if either_trial == "in place":
        await person.clicks("Go on")
    await until(lambda: "Step 2 broke" in person.banner)
    await person.clicks("Undo it…")
    await person.confirms("Undo")
    assert shop.read("a.txt").count("x\n") == 2


async def test_alternatives_to_a_step(person, shop, model):
    model.script(say(FORK))
    await person.opens(shop.root)
    shop.write("b.txt", "mine\n")
    await person.selects("Create b.txt")
    await person.picks(person.workspace.review.more, "Ask for alternatives")
    await until(lambda: person.buttons("Choose option 2"))
    assert "+mine" in model.heard()


async def test_review_mode_shows_each_edit_first(person, shop, model):
    model.script(say(edit("a.txt", "line 5\n", "five\n")), say("Done."))
    await person.opens(shop.root)
    await person.picks(person.workspace.chat.mode, "Review each edit")
    await person.settled()
    await person.says("go")
    card = await until(lambda: person.transcript.approval)
    await until(lambda: "+five" in map(str, card.diff.shown.rows))
    assert shop.read("a.txt") == LINES
    await person.clicks("Apply")
    await person.sees("Done.")
    assert "five" in shop.read("a.txt")


async def test_access_is_asked_for_remembered_and_forgotten(sandboxed, person, shop, model):
    model.script(say(run("touch a")), say(run("ls", access=["network"])), say("Done."))
    await person.opens(shop.root)
    await person.says("go")
    await person.sees("It asks for the network")
    assert shop.exists("a")
    await person.clicks("Always allow ls")
    await person.sees("Done.")

    await person.picks(person.workspace.chat.mode, "Permissions")
    await person.clicks("Forget ls")
    await person.settled()
    trusted = person.workspace.review.permissions.trusted
    QTest.mouseClick(
        trusted,
        LEFT,
        Qt.KeyboardModifier.NoModifier,
        trusted.rect().adjusted(0, 0, 16 - trusted.width(), 0).center(),
    )
    await person.settled()
    permissions = person.workspace.project.commands.permissions
    assert (permissions.grants, permissions.trusted) == ((), True)


async def test_a_job_can_be_read_and_stopped(sandboxed, person, shop, model):
    model.script(say(run("echo serving-$((1+1)); sleep 600", background=True)), say("Started."))
    await person.opens(shop.root)
    await person.says("go")
    await person.sees("Started.")
    await person.clicks("Output", person.workspace.chat.jobs)
    await person.sees("serving-2", person.workspace.review)
    await person.clicks("Stop job 1")
    await until(person.workspace.chat.jobs.isHidden)


async def test_cards_name_their_check_and_follow_a_change_of_it(sandboxed, person, shop, model):
    await at_the_fork(person, shop, model, checks=(Check("false"),))
    await person.sees("Tried with: false")
    page = person.workspace.review.checks
    person.workspace.review.show_checks()
    await until(lambda: page.entries)
    page.entries[0].command.setText("true")
    await person.clicks("Confirm")
    await until(lambda: results(person) == ["Passes", "Passes"])
