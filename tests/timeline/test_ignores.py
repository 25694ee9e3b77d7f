"""What the timeline covers."""

import pytest

from backtrail.protocol.plans import Undo
from support.harness import Folder, edit, run

PATHS = [
    *("a.log", "keep.log", "A.LOG", "x1", "#x", "!x", "sp ", "build/a", "build/keep", "doc/a.md"),
    *("doc/deep/a.md", "src/build", "src/a.log", "src/gen/a", "src/lib/gen/a", "é.txt"),
]
RULES = [
    {".gitignore": "*.log\n!keep.log\n"},
    {".gitignore": "build/\n!build/keep\n"},
    {".gitignore": "/build/*\n!build/keep\n/a.log\n"},
    {".gitignore": "*\n!*/\n!*.md\n"},
    {".gitignore": "doc/*.md\n**/gen\n"},
    {".gitignore": "doc/**\nsrc/**/gen/\n"},
    {".gitignore": "x[[:digit:]]\n\\#x\n\\!x\nsp\\ \n[\n\\\n!\né*\n"},
    {".gitignore": "\ufeff*.log\r\nbuild  \r\n"},
    {".gitignore": "*.log\n", "src/.gitignore": "!a.log\n/gen\n"},
    {".git/info/exclude": "*.log\ndoc\n", ".gitignore": "!keep.log\n"},
    {"../.gitignore": "/shop/src/gen\n*.md\n/a.log\n", ".gitignore": "!doc/a.md\n"},
]


@pytest.mark.parametrize("rules", RULES, ids=map(repr, RULES))
async def test_ignore_rules_agree_with_git(bench, rules):
    (Folder(bench.root.parent) if "../.gitignore" in rules else bench).git("init", "-q")
    await bench.start(rules)
    for path in PATHS:
        bench.write(path, path)

    listed = {path for step in await bench.caught_up() for path in step.paths}

    wanted = bench.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
    assert listed & set(PATHS) == set(wanted) & set(PATHS)


async def test_what_git_tracks_is_covered_in_spite_of_the_rules(bench):
    bench.shell("mkdir dist node_modules; touch dist/a node_modules/b")
    bench.commit_all()
    await bench.start({".gitignore": "dist/\n"})

    step = await bench.person_runs("echo 1 | tee dist/a dist/other node_modules/b")

    assert step.paths == ["dist/a", "node_modules/b"]


async def test_a_loose_ignored_file_is_kept_without_clutter(bench):
    await bench.start({".gitignore": ".env\n", ".env": "A=1\n"})
    bench.write(".env", "A=2\n")

    assert await bench.caught_up() == []
    (step,) = await bench.steps(path=".env")
    await bench.do(Undo((step.id,)))
    assert bench.read(".env") == "A=1\n"


async def test_changing_the_rules_creates_and_deletes_nothing(bench):
    await bench.start({".gitignore": "one/\n", "one/a": "1", "two/a": "1"})

    assert (await bench.person_runs("echo two/ > .gitignore")).paths == [".gitignore"]
    assert (await bench.person_runs("echo 2 | tee one/a two/a")).paths == ["one/a"]
    await bench.do(Undo((1,)))
    await bench.caught_up()
    assert (await bench.person_runs("echo 3 | tee one/a two/a")).paths == ["two/a"]


async def test_a_file_deleted_as_its_folder_becomes_ignored_comes_back(bench):
    await bench.start({"out/a": "a", "out/b": "b"})
    before = bench.snapshot()
    await bench.model_does(run("rm out/a; echo out/ > .gitignore"))

    await bench.do(Undo())

    assert bench.snapshot() == before


async def test_a_virtual_environment_is_ignored_only_while_it_is_one(bench):
    await bench.open()
    bench.shell("mkdir -p env/lib; touch env/pyvenv.cfg env/lib/a.py")
    assert await bench.caught_up() == []
    bench.shell("rm -r env")
    await bench.caught_up()

    assert (await bench.person_runs("mkdir env; touch env/mine.py")).paths == ["env/mine.py"]


async def test_a_folder_renamed_out_of_a_rule_is_watched(bench):
    await bench.start({".gitignore": "/a/gen\n", "a/gen/x": "1"})
    await bench.person_runs("mv a b")
    await bench.caught_up()

    assert (await bench.person_runs("echo 2 > b/gen/x")).paths == ["b/gen/x"]


async def test_the_models_edit_in_an_ignored_folder_is_undone_around_mine(bench):
    await bench.start({"node_modules/x.js": "one\n\ntwo\n"})
    await bench.model_does(edit("node_modules/x.js", "one", "1"))
    bench.write("node_modules/x.js", "1\n\nmine\n")

    await bench.do(Undo())

    assert bench.read("node_modules/x.js") == "one\n\nmine\n"
