"""One shell command: it gets no input, and its process group does not outlive it, or us."""

import asyncio
import codecs
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from backtrail.processes.guard import guard
from backtrail.processes.output import Excerpt, plain

_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "NO_COLOR": "1"}
_UNATTENDED |= {"GIT_EDITOR": "true", "PYTHONUNBUFFERED": "1"}
_LAST_OUTPUT_SECONDS = 0.3  # a child that left the process group may hold the pipe for ever
_SHOW_SECONDS = 0.05


def environment(root: Path, hidden: Collection[str], folder: str = "") -> dict[str, str]:
    """Ours, less the `hidden` variables, with the project's own programs first on PATH.

    The virtual environment nearest to `folder` is active.
    """
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    nearest_first = [root / each for each in (Path(folder), *Path(folder).parents)]
    programs = [path for each in nearest_first if (path := each / "node_modules/.bin").is_dir()]
    for candidate in (each / name for each in nearest_first for name in (".venv", "venv")):
        if (candidate / "pyvenv.cfg").is_file():
            programs.insert(0, candidate / ("Scripts" if os.name == "nt" else "bin"))
            variables["VIRTUAL_ENV"] = str(candidate)
            break
    variables["PATH"] = os.pathsep.join([*map(str, programs), variables.get("PATH", os.defpath)])
    return variables | _UNATTENDED


def filtered(
    text: str, folder: Path, variables: dict[str, str], given: bytes, seconds: float
) -> bytes | None:
    """What a command makes of `given`; None if it fails or takes too long. Blocks."""
    streams = subprocess.PIPE, subprocess.DEVNULL
    with suppress(OSError, ValueError), _start(text, folder, variables, *streams) as process:
        try:
            output, _ = process.communicate(given, seconds)
        except subprocess.TimeoutExpired:
            _end_group(process.pid)
            process.kill()
            return None
        return output if process.returncode == 0 else None
    return None


class Command:
    def __init__(self, text: str, folder: Path, variables: dict[str, str]) -> None:
        self.text, self._place = text, (folder, variables)
        self.seconds = 0.0
        self.output = Excerpt()
        self.status: int | None = None  # None: it did not end by itself
        self.ending = "It was stopped before it ended."
        self.left_children = False
        self._unshown = ""
        self._lock = threading.Lock()

    async def run(self, seconds: float, show: Callable[[str], None]) -> None:
        """Return when it has ended, or was ended after `seconds`. Cancelling ends it too."""
        with ExitStack() as cleanup:
            try:
                entrust = cleanup.enter_context(guard())
                process = _start(self.text, *self._place, subprocess.DEVNULL, subprocess.STDOUT)
            except (OSError, ValueError) as error:
                self.ending = f"It could not start: {error}."
                return
            entrust(process.pid)
            await self._follow(process, seconds, show)

    async def _follow(
        self, process: "subprocess.Popen[bytes]", seconds: float, show: Callable[[str], None]
    ) -> None:
        reader = threading.Thread(target=self._read, args=(process,), daemon=True)
        reader.start()
        loop = asyncio.get_running_loop()
        ended = loop.run_in_executor(None, self._finish, process, reader)
        began = loop.time()
        try:
            while not ended.done() and loop.time() < began + seconds:
                await asyncio.wait([ended], timeout=_SHOW_SECONDS)
                with self._lock:
                    text, self._unshown = self._unshown, ""
                if text:
                    show(plain(text))
            self.ending = f"It was ended at its timeout of {seconds:g} s."
        finally:
            self.seconds = loop.time() - began
            if process.returncode is None:
                from backtrail.processes.trees import end_tree  # psutil is slow to import

                await asyncio.to_thread(end_tree, process.pid)
            else:
                self.status, self.ending = process.returncode, f"Exit status {process.returncode}"
            await asyncio.shield(ended)

    def _read(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with process.stdout as pipe:
            while data := pipe.read(1 << 16):
                text = decoder.decode(data)
                with self._lock:
                    self.output.add(text)
                    self._unshown = (self._unshown + text)[-20_000:]

    def _finish(self, process: "subprocess.Popen[bytes]", reader: threading.Thread) -> None:
        process.wait()
        self.left_children = _end_group(process.pid)
        reader.join(_LAST_OUTPUT_SECONDS)


def _start(
    text: str, folder: Path, variables: dict[str, str], stdin: int, stderr: int
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        text,
        shell=True,
        executable=None if os.name == "nt" else shutil.which("bash"),
        cwd=folder,
        env=variables,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        bufsize=0,
        start_new_session=True,
    )


def _end_group(leader: int) -> bool:
    """Whether there was anything to end."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
            return True
    return False
