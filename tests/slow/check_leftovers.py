"""Nothing that a command starts outlives Backtrail, and nothing else is signalled."""

import asyncio
import signal
import subprocess
import uuid

import psutil
import pytest

from support.harness import run, until


def named(name):
    found = psutil.process_iter(["cmdline", "status"])
    return [p for p in found if p.info["cmdline"] == [name, "300"] and p.info["status"] != "zombie"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_a_stubborn_grandchild_in_a_session_of_its_own_is_ended(either_trial, shell, ending):
    name = uuid.uuid4().hex
    shell.write("wrapper.sh", f"trap '' TERM INT HUP; setsid bash -c 'exec -a {name} sleep 300'\n")
    with subprocess.Popen(["sleep", "300"]) as bystander:
        try:
            process = shell.start(*shell.task(run("bash wrapper.sh & wait")), "--yes")
            await until(lambda: named(name))
            process.send_signal(ending)
            await asyncio.to_thread(process.communicate)
            if ending == signal.SIGKILL:
                shell("log")  # the next launch, at the latest
            await until(lambda: not named(name))
            assert bystander.poll() is None
        finally:
            bystander.kill()
