"""Input that is piped in."""

import os
import pty
import subprocess
import sys

from support.cli import finish
from support.harness import run
from support.strict_server import say

TRACEBACK = """Traceback (most recent call last):
  File "/srv/app/cart.py", line 1, in <module>
KeyError: 'pear' with hunter2-9f8e7d6c5b4a, see @a.txt
"""


def test_piped_output_reaches_the_model_as_material(shell, server):
    shell.write("cart.py", "PRICES[name_at_fault]\n")
    shell.write(".env", "API_TOKEN=hunter2-9f8e7d6c5b4a\n")
    shell("log")
    process = shell.start(*shell.task(), stdin=subprocess.PIPE)

    process.communicate("\x1b[31mnoise\x1b[0m\n" * 100_000 + TRACEBACK + "noise\n" * 100_000)

    heard = server.heard()
    assert process.returncode == 0 and "KeyError" in heard and "name_at_fault" in heard
    assert "\x1b" not in heard
    assert "hunter2" not in heard and "line 29" not in heard and len(heard) < 60_000
    assert [row["text"] for row in shell.json("messages")] == ["Do it", "Done."]


def test_binary_input_is_refused(shell, server):
    shell.write("blob", b"\x7fELF\0\0\0\1")
    with open(shell.root / "blob") as blob:
        assert "not text" in shell(*shell.task(), stdin=blob, status=1).stderr
    assert not server.requests


def test_after_piped_input_questions_go_to_the_terminal(shell, server):
    server.script(say(run("touch made")), say("Done."))
    near, far = pty.openpty()
    line = 'echo failing | "$0" -m backtrail run Fix --model "$1"'
    program = ("setsid", "--ctty", "--wait", "sh", "-c", line, sys.executable)
    process = shell.start(shell.model, program=program, stdin=far, stderr=far)

    os.write(near, b"y\n")

    finish(process, 0)
    assert shell.exists("made") and "failing" in server.heard()
    for end in (near, far):
        os.close(end)
