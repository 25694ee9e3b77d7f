"""What the model and the person hear from a real language server."""

import pytest

from backtrail.agent import diagnosing
from backtrail.protocol.events import Diagnosed, ProblemsChanged
from backtrail.protocol.messages import Checked
from backtrail.protocol.plans import Undo
from support.harness import edit, run, until
from support.strict_server import say

CODE = "def total(n: int) -> int:\n    return n\n\n\nold_mistake\n"


@pytest.fixture(autouse=True)
def code(bench, monkeypatch):
    monkeypatch.setattr(diagnosing, "_MODEL_SECONDS", 60)  # however busy the machine
    bench.write("a.py", CODE)
    bench.write("ty.toml", "")


def last_said(bench):
    return bench.server.requests[-1]["messages"][-1]["content"]


async def test_the_model_hears_only_what_its_edit_brought(bench):
    await bench.open(servers="for the model")
    await bench.model_does(edit("a.py", "    return n\n", "    # moved\n    return missing\n"))
    assert "brought these new problems" in last_said(bench)
    assert "`missing`" in last_said(bench)
    assert "`old_mistake`" not in last_said(bench)


async def test_a_problem_that_the_same_reply_mends_is_not_reported(bench):
    await bench.open(servers="for the model")
    calls = edit("a.py", "return n", "return m"), edit("a.py", "(n: int)", "(m: int)")
    await bench.ask(say(*calls), say("Done."))
    assert "new problems" not in bench.server.heard()


async def test_a_checker_that_the_project_did_not_choose_gives_advice(bench):
    (bench.root / "ty.toml").unlink()
    await bench.open(servers="for the model")
    await bench.model_does(edit("a.py", "return n", "return missing"))
    assert "Advice only" in last_said(bench)
    bench.chat = await bench.project.requests.fix_errors(None)
    await bench.advance()
    assert len(bench.server.requests) == 2


async def test_no_answer_yet_is_not_no_problems(bench, monkeypatch):
    monkeypatch.setattr(diagnosing, "_MODEL_SECONDS", 0)
    await bench.open(servers="for the model")
    await bench.model_does(edit("a.py", "return n", "return missing"))
    assert "not known yet" in last_said(bench)


async def test_fix_errors_reaches_code_that_no_test_does(bench):
    await bench.open(servers="for the model")
    await bench.person_saves("b.py", "def broken(:\n    pass\n")
    bench.server.script(say(edit("b.py", "(:", "():")), say("Mended."))
    bench.chat = await bench.project.requests.fix_errors(None)
    await bench.advance()
    assert "def broken(:" in bench.server.heard(0)
    verdicts = [each.body for each in bench.chat.branch if isinstance(each.body, Checked)]
    assert verdicts[-1].runs[0].verdict == "passed"


@pytest.mark.parametrize("mend", ["save", "command", "undo"])
async def test_a_saves_problem_is_noticed_and_goes_however_it_is_mended(bench, mend):
    def listed():
        events = [event for event in bench.events if isinstance(event, ProblemsChanged)]
        return " ".join(problem.message for event in events[-1:] for problem in event.problems)

    await bench.open(servers="always")
    step = await bench.person_saves("a.py", CODE.replace("return n", "return missing"))
    (event,) = await until(lambda: [e for e in bench.events if isinstance(e, Diagnosed)])
    assert (event.step, [p.frames[-1].line for p in event.problems]) == (step.id, [2])
    await until(lambda: "missing" in listed())

    if mend == "save":
        bench.write("a.py", CODE)
    elif mend == "command":
        await bench.model_does(run("sed -i.bak s/missing/n/ a.py"))
    else:
        await bench.do(Undo((step.id,)))
    await until(lambda: "missing" not in listed())
    assert "old_mistake" in listed()


async def test_a_files_old_hints_are_not_listed_with_its_new_ones(bench):
    (bench.root / "ty.toml").unlink()
    await bench.open(servers="always")
    await bench.person_saves("a.py", CODE.replace("return n", "return missing"))
    await until(lambda: any(isinstance(event, ProblemsChanged) for event in bench.events))
    listed = next(event for event in bench.events if isinstance(event, ProblemsChanged))
    assert ["`missing`" in problem.message for problem in listed.problems] == [True]


async def test_a_hint_that_the_models_edit_brings_on_another_line_is_listed(bench):
    def listed():
        events = [event for event in bench.events if isinstance(event, ProblemsChanged)]
        return [p.frames[-1].line for event in events[-1:] for p in event.problems]

    (bench.root / "ty.toml").unlink()
    await bench.open(servers="always")
    await bench.model_does(edit("a.py", "(n: int)", "(m: int)"))
    await until(lambda: listed() == [2])
