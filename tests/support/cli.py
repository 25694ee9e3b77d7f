"""The command line, as real processes on a real folder."""

import json
import os
import pty
import select
import signal
import subprocess
import sys

from .harness import Folder
from .strict_server import say

PROGRAM = (sys.executable, "-m", "backtrail")
_PATIENCE = 30


class Shell(Folder):
    def __init__(self, root, server):
        super().__init__(root)
        self.server, self.model = server, server.model("openai-compatible")
        self.started = []

    def start(self, *words, program=PROGRAM, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*program, *map(str, words)],
            text=True,
            # A test run that was started in the background would hand down an ignored Ctrl+C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **{"cwd": self.root} | pipes | options,
        )
        self.started.append(process)
        return process

    def __call__(self, *words, status=0, **options):
        """Run to the end, which must come with `status` and without a traceback."""
        return finish(self.start(*words, **options), status)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def task(self, *calls):
        """The words of a `run` in which the model makes these calls, a reply for each."""
        self.server.script(*map(say, calls), say("Done."))
        return "run", "Do it", "--model", self.model

    def ids(self, *filters):
        return [step["id"] for step in self.json("log", *filters)]

    def close(self):
        for process in self.started:
            with process:
                process.kill()


def finish(process, status):
    out, err = process.communicate(timeout=_PATIENCE)
    assert process.returncode == status and "Traceback" not in (err or ""), f"{out}\n{err}"
    return subprocess.CompletedProcess(process.args, status, out, err)


class Terminal:
    """A command whose input and output are a terminal."""

    def __init__(self, shell, *words):
        self._near, far = pty.openpty()
        self.process = shell.start(*words, stdin=far, stdout=far, stderr=far)
        os.close(far)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._near)

    def expect(self, text):
        """What was shown up to `text`."""
        while text.encode() not in self._unread:
            assert select.select([self._near], [], [], _PATIENCE)[0], self._unread
            data = os.read(self._near, 1 << 16)
            assert data, self._unread
            self._unread += data
        shown, _, self._unread = self._unread.partition(text.encode())
        return shown.decode()

    def answer(self, prompt, line):
        shown = self.expect(prompt)
        os.write(self._near, f"{line}\n".encode())
        return shown

    def ends(self, last_words, status):
        self.expect(last_words)
        finish(self.process, status)
