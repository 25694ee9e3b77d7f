"""Side requests about the timeline, and handing a conflict to the model."""

import json

import pytest

from backtrail.protocol.errors import BacktrailError, ModelError
from backtrail.protocol.messages import Fork
from backtrail.protocol.plans import Undo
from support.chats import offer
from support.harness import edit, run
from support.strict_server import say, token_limit

LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
async def mixed(bench):
    """The person's step: two hunks in one file, and a new file."""
    bench.write("a.txt", LINES)
    await bench.open()
    await bench.close()
    bench.write("a.txt", LINES.replace("line 1\n", "top\n").replace("line 28\n", "bottom\n"))
    bench.write("b.txt", "new\n")
    await bench.open()
    (step,) = await bench.steps()
    return step


async def test_a_summary_is_made_from_the_diff_and_starts_no_chat(bench, server, mixed):
    server.script(say("Two lines changed."), token_limit("Two li"))
    history = bench.project.history

    assert await history.summary([mixed.id], bench.model) == "Two lines changed."
    assert "+bottom" in server.heard() and await bench.project.chats() == []
    with pytest.raises(ModelError, match="no whole answer"):
        await history.summary([mixed.id], bench.model)


async def test_a_commit_message_is_drafted_with_or_without_a_model(bench, server, mixed):
    server.script(say("```\nName the ends\n\nFor clarity.\n```"))
    draft = bench.project.history.commit_message

    assert await draft([mixed.id], bench.model) == "Name the ends\n\nFor clarity."
    idle = await bench.model_does(run("true"))
    assert await draft([mixed.id, idle.id], None) == mixed.title


async def test_each_hunk_lands_in_one_part_and_a_part_is_undone_alone(bench, server, mixed):
    groups = [{"title": "Top", "hunks": [1, 1, 99]}, {"title": "Bottom", "hunks": ["2", 1]}]
    server.script(say(f"Here:\n```json\n{json.dumps(groups)}\n```"))

    parts = await bench.project.history.split(mixed.id, bench.model)

    assert [(part.title, len(part.hunks)) for part in parts] == [
        ("Top", 1),
        ("Bottom", 1),
        ("Other changes", 1),
    ]
    await bench.do(Undo((mixed.id,), parts[1].hunks))
    assert bench.read("a.txt") == LINES.replace("line 1\n", "top\n") and bench.exists("b.txt")


@pytest.mark.parametrize("answer", ["Sorry.", "[1]", '[{"title": "All", "hunks": [1, 2, 3]}]'])
async def test_an_answer_that_is_no_split_leaves_the_step_whole(bench, server, mixed, answer):
    server.script(say(answer))
    with pytest.raises(BacktrailError):
        await bench.project.history.split(mixed.id, bench.model)
    assert await bench.steps() == [mixed]


@pytest.fixture
async def conflict(bench):
    bench.write("a.txt", LINES)
    await bench.open()
    await bench.model_does(edit("a.txt", "line 5\n", "the model's\n"))
    bench.write("a.txt", bench.read("a.txt").replace("the model's", "mine"))
    return await bench.project.plan(Undo())


async def test_the_model_is_given_both_sides_of_a_conflict(bench, server, conflict):
    assert await bench.project.requests.hand_over(bench.chat, conflict) is bench.chat
    server.script(say(edit("a.txt", "mine\n", "line 5, mine\n")), say("Settled."))
    await bench.advance()

    assert "Now, at line 6:\n```\nmine\n```" in server.heard() and "```\nline 5\n" in server.heard()
    assert "line 5, mine\n" in bench.read("a.txt")


async def test_handing_over_leaves_an_open_fork_open(bench, conflict):
    await bench.ask(say(offer(("Yes",), ("No",))))

    assert await bench.project.requests.hand_over(bench.chat, conflict) is not bench.chat
    assert isinstance(bench.project.outcome(bench.chat), Fork)
