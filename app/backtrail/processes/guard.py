"""Ending a process with its descendants when Backtrail is killed, and so cannot do it."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from backtrail.processes.programs import NO_WINDOW

# The second `read` returns only when the pipe closes, which our death does.
# If we die before naming the leader, Linux shows who has the mark.
_SCRIPT = """
read leaders && read _
[ -z "$leaders" ] && [ -n "$1" ] && leaders=$(grep -ls "$1=" /proc/[0-9]*/environ | cut -d/ -f3)
for leader in $leaders; do kill -s KILL -- "-$leader" 2>&-; done
"""
_SUSPENDED = 0x4


class Guard(NamedTuple):
    """Start the process in a new session and with these `creation_flags`, then `entrust` its id."""

    entrust: Callable[[int], object]
    creation_flags: int = 0
    members: Callable[[], list[int]] | None = None  # where the system itself keeps the list


@contextmanager
def guard(mark: str = "") -> Iterator[Guard]:
    """`mark` names a variable that only the guarded process will have in its environment."""
    if sys.platform == "win32":
        from backtrail.processes.job_object import JobObject

        with closing(JobObject()) as job:
            yield Guard(job.adopt, NO_WINDOW | _SUSPENDED, job.members)
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "guard", mark],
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
            yield Guard(lambda leader: pipe.write(b"%d\n" % leader))
        finally:
            process.kill()
