"""Whether a running Git is one that rewrites a working tree."""

import re
from contextlib import suppress
from pathlib import Path

# Matched from the subcommand on: `git log --grep merge` may sit in a pager all day.
_REWRITING = re.compile(
    r"(-[Cc]\0[^\0]*\0|-[^\0]*\0)*+"
    r"(checkout|switch|pull|merge|rebase|reset|restore|cherry-pick|revert|am"
    r"|stash(?!\0(list|show)\0))\0"
)


def is_rewriting(top: Path) -> bool:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if (
                process.name() in ("git", "git.exe")
                and _REWRITING.match("\0".join([*process.cmdline()[1:], ""]))
                and Path(process.cwd()).is_relative_to(top)
                # One that started us, as `git rebase --exec` does, is waiting for us.
                and process not in psutil.Process().parents()
            ):
                return True
    return False
