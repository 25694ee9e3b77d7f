"""The project's checks, around the model's edits."""

import shlex
import sys

import pytest

from backtrail.agent.checks import checker, verifying
from backtrail.protocol.checks import Check, Formatter, Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import ProblemsChanged
from backtrail.protocol.messages import Checked, Done, Fork
from backtrail.protocol.plans import Choose, Undo
from support.harness import edit, run, until
from support.strict_server import call, say

PYTHON = shlex.quote(sys.executable)
UNITTEST = Check(f"{PYTHON} -m unittest")


def suite(module, expression):
    return (
        f"import unittest\nimport {module}\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_{module}(self):\n        self.assertTrue({expression})\n"
    )


@pytest.fixture
async def shop(bench):
    bench.write("cart.py", "def total():\n    return 1\n")
    bench.write("tax.py", "RATE = 20\n")
    bench.write("test_cart.py", suite("cart", "cart.total() == 1"))
    bench.write("test_tax.py", suite("tax", "tax.RATE == 20"))
    await bench.open()
    await bench.project.checks.confirm(Setup((UNITTEST,)))
    return bench


def checked(bench, when="after"):
    bodies = [message.body for message in bench.chat.branch]
    return [r for b in bodies if isinstance(b, Checked) and b.when == when for r in b.runs]


async def test_a_failure_goes_back_to_the_model_with_its_code(shop):
    outcome = await shop.ask(
        say(edit("cart.py", "return 1", "return one")),
        say("Done."),
        say(edit("cart.py", "return one", "return 2 - 1")),
        say("Really done."),
    )
    assert outcome == Done()
    assert [run.verdict for run in checked(shop)] == ["failed", "passed"]
    told = shop.server.heard(2)
    assert "New since your edits" in told
    assert "NameError" in told
    assert "def total():" in told.rpartition("New since your edits")[2]


async def test_old_failures_are_told_apart_and_told_once(shop):
    shop.write("tax.py", "RATE = 19\n")
    await shop.ask(
        say(edit("cart.py", "return 1", "return 2")),
        say("Done."),
        say(edit("cart.py", "return 2", "return +1")),
        say("The tax test failed before."),
    )
    first, second = checked(shop)
    assert (str(first), first.is_regression) == ("failed: 1 new, 1 from before", True)
    assert (str(second), second.is_regression) == ("failed: 1 from before", False)
    new, _, old = shop.server.heard(2).rpartition("New since")[2].partition("Already failing")
    assert ("test_cart" in new, "test_tax" in new, "test_tax" in old) == (True, False, True)


async def test_the_rounds_are_bounded(shop):
    turns = [
        turn
        for n in range(1, verifying.MOST_ROUNDS + 2)
        for turn in (say(edit("cart.py", f"return {n}", f"return {n + 1}")), say("Done."))
    ]
    assert await shop.ask(*turns) == Done()
    assert [run.is_regression for run in checked(shop)] == [True] * (verifying.MOST_ROUNDS + 1)


async def test_nothing_runs_for_a_question_or_before_it_is_confirmed(shop):
    await shop.ask(say(call("read_file", path="cart.py")), say("It adds."))
    await shop.project.checks.confirm(Setup())
    await shop.model_does(edit("cart.py", "return 1", "return 2"))
    assert [step.author for step in await shop.steps(commands=True)] == ["model"]


async def test_the_last_run_serves_as_the_next_baseline_until_something_changes(shop):
    async def runs_for(old, new):
        before = len(await shop.steps(commands=True, author="command"))
        await shop.model_does(edit("cart.py", old, new))
        return len(await shop.steps(commands=True, author="command")) - before

    assert await runs_for("return 1", "return +1") == 2
    assert await runs_for("return +1", "return 1") == 1
    shop.write("tax.py", "RATE = 20  # percent\n")
    assert await runs_for("return 1", "return +1") == 2


@pytest.mark.parametrize("command", ["no-such-program", f"{PYTHON} -m no_such_module"])
async def test_a_check_without_its_environment_did_not_fail(shop, command):
    await shop.project.checks.confirm(Setup((Check(command),)))
    await shop.model_does(edit("cart.py", "return 1", "return 2"))
    assert [run.verdict for run in checked(shop)] == ["could not run"]


async def test_in_a_monorepo_only_the_checks_that_cover_the_change_run(bench):
    for path in ("api/a.txt", "web/b.txt", "shared/c.txt"):
        bench.write(path, "one\n")
    await bench.open()
    api, web = Check("test -f a.txt", "api"), Check("test -f b.txt", "web", ("web", "shared"))
    await bench.project.checks.confirm(Setup((api, web)))
    await bench.model_does(edit("api/a.txt", "one", "two"))
    await bench.model_does(edit("shared/c.txt", "one", "two"))
    assert [(run.check, run.verdict) for run in checked(bench)] == [
        (api, "passed"),
        (web, "passed"),
    ]
    with pytest.raises(BacktrailError, match="not a folder of this project"):
        await bench.project.checks.confirm(Setup((Check("true", ".."),)))


@pytest.mark.parametrize("runner", ["unittest", "pytest -q -p no:cacheprovider ."])
async def test_a_slow_suite_runs_the_tests_that_bear_on_the_change(shop, monkeypatch, runner):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    check = Check(f"{PYTHON} -m {runner}")
    shop.write("tax.py", "RATE = 0\n")
    shop.write("notes.txt", "one\n")
    await shop.project.checks.confirm(Setup((check,)))
    assert [run.verdict for run in await shop.project.run_checks([check])] == ["failed"]
    monkeypatch.setattr(checker, "SLOW_SECONDS", await shop.project.checks.seconds(check))

    await shop.model_does(edit("cart.py", "return 1", "return +1"))
    await shop.model_does(edit("notes.txt", "one", "two"))
    related, unrelated = checked(shop)
    assert (related.tests, str(related)) == (("test_cart.py",), "passed, related tests only")
    assert (unrelated.verdict, unrelated.partial) == ("could not run", True)


async def test_a_first_baseline_is_given_up_when_it_proves_slow(shop, monkeypatch):
    monkeypatch.setattr(checker, "SLOW_SECONDS", 0.2)
    await shop.project.checks.confirm(Setup((Check("grep -q two cart.py || sleep 600"),)))
    await shop.model_does(edit("cart.py", "return 1", "return 2  # two"))
    assert [run.verdict for run in checked(shop, "before") + checked(shop)] == [
        "could not run",
        "passed",
    ]


async def test_fix_errors_goes_on_until_green_and_stops_at_a_choice(shop):
    shop.write("cart.py", "def total(:\n    return uno\n")
    options = [
        {"title": new, "edits": [{"path": "cart.py", "old": "uno", "new": new}]} for new in "12"
    ]
    shop.server.script(
        say(edit("cart.py", "def total(:", "def total():")),
        say("Fixed the syntax."),
        say(call("offer_options", question="Which?", options=options)),
        say("Applied."),
    )
    shop.chat = await shop.project.requests.fix_errors(None)
    assert isinstance(await shop.advance(approve=False), Fork)
    assert "SyntaxError" in shop.server.heard(0)
    assert "NameError" in shop.server.heard(2)

    await shop.reopen()
    await shop.do(Choose(shop.chat.id, 1))
    assert await shop.advance(approve=False) == Done()
    assert [run.verdict for run in checked(shop)] == ["failed", "failed", "passed"]


async def test_fix_errors_asks_no_model_when_all_is_well(shop):
    shop.chat = await shop.project.requests.fix_errors(None)
    assert await shop.advance() == Done()
    assert (shop.server.requests, checked(shop)[0].verdict) == ([], "passed")
    await shop.ask(say("Hello."))


async def test_problems_are_listed_and_leave_the_list_when_fixed(shop):
    def listed():
        return [e.problems for e in shop.events if isinstance(e, ProblemsChanged)]

    shop.write("cart.py", "def total():\n    return uno\n")
    await shop.project.run_checks([UNITTEST])
    ((problem,),) = await until(listed)
    assert (problem.kind, problem.frames[-1].file) == ("NameError", "cart.py")
    shop.write("cart.py", "def total():\n    return 1\n")
    await shop.project.run_checks([UNITTEST])
    await until(lambda: listed()[-1] == ())


async def test_a_traceback_pasted_from_another_machine_comes_with_its_code(shop):
    pasted = (
        "Why?\nTraceback (most recent call last):\n"
        '  File "C:\\deploy\\shop\\tax.py", line 1, in <module>\nKeyError: 3\n'
    )
    await shop.ask(say("Because."), text=pasted)
    assert "RATE = 20" in shop.server.heard()


async def test_tests_for_a_fix_are_shown_to_fail_without_it(either_trial, shop):
    await shop.model_does(edit("cart.py", "    return 1\n", "    return 1\n\n\nFREE = 0\n"))
    shop.server.script(
        say(call("write_file", path="test_free.py", content=suite("cart", "cart"))),
        say("Written."),
        say(edit("test_free.py", "assertTrue(cart)", "assertTrue(cart.FREE == 0)")),
        say("Now it does."),
    )
    shop.chat = await shop.project.requests.write_tests(shop.chat, (await shop.steps())[0].id)
    assert await shop.advance(approve=False) == Done()

    assert "+FREE = 0" in shop.server.heard(2)
    assert "none of them fails with step" in shop.server.heard(4)
    assert [run.verdict for run in checked(shop, "without the fix")] == ["passed", "failed"]
    assert "FREE = 0" in shop.read("cart.py")
    assert not (await shop.steps())[0].undone


SPACING = Formatter(
    f'{PYTHON} -c \'import re, sys; print(re.sub(" *= *", " = ", sys.stdin.read()), end="")\'',
    covers=("*.py",),
)


async def test_the_formatter_runs_inside_the_step_and_only_on_what_was_edited(bench):
    bench.write("a.py", b"a=1\r\n\r\nb = 2\r\n")
    await bench.open()
    await bench.project.checks.confirm(Setup(formatters=(SPACING,)))
    step = await bench.model_does(edit("a.py", "b = 2", "b=3"))
    assert bench.read("a.py") == "a=1\r\n\r\nb = 3\r\n"
    assert "+b = 3" in bench.server.heard()
    assert await bench.steps(commands=True) == [step]
    await bench.do(Undo())
    assert bench.read("a.py") == "a=1\r\n\r\nb = 2\r\n"


@pytest.mark.parametrize("command", ["false", "true", "echo lost; exit 1", "no-such-formatter"])
async def test_a_failing_formatter_leaves_the_edit_as_it_was(bench, command):
    await bench.open()
    await bench.project.checks.confirm(Setup(formatters=(Formatter(command, covers=("*.py",)),)))
    await bench.model_does(call("write_file", path="a.py", content="a=1\n"))
    assert bench.read("a.py") == "a=1\n"


async def test_a_files_name_reaches_the_formatter_as_one_word(bench):
    await bench.open()
    formatter = Formatter("cat; echo {file}", covers=("*.py",))
    await bench.project.checks.confirm(Setup(formatters=(formatter,)))
    await bench.model_does(call("write_file", path="$(touch ran) x.py", content="a\n"))
    assert bench.read("$(touch ran) x.py") == "a\n$(touch ran) x.py\n"
    assert not bench.exists("ran")


async def test_a_commands_changes_are_checked_too(shop):
    await shop.ask(say(run("echo 'RATE = 0' > tax.py")), say("Done."), say("I see."))
    assert (checked(shop)[0].before, str(checked(shop)[0])) == (None, "1 failed")


async def test_old_tests_that_fail_without_a_fix_prove_nothing_of_new_ones(shop):
    shop.write("tax.py", "RATE = 0\n")
    await shop.project.checks.confirm(Setup())
    fix = await shop.model_does(edit("tax.py", "0", "20"))
    await shop.project.checks.confirm(Setup((UNITTEST,)))
    idle_test = "    def test_idle(self):\n        pass\n\n    def test_tax("
    shop.server.script(
        say(edit("test_tax.py", "    def test_tax(", idle_test)), say("Done."), say("Oh.")
    )
    shop.chat = await shop.project.requests.write_tests(shop.chat, fix.id)
    await shop.advance()
    assert "none of them fails with step" in shop.server.heard()


async def test_a_check_that_an_edit_keeps_from_running_goes_back_to_the_model(bench):
    bench.write("check.sh", "true\n")
    await bench.open()
    await bench.project.checks.confirm(Setup((Check("sh check.sh"),)))
    await bench.ask(say(edit("check.sh", "true", "no-such-tool")), say("Done."), say("Oh."))
    assert checked(bench)[0].is_regression
    assert "could not run" in bench.server.heard()


async def test_both_ends_of_a_shortened_secret_are_masked(bench):
    bench.write(".env", "TOKEN=zq81Kfj29DkeAAAABBBBCCCCi9OoAaSsDd4Ff\n")
    await bench.open()
    await bench.model_does(run("printf \"assert 'zq81K%s...%sSsDd4Ff' == 1\" fj29Dke i9OoAa"))
    assert "assert '[secret hidden]...[secret hidden]' == 1" in bench.server.heard()


async def test_a_model_that_goes_round_a_few_calls_is_paused(shop):
    reads = [say(call("read_file", path=path)) for path in ("cart.py", "tax.py")]
    assert "same few calls" in (await shop.ask(*reads * 12)).why


async def test_no_stale_bytecode_in_a_cache_elsewhere_outlives_an_undo(
    bench, monkeypatch, tmp_path
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(cache := tmp_path / "bytecode"))
    bench.write("lone.py", "X = 1\n")
    await bench.open()
    step = await bench.model_does(edit("lone.py", "1", "2"))
    await bench.model_does(run(f"{PYTHON} -c 'import lone'"))
    assert list(cache.rglob("lone.*.pyc"))
    await bench.do(Undo((step.id,)))
    assert not list(cache.rglob("lone.*.pyc"))


async def test_problems_that_are_not_listed_are_still_counted(bench):
    await bench.open()
    command = 'for n in $(seq 150); do echo "a.c:$n:1: error: wrong $n"; done; false'

    await bench.project.run_checks([Check(command)])

    heard = await until(lambda: [e for e in bench.events if isinstance(e, ProblemsChanged)])
    assert (len(heard[-1].problems), heard[-1].total) == (100, 150)
