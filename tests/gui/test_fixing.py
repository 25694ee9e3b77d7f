"""Fix errors, problems and Write tests, from the window."""

import shlex
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from backtrail.agent.checks import checker
from backtrail.protocol.checks import Check, Setup
from support.harness import edit, until
from support.strict_server import call, say
from support.window import LEFT, PLAIN

COMMAND = f"{shlex.quote(sys.executable)} -m unittest"
GOOD = "def total():\n    return 1\n"
SUITE = """\
import unittest
import cart


class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual({})
"""


@pytest.fixture(autouse=True)
def files(shop, model):
    shop.write("cart.py", GOOD)
    shop.write("test_cart.py", SUITE.format("cart.total(), 1"))


async def open_with_checks(person, shop):
    await person.opens(shop.root)
    await person.workspace.project.checks.confirm(Setup((Check(COMMAND),)))


async def test_fix_errors_asks_about_the_checks_once_and_ends_green(person, shop, model):
    shop.write("cart.py", "def total():\n    return uno\n")
    model.script(say(edit("cart.py", "uno", "1")), say("Mended."))
    await person.opens(shop.root)
    await person.clicks("Fix errors")
    (entry,) = await until(lambda: person.workspace.review.checks.entries)
    assert person.timeline == []
    entry.command.selectAll()
    person.types(COMMAND, entry.command)
    await person.clicks("Confirm")
    await person.sees("Checks passed")
    await person.settled()
    assert shop.read("cart.py") == GOOD
    assert person.timeline == [COMMAND, "Edit `total` in cart.py", COMMAND]
    await person.quit()

    await person.launch()
    await person.opens(shop.root)
    person.presses(Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: len(person.timeline) == 4)


async def test_a_problem_shows_its_code_and_can_be_fixed_from_there(person, shop, model):
    shop.write("cart.py", "def total():\n    return uno\n")
    model.script(say(edit("cart.py", "uno", "1")), say("Mended."))
    await open_with_checks(person, shop)
    await person.clicks("Run the checks")
    await person.clicks_problem(0)
    assert "!    return uno" in person.diff
    assert "test_cart.py:7  in test_it" in person.diff
    await person.clicks("Fix", person.workspace.review)
    await person.sees("Checks passed")
    await until(lambda: not person.workspace.review.problems.view.rows)


async def test_a_pasted_traceback_is_listed_and_clickable(person, shop, model):
    model.script(say("I see."))
    await person.opens(shop.root)
    traceback = (
        'Traceback (most recent call last):\n  File "/srv/cart.py", line 2, in total\nKeyError: 1'
    )
    person.workspace.chat.composer.editor.insertPlainText(traceback)
    person.presses(Qt.Key.Key_Return)
    await person.sees("I see.")
    await person.clicks_problem(0)
    assert "!    return 1" in person.diff


async def test_a_save_that_brings_a_problem_offers_fix(person, shop, model):
    model.script(say(edit("cart.py", "def total(:", "def total():")), say("Mended."))
    await person.opens(shop.root)
    shop.write("cart.py", GOOD.replace("total()", "total("))
    graph = person.workspace.timeline.graph
    await until(lambda: graph.rows and graph.fix_button_of(0).isValid(), 60)
    QTest.mouseClick(graph.viewport(), LEFT, PLAIN, graph.fix_button_of(0).center())
    await person.sees("Mended.")
    assert "def total(:" in model.heard(0)
    await until(lambda: not graph.fix_button_of(0).isValid(), 60)


async def test_tests_for_a_step_are_shown_to_fail_without_it(person, shop, model):
    model.script(
        say(call("write_file", path="test_free.py", content=SUITE.format("cart.FREE, 0"))),
        say("Written."),
    )
    await open_with_checks(person, shop)
    shop.write("cart.py", GOOD + "FREE = 0\n")
    await until(lambda: person.timeline)
    await person.selects(person.timeline[0])
    await person.picks(person.workspace.review.more, "Write tests for it")
    await person.sees("a trial changes the real folder")
    await person.clicks("Go on")
    await person.sees("fails, as it should")
    assert "FREE" in shop.read("cart.py")


async def test_tests_for_a_symbol(person, shop, model):
    model.script(say("It has one already."))
    await open_with_checks(person, shop)
    await person.picks(person.window.menu, "Write tests…")
    form = person.workspace.review.form
    person.types("total in cart.py", form.line)
    await person.clicks("Write tests", form)
    await person.sees("It has one already.")
    assert "Write tests for total in cart.py" in model.heard()


async def test_a_slow_suite_says_what_ran_and_runs_whole_on_a_click(
    person, shop, model, monkeypatch
):
    monkeypatch.setattr(checker, "SLOW_SECONDS", 0)
    shop.write("test_other.py", SUITE.format("1, 2").replace("import cart\n", ""))
    model.script(say(edit("cart.py", "return 1", "return +1")), say("Edited."))
    await open_with_checks(person, shop)
    await person.says("go")
    await person.sees("The suite is slow, so only test_cart.py ran.")
    await person.settled()
    await person.clicks("Run all")
    await person.sees("0 of 1 passed")


async def test_unchecked_edits_lead_to_an_offer_of_the_detected_check(person, shop, model):
    model.script(say(edit("cart.py", "return 1", "return +1")), say("Edited."))
    await person.opens(shop.root)
    await person.says("go")
    await person.sees("Set up checks")
    model.script(say(edit("cart.py", "return +1", "return 1")), say("Edited again."))
    await person.says("again")  # which puts the offer away, unanswered
    await person.sees("Edited again.")
    await person.clicks("Set up checks")
    (entry,) = await until(lambda: person.workspace.review.checks.entries)
    entry.command.setText(COMMAND)
    await person.clicks("Confirm")
    await person.sees("Checks passed")
