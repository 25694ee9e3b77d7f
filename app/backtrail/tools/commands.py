"""The tools for commands."""

from typing import Annotated

from backtrail.protocol.permissions import Access
from backtrail.tools.tool import Run, Tend, described, tool
from backtrail.tools.workspace import Workspace

_ACCESS = (
    "Only if it needs more than the sandbox gives; the user is asked. network: installs, local"
    " databases. git: commits, checkouts. ignored: writing to ignored folders. all: no sandbox"
)


@tool
def run_command(
    workspace: Workspace,
    command: Annotated[str, described("A shell command", pattern=r"\S")],
    timeout: Annotated[int, described("Seconds; 600 by default", ge=1)] = 600,
    background: Annotated[bool, described("Leave it running as a job, such as a server")] = False,
    access: Annotated[tuple[Access, ...], described(_ACCESS)] = (),
) -> Run:
    """Run a command in the project's folder, and get its output and exit status. Each gets a new
    shell, so `cd` and variables do not last, and it gets no input. Files that it changes are
    recorded, and can be undone."""
    return Run(command, min(timeout, 3_600), tuple(sorted(set(access))), background)


@tool
def command_output(
    workspace: Workspace,
    number: Annotated[int, described("The command's or job's, as its result gave it")],
    start: Annotated[int, described("First line, from 1; the end by default", ge=0)] = 0,
    lines: Annotated[int, described("How many lines", ge=1)] = 200,
    stop: Annotated[bool, described("End the job first")] = False,
) -> Tend:
    """Read more of a command's output, or a job's so far."""
    return Tend(number, start, min(lines, 2_000), stop)
