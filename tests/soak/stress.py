"""Put the window and the command line under strain, check the outcome, and print what it cost.

    python tests/soak/stress.py             # every case, each in a process of its own
    python tests/soak/stress.py npm flood   # those whose names hold one of these words

It needs Linux, bubblewrap, make, cc and npm, and no network. A stall is the processor time of the
longest turn of the window's event loop.
"""

import asyncio
import ctypes
import hashlib
import os
import random
import re
import resource
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import strains
from PySide6.QtCore import QTimer
from rig import PATIENCE, isolated, window_on

from backtrail.gui.app import run_with_qt
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.messages import Said
from backtrail.protocol.plans import Undo
from backtrail.protocol.steps import File, StepFilter
from support.cli import Shell
from support.harness import edit, run, until
from support.strict_server import call, say
from support.timeline_bench import snapshot, store_file

LONGEST_STALL_MS, MOST_MEMORY_MB = 500, 400
ROUNDS = 60


class Stalls:
    def __init__(self):
        self.longest_ms, self._last = 0, time.thread_time()
        self._timer = QTimer(interval=10)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        last, self._last = self._last, time.thread_time()
        self.longest_ms = max(self.longest_ms, round(1000 * (self._last - last)))


def files_of(root, without):
    found = snapshot(root, (".git", "__pycache__", *without)).items()
    return {p: hashlib.sha256(each[0]).hexdigest() for p, each in found if isinstance(each, tuple)}


async def under_the_watcher(strain, who, has_rule, shell):
    command, output = strain(shell, shell.root.parent)
    shell.write(".gitignore", f"/{output}/\n" * has_rule + "*.log\n")
    shell.commit_all("Rules") if output else (shell.root / ".gitignore").unlink()
    skipped = [output] if has_rule or output != "build" else []  # packages need no rule
    before = files_of(shell.root, skipped)
    async with window_on(shell.root, shell.server) as worker:
        stalls, began = Stalls(), time.monotonic()
        if who == "model":
            await worker.has_done(run(command, access=[] if output else ["git"]))
            assert "[Exit status 0]" in shell.server.heard(), shell.server.heard()[-2000:]
        else:
            options = {"shell": True, "cwd": shell.root, "check": True, "capture_output": True}
            await asyncio.to_thread(subprocess.run, command, **options)
        await asyncio.sleep(1)  # the watcher's own doing, with no sweep to make up for it
        await worker.project.catch_up()
        await worker.rests()
        seconds = time.monotonic() - began
        steps = await worker.project.history.find(StepFilter())
        recorded = dict(before)
        for change in (change for step in steps for change in step.changes):
            assert recorded.pop(change.path, None) == getattr(change.before, "content", None)
            if isinstance(change.after, File):
                recorded[change.path] = change.after.content
        on_disk = await asyncio.to_thread(files_of, shell.root, skipped)
        assert recorded == on_disk, sorted(recorded.items() ^ on_disk.items())[:5]
        assert len(steps) <= (1 if who == "model" or not output else 2 + seconds / 2), len(steps)
        assert {step.author for step in steps} <= {"command" if who == "model" else "human"}
        began = time.monotonic()
        if on_disk != before:
            worker.workspace.commands.propose(Undo(tuple(step.id for step in steps)))
            await worker.commits()
        undo_seconds = time.monotonic() - began
        assert await asyncio.to_thread(files_of, shell.root, skipped) == before
    titles = [step.title[:40] for step in steps]
    return stalls, f"{seconds:.1f} s, undo {undo_seconds:.1f} s, {titles}"


async def on_one_file(shell):
    """Each chat adds lines above a mark of its own, and the person adds them at the top."""
    marks = "first", "second"
    shell.write("shared.txt", "".join(f"<{mark}>\n" for mark in marks))
    file, typed, has_ended = shell.root / "shared.txt", [], threading.Event()
    sent = {"first": 0, "second": 0}

    def reply(body):
        said = next(each["content"] for each in body["messages"] if each["role"] == "user")
        mark = re.match(r"You are (first|second)", said)[1]
        results = [each["content"] for each in body["messages"] if each["role"] == "tool"]
        if results and not results[-1].startswith("Done"):
            refused.append(results[-1])
            sent[mark] -= 1
        if sent[mark] == ROUNDS:
            return say("Done.")
        sent[mark] += 1
        return say(edit("shared.txt", f"<{mark}>", f"{mark} {sent[mark]}\n<{mark}>"))

    def person():
        """The editor swaps its text in, and so sees and puts back what it would have lost."""
        draft = shell.root.parent / "draft"
        while not has_ended.wait(random.uniform(0, 0.1)):
            typed.append(f"person {len(typed) + 1}")
            missing = typed[-1:]
            while missing:
                seen = file.read_text().splitlines()
                lines = [*(line for line in missing if line not in seen), *seen]
                draft.write_text("".join(f"{line}\n" for line in lines))
                exchange(draft, file)
                missing = set(draft.read_text().splitlines()) - set(lines)

    refused = []
    shell.server.script(*[reply] * 20 * ROUNDS)
    async with window_on(shell.root, shell.server) as worker:
        stalls, typing = Stalls(), asyncio.create_task(asyncio.to_thread(person))
        try:
            for mark in sent:
                worker.chat.display(None)
                worker.chat.sending.send(Said(f"You are {mark}"))
                await until(lambda: worker.chat.chat, PATIENCE)
            await worker.rests()
        finally:
            has_ended.set()
            await typing
        await worker.project.catch_up()
        steps = await worker.project.history.find(StepFilter())
    wanted = {f"{mark} {n + 1}" for mark in sent for n in range(ROUNDS)} | set(typed)
    lines = [line for line in file.read_text().splitlines() if line[0] != "<"]
    assert sorted(lines) == sorted(wanted), (sent, set(refused), sorted(set(lines) ^ wanted)[-9:])
    assert sum(step.author == "model" for step in steps) == 2 * ROUNDS
    return (
        stalls,
        f"{2 * ROUNDS} edits, {len(typed)} saves, {len(refused)} edits refused",
    )


def exchange(one, other):
    """Swap two files at once, so that the test's own editor has no race to lose lines in."""
    assert ctypes.CDLL(None).renameat2(-100, bytes(one), -100, bytes(other), 2) == 0


async def flood(door, shell):
    shell.write("a.txt", "0\n")
    server, stalls, times = shell.server, None, {}

    def from_the_terminal(command):
        done = shell(*shell.task(run(command)), "--yes", errors="replace")
        assert len(done.stdout + done.stderr) < 5_000_000

    async def each_kind(act):
        for kind, command in strains.FLOODS.items():
            began = time.monotonic()
            await act(command)
            times[kind] = round(time.monotonic() - began, 1)
            assert len(server.heard()) < 100_000, (kind, len(server.heard()))
            assert server.heard().count("\ufffd") < 1_000, kind
            assert door == "check" or "characters left out" in server.heard(), kind

    if door == "terminal":
        await each_kind(partial(asyncio.to_thread, from_the_terminal))
    else:
        async with window_on(shell.root, server) as worker:

            async def in_the_window(command):
                worker.chat.display(None)
                await worker.has_done(run(command), call("command_output", number=len(times) + 1))

            async def as_a_check(command):
                worker.chat.display(None)
                check = Check(f"grep -q broken a.txt || exit 0; {command}; exit 1")
                await worker.project.checks.confirm(Setup((check,)))
                edits = edit("a.txt", "0", "broken"), edit("a.txt", "broken", "0")
                await worker.asks(*(turn for each in edits for turn in (say(each), say("Done."))))

            joined = partial(asyncio.to_thread, from_the_terminal)
            stalls = Stalls()
            await each_kind({"window": in_the_window, "check": as_a_check, "joined": joined}[door])
            assert unnamed_bytes() < 400e6
    stored = store_file().stat().st_size / 1e6
    assert stored < 5
    return stalls, f"store {stored:.1f} MB, seconds {times}"


def unnamed_bytes():
    links = list(Path("/proc/self/fd").iterdir())
    return sum(link.stat().st_size for link in links if "(deleted)" in os.path.realpath(link))


CASES = {
    f"{strain.__name__} by the {who}{', ignored' * has_rule}": partial(
        under_the_watcher, strain, who, has_rule
    )
    for strain in (strains.make, strains.pip, strains.npm, strains.checkout)
    for has_rule in (False, True)[: 1 if strain is strains.checkout else 2]
    for who in ("person", "model")
}
CASES["three on one file"] = on_one_file
for _door in ("window", "terminal", "joined", "check"):
    CASES[f"flood, {_door}"] = partial(flood, _door)


async def one_case(name, shell):
    began = time.monotonic()
    stalls, words = await CASES[name](shell)
    whose = resource.RUSAGE_SELF if stalls else resource.RUSAGE_CHILDREN
    peak, stall = resource.getrusage(whose).ru_maxrss // 1000, stalls.longest_ms if stalls else 0
    print(f"{name:30}{time.monotonic() - began:5.0f} s{peak:5} MB{stall:5} ms stall  {words}")
    assert stall < LONGEST_STALL_MS and peak < MOST_MEMORY_MB


if __name__ == "__main__":
    if sys.argv[1:2] == ["--case"]:
        with isolated() as (place, server):
            run_with_qt(lambda: one_case(sys.argv[2], Shell(place / "shop", server)))
    else:
        names = [name for name in CASES if any(word in name for word in sys.argv[1:] or [""])]
        failed = [n for n in names if subprocess.call([sys.executable, __file__, "--case", n])]
        sys.exit(f"Failed: {'; '.join(failed)}" if failed else 0 if names else "No such case.")
