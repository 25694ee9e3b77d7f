"""What Git knows of the folder. Everything here only reads, and works without Git too."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from backtrail.protocol.models import KEY_VARIABLES
from backtrail.protocol.steps import GitPoint
from backtrail.protocol.value import Value
from backtrail.timeline.git_processes import is_rewriting

if TYPE_CHECKING:
    from git import Repo

# A repository's own configuration can name programs, and merely opening it must run none.
_INERT = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--no-optional-locks"]
_FRESH_SECONDS = 3


class Bookmark(Value, frozen=True):
    """How far Git's logs had been written when the last step was recorded."""

    head_log: int = 0
    stash_log: int = 0


class Move(NamedTuple):
    """One line of HEAD's log."""

    old: str
    new: str
    time: int
    message: str


class Git:
    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def repo(self) -> "Repo | None":
        if not any((folder / ".git").exists() for folder in (self._root, *self._root.parents)):
            return None
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # else the import needs Git
        import git

        try:
            repo = git.Repo(self._root, search_parent_directories=True, expand_vars=False)
        except (git.GitError, OSError, ValueError):
            return None
        # Hooks inherit Git's environment. GitPython can blank a variable, but not drop it.
        repo.git.update_environment(**{name: "" for name in KEY_VARIABLES if name in os.environ})
        top = repo.working_tree_dir  # its configuration can put that anywhere
        usable = git.GIT_OK and top and self._root.is_relative_to(Path(top).resolve())
        return repo if usable else None

    def refresh(self) -> None:
        """Notice a repository that was made or removed since."""
        if self.repo is None or not os.path.isdir(self.repo.git_dir):
            vars(self).pop("repo", None)

    @property
    def top(self) -> Path:
        return Path(self.repo.working_dir).resolve() if self.repo else self._root

    def ask(self, *arguments: str) -> str | None:
        """The output of a command that only reads, run in the project; None if it failed."""
        if self.repo is None:
            return None
        from git import GitError

        command = ["git", *_INERT, "-C", str(self._root), *arguments]
        try:
            output = self.repo.git.execute(command, stdout_as_string=False)
        except GitError:
            return None
        return os.fsdecode(output)

    def point(self) -> GitPoint | None:
        if self.repo is None:
            return None
        head, branch, commit = self.repo.head, None, None
        with suppress(OSError, ValueError, TypeError):  # no commit yet, or Git is writing them
            branch = None if head.is_detached else head.reference.name
            commit = head.dereference_recursive(self.repo, head.path)
        if branch == ".invalid":  # what HEAD holds where references are kept in a reftable
            branch = self.ask("symbolic-ref", "--short", "-q", "HEAD")
            commit = self.ask("rev-parse", "-q", "--verify", "HEAD")
        return GitPoint(branch, commit)

    def continues(self, earlier: GitPoint, now: GitPoint) -> bool:
        """Whether only commits, and no checkout or rebase, lie between the two."""
        if earlier.branch != now.branch:
            return False
        if earlier.head in (None, now.head):
            return True
        return self.ask("merge-base", "--is-ancestor", earlier.head or "", "HEAD") is not None

    def rule_files(self) -> list[Path]:
        """Git's ignore files outside the working tree, the weaker first."""
        if self.repo is None:
            return []
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        personal = self.ask("config", "--path", "core.excludesFile") or config / "git" / "ignore"
        return [Path(personal), Path(self.repo.common_dir, "info", "exclude")]

    def tracked_though_ignored(self, patterns: Sequence[str]) -> list[str]:
        """Files that Git tracks although its rules, or `patterns`, would ignore them."""
        extra = [f"--exclude={pattern}" for pattern in patterns]
        listing = self.ask("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", *extra)
        return (listing or "").split("\0")[:-1]

    def bookmark(self) -> Bookmark:
        def size(log: Path) -> int:
            with suppress(OSError):
                return log.stat().st_size
            return 0

        return Bookmark(*map(size, self._logs()))

    def stashed_at(self) -> float:
        """When the stash last changed. Dropping its only entry removes its log."""
        return max((_modified(log) or _modified(log.parent) for log in self._logs()[1:]), default=0)

    def moves_since(self, bookmark: Bookmark) -> list[Move]:
        lines = []
        for path in self._logs()[:1]:
            with suppress(OSError), path.open("rb") as log:
                log.seek(bookmark.head_log)
                lines = log.read().decode(errors="replace").split("\n")
        found = (re.fullmatch(r"(\w{40,}) (\w{40,}) .*> (\d+) \S+\t(.*)", line) for line in lines)
        return [Move(m[1], m[2], int(m[3]), m[4]) for m in found if m]

    def commits(self, old: str, new: str, most: int = 20) -> list[str]:
        """Short hash and subject of the commits in `new` that `old` lacks, newest first."""
        listing = self.ask("rev-list", "--oneline", f"--max-count={most}", new, f"^{old}", "--")
        return (listing or "").splitlines()

    def differing(self, old: str, new: str) -> set[str]:
        listing = self.ask("diff-tree", "-r", "-z", "--name-only", "--relative", old, new, "--")
        return set((listing or "").split("\0")[:-1])

    def is_working(self, since: float | None = None) -> bool:
        """Whether Git is rewriting files now, or those that began to change at `since`.

        Marker files alone do not tell: a rebase that stopped at a conflict keeps them for hours,
        and a crashed Git leaves its lock for good. Listing processes does, but is slow.
        """
        if self.repo is None:
            return False
        folder, now = Path(self.repo.git_dir), time.time()
        if abs(now - _modified(folder / "index.lock")) < _FRESH_SECONDS:
            return True
        markers = ("index.lock", "rebase-merge", "rebase-apply", "sequencer")
        # Git takes a lock in its folder before it writes any file.
        stirred = since is not None and _modified(folder) > since - _FRESH_SECONDS
        suspect = stirred or any((folder / name).exists() for name in markers)
        return suspect and is_rewriting(self.top)

    def _logs(self) -> list[Path]:
        if self.repo is None:
            return []
        return [Path(self.repo.git_dir, "logs/HEAD"), Path(self.repo.common_dir, "logs/refs/stash")]


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
