"""Time the timeline on a large project, through `Project`.

    python tests/benchmarks/timeline.py --files 50000 [--compare FOLDER]

FOLDER holds `make_project.py` and `shadow_git.py`. With it, the project is theirs, a shadow-git
checkpoint is timed in the same run, and the exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import importlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

from backtrail.project import Project
from backtrail.protocol.events import Indexing, StepAdded
from backtrail.protocol.plans import Undo
from backtrail.protocol.steps import StepFilter
from backtrail.timeline.hints import Hints

TARGETS = [  # a figure, what it is measured against, and the largest ratio allowed
    ("record_ms", "shadow_one_change_wall_ms", 0.1),
    ("undo_ms", "shadow_one_change_wall_ms", 0.1),
    ("first_index_ms", "shadow_first_wall_ms", 0.5),
    ("open_long_history_ms", "open_empty_history_ms", 1.5),
]


def make_plain_project(root, files):
    """A repository of Python files, 6 kB each on average and twenty to a folder."""
    rng = random.Random(1)
    for number in range(files):
        file = root / f"src/package{number // 1000}/part{number // 20}/module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        sums = (f"def f{n}(x):\n    return x + {rng.random()}\n\n" for n in range(number % 260))
        file.write_text("".join(sums))
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


def now():
    return 1000 * time.perf_counter()


@asynccontextmanager
async def opened(root, listen=lambda _: None, watch=True):
    project = await Project.open(root, listen, watch=watch)
    try:
        await project.indexed()
        yield project
    finally:
        await project.close()


async def first_index(root):
    shutil.rmtree(os.environ["BACKTRAIL_HOME"], ignore_errors=True)
    events, stalls = [], []

    async def tick():
        while True:
            asleep = now()
            await asyncio.sleep(0.005)
            stalls.append(now() - asleep - 5)

    ticking, began, cpu = asyncio.create_task(tick()), now(), time.process_time()
    async with opened(root, events.append):
        ticking.cancel()
        return {
            "first_index_ms": now() - began,
            "first_index_cpu_ms": 1000 * (time.process_time() - cpu),
            "progress_events": sum(isinstance(event, Indexing) for event in events),
            "longest_loop_stall_ms": max(stalls, default=0),
        }


async def opening(root):
    """As the window does it."""
    began = now()
    async with opened(root) as project:
        await project.history.find(StepFilter(commands=True), most=200)
        return now() - began


def save(file):
    with file.open("a") as opened_file:
        opened_file.write("changed = True\n")


async def record_and_undo(root, files):
    events, recording, undoing = asyncio.Queue(), [], []
    async with opened(root, events.put_nowait) as project:
        for file in files:
            before = file.read_bytes()
            while not events.empty():
                events.get_nowait()
            save(file)
            began = now()
            while not isinstance(event := await events.get(), StepAdded):
                pass
            recording.append(now() - began - 1000 * Hints.QUIET_SECONDS)
            began = now()
            await project.commit(await project.plan(Undo((event.step.id,))))
            undoing.append(now() - began)
            assert file.read_bytes() == before
    return {
        "record_ms": median(recording),
        "record_worst_ms": max(recording),
        "undo_ms": median(undoing),
        "undo_worst_ms": max(undoing),
    }


async def lengthen_history(root, files, steps):
    async with opened(root, watch=False) as project:
        for number in range(steps):
            save(file := files[number % len(files)])
            project._timeline.look(file.relative_to(root).as_posix())  # spares the burst wait
        assert len(await project.history.find(StepFilter())) >= steps


def medians(runs):
    return {name: median(run[name] for run in runs) for name in runs[0]}


async def measure(root, options):
    files, runs = sorted(root.glob("src/**/*.py")), range(options.runs)
    figures = medians([await first_index(root) for _ in runs])
    figures["open_empty_history_ms"] = median([await opening(root) for _ in range(7)])
    figures |= await record_and_undo(root, random.Random(1).sample(files, min(20, len(files))))
    await lengthen_history(root, files, options.steps)
    figures["open_long_history_ms"] = median([await opening(root) for _ in range(7)])
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--compare", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, figures = Path(scratch).resolve() / "project", {}
        os.environ.update(BACKTRAIL_HOME=f"{scratch}/home", BACKTRAIL_LOCAL_SERVERS="")
        if options.compare:
            sys.path.insert(0, str(options.compare))
            sys.dont_write_bytecode = True
            importlib.import_module("make_project").make_project(root, options.files)
        else:
            make_plain_project(root, options.files)
        time.sleep(1.1)  # both tools reread a file that is as new as their record of it
        figures["load_before"] = os.getloadavg()[0]
        if options.compare:
            shadow = importlib.import_module("shadow_git").measure
            theirs = medians([shadow(root, options.files) for _ in range(options.runs)])
            figures |= {f"shadow_{name}": value for name, value in theirs.items()}
        figures |= asyncio.run(measure(root, options))
        figures["load_after"] = os.getloadavg()[0]
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}, indent=2))
    missed = False
    for ours, theirs, most in TARGETS:
        if theirs in figures:
            ratio = figures[ours] / figures[theirs]
            missed |= ratio > most
            print(f"{ours} / {theirs} = {ratio:.3f} (at most {most})")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
