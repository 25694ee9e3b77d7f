"""The work that the soak disturbs, and what must hold however it ends.

The files under `set/` are a function of one number, the generation. Every apply moves all of them
to another generation, so any mixture of two is a half-applied change.
"""

import os
import random
from contextlib import nullcontext

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Said, ToolResult
from backtrail.protocol.plans import Redo, Replay, Restore, Rewind, Undo
from backtrail.protocol.steps import Change, File, Folder, Link
from backtrail.store.contents import name_of
from backtrail.store.database import pack
from backtrail.timeline.exchange import Export
from support.harness import edit
from support.timeline_bench import snapshot

MODE = 0o644


def generation(number):
    """As `snapshot` would find it."""
    rng, paths = random.Random(number), {}

    def file():
        return b"\0" + rng.randbytes(rng.randrange(9000)), rng.choice([MODE, 0o755])

    for folder in ("", "one/", "two/", "two/three/"):
        paths |= {folder[:-1]: None, f"{folder}always": file()} if folder else {}
        for path in (f"{folder}{n}" for n in range(6)):
            choices = [{}, {path: f"to {number}"}, {path: None, f"{path}/in": file()}]
            paths |= rng.choice([*choices, *[{path: file()}] * 3])
    return paths


def state_of(paths, path):
    if path not in paths:
        return None
    found = paths[path]
    if isinstance(found, tuple):
        return File(name_of(found[0]), found[1])
    return Link(found) if found else Folder()


def heading(number):
    return f"generation {number}\n\n".encode()


def lay_out(root):
    (root / "set").mkdir(parents=True)
    for path, found in sorted(generation(0).items()):
        full = root / "set" / path
        if isinstance(found, tuple):
            full.write_bytes(found[0])
            full.chmod(found[1])
        else:
            full.symlink_to(found) if found else full.mkdir()
    (root / "shared.txt").write_bytes(heading(0) + b"The person writes below.\n")


def present_generation(root):
    return int((root / "shared.txt").read_text().split()[1])


def is_whole(root):
    return snapshot(root / "set") == generation(present_generation(root))


def export_between(old, new):
    sides = [
        {f"set/{path}": found for path, found in generation(number).items()}
        | {"shared.txt": (heading(number) + b"The person writes below.\n", MODE)}
        for number in (old, new)
    ]
    paths = sorted(sides[0] | sides[1])
    changes = tuple(Change(path, *(state_of(side, path) for side in sides)) for path in paths)
    files = (found[0] for side in sides for found in side.values() if isinstance(found, tuple))
    return pack(Export(1, ("Next",), (changes,), {name_of(data): data for data in files}))


class Ledger:
    """What the person did and was told. It lives outside the process that is killed."""

    def __init__(self):
        self.generations = {0}  # the one last promised, and any on its way
        self.steps, self.saves = set(), set()
        self.applying = False
        self.applies = self.refusals = 0

    def note(self, what, value):
        match what:
            case "saved":
                self.saves.add(value)
            case "applying":
                self.generations.add(value)
            case "applied":
                self.generations = {value[0]}
                self.steps.add(value[1])
                self.applies += 1
            case "refused":
                self.generations = {value}
                self.refusals += 1
        self.applying = what == "applying"


class Person:
    def __init__(self, bench, rng, note, scratch, fault=nullcontext):
        self.bench, self.rng, self.note, self.fault = bench, rng, note, fault
        self.export = scratch / "export.json"

    def save(self, path="shared.txt"):
        line = f"mine {self.rng.getrandbits(64)}"
        with (self.bench.root / path).open("a") as file:
            file.write(f"{line}\n")
        self.note("saved", line)

    async def change_generation(self):
        """Go to a new one; then perhaps undo that, and perhaps redo it."""
        old, new = present_generation(self.bench.root), self.rng.randrange(1, 10**9)
        self.export.write_text(export_between(old, new))
        step = await self._apply(Replay(str(self.export)), new)
        if step and self.rng.random() < 0.7:
            self.save()
            if await self._apply(Undo((step.id,)), old) and self.rng.random() < 0.5:
                await self._apply(Redo(), new)

    async def chat(self):
        """Have the model create files, or move the chat to any earlier or later place."""
        chat = self.bench.chat
        if chat and self.rng.random() < 0.6:
            asked = [m.parent for m in chat.messages() if isinstance(m.body, Said)]
            if places := {*asked, *(m.id for m in chat.tips())} - {chat.branch[-1].id}:
                request = Rewind(self.rng.choice(sorted(places)))
                await self._apply(request, present_generation(self.bench.root))
        else:
            names = (f"model-{self.rng.getrandbits(64)}" for _ in range(2))
            await self.bench.model_does(*(edit(name, "", "new\n") for name in names))

    async def _apply(self, request, target):
        old, project = present_generation(self.bench.root), self.bench.project
        try:
            with self.fault():
                plan = await project.plan(request)
                self.note("applying", target)
                step = await project.commit(plan)
        except BacktrailError:
            if self.fault is nullcontext:
                raise
            self.note("refused", old)
            await self.bench.caught_up()  # what a full disk kept from being put back, is now
            assert (present_generation(self.bench.root), is_whole(self.bench.root)) == (old, True)
            return None
        self.note("applied", (target, step.id))
        return step


async def check(bench, ledger):
    """Open the folder, and fail on anything lost or half-applied."""
    await bench.open(watch=False)
    try:
        now, steps = bench.snapshot(), await bench.steps(quiet=True)
        assert is_whole(bench.root), "half applied"
        assert present_generation(bench.root) in ledger.generations, "an apply was lost"
        ledger.generations = {present_generation(bench.root)}
        assert ledger.steps <= {step.id for step in steps}, "a step was lost"
        text = b"".join(now[path][0] for path in ("shared.txt", "notes.txt") if path in now)
        assert ledger.saves <= set(text.decode().splitlines()), "a save was lost"
        assert not [path for path in now if ".backtrail-" in path], "a scratch file was left"
        _check_timeline(steps, now)
        results = (m.body for m in bench.chat.branch) if bench.chat else ()
        told = {result.step for result in results if isinstance(result, ToolResult)}
        made = {path for step in steps if step.id in told for path in step.paths}
        assert made == {path for path in now if path.startswith("model-")}, "chat and files differ"
    finally:
        await bench.close()


def _check_timeline(steps, now):
    last = {}
    for step in steps:
        for change in step.changes:
            assert last.get(change.path, change.before) == change.before, "a gap in the timeline"
            last[change.path] = change.after
            if (step.author, step.kind) == ("human", "edit"):
                assert change.path in ("shared.txt", "notes.txt"), "our write was taken for theirs"
    assert last == {path: state_of(now, path) for path in last}, "the timeline is behind"


async def check_history(bench):
    """Every content is still there, and the first state comes back."""
    await bench.open(watch=False)
    try:
        assert bench.tracker._database.one("PRAGMA integrity_check") == "ok"
        if steps := await bench.steps():
            diffs = [await bench.project.history.diffs(step.changes) for step in steps]
            assert not [diff for each in diffs for diff in each if "kept" in diff.note]
            await bench.do(Restore(0), confirmed=True)
        assert snapshot(os.path.join(bench.root, "set")) == generation(0)
    finally:
        await bench.close()
