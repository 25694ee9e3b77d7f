"""What the model is told holds the part that matters, once."""

import json
import shlex
import sys

import pytest

from backtrail.problems import for_model, identity, parse
from backtrail.processes.progress import without_progress
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.messages import ToolCall, describe_call
from backtrail.protocol.plans import Choose
from backtrail.protocol.problems import Frame, Problem
from support.chats import offer
from support.harness import edit, run, until
from support.strict_server import call, say

MOCHA = """\
  1 failing

  1) cart
       loads:
     Cannot find module './prices.json'
Require stack:
- /shop/cart.test.js
- /shop/node_modules/mocha/lib/mocha.js
  Error: Cannot find module './prices.json'
  Require stack:
  - /shop/cart.test.js
      at Context.<anonymous> (cart.test.js:7:25)
"""


def test_a_message_that_mocha_prints_twice_is_told_once():
    (problem,) = parse(MOCHA)
    assert (problem.kind, problem.frames[-1].line) == ("Error", 7)
    assert problem.message.count("Cannot find") == 1 and "node_modules" not in problem.message


def test_one_message_in_many_places_does_not_crowd_out_another():
    same = [Problem("E", "No such name", (Frame("a.ts", line),)) for line in range(1, 60)]
    told = for_model(
        [*same, Problem("F", "Other\ndetail", (Frame("b.ts", 1),))], lambda _: None, 400
    )
    assert "detail" in told


@pytest.mark.parametrize(
    "message",
    ["Line too long ({} > 88)", "Line too long ({}/100)", "This line has a length of {}."],
)
def test_a_limit_that_is_passed_by_more_is_the_same_problem(message):
    before, after = (Problem("E", message.format(n), (Frame("a.py", 3),)) for n in (101, 112))
    assert identity(before) == identity(after)


async def test_a_match_far_into_a_line_is_shown(bench):
    bench.write("bundle.js", "a();" * 5_000 + "needle(7);" + "b();" * 5_000)
    await bench.open()
    await bench.model_does(call("search", pattern="needle"))
    result = bench.server.requests[-1]["messages"][-1]["content"]
    assert "a();needle(7);b();" in result and len(result) < 300


async def test_a_large_projects_map_names_the_files_of_its_code(bench):
    for number in range(100):
        bench.write(f"tests/test_number_{number}.py", "")
    bench.write("src/shop/cart.py", "")
    await bench.open()
    await bench.ask(say("Hello."))
    system = bench.server.requests[-1]["messages"][0]["content"]
    assert "src/shop/: cart.py\ntests/: 100 files" in system


@pytest.mark.parametrize(
    ("old", "number", "told"), [("1", 1, True), ("2 / 0", 1, True), ("1", 2, False)]
)
async def test_the_model_hears_that_the_chosen_option_failed_its_trial(bench, old, number, told):
    bench.write("a.py", f"x = {old}\n")
    await bench.open()
    options = ("Bad", ("a.py", old, "1 / 0")), ("Good", ("a.py", old, "2"))
    fork = await bench.ask(say(offer(*options)))
    check = Check(f"{shlex.quote(sys.executable)} -S a.py")
    await bench.project.forks.try_options(fork, [check], consent=True)
    await bench.do(Choose(bench.chat.id, number))
    result = bench.chat.branch[-1].body.text
    assert ("was tried" in result, "ZeroDivisionError" in result) == (told, told)


def test_many_passing_tests_are_left_out_but_no_failure_or_print():
    suite = "\n  cart\n    total\n" + "      ✔ adds\n" * 20
    output = f"{suite}{suite}      1) rounds\nprinted\n{suite}\n  60 passing\n  1 failing"
    lines = without_progress(output).split("\n")
    assert len(lines) < 12 and {"      1) rounds", "printed", "  60 passing"} <= set(lines)
    assert without_progress(suite) == suite


def test_an_edit_of_several_files_is_not_shown_as_of_one():
    arguments = {"path": "a.py", "more": [{"path": "a.py"}, {"path": "b.py"}, {"path": "b.py"}]}
    described = describe_call(ToolCall("1", "edit_file", json.dumps(arguments)))
    assert described == ("Edit", "a.py and 1 more")


async def test_a_commit_message_is_not_drafted_from_steps_that_changed_nothing(bench):
    await bench.open()
    await bench.model_does(edit("a.txt", "", "a\n"), run("echo idle"))
    bench.server.script(say("Add a"))
    steps = await bench.steps(commands=True)
    await bench.project.history.commit_message([step.id for step in steps], bench.model)
    assert len(steps) == 2 and "echo idle" not in str(bench.server.requests[-1]["messages"])


async def test_a_checks_problems_outlast_a_restart(bench):
    bench.write("a.txt", "")
    check = Check(f"{shlex.quote(sys.executable)} -S -c 1/0")
    await bench.open()
    await bench.project.checks.confirm(Setup((check,)))
    await bench.project.run_checks([check])
    await bench.close()
    await bench.open(servers="always")
    await until(lambda: bench.project.problems.posted(check))


def test_a_run_of_library_frames_keeps_the_one_that_threw():
    frames = [f"    at f{n} (node_modules/x/a.js:{n}:1)" for n in range(9)]
    own = "    at main (cart.js:1:1)"
    told = without_progress("\n".join([*frames, own])).split("\n")
    assert told == [frames[0], "[8 library frames left out]", own]
