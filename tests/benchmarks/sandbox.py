"""What the sandbox adds to a command: python tests/benchmarks/sandbox.py"""

import asyncio
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from backtrail.processes.commands import Command, environment
from backtrail.processes.sandbox import Layout, Sandbox


async def report(title, work):
    times = []
    for _ in range(30):
        began = time.perf_counter()
        await work()
        times.append(time.perf_counter() - began)
    print(f"{title:32}{statistics.median(times) * 1000:6.1f} ms")


async def measure(root, private):
    for folder in range(500):
        (root / str(folder)).mkdir(parents=True)
        for file in range(100):
            (root / f"{folder}/{file}.py").touch()
    ignored = []
    sandbox = Sandbox(root, private, lambda: Layout(ignored, [""]))

    async def run(confinement):
        command = Command("true", root, environment(root, ()), confinement)
        await command.run(60, print)
        assert command.status == 0, command.ending

    async def trial():
        with sandbox.overlay({f"{n}/0.py": (b"pass", 0o644) for n in range(10)}) as confinement:
            await run(confinement)

    with closing(sandbox):
        await report("unconfined", partial(run, None))
        await report("confined", lambda: run(sandbox.confine()))
        await report("trial of 10 files", trial)
        ignored += map(str, range(100))
        await report("confined, 100 read-only folders", lambda: run(sandbox.confine()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(measure(Path(name, "project"), Path(name, "private")))
