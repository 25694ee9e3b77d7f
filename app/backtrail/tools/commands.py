"""The tool that runs commands."""

from typing import Annotated

from backtrail.tools.tool import Run, described, tool
from backtrail.tools.workspace import Workspace


@tool
def run_command(
    workspace: Workspace,
    command: Annotated[str, described("A shell command", pattern=r"\S")],
    timeout: Annotated[int, described("Seconds; 600 by default", ge=1)] = 600,
) -> Run:
    """Run a command in the project's folder, once the user approves, and get its output and exit
    status. Each gets a new shell, so `cd` and variables do not last. It gets no input, and
    whatever it leaves running is ended. Files that it changes are recorded, and can be undone."""
    return Run(command, min(timeout, 3_600))
