"""Export, and replay in another copy."""

import base64
import json
import os
import shutil

import pytest

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Conflicted, Replay, Undo
from backtrail.store.contents import name_of
from support.harness import edit, run
from support.timeline_bench import TimelineBench, lines

FILE = {"type": "file", "content": name_of(b"x")}
LARGE = bytes(1_000_000)


def export_of(*changes, **more):
    rounds = [[{"before": None, "after": FILE} | change for change in changes]]
    contents = {FILE["content"]: base64.b64encode(b"x").decode()}
    whole = {"backtrail_export": 1, "titles": ["One"], "rounds": rounds, "contents": contents}
    return json.dumps(whole | more)


@pytest.fixture
async def copy(bench, tmp_path):
    await bench.start({"a": lines(), "b": "some text\n", ".env": "TOKEN=first-s3cret\n"})
    copy = TimelineBench(shutil.copytree(bench.root, tmp_path.resolve() / "copy"), bench.server)
    await copy.open()
    yield copy
    await copy.close()


async def carry(bench, *ids):
    file = bench.root.with_name("steps.json")
    return Replay(str(file)), await bench.project.history.export(ids, file)


async def test_a_replay_reproduces_the_folder_as_one_step_that_can_be_undone(bench, copy):
    before = copy.snapshot()
    await bench.model_does(edit("a", "line 2;", "new"), run(r"mv b c; printf '\0' > d; mkdir e"))
    bench.write(os.fsdecode(b"caf\xe9"), "odd")
    bench.shell("chmod +x a; ln -s a link")
    await bench.caught_up()
    replay, _ = await carry(bench)

    step = await copy.do(replay)
    assert (copy.snapshot(), step.title) == (bench.snapshot(), "Replay 3 steps from steps.json")
    with pytest.raises(BacktrailError, match="already has those changes"):
        await copy.do(replay)
    await copy.do(Undo((step.id,)))
    assert copy.snapshot() == before


async def test_chosen_steps_merge_with_the_other_copys_edits(bench, copy):
    await bench.model_does(*(edit("a", f"line {n};", "new") for n in (10, 20, 30)))
    replay, _ = await carry(bench, 1, 3)
    copy.write("a", lines(l10="theirs", l90="theirs"))

    with pytest.raises(Conflicted):
        await copy.do(replay)
    await copy.do(replay, keep_mine=["a"])

    assert copy.read("a") == lines(l10="theirs", l30="new", l90="theirs")


async def test_secrets_stay_out_of_an_export(bench, copy):
    await bench.model_does(
        run("cp .env backup; echo TOKEN=second-s3cret > .env; echo k > id_rsa; echo x >> b")
    )

    replay, left_out = await carry(bench)

    exported = json.loads(bench.read("../steps.json"))
    assert left_out == [".env", "backup", "id_rsa"]
    assert "s3cret" not in str([exported, *map(base64.b64decode, exported["contents"].values())])
    assert (await copy.do(replay)).paths == ["b"]


BAD_FILES = {
    "empty": ("", "is not an export"),
    "binary": (b"\xff\0", "is not an export"),
    "cut short": (export_of({"path": "a"})[:-9], "is not an export"),
    "nested": ("[" * 100_000, "is not an export"),
    "newer": (export_of(backtrail_export=2), "is not an export"),
    "damaged": (export_of(contents={FILE["content"]: "AA=="}), "is damaged"),
    "no content": (export_of({"path": "a"}, contents={}), "content of a is missing"),
    "parent": (export_of({"path": "../a"}), "not a path inside"),
    "absolute": (export_of({"path": "/a"}), "not a path inside"),
    "null": (export_of({"path": "a\0"}), "not a path inside"),
    "deep": (export_of({"path": "a/" * 500_000 + "a"}), "folders deep"),
    "one content in many files": (
        export_of(
            *({"path": f"{n}", "after": FILE | {"content": name_of(LARGE)}} for n in range(2000)),
            contents={name_of(LARGE): base64.b64encode(LARGE).decode()},
        ),
        "would write over the limit",
    ),
    "hook": (export_of({"path": "d/.Git/hooks/x"}), "never writes"),
    "through a link": (export_of({"path": "out/a"}), "out is not a folder"),
    "through its own link": (
        export_of({"path": "l", "after": {"type": "link", "target": ".."}}, {"path": "l/a"}),
        "l is not a folder",
    ),
}


@pytest.mark.parametrize(("text", "message"), BAD_FILES.values(), ids=list(BAD_FILES))
async def test_a_bad_file_changes_nothing(bench, tmp_path, text, message):
    bench.shell("ln -s .. out")
    await bench.start({"../bad": text})

    with pytest.raises(BacktrailError, match=message):
        await bench.do(Replay(str(tmp_path / "bad")))

    assert (bench.snapshot(), bench.exists("../a")) == ({"out": ".."}, False)


async def test_a_file_that_cannot_be_read_or_written_is_explained(bench, tmp_path):
    await bench.open()
    await bench.person_runs("touch a; mkfifo ../pipe")

    for name, message in (("pipe", "not an ordinary file"), ("none", "cannot be read")):
        with pytest.raises(BacktrailError, match=message):
            await bench.do(Replay(str(tmp_path / name)))
    with pytest.raises(BacktrailError, match="cannot be written"):
        await bench.project.history.export([], tmp_path / "no/folder")
