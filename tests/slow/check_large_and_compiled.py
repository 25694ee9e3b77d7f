"""What large Python projects and C builds need from checks, commands and the timeline."""

import asyncio
import threading

import pytest

from backtrail.agent.checks import checker, narrowing
from backtrail.agent.moves import turn_of
from backtrail.agent.running_commands import changed_files
from backtrail.edits.names import definitions
from backtrail.problems import parse
from backtrail.processes.progress import without_progress
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.messages import Checked, ToolCall, describe_call
from backtrail.protocol.steps import Change, Folder, Step
from support.chats import offer
from support.harness import edit, run, until
from support.strict_server import call, say

RUNNER = 'import argparse, django\nparser.add_argument("--parallel")\n'
VENV = {".venv/pyvenv.cfg": ""}
CONFIGURE = "cmake -B {0} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build {0} -j 3"


async def opened(bench, files):
    for path, content in files.items():
        bench.write(path, content)
    await bench.open()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({**VENV, "tests/runtests.py": RUNNER}, "python tests/runtests.py --parallel=1"),
        (
            {**VENV, "runtests.py": RUNNER, ".venv/lib/python3/site-packages/tblib/a.py": ""},
            "python runtests.py",
        ),
        (
            {"CMakeLists.txt": "include(CTest)", "Makefile": "test:", "out/CMakeCache.txt": ""},
            CONFIGURE.format("out") + " && ctest --test-dir out --output-on-failure",
        ),
        ({"CMakeLists.txt": "project(a)", "build/release.sh": ""}, CONFIGURE.format("build-cmake")),
        ({"CMakeLists.txt": "# enable_testing()", "Makefile": "test:"}, "make test"),
    ],
)
async def test_the_projects_own_way_to_test_is_detected(bench, monkeypatch, files, expected):
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    await opened(bench, files)
    assert [*map(str, (await bench.project.checks.detect()).checks)] == [expected]


async def test_scripts_beside_another_language_cover_only_the_web_part(bench):
    await opened(bench, {"go.mod": "", "package.json": '{"scripts": {"test": "jest"}}'})
    checks = (await bench.project.checks.detect()).checks
    paths = ["a.go", "ui/b.ts", "ui/b.ts.snap"]
    assert [narrowing.covered(check, paths) for check in checks] == [paths, paths[1:]]


@pytest.mark.parametrize(("joint", "apart"), [(" &&", False), (";", True), (" &", True)])
async def test_types_are_checked_apart_if_a_script_would_hide_their_errors(bench, joint, apart):
    package = f'{{"scripts": {{"lint": "tsc{joint} eslint ."}}}}'
    await opened(bench, {"package.json": package, "tsconfig.json": "", "node_modules/.bin/tsc": ""})
    assert (Check("tsc --noEmit") in (await bench.project.checks.detect()).checks) == apart


async def test_a_large_suite_is_narrowed_without_being_timed(bench, monkeypatch):
    monkeypatch.setattr(narrowing, "_MANY_TEST_FILES", 3)
    files = {
        "tests/runtests.py": RUNNER,
        "shop/utils/__init__.py": "",
        "shop/testing.py": "from shop.utils import text",
        "tests/a/tests.py": "from shop.utils import (\n    html,\n    text,\n)",
        "tests/b/tests.py": "from shop.utils.text import slug",
        "tests/c/tests.py": "from email.mime.text import MIMEText",
        "tests/d/test_text.py": "",
    }
    await opened(bench, files)
    check = Check("python tests/runtests.py --parallel 1")
    part = bench.project._workshop.checker.narrowed(check, ["shop/utils/text.py"])
    assert part.command == f"{check} a.tests b.tests d.test_text"

    await bench.project.run_checks([check])  # the script is broken, so this ends at once
    assert bench.project._workshop.checker.is_slow(check)


async def test_a_failed_check_runs_again_if_i_mend_it_meanwhile(bench):
    await opened(bench, {"a.txt": "1\n"})
    await bench.project.checks.confirm(Setup((Check("grep -q 1 a.txt || test -e mended"),)))
    hold = threading.Event()
    looks = say("Let me look.", call("list_files"), hold=hold)
    turn = asyncio.create_task(
        bench.ask(say(edit("a.txt", "1", "2")), say("Done."), looks, say("Yours mends it."))
    )
    await until(lambda: len(bench.server.requests) == 3)
    await bench.person_saves("mended", "x")
    hold.set()
    await turn
    assert turn_of(bench.chat.branch).checks[0].verdict == "passed"


async def test_options_do_not_each_run_a_suite_that_proves_slow(either_trial, bench, monkeypatch):
    monkeypatch.setattr(checker, "SLOW_SECONDS", 0.2)
    await opened(bench, {"cart.py": "0\n", "test_cart.py": "", "pytest": 'test "$1" || sleep 600'})
    fork = await bench.ask(say(offer(*((n, ("cart.py", "0", n)) for n in "12"))))
    await bench.project.forks.try_options(fork, [Check("sh pytest")], consent=True)
    trials = await bench.project.forks.trials(bench.chat, fork)
    assert [str(trial.runs[0]) for trial in trials] == ["passed, related tests only"] * 2


async def test_build_outputs_stay_out_of_the_timeline_and_sources_stay_in(bench):
    await opened(bench, {"lib/CMakeLists.txt": "", "a.c": "1\n"})
    build = "mkdir -p out/x; touch out/CMakeCache.txt out/x/y a.o lib/CMakeCache.txt lib/b.c"
    await bench.project.checks.confirm(Setup((Check("true", covers=("*.o", "out")),)))
    await bench.model_does(run(build), edit("a.c", "1", "2"))
    assert "lib/b.c" in bench.server.heard()
    assert not any(path.startswith("out/") for step in await bench.steps() for path in step.paths)
    assert not any(isinstance(m.body, Checked) and m.body.runs for m in bench.chat.branch)


def test_a_crowded_folder_hides_no_other_change():
    paths = [*(f"gen/{number}" for number in range(30)), "main.c"]
    step = Step("command", "", tuple(Change(path, None, Folder()) for path in paths))
    assert changed_files(step) == "\n[It changed 31 files: 30 in gen/, main.c]"


def test_progress_is_left_out_and_what_went_wrong_stays():
    progress = [f"[{n:3}%] Building C object {n}.o" for n in range(20)]
    rest = [progress[-1], "19.c:1:1: error: no", "[ 21%] Linking C executable a"]
    shown = without_progress("\n".join(progress[:-1] + rest))
    assert shown.split("\n") == ["[19 lines of progress left out]", *rest]


def test_a_finalisers_warning_is_no_problem():
    text = (
        "Exception ignored in: <function Pool.__del__ at 0x7f>\n"
        'Traceback (most recent call last):\n  File "pool.py", line 268, in __del__\n{}: unclosed\n'
    )
    assert [len(parse(text.format(kind))) for kind in ("ResourceWarning", "OSError")] == [0, 1]


def test_a_function_whose_type_is_in_a_macro_is_named():
    code = b"API(int) other(void);\nAPI(item *) total(int n)\n{\n    return 1;\n}\n"
    assert list(definitions(code)) == [(2, 0, "total")]


def test_a_lookup_is_described_by_its_name_or_else_its_file():
    calls = '{"path": "a.c", "name": "total"}', '{"path": "a.c"}', "[]"
    described = [describe_call(ToolCall("1", "look_up", each)) for each in calls]
    assert described == [("Look up", "total"), ("Look up", "a.c"), ("Look up", "")]
