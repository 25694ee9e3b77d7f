"""The memory of chats that wait in a flow, and the time to resume a long one.

python tests/benchmarks/flows.py
"""

import argparse
import asyncio
import gc
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil

sys.path.append(str(Path(__file__).parents[1]))
from backtrail.project import Terms
from backtrail.protocol.messages import Fork
from support.flows import install
from timeline import now, opened

PLUGIN = """
from backtrail.plugin import Question, Use, flow

@flow
def read(line):
    yield Use("read_file", path="notes.txt")

@flow
def wait(effects: int = 3):
    for line in range(effects):
        yield from read(line)
    while True:
        yield Question("Go on?")
"""
TERMS = Terms(None, 5)


async def waiting(project, words=""):
    chat = await project.requests.start_flow(None, "wait", words)
    assert isinstance(await project.advance(chat, TERMS), Fork)
    return chat.id


def megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


async def resume(root, number):
    """From the store, with nothing of the chat in memory, to the flow's next question."""
    async with opened(root) as project:
        began = now()
        chat = await project.requests.say(await project.chat(number), "Yes")
        assert isinstance(await project.advance(chat, TERMS), Fork)
        return now() - began


async def measure(root, chats, effects):
    async with opened(root) as project:
        await waiting(project)
        before = megabytes()
        for _ in range(chats):
            await waiting(project)
        figures = {"waiting_chats_add_mb": megabytes() - before}
        began = now()
        number = await waiting(project, str(effects))
        figures["effect_ms"] = (now() - began) / effects
    figures["resume_ms"] = median([await resume(root, number) for _ in range(9)])
    print(json.dumps({name: round(figure, 1) for name, figure in figures.items()}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=int, default=1000)
    parser.add_argument("--effects", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BACKTRAIL_HOME"] = f"{scratch}/data"
        install(PLUGIN)
        (root := Path(scratch).resolve() / "project").mkdir()
        (root / "notes.txt").write_text("A line of notes.\n" * 40)
        asyncio.run(measure(root, options.chats, options.effects))


if __name__ == "__main__":
    main()
