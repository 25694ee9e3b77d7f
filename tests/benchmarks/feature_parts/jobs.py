"""Each feature once: ask an interface for it, check the answer, and put things back.

A job returns milliseconds. An interface offers it by having a method of the job's name.
"""

import json
import re
from itertools import pairwise
from statistics import median

from backtrail.api import Check, Redo, Rewind, Setup, Switch
from support.harness import edit
from support.strict_server import say

from .inputs import BROKEN, NEEDLE, PROBLEMS

JOBS = {}  # by name: its row's title, and its function
PAGE = 100


def job(title):
    return lambda function: JOBS.setdefault(function.__name__, (title, function))[1]


@job("Opening")
async def opening(door, given):
    await door.close()
    newest, ms = await door.timed(door.opening())
    assert newest == given.steps
    return ms


@job("Search steps")
async def search(door, given):
    ids, ms = await door.timed(door.search(NEEDLE))
    assert ids == [given.marked["search"]]
    return ms


@job("Search chats")
async def search_chats(door, given):
    ids, ms = await door.timed(door.search_chats(NEEDLE))
    assert ids == [given.needle_chat]
    return ms


@job(f"Log, newest {PAGE}")
async def log(door, given):
    ids, ms = await door.timed(door.log(PAGE))
    assert ids == list(range(given.steps - PAGE + 1, given.steps + 1))
    return ms


@job("Log, all")
async def whole_log(door, given):
    ids, ms = await door.timed(door.whole_log())
    assert ids == list(range(1, given.steps + 1))
    return ms


@job("Diff of a step")
async def diff(door, given):
    text, ms = await door.timed(door.diff(given.marked["diff"]))
    assert f"\n+{given.read('table.py').splitlines()[0]}\n" in text
    return ms


@job("Diff of all steps")
async def compare(door, given):
    paths, ms = await door.timed(door.compare(1))
    assert set(paths) <= given.changed
    assert len(paths) >= min(door.most_files, len(given.changed) - 5)  # less those of step 1
    return ms


@job("Export")
async def export(door, given):
    file = given.folder / "steps.backtrail"
    _, ms = await door.timed(door.export(file))
    exported = json.loads(file.read_bytes())
    assert len(exported["titles"]) == given.steps
    assert {change["path"] for each in exported["rounds"] for change in each} == given.changed
    file.unlink()
    return ms


@job("Bisect")
async def bisect(door, given):
    step, ms = await _with_check(door, BROKEN, door.bisect)
    assert step == given.marked["bisect"]
    return ms


@job("Problems, in a file")
async def problems(door, given):
    count, ms = await door.timed(door.problems(given.output))
    assert count == PROBLEMS * given.scale
    return ms


@job("Problems, from a check")
async def check(door, given):
    count, ms = await _with_check(door, f"cat {given.output.name}; exit 1", door.check)
    assert count == PROBLEMS * given.scale, count
    return ms


@job("Undo")
async def undo(door, given):
    _, ms = await door.timed(door.undo(given.marked["undo"]))
    assert given.read("notes.txt") == given.texts["notes.txt"].replace("early", "note 3")
    await _put_back(door, given, Redo())
    return ms


@job("Rewind")
async def rewind(door, given):
    _, ms = await door.timed(door.rewind(given.said))
    assert (given.read("fork.txt"), given.read("count.txt")) == ("open\n", "<0>\n")
    await _put_back(door, given, Rewind(given.last))
    return ms


@job("Switch")
async def switch(door, given):
    _, ms = await door.timed(door.switch(given.fork, 2))
    assert (given.read("fork.txt"), given.read("count.txt")) == ("second\n", "<3>\n")
    await _put_back(door, given, Switch(given.fork, 1))
    return ms


@job("Resume")
async def resume(door, given):
    """From a closed folder to the request."""
    await door.close()
    words = _script(door.model)
    await door.timed(door.resume(given.chat, words))
    return door.model.times[0][0] - door.began


@job("Step, at message 20 / 2,000")
async def step(door, given):
    """From the end of a reply that edits a file to the next request."""
    first = int(re.search(r"\d+", given.read("count.txt"))[0])
    counts = range(first, first + 12)
    words = _script(door.model, *(edit("count.txt", f"<{n}>", f"<{n + 1}>") for n in counts))
    await door.step(given.chat if given.scale > 1 else None, words)
    assert given.read("count.txt") == f"<{counts.stop}>\n"
    return median(later[0] - earlier[1] for earlier, later in pairwise(door.model.times))


def _script(model, *calls):
    """Returns the last words, which the interface must show."""
    words = f"Finished at request {len(model.headers)}."
    model.times.clear()
    model.script(*map(say, calls), say(words))
    return words


async def _put_back(door, given, request):
    async with door.aside() as core:
        await core.apply(request)
    assert all(given.read(path) == text for path, text in given.texts.items())


async def _with_check(door, command, use):
    async with door.aside() as core:
        await core.confirm_checks(Setup((Check(command),)))
    result = await door.timed(use(command))
    async with door.aside() as core:
        await core.confirm_checks(Setup())
    return result
