"""Options are tried before they are chosen, a choice is never final, and a break has a culprit."""

import asyncio
import os
import shlex
import sys

import pytest

from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.events import Activity, Tried
from backtrail.protocol.messages import Checked, Fork
from backtrail.protocol.plans import Choose, Conflicted, Redo, Rewind, Switch, Undo
from backtrail.protocol.steps import Step
from support.chats import offer
from support.harness import edit, until
from support.strict_server import call, say

CHECK = Check(f"{shlex.quote(sys.executable)} -m unittest")
CART = "A = 0\n\n\nB = 1\n\n\nC = 0\n\n\nNOTE = 0\n"
SUITE = "import unittest\nimport cart\n\n\nclass Test(unittest.TestCase):\n" + "".join(
    f"    def test_{name}(self):\n        self.assertEqual(cart.{name}, 1)\n" for name in "ABC"
)
FORK = offer(
    ("Wrong", ("cart.py", "A = 0\n\n\nB = 1", "A = 1\n\n\nB = 0"), ("cart.py", "C = 0", "C = 1")),
    ("Right", ("cart.py", "A = 0", "A = 1"), ("cart.py", "C = 0", "C = 1"), ("new.py", "", "x\n")),
)


@pytest.fixture
async def fork(bench, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    bench.write("cart.py", CART)
    bench.write("test_cart.py", SUITE)
    await bench.open()
    return await bench.ask(say(FORK))


async def tried(bench, fork, check=CHECK):
    await bench.project.forks.try_options(fork, [check], consent=True)
    return await bench.project.forks.trials(bench.chat, fork)


def files_of(root):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in root.glob("*.py")}


async def test_each_option_gets_its_own_verdict_and_leaves_no_trace(either_trial, bench, fork):
    before = files_of(bench.root)
    wrong, right = await tried(bench, fork)
    assert (wrong.verdict, str(wrong)) == ("failed", "fails: fixes 2, breaks 1")
    assert (right.verdict, str(right)) == ("passed", "passes: fixes 2")
    assert "test_B" in wrong.problems[0].test
    assert (bench.read("cart.py"), bench.exists("new.py")) == (CART, False)
    assert await bench.steps(commands=True) == []
    if either_trial == "in an overlay":
        assert files_of(bench.root) == before
        assert sorted(os.listdir(bench.root)) == ["cart.py", "test_cart.py"]

    await bench.reopen()
    assert await bench.project.forks.trials(bench.chat, fork) == [wrong, right]


async def test_an_edit_outdates_the_verdicts_and_merges_with_the_choice(either_trial, bench, fork):
    await tried(bench, fork)
    bench.write("cart.py", CART.replace("NOTE = 0", "NOTE = undefined"))
    stale = await bench.project.forks.trials(bench.chat, fork)
    assert [(trial.out_of_date, trial.verdict) for trial in stale] == [(True, "untried")] * 2
    assert [trial.verdict for trial in await tried(bench, fork)] == ["failed", "failed"]
    await bench.do(Choose(bench.chat.id, 2))
    assert bench.read("cart.py") == CART.replace("= 0", "= 1").replace(
        "NOTE = 1", "NOTE = undefined"
    )


async def test_an_option_that_overlaps_my_edit_says_so(either_trial, bench, fork):
    bench.write("cart.py", CART.replace("A = 0", "A = 7"))
    assert [str(t) for t in await tried(bench, fork)] == ["conflicts with a later change"] * 2


async def test_a_trial_in_the_real_folder_needs_consent(bench, fork):
    with pytest.raises(NeedsConsent, match="changes the real folder"):
        await bench.project.forks.try_options(fork, [CHECK])


async def test_a_check_without_its_environment_gives_no_verdict(either_trial, bench, fork):
    found = await tried(bench, fork, Check("no-such-program"))
    assert [trial.verdict for trial in found] == ["untried"] * 2
    assert str(found[0]).startswith("could not run")


ENDLESS = Check("grep -q 'A = 0' cart.py || sleep 600")


async def trying(bench, fork):
    task = asyncio.create_task(bench.project.forks.try_options(fork, [ENDLESS], consent=True))
    await until(lambda: any(isinstance(event, Tried) for event in bench.events))
    if await bench.project.forks.need_consent():
        await until(lambda: "A = 1" in bench.read("cart.py"))
    return task


async def test_i_can_choose_without_waiting(either_trial, bench, fork):
    task = await trying(bench, fork)
    await bench.do(Choose(bench.chat.id, 2))
    await task
    assert bench.read("cart.py") == CART.replace("A = 0", "A = 1").replace("C = 0", "C = 1")
    assert [step.title for step in await bench.steps()] == ["Right"]


async def test_a_save_stops_a_trial_in_the_real_folder_and_is_kept(bench, fork):
    task = await trying(bench, fork)
    bench.write("test_cart.py", SUITE + "# mine\n")
    with pytest.raises(BacktrailError, match=r"test_cart\.py changed during a trial"):
        await task
    assert (bench.read("cart.py"), bench.read("test_cart.py")) == (CART, SUITE + "# mine\n")
    assert [step.author for step in await bench.steps()] == ["human"]


async def test_a_checks_own_report_voids_no_verdict(either_trial, bench, fork):
    trials = await tried(bench, fork, Check(f"echo $$ >> report.txt; {CHECK.command}"))
    assert [trial.verdict for trial in trials] == ["failed", "passed"]


async def test_a_change_to_ignored_settings_outdates_verdicts(either_trial, bench, fork):
    await bench.person_saves(".gitignore", ".env\n")
    await tried(bench, fork)
    bench.write(".env", "MODE=2\n")
    assert all(t.out_of_date for t in await bench.project.forks.trials(bench.chat, fork))


async def test_an_option_that_keeps_the_tests_from_running_fixes_none(either_trial, bench, fork):
    broken = offer(("Typo", ("cart.py", "A = 0", "A = one")), ("Leave it",))
    trial, _ = await tried(bench, await bench.ask(say(broken)))
    assert str(trial) == "fails: breaks 1"


async def test_a_trial_that_a_crash_broke_off_is_put_back_on_opening(bench, fork):
    timeline = bench.project._timeline
    draft = Step("human", "Trial", fork.options[1].changes, "trial", quiet=True)
    await asyncio.to_thread(lambda: timeline.commit(timeline.apply(draft)))
    assert bench.exists("new.py")
    await bench.reopen()
    await until(lambda: not bench.exists("new.py"))
    assert bench.read("cart.py") == CART


async def test_the_trials_baseline_tells_old_failures_after_the_choice(sandboxed, bench, fork):
    await bench.project.checks.confirm(Setup((CHECK,)))
    await tried(bench, fork)
    await bench.do(Choose(bench.chat.id, 1))
    bench.server.script(say("Done."), say("I see."))
    await bench.advance()
    last = [m.body for m in bench.chat.branch if isinstance(m.body, Checked)][-1].runs[0]
    assert (last.before, str(last)) == ("failed", "failed: 1 new")


async def test_a_language_server_foresees_an_options_problems(bench):
    bench.write("a.py", "x = 1\n")
    await bench.open(servers="for the model")
    fork = await bench.ask(
        say(offer(("Bad", ("a.py", "1", "missing")), ("Good", ("a.py", "1", "2"))))
    )

    async def foreseen():  # a cold server may miss the first try
        await bench.project.forks.try_options(fork, [])
        return (await bench.project.forks.trials(bench.chat, fork))[0].foreseen

    assert "missing" in (await until(foreseen, 60))[0].message
    assert not (await bench.project.forks.trials(bench.chat, fork))[1].foreseen


@pytest.fixture
async def ten_steps_on(bench, fork):
    """Option 1 taken, then steps of the model's and one of mine. Gives the fork's message."""
    message = bench.chat.branch[-1].id
    await bench.do(Choose(bench.chat.id, 1))
    bench.server.script(*(say(call("write_file", path=f"{n}.txt", content="x")) for n in range(10)))
    bench.server.script(say("Done."))
    await bench.advance()
    await bench.person_saves("cart.py", bench.read("cart.py").replace("NOTE = 0", "NOTE = 9"))
    return message


def values(bench):
    return [line[-1] for line in bench.read("cart.py").split("\n") if line]


async def test_switching_keeps_later_steps_and_my_edit_and_can_be_reversed(
    bench, fork, ten_steps_on
):
    for option, expected in ((2, "1119"), (1, "1019"), (2, "1119")):
        await bench.do(Switch(ten_steps_on, option))
        assert (values(bench), bench.exists("new.py")) == (list(expected), option == 2)
        assert await bench.project.forks.chosen(bench.chat, fork) == option
    assert bench.exists("9.txt")
    with pytest.raises(BacktrailError, match="the one in effect"):
        await bench.do(Switch(ten_steps_on, 2))

    await bench.ask(say("Noted."))
    assert "Switch to: Right" in bench.server.heard()
    await bench.do(Redo())
    assert (values(bench), await bench.project.forks.chosen(bench.chat, fork)) == (list("1019"), 1)


async def test_a_switch_that_overlaps_later_work_writes_nothing(bench, ten_steps_on):
    await bench.model_does(edit("cart.py", "B = 0", "B = 5"))
    with pytest.raises(Conflicted):
        await bench.do(Switch(ten_steps_on, 2))
    assert (values(bench), bench.exists("new.py")) == (list("1519"), False)


async def test_going_on_from_the_fork_leaves_the_later_steps_on_their_branch(bench, ten_steps_on):
    await bench.do(Switch(ten_steps_on, 2))
    old_tip = bench.chat.branch[-1].id
    await bench.do(Rewind(ten_steps_on))
    assert (values(bench), bench.exists("0.txt"), bench.exists("new.py")) == (
        list("0109"),
        False,
        False,
    )
    assert isinstance(bench.project.outcome(bench.chat), Fork)
    await bench.do(Choose(bench.chat.id, 1))

    await bench.do(Rewind(old_tip))
    assert (values(bench), bench.exists("0.txt"), bench.exists("new.py")) == (
        list("1119"),
        True,
        True,
    )
    await bench.do(Switch(ten_steps_on, 1))
    assert (values(bench), bench.exists("new.py")) == (list("1019"), False)


async def test_alternatives_are_asked_for_with_the_steps_diff(bench):
    bench.write("cart.py", CART)
    await bench.open()
    step = await bench.model_does(edit("cart.py", "NOTE = 0", "NOTE = 5"))
    bench.server.script(say(FORK))
    bench.chat = await bench.project.requests.alternatives(bench.chat, step.id)
    assert isinstance(await bench.advance(), Fork)
    assert "+NOTE = 5" in bench.server.requests[-1]["messages"][-1]["content"]


async def test_bisect_names_my_edit_among_sixty_steps_in_seven_runs(either_trial, bench):
    bench.write("rate.txt", "good\n")
    await bench.open(watch=False)
    for n in range(60):
        bench.write("rate.txt" if n == 37 else f"{n % 7}.txt", f"{n}\n")
        await asyncio.to_thread(
            bench.project._timeline.look, "rate.txt" if n == 37 else f"{n % 7}.txt"
        )
    before = {file: file.read_bytes() for file in bench.root.iterdir()}

    step = await bench.project.bisect(Check("grep -q good rate.txt"), consent=True)

    assert (step.id, step.author, step.paths) == (38, "human", ["rate.txt"])
    await until(lambda: bench.events[-1] == Activity(0, ""))
    assert sum(isinstance(event, Activity) and bool(event.text) for event in bench.events) <= 7
    assert {file: file.read_bytes() for file in bench.root.iterdir()} == before
    await bench.do(Undo((step.id,)))
    with pytest.raises(BacktrailError, match="passes"):
        await bench.project.bisect(Check("grep -q good rate.txt"), consent=True)


async def test_bisect_tells_a_new_failure_from_one_that_was_always_there(either_trial, bench):
    bench.write("cart.py", CART)
    bench.write("test_cart.py", SUITE)
    await bench.open()
    await bench.model_does(edit("cart.py", "NOTE = 0", "NOTE = 1"))
    with pytest.raises(BacktrailError, match="already failed before the first step"):
        await bench.project.bisect(CHECK, consent=True)
    culprit = await bench.model_does(edit("cart.py", "B = 1", "B = 2"))
    await bench.model_does(edit("cart.py", "NOTE = 1", "NOTE = 2"))
    assert (await bench.project.bisect(CHECK, consent=True)).id == culprit.id


async def bisect_after(bench, *scripts):
    bench.write("check.sh", "true\n")
    await bench.open()
    for number, script in enumerate(scripts, 1):
        await bench.person_saves("check.sh", f"{script} # {number}\n")
    return await bench.project.bisect(Check("sh check.sh"), consent=True)


async def test_bisect_goes_round_steps_at_which_the_check_cannot_run(bench):
    assert (await bisect_after(bench, "false", "false", "absent", *["false"] * 4)).id == 1


async def test_bisect_gives_a_range_where_it_cannot_tell(bench):
    with pytest.raises(BacktrailError, match="one of steps 2 to 4"):
        await bisect_after(bench, "true", "absent", "absent", "false")


async def test_bisect_passes_over_a_break_that_was_taken_back(bench):
    await bisect_after(bench, "false")
    await bench.person_saves("other.txt", "x\n")
    await bench.do(Undo((1,)))
    await bench.person_saves("check.sh", "exit 1\n")
    last = (await bench.steps())[-1]
    assert (await bench.project.bisect(Check("sh check.sh"), consent=True)).id == last.id


async def test_bisect_finds_a_break_after_a_mend(bench):
    bench.write("check.sh", "false\n")
    await bench.open()
    for number, script in enumerate(["false"] * 5 + ["true", "false", "false"], 1):
        await bench.person_saves("check.sh", f"{script} # {number}\n")
    assert (await bench.project.bisect(Check("sh check.sh"), consent=True)).id == 7


async def test_bisect_begins_where_the_check_last_passed(bench):
    check = Check("sh check.sh")
    await bisect_after(bench, "false", "false", "false")
    await bench.person_saves("check.sh", "true\n")
    await bench.project.run_checks([check])
    await bench.person_saves("check.sh", "exit 1\n")
    culprit = (await bench.steps())[-1]
    await bench.person_saves("other.txt", "x\n")
    assert (await bench.project.bisect(check, consent=True)).id == culprit.id
