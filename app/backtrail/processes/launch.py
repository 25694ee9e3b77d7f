"""A shell command's processes, from its start until the last of them is gone."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil

from backtrail.processes import trees
from backtrail.processes.guard import guard
from backtrail.processes.marks import new_mark
from backtrail.processes.sandbox import Confinement
from backtrail.processes.shells import call_of


class Launched:
    def __init__(
        self, shell: "subprocess.Popen[bytes]", family: Callable[[], list[psutil.Process]]
    ) -> None:
        self.shell, self._family = shell, family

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
        call = call_of(text)
        if confinement:
            call, variables = cleanup.enter_context(confinement.call(text, folder, variables))
        mark = new_mark()
        guarded, strangers = cleanup.enter_context(guard(mark)), trees.everyone()
        shell = subprocess.Popen(
            call,
            cwd=folder,
            env=variables | {mark: str(os.getpid())},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
            creationflags=guarded.creation_flags,
        )
        family = partial(trees.family, shell.pid, mark, strangers)
        if guarded.members:
            family = partial(trees.listed, guarded.members)
        launched = Launched(shell, family)
        cleanup.callback(launched.end)
        guarded.entrust(shell.pid)
        yield launched
