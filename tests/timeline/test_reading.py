"""Filters, a file's history, labels and comparing."""

import pytest

from backtrail.protocol.events import StepAdded, StepsChanged
from backtrail.protocol.plans import Undo
from backtrail.protocol.steps import StepFilter
from support.harness import edit, run
from support.timeline_bench import lines


@pytest.fixture(autouse=True)
async def five_steps(bench):
    await bench.start({"src/a.txt": lines(), "src2/b.txt": "b\n"})
    await bench.model_does(edit("src/a.txt", "line 2;", "Discount"), run("true"))
    await bench.person_runs("mv src/a.txt c.txt")
    await bench.model_does(run("echo more >> src2/b.txt"))
    await bench.person_runs("echo end >> c.txt")


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ({}, [1, 3, 4, 5]),
        ({"commands": True, "author": "command"}, [2, 4]),
        ({"author": "human"}, [3, 5]),
        ({"path": "c.txt"}, [1, 3, 5]),
        ({"path": "src/"}, [1, 3]),
        ({"path": "c.txt", "author": "model"}, [1]),
        ({"text": "DISCOUNT"}, [1]),
        ({"text": "b.txt"}, [4]),
        ({"text": "line 50"}, []),
    ],
)
async def test_steps_are_found_by_author_file_and_text(bench, wanted, ids):
    assert [step.id for step in await bench.steps(**wanted)] == ids


async def test_steps_come_a_page_at_a_time(bench):
    for wanted in (StepFilter(), StepFilter(text="txt")):
        page = await bench.project.history.find(wanted, before=5, most=2)

        assert [step.id for step in page] == [3, 4]


async def test_a_label_lasts_and_is_searched(bench):
    await bench.project.history.label(3, " before the\ndemo ")
    await bench.reopen()

    assert [(s.id, s.label) for s in await bench.steps(text="demo")] == [(3, "before the demo")]


async def test_any_two_points_compare_either_way(bench):
    history = bench.project.history

    async def compared(*points):
        diffs = await history.diffs(await history.between(*points))
        return [(d.old_path, d.path, d.before.decode(), d.after.decode()) for d in diffs]

    assert await compared(0, 3) == [("src/a.txt", "c.txt", lines(), lines(l2="Discount"))]
    assert await compared(4, 3) == [("src2/b.txt", "src2/b.txt", "b\nmore\n", "b\n")]
    assert len(await compared(0)) == 2


async def test_doors_hear_of_each_step_and_of_each_undone_one(bench):
    await bench.do(Undo())

    assert [e.step.id for e in bench.events if isinstance(e, StepAdded)] == [1, 2, 3, 4, 5, 6]
    assert StepsChanged((4,)) in bench.events
