"""Kill Backtrail at random moments, starve it, and check that no change is lost or half applied.

    python tests/soak/soak.py --kills 1000 --seed 1
    python tests/soak/soak.py --short        # for CI

The seed fixes the work and the delays; where exactly a kill lands is up to the scheduler.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import openai.resources.chat  # noqa: F401  (loaded once here, and not in every child)
from faults import FAULTS
from workload import Ledger, Person, check, check_history, generation, is_whole, lay_out

from backtrail.timeline import disk, watcher
from support.harness import until
from support.strict_server import StrictServer
from support.timeline_bench import TimelineBench, snapshot

KILLS_FOR_EACH_PROJECT = 20
LONGEST_LIFE = 0.3  # seconds
forking = multiprocessing.get_context("fork")


@contextmanager
def bench_in(place):
    """Its model server ends with it, since a fork must not happen while a thread runs."""
    with StrictServer() as server:
        os.environ.update(server.environment("openai-compatible"))
        os.environ["BACKTRAIL_HOME"] = str(place / "home")
        yield TimelineBench(place / "work/project", server)


async def work_until_killed(place, seed, pipe):
    # A new process would draw its own prefix, by which the next one knows what it left behind.
    disk.OUR_SCRATCH = watcher.OUR_SCRATCH = f".backtrail-{os.getpid():08x}-"
    with bench_in(place) as bench:
        rng = random.Random(seed)
        person = Person(bench, rng, lambda *entry: pipe.send(entry), place)
        await bench.open()
        while True:
            await (person.chat() if rng.random() < 0.2 else person.change_generation())


def kill_once(place, rng, ledger, tally):
    entries, pipe = forking.Pipe(duplex=False)
    work = partial(work_until_killed, place, rng.random(), pipe)
    child = forking.Process(target=lambda: asyncio.run(work()))
    child.start()
    pipe.close()
    time.sleep(LONGEST_LIFE * rng.random() ** 1.5)  # opening and recovery get their share
    child.kill()
    child.join()
    assert child.exitcode == -signal.SIGKILL, "it failed by itself"
    ledger.applying = False
    with entries, suppress(EOFError):
        while True:
            ledger.note(*entries.recv())
    tally["kills"] += 1
    if ledger.applying:
        tally["inside an apply"] += 1
        files = {p: s for p, s in snapshot(place / "work/project/set").items() if "trail-" not in p}
        tally["with its files half written"] += files not in map(generation, ledger.generations)


def kills_in_one_project(place, rng, count, tally):
    ledger = Ledger()
    lay_out(place / "work/project")
    for left in reversed(range(count)):
        kill_once(place, rng, ledger, tally)
        with bench_in(place) as bench:
            if rng.random() < 0.3:
                Person(bench, rng, ledger.note, place).save("notes.txt")
            if not left or rng.random() < 0.7:  # else the next child recovers, and may die at it
                asyncio.run(check(bench, ledger))
            if not left:
                asyncio.run(check_history(bench))
    tally["applies"] += ledger.applies


async def work_under(fault, place, scratch, rng, rounds):
    ledger = Ledger()
    lay_out(place / "work/project")
    with bench_in(place) as bench:
        person = Person(bench, rng, ledger.note, scratch, partial(fault.during, bench))
        await bench.open()
        done = 0
        while done < rounds or not ledger.applies or (fault.refuses and not ledger.refusals):
            done += 1
            assert done < rounds + 100, "the fault stopped everything, or nothing"
            await person.change_generation()
            assert is_whole(bench.root)
        if fault.noticed:
            await bench.caught_up()
            fault.hide(bench, partial(person.save, "notes.txt"))
            await until(partial(bench.steps, path="notes.txt"), seconds=60)
        await bench.close()
        await check(bench, ledger)
        await check_history(bench)
    name = type(fault).__name__ + (f" ({fault.how})" if fault.how else "")
    print(f"{name}: {ledger.applies} applies, {ledger.refusals} refused whole", flush=True)


def suffer(kind, scratch, seed, rounds):
    place, rng = scratch / "place", random.Random(seed)
    place.mkdir()
    fault = kind(place, rng)  # before any thread starts
    asyncio.run(work_under(fault, place, scratch, rng, rounds))


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="backtrail-soak-") as name:
        yield Path(name).resolve()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, help="1000 by default")
    parser.add_argument("--rounds", type=int, help="of work under each fault; 100 by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="60 kills and 10 rounds")
    options = parser.parse_args()
    kills = (60 if options.short else 1000) if options.kills is None else options.kills
    rounds = (10 if options.short else 100) if options.rounds is None else options.rounds
    os.umask(0o022)
    rng, tally = random.Random(options.seed), Counter()
    while left := kills - tally["kills"]:
        with scratch_folder() as place:
            kills_in_one_project(place, rng, min(left, KILLS_FOR_EACH_PROJECT), tally)
    print(", ".join(f"{count} {what}" for what, count in tally.items()), flush=True)
    for kind in FAULTS:
        with scratch_folder() as scratch:
            child = forking.Process(target=suffer, args=(kind, scratch, rng.random(), rounds))
            child.start()
            child.join()
        if child.exitcode:
            sys.exit(f"{kind.__name__} failed with seed {options.seed}.")
    print("No change was lost or half applied.")


if __name__ == "__main__":
    main()
