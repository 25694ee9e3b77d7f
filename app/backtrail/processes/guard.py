"""Ending a process group when Backtrail is killed, and so cannot do it."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# The second `read` returns only when the pipe closes, which our death does.
_SCRIPT = 'read leader || exit; read _; kill -s KILL -- "-$leader" 2>&-'


@contextmanager
def guard() -> Iterator[Callable[[int], object]]:
    """Gives the function that names the group's leader. On Windows nothing is guarded."""
    if sys.platform == "win32":
        yield lambda _: None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        env={},
        start_new_session=True,
    ) as process:
        pipe = process.stdin
        assert pipe
        try:
            yield lambda leader: pipe.write(b"%d\n" % leader)
        finally:
            process.kill()
