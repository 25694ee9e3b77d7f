"""Nothing outlives Stop, a timeout or a kill of Backtrail, and nothing else is touched."""

import asyncio
import subprocess
import sys

import pytest

from backtrail.processes.commands import environment, filtered
from backtrail.processes.sandbox import end_leftovers
from support.harness import until

STUBBORN = """import os, signal, time
if os.fork():
    os._exit(0)
os.setsid()
signal.signal(signal.SIGTERM, signal.SIG_IGN)
open("ready", "w").close()
time.sleep(600)
"""
APP = """import asyncio, os, sys
from pathlib import Path
from backtrail.processes.commands import Command
from backtrail.processes.sandbox import Layout, Sandbox

async def run(confinement):
    await Command(sys.argv[1], Path.cwd(), dict(os.environ), confinement).run(600, len)

if sys.argv[2:]:
    with Sandbox(Path.cwd(), Path(sys.argv[2]), Layout).overlay({}) as trial:
        asyncio.run(run(trial))
asyncio.run(run(None))
"""


@pytest.fixture
def stubborn(place):
    """A command whose grandchild leaves its parent and session, and ignores SIGTERM."""
    place.write({"stubborn.py": STUBBORN})
    return f"python stubborn.py {place.tag}; sleep 600"


async def test_stop_ends_a_stubborn_grandchild_and_no_bystander(place, either, stubborn):
    running = asyncio.create_task(place.run(stubborn, either))
    await until((place.root / "ready").exists)

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        running.cancel()
        await asyncio.wait([running])

        assert running.cancelled() and not place.tagged()
        assert bystander.poll() is None


async def test_stop_is_polite_and_starts_no_next_command(place, either):
    place.write({"tool": "trap 'touch tidied; exit' TERM; touch ready; sleep 600 & wait"})
    running = asyncio.create_task(place.run("sh tool; touch next", either))
    await until((place.root / "ready").exists)

    running.cancel()
    await asyncio.wait([running])

    assert (place.root / "tidied").exists() and not (place.root / "next").exists()


async def test_a_timeout_ends_it(place, either):
    command = await place.run("sleep 600", either, seconds=0.1)

    assert command.status is None and "timeout of 0.1 s" in command.ending
    assert not command.running
    assert filtered("sleep 600", place.root, environment(place.root, ()), b"", 0.1, either) is None


async def test_the_next_launch_ends_what_a_kill_left(place, stubborn):
    with subprocess.Popen([sys.executable, "-c", APP, stubborn], cwd=place.root) as app:
        try:
            await until((place.root / "ready").exists)
            end_leftovers(place.private)
            assert place.tagged()  # its owner is alive
        finally:
            app.kill()

    end_leftovers(place.private)

    assert not place.tagged()


async def test_a_kill_ends_the_sandbox_at_once(place, overlay, stubborn):
    arguments = [sys.executable, "-c", APP, stubborn, str(place.private)]
    with subprocess.Popen(arguments, cwd=place.root) as app:
        try:
            await until(place.tagged)
        finally:
            app.kill()

    await until(lambda: not place.tagged())
    assert list(place.private.glob("scratch/*"))
    end_leftovers(place.private)
    assert not list(place.private.glob("scratch/*"))
