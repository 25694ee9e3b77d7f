"""The wait for a new chat's first token from real llama.cpp, with and without a warm-up.

BACKTRAIL_LLAMA_CACHE=FOLDER PYTHONPATH=app:tests python tests/benchmarks/warm_up.py [RUNS]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from backtrail.project import Project, Terms
from backtrail.protocol.events import Streamed
from backtrail.protocol.models import ModelChoice
from support.llama import llama_server


async def first_token(folder, url, warmed):
    model, heard = ModelChoice("llamacpp", "smollm2", url), asyncio.Event()
    project = await Project.open(
        folder, lambda e: isinstance(e, Streamed) and heard.set(), servers="off"
    )
    await project.indexed()
    await project.gateway.prepare(model)
    if warmed:
        await project.warm(None, model)  # the person types for at least this long
    start = time.perf_counter()
    chat = await project.requests.say(None, "Say hello.")
    turn = asyncio.create_task(project.advance(chat, Terms(model, 1)))
    await asyncio.wait([turn, asyncio.create_task(heard.wait())], return_when="FIRST_COMPLETED")
    waited = time.perf_counter() - start
    if turn.done():
        turn.result()
    await project.close()
    return waited


def measure(warmed):
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(BACKTRAIL_HOME=f"{name}/home", BACKTRAIL_LOCAL_SERVERS="")
        (folder := Path(name, "project")).mkdir()
        (folder / "main.py").write_text("print('hello')\n")
        with llama_server(Path(name)) as url:  # a new one, so that its cache is empty
            return asyncio.run(first_token(folder, url, warmed))


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 3
    for warmed in (False, True):
        median = statistics.median(measure(warmed) for _ in range(runs))
        print(f"{'With' if warmed else 'Without'} a warm-up: {median:.2f} s", flush=True)
