"""One shell command: it gets no input, and nothing it starts outlives it unseen, or us."""

import asyncio
import codecs
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Protocol, cast

from backtrail.processes.output import NOT_UTF8, Excerpt, plain
from backtrail.processes.transcript import Transcript
from backtrail.protocol.errors import BacktrailError

if TYPE_CHECKING:
    from backtrail.processes.launch import Launched
    from backtrail.processes.sandbox import Confinement

_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "NO_COLOR": "1"}
_UNATTENDED |= {"GIT_EDITOR": "true", "PYTHONUNBUFFERED": "1"}
_LAST_OUTPUT_SECONDS = 0.3  # a child that we cannot find may hold the pipe for ever
_SHOW_SECONDS = 0.05
_SETTLE_SECONDS = 0.1  # for children that are about to end anyway, as in `cmd > >(tee log)`
_LINGER_POLL_SECONDS = 0.25
_MOST_STARTS = 5
_SANDBOX_FAILURE = re.compile(r"(bwrap|nsenter): .*\n")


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
    if os.name == "nt":  # else Python fails to print to a pipe what the code page lacks
        variables.setdefault("PYTHONIOENCODING", "utf-8")
    return variables | _UNATTENDED


def filtered(
    text: str,
    folder: Path,
    variables: dict[str, str],
    given: bytes,
    seconds: float,
    confinement: "Confinement | None" = None,
) -> bytes | None:
    """What a command makes of `given`; None if it fails or takes too long. Blocks."""
    from backtrail.processes.launch import launch  # psutil is slow to import

    streams = subprocess.PIPE, subprocess.DEVNULL
    with (
        suppress(OSError, ValueError, subprocess.TimeoutExpired),
        ExitStack() as pipes,
        launch(text, folder, variables, confinement, *streams) as launched,
    ):
        shell = pipes.enter_context(launched.shell)
        output, _ = shell.communicate(given, seconds)
        return output if shell.returncode == 0 else None
    return None


class Keeper(Protocol):
    def keep(self, command: "Command") -> int:
        """Take charge of a command that is running in the background."""


class Command:
    """A thread of its own starts it, waits for it and cleans up, so the event loop never blocks."""

    def __init__(
        self,
        text: str,
        folder: Path,
        variables: dict[str, str],
        confinement: "Confinement | None" = None,
    ) -> None:
        self.text, self.confinement, self._place = text, confinement, (folder, variables)
        self.seconds = 0.0
        self.output = Excerpt()
        self.status: int | None = None  # None: it did not end by itself
        self.ending = "It was stopped before it ended."
        self.left_children = False  # they live on if it is still `running`; else they were ended
        self.last_output: float | None = None  # when, by time.monotonic
        self._transcript = Transcript()
        self._unshown = ""
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._wake = threading.Event()
        self._returned: Future[None] = Future()  # its shell has ended
        self._gone: Future[None] = Future()  # and so has everything that it started

    @property
    def running(self) -> bool:
        return self._gone.running()

    @property
    def kept_bytes(self) -> int:
        return self._transcript.size

    def lines(self, start: int, count: int) -> tuple[list[str], int]:
        """That part of the whole output, counting from 0, and how many lines there are. Blocks."""
        return self._transcript.lines(start, count)

    async def run(
        self, seconds: float, show: Callable[[str], None], jobs: Keeper | None = None
    ) -> None:
        """Return when it has ended, or was ended after `seconds`. Cancelling ends it too.

        What it leaves running becomes one of the `jobs`, or without them is ended.
        """
        self.begin(lingers=jobs is not None)
        returned = asyncio.wrap_future(self._returned)
        deadline = time.monotonic() + seconds
        try:
            while not returned.done() and time.monotonic() < deadline:
                await asyncio.wait([returned], timeout=_SHOW_SECONDS)
                with self._lock:
                    text, self._unshown = self._unshown, ""
                if text:
                    show(plain(text))
        except BaseException:
            await self.stop()
            raise
        if not returned.done():
            await self.stop()
            if self.status is None:
                self.ending = f"It was ended at its timeout of {seconds:g} s."
        elif jobs is not None and self.left_children:
            jobs.keep(self)
        else:
            await self.wait()

    def begin(self, lingers: bool) -> None:
        """Start it without waiting. If it `lingers`, its children may outlive its shell."""
        self._returned.set_running_or_notify_cancel()  # so that no waiter can cancel them
        self._gone.set_running_or_notify_cancel()
        threading.Thread(target=self._supervise, args=(lingers,), daemon=True).start()

    async def wait(self) -> None:
        """Until nothing of a begun command is left."""
        await asyncio.wrap_future(self._gone)

    async def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        if self.running:
            await self.wait()

    def _supervise(self, lingers: bool) -> None:
        try:
            try:
                for _ in range(_MOST_STARTS):
                    if self._attend(lingers):
                        break
            finally:
                if not self._returned.done():
                    self._returned.set_result(None)
        except Exception as error:
            self._gone.set_exception(error)
        else:
            self._gone.set_result(None)

    def _attend(self, lingers: bool) -> bool:
        """False if it did not start, and may well at another try."""
        from backtrail.processes.launch import launch  # psutil is slow to import

        self.output, self._transcript = self.output.emptied(), Transcript()
        began = time.monotonic()
        streams = subprocess.DEVNULL, subprocess.STDOUT
        with ExitStack() as cleanup:
            try:
                launched = cleanup.enter_context(
                    launch(self.text, *self._place, self.confinement, *streams)
                )
            except (OSError, ValueError, BacktrailError) as error:
                self.ending = f"It could not start: {str(error).rstrip('.')}."
                return True
            reader = _thread(lambda: self._read(launched.shell.stdout))
            _thread(lambda: self._wake_after(launched))
            self._wake.wait()
            self.seconds = time.monotonic() - began
            if (status := launched.shell.returncode) is not None:
                self.status, self.ending = status, f"Exit status {status}"
                self.left_children = _has_left_children(launched)
            if self.left_children and lingers:
                self._returned.set_result(None)
                while not self._stopping.wait(_LINGER_POLL_SECONDS) and launched.is_working():
                    pass
        reader.join(_LAST_OUTPUT_SECONDS)
        if self.confinement and status == 1 and _SANDBOX_FAILURE.fullmatch(str(self.output)):
            self.status, self.ending = None, "It could not start: its sandbox failed."
            if self.confinement.missed_a_mask(
                cast(list[str], launched.shell.args), str(self.output)
            ):
                self._wake.clear()
                return self._stopping.is_set()
        return True

    def _wake_after(self, launched: "Launched") -> None:
        launched.shell.wait()
        self._wake.set()

    def _read(self, pipe: IO[bytes] | None) -> None:
        assert pipe
        decoder = codecs.getincrementaldecoder("utf-8")(NOT_UTF8)
        with pipe:
            while data := pipe.read(1 << 16):
                self._transcript.add(data)
                text = decoder.decode(data)
                with self._lock:
                    self.output.add(text)
                    self._unshown = (self._unshown + text)[-20_000:]
                self.last_output = time.monotonic()


def _has_left_children(launched: "Launched") -> bool:
    if not launched.is_working():
        return False
    time.sleep(_SETTLE_SECONDS)
    return launched.is_working()


def _thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
