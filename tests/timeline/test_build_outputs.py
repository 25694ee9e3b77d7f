"""What is taken for a build's output, where no rule says so, must cost nobody a file."""

import pytest

from backtrail.protocol.plans import Undo
from support.harness import run
from support.timeline_bench import set_limits


async def test_folders_of_sources_are_not_taken_for_output(bench):
    folders = "notion.so", "part1.a", "src", "layout"
    caches = [f"{folder}/CMakeCache.txt" for folder in ("src", "layout", "cmake-build-debug")]
    await bench.start(dict.fromkeys([*caches, *(f"{f}/mine.c" for f in folders)], "1"))

    step = await bench.person_runs("for each in */; do echo 2 > $each/mine.c; done; touch a.o")

    assert step.paths == sorted(f"{folder}/mine.c" for folder in folders)


@pytest.mark.parametrize("name", ["vendor/libpay.a", "libpay.so.1"])
async def test_a_library_that_no_rule_ignores_is_kept_like_any_file(bench, name):
    set_limits(ignored_file_mb=0.001)
    await bench.start({name: "x" * 2000})
    await bench.model_does(run(f"rm {name}"))

    await bench.do(Undo())

    assert bench.read(name) == "x" * 2000
