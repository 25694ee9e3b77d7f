"""What the model is told holds the part that matters, once."""

import shlex
import sys

import pytest

from backtrail.problems import for_model, identity, parse
from backtrail.protocol.checks import Check
from backtrail.protocol.plans import Choose
from backtrail.protocol.problems import Frame, Problem
from support.chats import offer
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


@pytest.mark.parametrize(("number", "told"), [(1, True), (2, False)])
async def test_the_model_hears_that_the_chosen_option_failed_its_trial(bench, number, told):
    bench.write("a.py", "x = 1\n")
    await bench.open()
    options = ("Bad", ("a.py", "1", "1 / 0")), ("Good", ("a.py", "1", "2"))
    fork = await bench.ask(say(offer(*options)))
    check = Check(f"{shlex.quote(sys.executable)} -S a.py")
    await bench.project.forks.try_options(fork, [check], consent=True)
    await bench.do(Choose(bench.chat.id, number))
    result = bench.chat.branch[-1].body.text
    assert ("was tried" in result, "ZeroDivisionError" in result) == (told, told)
