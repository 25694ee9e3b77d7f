"""Undoing a step that others have built on."""

import pytest

from backtrail.protocol.plans import Clash, Conflicted, Undo
from support.harness import edit, run
from support.timeline_bench import lines


@pytest.fixture
async def overlap(bench):
    await bench.start({"a.txt": lines(), "b.txt": "b\n"})
    bench.write("b.txt", "changed\n")
    await bench.person_writes("a.txt", lines(l10="x", l50="y"))
    await bench.person_writes("a.txt", lines(l10="mine", l50="y", l90="mine too"))


async def test_a_conflict_shows_both_sides_and_writes_no_file(bench, overlap):
    before, plan = bench.snapshot(), await bench.project.plan(Undo((1,)))

    with pytest.raises(Conflicted):
        await bench.project.commit(plan, confirmed=True)

    assert [(c.path, c.clashes) for c in plan.conflicts] == [
        ("a.txt", (Clash(10, "mine\n", "line 10;\n"),))
    ]
    assert bench.snapshot() == before


@pytest.mark.parametrize(("way", "line"), [("keep_mine", "mine"), ("take_back", "line 10;")])
async def test_settling_a_conflict_decides_only_the_overlap(bench, overlap, way, line):
    await bench.do(Undo((1,)), **{way: ["a.txt"]})

    assert (bench.read("a.txt"), bench.read("b.txt")) == (lines(l10=line, l90="mine too"), "b\n")


async def test_a_conflict_can_be_handed_to_the_model(bench, overlap):
    chat = await bench.project.requests.hand_over(None, await bench.project.plan(Undo((1,))))

    assert "mine" in chat.branch[-1].body.text
    assert "line 10;" in chat.branch[-1].body.text


async def test_a_change_to_the_next_line_is_no_conflict(bench):
    await bench.start({"a.txt": lines()})
    await bench.model_does(edit("a.txt", "line 10;", "new"))
    bench.write("a.txt", lines(l9="above", l10="new", l11="below"))

    await bench.do(Undo())

    assert bench.read("a.txt") == lines(l9="above", l11="below")


async def test_a_later_reformatting_is_no_conflict(bench):
    await bench.start({"a.py": "def f(a,b):\n  return g(a,1)\n"})
    await bench.model_does(edit("a.py", "g(a,1)", "g(a,2)"))
    bench.write("a.py", "def f(a, b):\n    return g(a, 2)\n")

    await bench.do(Undo())

    assert bench.read("a.py") == "def f(a, b):\n    return g(a, 1)\n"


async def test_later_renames_are_followed(bench):
    await bench.start({"src/a.txt": lines()})
    await bench.model_does(edit("src/a.txt", "line 10;", "new"))
    await bench.person_runs("mv src/a.txt src/b.txt; echo mine >> src/b.txt")
    await bench.person_runs("mv src lib")

    await bench.do(Undo())

    assert (bench.read("lib/b.txt"), bench.exists("src")) == (lines() + "mine\n", False)


async def test_my_edit_moves_back_with_a_renamed_file(bench):
    await bench.start({"a.txt": lines()})
    await bench.model_does(run("mv a.txt b.txt"))
    bench.write("b.txt", "all mine\n")

    await bench.do(Undo())

    assert (bench.read("a.txt"), bench.exists("b.txt")) == ("all mine\n", False)


@pytest.mark.parametrize(
    ("command", "mine", "path", "why"),
    [
        ("echo new > c", "echo mine >> c", "c", "it was changed since"),
        ("echo more >> a", "rm a", "a", "it was deleted since"),
        ("mv a c", "rm c", "a", "it was deleted since"),
        ("rm a", "echo mine > a", "a", "something else is there now"),
        ("mv a c", "echo mine > a", "a", "something else is there now"),
        (r"printf '\0x' > a", r"printf '\0y' > a", "a", "it was changed since"),
        ("rm d/b", "rmdir d; echo mine > d", "d/b", "d is not a folder now"),
        ("rm d/b", "rmdir d; ln -s .. d", "d/b", "d is not a folder now"),
        ("rm a; mkdir a", "echo mine > a/m", "a", "the folder still holds m"),
    ],
)
async def test_what_i_did_to_a_path_since_is_a_conflict(bench, command, mine, path, why):
    await bench.start({"a": "some text\n", "d/b": "b\n"})
    await bench.model_does(run(command))
    bench.shell(mine)
    before = bench.snapshot()

    plan = await bench.project.plan(Undo())
    await bench.do(Undo(), keep_mine=[path])

    assert [(conflict.path, conflict.why) for conflict in plan.conflicts] == [(path, why)]
    assert bench.snapshot() == before


async def test_a_folder_that_holds_my_file_stays_and_is_named(bench):
    await bench.open()
    await bench.model_does(edit("new/a.py", "", "a\n"))
    bench.write("new/mine.py", "mine\n")

    plan = await bench.project.plan(Undo())
    await bench.project.commit(plan)

    assert set(bench.snapshot()) == {"new", "new/mine.py"}
    assert plan.notes == ("Not covered: new, as the folder still holds mine.py.",)
