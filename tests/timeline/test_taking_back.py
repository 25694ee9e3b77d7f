"""Undo, redo, rewind and restore, and which steps are in effect afterwards."""

import pytest

from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.protocol.plans import Redo, Restore, Rewind, Stale, Undo
from backtrail.protocol.steps import Hunk
from support.harness import edit, run
from support.strict_server import say
from support.timeline_bench import lines

THREE_EDITS = [edit("a.txt", f"line {n};", "new") for n in (10, 20, 30)]


@pytest.fixture(autouse=True)
async def started(bench):
    await bench.start({"a.txt": lines(), "b.txt": "b\n"})


async def test_bare_undo_walks_backwards_past_my_saves_and_redo_forwards(bench):
    await bench.model_does(*THREE_EDITS[:2])
    await bench.person_writes("b.txt", "mine\n")
    seen = []

    for request in (Undo(), Undo(), Redo(), Redo()):
        await bench.do(request)
        seen.append((bench.read("a.txt"), {1, 2, 3} & set(await bench.undone())))

    one, both = lines(l10="new"), lines(l10="new", l20="new")
    assert seen == [(one, {2}), (lines(), {1, 2}), (one, {2}), (both, set())]
    assert bench.read("b.txt") == "mine\n"


async def test_a_plan_writes_nothing(bench):
    await bench.model_does(THREE_EDITS[0])

    plan = await bench.project.plan(Undo())
    (diff,) = await bench.project.history.diffs(plan.step.changes, plan.contents)

    assert (diff.after.decode(), bench.read("a.txt")) == (lines(), lines(l10="new"))
    assert len(await bench.steps()) == 1


async def test_a_group_is_undone_as_one(bench):
    await bench.model_does(THREE_EDITS[0])
    last = await bench.model_does(*THREE_EDITS[1:], run("rm b.txt"))

    undo = await bench.do(Undo(tuple(s.id for s in await bench.project.history.group(last))))

    assert (undo.title, undo.takes_back) == ("Undo: 3 steps", (2, 3, 4))
    assert (bench.read("a.txt"), bench.read("b.txt")) == (lines(l10="new"), "b\n")


async def test_a_step_is_in_effect_until_its_last_file_and_hunk_are_undone(bench):
    bench.write("b.txt", "changed\n")
    await bench.person_writes("a.txt", lines(l10="x", l50="y"))

    await bench.do(Undo((1,), (Hunk("a.txt", 2),)))
    assert (bench.read("a.txt"), await bench.undone()) == (lines(l10="x"), [])
    await bench.do(Undo((1,), (Hunk("b.txt"),)))
    assert (bench.read("b.txt"), await bench.undone()) == ("b\n", [])
    await bench.do(Undo((1,), (Hunk("a.txt", 1),)))
    assert (bench.read("a.txt"), await bench.undone()) == (lines(), [1])


async def test_a_folder_goes_with_the_only_file_that_it_was_made_for(bench):
    await bench.model_does(run("mkdir -p one/deep two; touch one/deep/a two/a two/b"))

    plan = await bench.project.plan(Undo((1,), (Hunk("one/deep/a"), Hunk("two/a"))))
    await bench.project.commit(plan)

    assert set(bench.snapshot()) == {"a.txt", "b.txt", "two", "two/b"}
    assert "still holds" not in " ".join(plan.notes)


async def test_the_parts_of_a_split_step_are_undone_one_by_one(bench):
    await bench.person_writes("a.txt", lines(l10="x", l50="y"))
    bench.server.script(say('[{"title": "Ex", "hunks": [1]}, {"title": "Why", "hunks": [2]}]'))
    parts = await bench.project.history.split(1, bench.model)

    undo = await bench.do(Undo((1,), parts[1].hunks))

    assert (undo.title, bench.read("a.txt")) == ("Undo: Why", lines(l10="x"))


async def test_a_file_left_out_stays_and_can_be_undone_later(bench):
    await bench.model_does(run("echo 1 > a.txt; echo 2 > b.txt"))

    await bench.do(Undo(), leave_out=["b.txt"])
    assert (bench.read("a.txt"), bench.read("b.txt")) == (lines(), "2\n")
    await bench.do(Undo((1,), (Hunk("b.txt"),)))
    assert bench.read("b.txt") == "b\n"


async def test_every_undo_can_be_undone(bench):
    step = await bench.model_does(THREE_EDITS[0])
    for depth in range(5):
        step = await bench.do(Undo((step.id,)))

        assert bench.read("a.txt") == (lines(l10="new") if depth % 2 else lines())
        assert await bench.undone() == list(range(1 + depth % 2, step.id, 2))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (Undo(), "No step of the model's"),
        (Undo((9,)), "There is no step 9"),
        (Undo((1,), (Hunk("a.txt"),)), "did not change a.txt"),
        (Undo((1,), (Hunk("b.txt", 2),)), "has 1 hunk"),
        (Redo(), "nothing to redo"),
        (Restore(1), "already as it was"),
        (Restore(-1), "There is no step"),
    ],
)
async def test_what_cannot_be_done_is_explained(bench, asked, message):
    await bench.person_writes("b.txt", "mine\n")

    with pytest.raises(BacktrailError, match=message):
        await bench.do(asked)


async def test_a_plan_is_refused_once_its_file_has_changed(bench):
    await bench.model_does(THREE_EDITS[0])
    plan = await bench.project.plan(Undo())
    bench.write("a.txt", "mine\n")

    with pytest.raises(Stale):
        await bench.project.commit(plan)

    assert bench.read("a.txt") == "mine\n"
    assert [step.author for step in await bench.steps()] == ["model", "human"]


async def test_a_plan_is_refused_once_its_step_is_undone(bench):
    await bench.model_does(THREE_EDITS[0])
    bench.write("a.txt", lines())
    plan = await bench.project.plan(Undo())
    await bench.project.commit(plan)

    with pytest.raises(Stale):
        await bench.project.commit(plan)


async def test_restore_asks_before_taking_my_changes_and_can_be_undone(bench):
    await bench.model_does(THREE_EDITS[0])
    then = bench.snapshot()
    await bench.model_does(run("mkdir d; mv a.txt d/; touch new"))
    await bench.person_writes("b.txt", "mine\n")
    now = bench.snapshot()

    with pytest.raises(NeedsConsent, match=r"your own changes to b\.txt"):
        await bench.do(Restore(1))
    await bench.do(Restore(1), confirmed=True)
    assert (bench.snapshot(), await bench.undone()) == (then, [2, 3])
    await bench.do(Redo())
    assert (bench.snapshot(), await bench.undone()) == (now, [4])


async def test_restore_asks_about_my_change_that_a_redo_brought_back(bench):
    await bench.person_writes("b.txt", "mine\n")
    undo = await bench.do(Undo((1,)))
    await bench.do(Redo())

    with pytest.raises(NeedsConsent, match=r"b\.txt"):
        await bench.do(Restore(undo.id))


async def test_restore_asks_about_my_change_that_an_undo_left_out(bench):
    await bench.person_runs("echo mine >> a.txt; echo mine >> b.txt")
    await bench.do(Undo((1,)), leave_out=["b.txt"])

    with pytest.raises(NeedsConsent, match=r"b\.txt"):
        await bench.do(Restore(0))


async def test_going_back_to_a_branch_leaves_undone_what_i_undid_on_it(bench):
    await bench.model_does(*THREE_EDITS)
    start, tip = bench.chat.branch[1].id, bench.chat.branch[-1].id
    await bench.do(Undo((2,)))

    await bench.do(Rewind(start))
    assert bench.read("a.txt") == lines()
    await bench.do(Rewind(tip))
    assert bench.read("a.txt") == lines(l10="new", l30="new")


async def test_a_rewind_crosses_renames_both_ways(bench):
    await bench.model_does(
        THREE_EDITS[0], run("mv a.txt c.txt"), edit("c.txt", "line 20;", "new"), run("mv c.txt d")
    )
    start, tip = bench.chat.branch[1].id, bench.chat.branch[-1].id
    await bench.person_writes("d", lines(l10="new", l20="new", l90="mine"))
    then = bench.snapshot()

    await bench.do(Rewind(start))
    assert (bench.read("a.txt"), len(bench.snapshot())) == (lines(l90="mine"), 2)
    await bench.do(Rewind(tip))
    assert bench.snapshot() == then


@pytest.mark.parametrize("asked", [Undo(), Undo((1,), (Hunk("a.txt", 1),)), Restore(0), Rewind(2)])
async def test_an_uncertain_change_is_named_and_confirmed(bench, long_commands, asked):
    await bench.model_does(run("echo more >> a.txt"))

    with pytest.raises(NeedsConsent, match=r"a\.txt changed during a long command"):
        await bench.do(asked)
    await bench.do(asked, confirmed=True)

    assert bench.read("a.txt") == lines()


async def test_a_plan_names_the_commands_whose_effects_lie_outside(bench):
    install = "mkdir -p node_modules/x; touch package.json"
    await bench.model_does(run(install), run("true migrate"))

    (note,) = (await bench.project.plan(Restore(0))).notes

    assert f"`{install}` and `true migrate`" in note
    assert "(node_modules)" in note


async def test_the_model_is_told_of_an_undo(bench):
    await bench.model_does(THREE_EDITS[0])
    undo = await bench.do(Undo())

    await bench.ask(say("I see."))

    assert undo.title in bench.server.heard()
    assert "+line 10;" in bench.server.heard()


async def test_alike_files_on_two_branches_are_not_taken_for_a_rename(bench):
    tips = {}
    for names in (["one"], ["two", "three"], ["four"]):
        await bench.model_does(*(edit(name, "", "the same text\n") for name in names))
        tips[bench.chat.branch[-1].id] = bench.snapshot()
        await bench.do(Rewind(2))

    for tip in [*tips, *tips]:
        step = await bench.do(Rewind(tip))

        assert bench.snapshot() == tips[tip]
        assert not any(change.renamed_from for change in step.changes)


async def test_a_rename_of_another_file_of_the_same_name_is_not_followed(bench):
    await bench.model_does(edit("c", "", "text\n"))
    undo = await bench.do(Undo())
    await bench.person_writes("c", "text\n")
    await bench.person_runs("mv c mine")
    await bench.do(Undo((undo.id,)))

    await bench.do(Undo())

    assert (bench.exists("c"), bench.exists("mine")) == (False, True)


async def test_a_file_is_followed_through_a_restore_of_several_renames(bench):
    await bench.model_does(THREE_EDITS[0], run("mv a.txt c"), run("mv c d"))
    await bench.do(Restore(1))
    bench.write("a.txt", lines(l10="new", l90="mine"))

    await bench.do(Undo())

    assert bench.read("a.txt") == lines(l90="mine")


async def test_redo_of_a_rewind_brings_the_chat_back_with_the_files(bench):
    await bench.model_does(edit("new.txt", "", "made\n"))
    whole = list(bench.chat.branch)
    await bench.do(Rewind(whole[1].id))
    await bench.do(Redo())
    assert (bench.chat.branch, bench.read("new.txt")) == (whole, "made\n")
