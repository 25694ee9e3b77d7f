import subprocess
import sys

import pytest

from support.chats import all_gone
from support.harness import until

DIES_BEFORE_ENTRUSTING = """
import os, subprocess
from backtrail.processes.guard import guard
from backtrail.processes.marks import new_mark

with guard(mark := new_mark()):
    apart = {"start_new_session": True, "stdout": subprocess.PIPE}
    child = subprocess.Popen(["/bin/sh", "-c", "echo; sleep 60"], env={mark: "1"}, **apart)
    child.stdout.readline()
    print(child.pid, flush=True)
    os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
async def test_a_command_ends_though_backtrail_died_as_it_started():
    child = int(subprocess.check_output([sys.executable, "-c", DIES_BEFORE_ENTRUSTING]))
    assert await until(lambda: all_gone([child]))
