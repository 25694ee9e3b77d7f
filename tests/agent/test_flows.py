"""Flows from plugins: nesting, questions, resuming, and code that changes meanwhile."""

import asyncio
import gc
import weakref

import pytest

from backtrail.agent import loop
from backtrail.agent.flows import playing
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Approval, Done, Effect, Ended, Fork, Paused
from backtrail.protocol.plans import Choose, Rewind, Switch, Undo
from support.flows import RELEASE, install
from support.strict_server import say


async def started(bench, words="a, b", source=RELEASE, checks=(), approve=True):
    install(source)
    await bench.open()
    if checks:
        await bench.project.checks.confirm(Setup(tuple(map(Check, checks))))
    bench.chat = await bench.project.requests.start_flow(None, "release", words)
    return await bench.advance(approve)


async def chooses(bench, option):
    await bench.do(Choose(bench.chat.id, option))
    return await bench.advance()


async def places(bench):
    """For each step, the flows that hold it."""
    history = bench.project.history
    return [[f.words for f in await history.flows_of(step)] for step in await bench.steps()]


async def test_a_flow_goes_on_in_the_middle_of_a_nested_loop(bench):
    assert (await started(bench, "rounds=2 a, b")).question == "Which colour for a?"
    await bench.reopen()
    assert (await chooses(bench, 2)).question == "Which colour for b?"
    await bench.reopen()
    await bench.project.requests.say(bench.chat, "mauve")
    assert await bench.advance() == Done()
    assert (bench.read("log"), bench.read("begun")) == ("a blue\nb mauve\nreleased\n", "3")
    assert await places(bench) == [[], *[["Paint", "Stamp"]] * 4, []]
    assert not bench.server.requests


async def test_a_nested_flow_is_undone_as_one(bench):
    await started(bench)
    await chooses(bench, 1)
    await chooses(bench, 1)
    paint, stamp = await bench.project.history.flows_of((await bench.steps())[1])
    assert (paint.files, stamp.files, len(paint.steps), len(stamp.steps)) == (3, 2, 4, 2)
    await bench.do(Undo(((await bench.steps())[-1].id,)))
    await bench.do(Undo(paint.steps))
    assert [file.name for file in bench.root.iterdir()] == ["begun"]


async def test_after_a_rewind_steps_lie_in_the_flow_that_made_them(bench):
    await started(bench, "a")
    await chooses(bench, 1)
    writing = [m for m in bench.chat.branch if isinstance(m.body, Effect) and m.body.group][1]
    await bench.do(Rewind(writing.id))
    assert await bench.advance() == Done()
    assert bench.read("log") == "a red\nreleased\n"
    assert (await places(bench))[-3:] == [["Paint", "Stamp"]] * 2 + [[]]


@pytest.mark.parametrize(
    ("changed", "told"),
    [
        (RELEASE.replace('"begun"', '"started"'), "no longer fits"),
        (RELEASE.replace("Which colour", "What shade"), "no longer fits"),
        (RELEASE.replace("yield from stamp(name, colour)", "1 / 0"), "ZeroDivisionError"),
        ("", "not installed"),
    ],
    ids=["another effect", "another question", "an error", "gone"],
)
async def test_changed_code_ends_the_flow_and_not_the_chat(bench, changed, told):
    await started(bench)
    install(changed)
    await bench.reopen()
    assert await chooses(bench, 1) == Done()
    assert isinstance(ended := bench.chat.branch[-1].body, Ended) and told in ended.trouble
    assert await bench.ask(say("Here.")) == Done() and not bench.exists("log")


async def test_a_waiting_flow_holds_no_memory(bench):
    assert isinstance(await started(bench), Fork)
    chat, bench.chat = weakref.ref(bench.chat), None
    gc.collect()
    assert chat() is None


@pytest.mark.parametrize(
    ("words", "cause"), [("", "missing a required argument: 'names'"), ("rounds=x a", "rounds")]
)
async def test_wrong_arguments_are_refused_before_a_chat_starts(bench, words, cause):
    with pytest.raises(BacktrailError, match=cause):
        await started(bench, words)
    assert not await bench.project.chats()


def release(*lines, parameters=""):
    head = "from pathlib import Path\nfrom backtrail.plugin import *\n@flow\n"
    return head + "\n    ".join((f"def release({parameters}):", *lines))


@pytest.mark.parametrize(
    "effect",
    ["Ask(3)", "Ask('x', 'nobody')", "Question('Go?', 'yes')", "Use('list_files', path=object())"],
)
async def test_a_wrong_effect_ends_the_flow_at_its_line(bench, effect):
    assert await started(bench, "", release(f"yield {effect}")) == Done()
    assert "release.py:5: TypeError" in bench.chat.branch[-1].body.trouble


async def test_paths_and_optional_lists_go_in_and_json_comes_out(bench):
    source = release(
        "used = yield Use('write_file', path=files[1], content='x')",
        "return used, float('nan')",
        parameters="files: list[Path] | None = None",
    )
    await started(bench, "a, b,", source)
    used, number = bench.chat.branch[-1].body.value
    assert bench.read("b") == "x" and used["ok"] and number is None


async def test_a_flow_whose_annotation_cannot_be_read_is_skipped(bench):
    with pytest.raises(BacktrailError, match="no flow"):
        await started(bench, "", release("yield Changes()", parameters="a: 'Gone'"))
    assert "release.py:3: An annotation" in bench.project.plugins.all[-1].problem


async def test_an_endless_flow_pauses_and_can_go_on(bench, monkeypatch):
    monkeypatch.setattr(playing, "MOST_EFFECTS", 3)
    assert isinstance(await started(bench, "", release("while True: yield Changes()")), Paused)
    await bench.project.requests.go_on(bench.chat)
    assert isinstance(await bench.advance(), Paused)
    assert sum(isinstance(each.body, Effect) for each in bench.chat.branch) == 6


async def test_a_secret_that_a_flow_knows_reaches_its_tool_and_no_model(bench, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", secret := "tok-9f8e7d6c5b4a39281706")
    source = release(
        f"yield Use('run_command', command='echo {secret} > out')",
        f"yield Question('Use {secret}?', ['Use {secret}'])",
    )
    await started(bench, "", source)
    await chooses(bench, 1)
    await bench.ask(say("Here."))
    assert bench.read("out") == f"{secret}\n"
    assert "echo" in bench.server.heard() and secret not in bench.server.heard()


async def test_checks_keep_their_report_and_run_again_after_a_question(bench):
    source = release(
        "first, second = (yield Checks()), (yield Checks())",
        "yield Question('Mend it by hand.', ['Done'])",
        "return bool(first.report) and first.report == second.report, (yield Checks()).passed",
    )
    await started(bench, "", source, checks=["test -f mended"])
    (bench.root / "mended").touch()
    await chooses(bench, 1)
    assert bench.chat.branch[-1].body.value == [True, True]


async def test_a_message_at_a_flows_approval_ends_the_flow_and_is_answered(bench):
    source = release(
        "yield Use('run_command', command='touch ran')",
        "yield Use('write_file', path='later', content='x')",
    )
    assert isinstance(await started(bench, "", source, approve=False), Approval)
    assert await bench.ask(say("Stopped."), text="No, stop.") == Done()
    assert "No, stop." in bench.server.heard() and not [*bench.root.iterdir()]


async def test_a_tool_takes_an_optional_list_of_paths(bench):
    tool = (
        "\n@tool(reads='{files}')\ndef found(files: list[Path] | None = None):\n 'x'\n return files"
    )
    await started(bench, "", release("return (yield Use('found', files=['a'])).text") + tool)
    assert str(bench.root / "a") in bench.chat.branch[-1].body.value


async def test_a_call_that_stop_came_before_is_made_on_going_on(bench, monkeypatch):
    async def stopped(*_):
        raise asyncio.CancelledError

    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(loop, "use_tool", stopped)
        await started(bench, "", release("yield Use('write_file', path='a', content='x')"))
    assert await bench.advance() == Done() and bench.read("a") == "x"


async def test_an_answer_is_changed_only_on_a_new_branch(bench):
    await started(bench, "a")
    await chooses(bench, 1)
    fork = next(message.id for message in bench.chat.branch if isinstance(message.body, Fork))
    with pytest.raises(BacktrailError, match="acted on that answer"):
        await bench.do(Switch(fork, 2))
    await bench.do(Rewind(fork))
    await chooses(bench, 2)
    assert bench.read("log") == "a blue\nreleased\n"
