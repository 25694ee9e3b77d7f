"""A shell command's processes, from its start until the last of them is gone."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from backtrail.processes import trees
from backtrail.processes.guard import guard
from backtrail.processes.marks import new_mark
from backtrail.processes.sandbox import Confinement


class Launched:
    def __init__(self, shell: "subprocess.Popen[bytes]", mark: str, strangers: set[int]) -> None:
        self.shell = shell
        self._family = partial(trees.family, shell.pid, mark, strangers)

    def is_working(self) -> bool:
        return any(map(trees.is_working, self._family()))

    def end(self) -> None:
        trees.end(self._family)
        self.shell.kill()
        self.shell.wait()


@contextmanager
def launch(
    text: str,
    folder: Path,
    variables: dict[str, str],
    confinement: Confinement | None,
    stdin: int,
    stderr: int,
) -> Iterator[Launched]:
    """Leaving ends whatever is left of it. Both block."""
    with ExitStack() as cleanup:
        call: str | list[str] = text
        if confinement:
            call, variables = cleanup.enter_context(confinement.call(text, folder, variables))
        entrust = cleanup.enter_context(guard())
        mark, strangers = new_mark(), trees.everyone()
        shell = subprocess.Popen(
            call,
            shell=not confinement,
            executable=None if confinement or os.name == "nt" else shutil.which("bash"),
            cwd=folder,
            env=variables | {mark: str(os.getpid())},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
        )
        launched = Launched(shell, mark, strangers)
        cleanup.callback(launched.end)
        entrust(shell.pid)
        yield launched
