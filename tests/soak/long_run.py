"""Work in the real window for a long time, and check that nothing piles up or is left behind.

    python tests/soak/long_run.py --minutes 30
    python tests/soak/long_run.py --minutes 3 --load 1    # as fast as it goes, to find a leak

One folder stays open throughout, since closing it would hide what it holds on to. A second window
opens and closes another. The person never leaves for another program. Linux only.
"""

import argparse
import asyncio
import itertools
import os
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import psutil
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication
from rig import PATIENCE, Worker, forget_requests, isolated, window_on

from backtrail.gui.app import run_with_qt
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.messages import Said
from backtrail.protocol.steps import StepFilter
from support.chats import offer, read, write
from support.cli import Shell
from support.harness import Folder, edit, run, until
from support.strict_server import call, say

ME = psutil.Process()
WARM_UP = 1 / 3  # of the rounds
# How far each figure may rise from the first third of the other rounds to their last third.
FLAT = {
    "memory MB": 12,
    "threads": 2,
    "descriptors": 2,
    "watches": 0,
    "children": 0,
    "zombies": 0,
    "Qt objects": 50,
    "temp files": 2,
}
MODULE = "".join(f"def f{n}(x: int) -> int:\n    return x + {n}\n\n\n" for n in range(60))
PROSE = (
    "## Findings\n\n"
    + "- `f1` adds **one**, as it should.\n" * 8
    + f"\n```python\n{MODULE[:400]}```"
)
CHECK = Check("grep -q VALUE value.py && ! grep -q wrong value.py")


class Day:
    """Each method is one thing that a person does, and checks that it had its effect."""

    def __init__(self, worker, shell, other):
        self.worker, self.shell, self.other, self.server = worker, shell, other, shell.server
        self.serials, self.long_chat = itertools.count(1), None

    def round(self):
        return (
            *(self.new_chat, self.edit, self.save, self.fork, self.undo, self.job),
            *(self.back_to_the_long_chat, self.look, self.edit, self.command, self.stop),
            *(self.compact, self.join, self.other_folder),
        )

    def next_value(self):
        return self.shell.read("value.py"), f"VALUE = {next(self.serials)}\n"

    async def new_chat(self):
        self.worker.does("New chat")
        await self.worker.rests()
        await self.look()
        self.long_chat = self.long_chat or self.worker.chat.chat.id

    async def back_to_the_long_chat(self):
        self.worker.chat.open(self.long_chat)
        await self.worker.rests()

    async def look(self):
        path = f"pkg/m{next(self.serials) % 40}.py"
        looks = say("Looking.", read(path), call("search", pattern="def f7"), thinking="Hm.")
        await self.worker.asks(looks, say(PROSE), text=f"Explain @{path}")

    async def edit(self):
        old, new = self.next_value()
        broken = new + "WRONG: int = 'text'\n"  # for the language server to find
        await self.worker.has_done(edit("value.py", old, broken), edit("value.py", broken, new))
        assert self.shell.read("value.py") == new
        assert "WRONG: int" in self.server.heard() and "invalid-assignment" in self.server.heard()

    async def save(self):
        serial = next(self.serials)
        self.shell.write(f"pkg/m{serial % 40}.py", f"{MODULE}SAVED = {serial}\n")
        await self.worker.project.catch_up()

    async def fork(self):
        old, new = self.next_value()
        options = ("Bad", ("value.py", old, f"{new}# wrong\n")), ("Good", ("value.py", old, new))
        await self.worker.asks(say(offer(*options)))
        cards = list(self.worker.transcript.forks.values())[-1].cards
        await until(lambda: [c.result.text()[:4] for c in cards] == ["Fail", "Pass"], PATIENCE)
        self.server.script(say("Chosen."))
        self.worker.does("Choose option 2")
        await self.worker.rests()
        assert self.shell.read("value.py") == new

    async def undo(self):
        await self.worker.has_done(write("scratch.py", f"N = {next(self.serials)}\n"))
        self.worker.does("Undo the model's last step")
        await self.worker.commits()
        assert not self.shell.exists("scratch.py")

    async def job(self):
        await self.worker.has_done(run("echo serving; sleep 600", background=True))
        await self.worker.clicks("Output", self.worker.chat.jobs)
        number = re.search(r"Job (\d+)", self.worker.text(self.worker.chat.jobs))[1]
        await self.worker.clicks(f"Stop job {number}")
        await until(self.worker.chat.jobs.isHidden)

    async def command(self):
        serial = next(self.serials)
        failing = run("python -c 'import value; value.missing'")
        await self.worker.has_done(run(f"seq 50000; echo {serial} > made.txt"), failing)
        assert self.shell.read("made.txt") == f"{serial}\n", self.server.heard()[-3_000:]

    async def stop(self):
        chat, hold = self.worker.chat, threading.Event()
        for turn in (say(PROSE, hold=hold), say(run("echo waiting; sleep 600"))):
            self.server.script(turn)
            chat.sending.send(Said("Take your time."))
            await until(lambda: chat.session.live.text or chat.session.live.output, PATIENCE)
            self.worker.does("Stop")
            await self.worker.rests()
        hold.set()
        await self.worker.asks(say("Very well."))

    async def compact(self):
        self.server.script(say("So far: values were changed and checked."))
        self.worker.does("Compact now")
        await self.worker.rests()
        assert not self.server.turns

    async def join(self):
        """One command of the terminal's in each round: starting them is most of its cost."""
        if next(self.serials) % 3:
            assert await asyncio.to_thread(self.shell.json, "log", "-n", 3)
            return
        old, new = self.next_value()
        await asyncio.to_thread(self.shell, *self.shell.task(edit("value.py", old, new)), "--yes")
        assert self.shell.read("value.py") == new

    async def other_folder(self):
        second = Worker(self.server, self.worker.window.windows.new())
        for _ in range(2):
            await second.opens(self.other.root)
            second.does("New chat")
            await second.rests()
            await second.has_done(write("note.py", f"N = {next(self.serials)}\n"))
            second.window.close_folder()
            await until(lambda: not second.workspace, PATIENCE)
        second.window.close()
        await until(lambda: len(self.worker.window.windows.all) == 1, PATIENCE)
        self.worker.window.activateWindow()


def sample(place):
    app, children = QApplication.instance(), ME.children(recursive=True)
    owners = app, *app.topLevelWidgets(), asyncio.get_running_loop()._owner
    leavings = [*(place / "tmp").rglob("*"), *place.glob("*/.backtrail-*")]
    return {
        "memory MB": round(ME.memory_info().rss / 1e6),
        "threads": ME.num_threads(),
        "descriptors": ME.num_fds(),
        "watches": watches(),
        "children": len(children),
        "zombies": sum(map(is_zombie, children)),
        "Qt objects": sum(1 + len(owner.findChildren(QObject)) for owner in owners),
        "temp files": len(leavings),
    }


def descriptors():
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # the listing's own
            yield link.name, os.readlink(link)


def watches():
    """watchdog keeps one inotify descriptor and two threads for the life of the process."""
    facts = (Path("/proc/self/fdinfo", n) for n, target in descriptors() if "inotify" in target)
    return sum(file.read_text().count("inotify wd:") for file in facts)


def is_zombie(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def show(name, figures):
    print(f"{name:>12}", *(f"{figure:>12}" for figure in figures), flush=True)


async def work(day, place, minutes, load):
    began, cpu, samples = time.monotonic(), sum(os.times()[:4]), []
    show("minute", FLAT)
    while time.monotonic() - began < 60 * minutes:
        for act in day.round():
            await act()
            await day.worker.rests()
            forget_requests(day.server)
            day.shell.started.clear()
            await asyncio.sleep(began + (sum(os.times()[:4]) - cpu) / load - time.monotonic())
        await asyncio.sleep(0.5)
        samples.append(sample(place))
        show(f"{(time.monotonic() - began) / 60:.1f}", samples[-1].values())
    share = (sum(os.times()[:4]) - cpu) / (time.monotonic() - began)
    steps = (await day.worker.project.history.find(StepFilter()))[-1].id
    print(f"{len(samples)} rounds, {steps:,} steps, {share:.0%} of a core")
    return samples


def rises(samples):
    warm = samples[int(len(samples) * WARM_UP) :]
    third = max(1, len(warm) // 3)
    for name, most in FLAT.items():
        early, late = (median(s[name] for s in part) for part in (warm[:third], warm[-third:]))
        print(f"{name}: {early:g} after the warm-up, {late:g} at the end")
        if late - early > most:
            yield f"{name} rose by {late - early:g}"


def leftovers(place):
    yield from (f"process {child.pid} {child.name()}" for child in ME.children(recursive=True))
    lasting = "MainThread", "backtrail_", "InotifyFD", "serve_forever"  # the last is the model's
    for thread in threading.enumerate():
        if not any(name in repr(thread) for name in lasting):
            yield f"thread {thread!r}"
    yield from (f"descriptor of {target}" for _, target in descriptors() if str(place) in target)
    yield from ["a watch"] * watches()
    for path in (*(place / "tmp").iterdir(), *place.glob("*/.backtrail-*")):
        yield f"file {path}"
    yield from (f"widget {each}" for each in QApplication.topLevelWidgets())


async def main(place, server, options, faults):
    shell, other = Shell(place / "shop", server), Folder(place / "other")
    for folder in (shell, other):
        for number in range(40):
            folder.write(f"pkg/m{number}.py", MODULE)
        folder.write("value.py", "VALUE = 0\n")
        folder.write(".gitignore", "__pycache__/\n")
        folder.commit_all()
    async with window_on(shell.root, server) as worker:
        await worker.project.checks.confirm(Setup((CHECK,)))
        samples = await work(Day(worker, shell, other), place, options.minutes, options.load)
    await asyncio.sleep(2)
    faults += [*rises(samples), *(f"left behind: {each}" for each in leftovers(place))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--load", type=float, default=0.3, help="the share of one core to use")
    options, faults = parser.parse_args(), []
    with isolated() as (place, server):
        run_with_qt(lambda: main(place, server, options, faults))
    sys.exit("\n".join(faults) or print("Flat, and nothing is left."))
