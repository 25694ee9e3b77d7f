"""Time every feature through every interface, on a small input and on one ten times larger.

    python tests/benchmarks/features.py [--seed N] [--only NAME...] [--keep FOLDER] [--docs]

Each result is checked, and a wrong one ends the run. docs/performance.md has the method.
"""

import argparse
import asyncio
import compileall
import os
import pickle
import re
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1]))
from feature_parts import doors, inputs, table
from feature_parts.jobs import JOBS
from feature_parts.model import timed_model

import backtrail
from timeline import now

SCALES = {"Small": 1, "Large": 10}
DOORS = {
    "window": "Window",
    "cli": "CLI, alone",
    "joined": "CLI, joined",
    "api": "Python API",
    "server": "Server",
}
HEADLESS = {"cli": doors.Alone, "joined": doors.Joined, "api": doors.Api, "server": doors.Server}
MOST_RUNS, ENOUGH_MS = 5, 1_000  # for each figure; what is not timed counts too
PAGE = Path(__file__).parents[2] / "docs/performance.md"
IN_PAGE = re.compile(r"(?<=<!-- features.py -->\n).*?(?=<!-- end -->)", re.DOTALL)


def build(folder, scale, seed):
    kept = folder / "input.pickle"
    if not kept.exists():
        shutil.rmtree(folder, ignore_errors=True)
        kept.write_bytes(pickle.dumps(asyncio.run(inputs.build(inputs.Input(folder, scale), seed))))
    return pickle.loads(kept.read_bytes())


def measure(name, given, jobs):
    """The medians of the jobs that one interface offers."""
    figures = {}

    async def each_job(door):
        await door.open()
        try:
            for job in (job for job in jobs if getattr(door, job, None)):
                began, runs = now(), []
                while len(runs) < MOST_RUNS and now() - began < ENOUGH_MS:
                    runs.append(await JOBS[job][1](door, given))
                figures[job] = median(runs)
                print(f"{name} ×{given.scale} {job}: {figures[job]:.1f} ms", file=sys.stderr)
        except BaseException:
            (given.folder / "input.pickle").unlink()  # it may be left changed, so is not reused
            raise
        finally:
            await door.end()

    given.reset()
    with timed_model(given.home) as model:
        if name == "window":
            os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
            os.environ.pop("DBUS_SESSION_BUS_ADDRESS", None)  # no desktop notifications
            from feature_parts.on_screen import OnScreen

            from backtrail.gui.app import run_with_qt

            run_with_qt(lambda: each_job(OnScreen(given, model)))
        else:
            asyncio.run(each_job(HEADLESS[name](given, model)))
    return figures


def parse():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=1)
    text = f"features or interfaces: {', '.join([*JOBS, *DOORS])}"
    names = {"choices": [*JOBS, *DOORS], "metavar": "NAME"}
    parser.add_argument("--only", nargs="+", default=[], help=text, **names)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the inputs, to reuse")
    parser.add_argument("--docs", action="store_true", help="put the tables in the docs, too")
    options = parser.parse_args()
    if options.docs and options.only:
        parser.error("the docs hold every figure, so --docs cannot go with --only")
    return options


def main():
    options = parse()
    jobs = [job for job in JOBS if job in options.only] or list(JOBS)
    titles = {door: title for door, title in DOORS.items() if door in options.only} or DOORS
    figures = {job: {door: [] for door in titles} for job in jobs}
    compileall.compile_dir(backtrail.__path__[0], quiet=2)
    # A process for each measurement, so that none inherits another's caches or garbage.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(2, max_tasks_per_child=1) as pool,
    ):
        top = (options.keep or Path(scratch)).resolve() / f"seed{options.seed}"
        built = [pool.submit(build, top / size, n, options.seed) for size, n in SCALES.items()]
        for given in [each.result() for each in built]:
            for door in titles:
                for job, ms in pool.submit(measure, door, given, jobs).result().items():
                    figures[job][door].append(ms)
    parts = table.inputs_table(SCALES), table.figures_table(figures, titles)
    print(text := "\n\n".join([*parts, table.worst_ratios(figures, titles)]))
    if options.docs:
        PAGE.write_text(IN_PAGE.sub(lambda _: f"\n{text}\n\n", PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
