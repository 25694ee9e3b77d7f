"""Time what a trial adds to its check, and choosing and switching, through `Project`.

python tests/benchmarks/forks.py --files 50000
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1]))
from backtrail.models import parse_model
from backtrail.project import Terms
from backtrail.protocol.checks import Check
from backtrail.protocol.plans import Choose, Switch
from support.chats import offer
from support.strict_server import StrictServer, say
from timeline import make_plain_project, now, opened

CHECK = Check("test -f README")


async def timed(work):
    began = now()
    await work
    return now() - began


async def one_fork(project, server, path, old):
    async def apply(request):
        await project.commit(await project.plan(request))

    # One option has edits, so that the time is that of one trial, with its baseline beside it.
    server.script(say(offer(("Edit", (path, old, "def renamed(x):\n")), ("Leave it",))))
    chat = await project.requests.say(None, "Go")
    fork = await project.advance(chat, Terms(parse_model(server.model("openai-compatible")), 5))
    message = chat.branch[-1].id
    began = now()
    subprocess.run(CHECK.command, shell=True, cwd=project.root, check=True)
    alone = now() - began
    trial = await timed(project.forks.try_options(fork, [CHECK], consent=True))
    assert (await project.forks.trials(chat, fork))[0].verdict == "passed"
    figures = {"trial_adds_ms": trial - alone, "choose_ms": await timed(apply(Choose(chat.id, 1)))}
    await apply(Switch(message, 2))
    return figures | {"switch_ms": await timed(apply(Switch(message, 1)))}


async def measure(root, runs):
    files = [file for file in sorted(root.rglob("*.py")) if file.stat().st_size > 1000]
    with StrictServer() as server:
        os.environ |= server.environment("openai-compatible")
        async with opened(root) as project:
            print("Trials run", "in place" if await project.forks.need_consent() else "in overlays")
            picked = files[:: len(files) // runs][:runs]
            paths = [file.relative_to(root).as_posix() for file in picked]
            rows = [await one_fork(project, server, path, "def f3(x):\n") for path in paths]
    print(json.dumps({name: round(median(row[name] for row in rows), 1) for name in rows[0]}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BACKTRAIL_HOME"] = f"{scratch}/data"
        make_plain_project(root := Path(scratch).resolve() / "project", options.files)
        (root / "README").touch()
        asyncio.run(measure(root, options.runs))


if __name__ == "__main__":
    main()
