"""Feed Backtrail's parsers damaged and pumped input, under caps on CPU time and memory.

    python tests/soak/fuzz.py --seconds 600 --seed 2
    python tests/soak/fuzz.py edits replay         # only these targets
    python tests/soak/fuzz.py --again FILE         # a saved input, with its traceback
    python tests/soak/fuzz.py --short              # for CI: a fixed number of inputs

An input is a tuple of bytes. Each target runs in a child process, so a crash or a loop in C ends
only that child. The first input of each distinct fault is saved.
"""

import argparse
import ast
import marshal
import math
import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from fuzz_inputs import mutated, pump
from fuzz_targets import TARGETS

ADDRESS_SPACE = 2_000_000_000
SECONDS_FOR_AN_INPUT, SECONDS_FOR_EACH_MB = 2, 15
PUMPED_SHARE, PUMPED_SIZES = 0.5, (2_000, 12_000, 100_000, 1_000_000)
SHORT_INPUTS = 100
forking = multiprocessing.get_context("fork")


class TooSlow(BaseException):
    """Not an Exception, which the code under test might catch."""


def too_slow(*_):
    raise TooSlow


def run_capped(check, case):
    seconds = SECONDS_FOR_AN_INPUT + SECONDS_FOR_EACH_MB * sum(map(len, case)) / 1e6
    # Python handles the timer's signal, and code in C may never let it. The kernel ends that.
    hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(time.process_time() + seconds + 5), hard))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        check(*case)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def cases(target, chance, sizes):
    """A pumped input grows while each byte costs more than before, and now and then regardless."""
    while True:
        case = target.seed(chance)
        if chance.random() > PUMPED_SHARE:
            yield mutated(case, chance)
            continue
        pumped, luck = pump(case, chance), chance.random()
        last_rate = 0
        for size in sizes:
            grown, started = pumped(size), time.process_time()
            if (yield grown) == "failed":
                break
            rate = (seconds := time.process_time() - started) / size
            steepens = not last_rate or (rate > 2 * last_rate and seconds > 0.003)
            if not steepens and luck > 100 / size:
                break
            last_rate = rate


def fault_of(error):
    """Its kind and the function that it came from, which alike inputs share."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if f"{os.sep}backtrail{os.sep}" in frame.filename]
    frame = (ours or frames)[-1]
    return f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.name.strip('<>')}"


def save(name, fault, case, options):
    options.save.mkdir(parents=True, exist_ok=True)
    file = options.save / f"{name}-{fault}.txt"
    file.write_text(repr((name, case)))
    print(f"  {fault} on {sum(map(len, case)):,} bytes: {file}", flush=True)


def fuzz(name, place, options, tried, faults):
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, too_slow)
    seen, verdict = set(), None
    with TARGETS[name](place) as target:
        sizes = PUMPED_SIZES[: 2 if options.short else None]
        stream = cases(target, random.Random(f"{options.seed} {name}"), sizes)
        end = time.process_time() + options.seconds / len(options.targets)
        while tried.value < SHORT_INPUTS if options.short else time.process_time() < end:
            case, verdict = stream.send(verdict), None
            (place / "current").write_bytes(marshal.dumps(case))
            tried.value += 1
            try:
                run_capped(target.check, case)
            except (Exception, TooSlow) as error:
                verdict = "failed"
                if (fault := fault_of(error)) not in seen:
                    seen.add(fault)
                    faults.value += 1
                    save(name, fault, case, options)


def faults_in(name, place, options):
    tried, faults = forking.RawValue("i"), forking.RawValue("i")
    child = forking.Process(target=fuzz, args=(name, place, options, tried, faults))
    child.start()
    child.join()
    if child.exitcode:
        faults.value += 1
        case = marshal.loads((place / "current").read_bytes()) if tried.value else ()
        save(name, f"exit{child.exitcode}", case, options)
    print(f"{name}: {tried.value:,} inputs, {faults.value} faults", flush=True)
    return faults.value


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=120, help="of CPU time, for all targets")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--save", type=Path, default=Path("build/fuzz"), metavar="FOLDER")
    parser.add_argument("--again", type=Path, metavar="FILE")
    options = parser.parse_args()
    options.targets = options.targets or list(TARGETS)
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()
        os.environ.update(BACKTRAIL_HOME=str(top / "home"), BACKTRAIL_LOCAL_SERVERS="")
        if options.again:
            name, case = ast.literal_eval(options.again.read_text())
            signal.signal(signal.SIGPROF, too_slow)
            with TARGETS[name](top) as target:
                return run_capped(target.check, case)
        places = [Path(tempfile.mkdtemp(dir=top)) for _ in options.targets]
        return bool(sum(map(faults_in, options.targets, places, [options] * len(places))))


if __name__ == "__main__":
    sys.exit(main())
