"""Committing chosen steps to Git: the only thing that writes to a repository, and only if asked."""

import os
import tempfile
from collections.abc import Sequence
from functools import cache
from typing import BinaryIO, cast

from backtrail.protocol.errors import BacktrailError, NoRepository
from backtrail.protocol.plans import Choices
from backtrail.protocol.steps import Change, File, Folder, Link, State, Step, Unkept
from backtrail.store.contents import Contents
from backtrail.timeline.git import Git
from backtrail.timeline.ignores import Ignores
from backtrail.timeline.planner import Planner
from backtrail.timeline.secrets import is_secret

_LINK, _EXECUTABLE, _PLAIN = "120000", "100755", "100644"


class GitCommit:
    """The steps are merged onto HEAD in an index of their own.

    So the commit holds their changes alone: other edits to the same files, and whatever else is
    staged, stay as they are.
    """

    def __init__(self, git: Git, root: str, contents: Contents, ignores: Ignores) -> None:
        git.refresh()
        if git.repo is None:
            raise NoRepository
        self._git, self._repo, self._root, self._ignores = git, git.repo, root, ignores
        self._planner = Planner(cache(self._at_head), lambda _: (), contents, Choices())
        self._prefix = git.ask("rev-parse", "--show-prefix") or ""
        self._born = git.ask("rev-parse", "-q", "--verify", "HEAD") is not None
        self._environment = {"GIT_LITERAL_PATHSPECS": "1"}

    def commit(self, steps: Sequence[Step], message: str) -> tuple[str, list[str]]:
        """Returns the commit's short hash, and the paths that were left out."""
        if not message.strip():
            raise BacktrailError("A commit needs a message.")
        self._check_idle()
        paths = {change.path for step in steps for change in step.changes}
        left_out = set(filter(self._is_unwanted, paths))
        for step in steps:
            self._planner.apply([_as_git_sees(c) for c in step.changes if c.path not in left_out])
        changes = [c for c in self._planner.finish() if {c.before, c.after} - {None, Folder()}]
        if conflicts := sorted(self._planner.conflicts):
            raise BacktrailError(
                f"The changes to {', '.join(conflicts)} build on others that are not committed.",
                "Choose those steps too, or commit them first.",
            )
        if not changes:
            raise BacktrailError("Git already has those changes, or ignores those files.")
        wanted = "\0".join(change.path for change in changes)
        staged = self._run("diff", "--cached", "--name-only", "--no-renames", "--relative", "-z")
        if both := set(os.fsdecode(staged).split("\0")) & set(wanted.split("\0")):
            raise BacktrailError(
                f"{min(both)} has staged changes.", "Commit or unstage them first."
            )
        entries = b"".join(map(self._entry, changes))
        with tempfile.TemporaryDirectory() as scratch:
            index = os.path.join(scratch, "index")
            self._run("read-tree", "HEAD" if self._born else "--empty", index=index)
            self._run("update-index", "-z", "--index-info", given=entries, index=index)
            self._run("commit", "--file=-", given=message.encode(), index=index)
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        self._run("reset", "-q", *from_stdin, given=os.fsencode(wanted))
        short = self._run("rev-parse", "--short", "HEAD").decode().strip()
        return short, sorted(left_out | self._planner.uncovered.keys())

    def _check_idle(self) -> None:
        for marker in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            if os.path.exists(os.path.join(self._repo.git_dir, marker)):
                raise BacktrailError("Git is in the middle of a merge.", "Finish it first.")

    def _is_unwanted(self, path: str) -> bool:
        folder = os.path.dirname(path)
        while folder and not os.path.exists(os.path.join(self._root, folder, ".git")):
            folder = os.path.dirname(folder)
        in_nested_repository = bool(folder)
        secret = is_secret(path) and self._at_head(path) is None
        return in_nested_repository or secret or self._ignores.ignored(path)

    def _at_head(self, path: str) -> State:
        listing = self._run("ls-tree", "-z", "HEAD", "--", path).split() if self._born else []
        if not listing:
            return None
        mode, kind, name = (field.decode() for field in listing[:3])
        if kind != "blob":
            return Folder() if kind == "tree" else Unkept("it is a submodule")
        if mode == _LINK:
            return Link(os.fsdecode(self._run("cat-file", "blob", name)))
        data = self._run("cat-file", "--filters", f"HEAD:./{path}")  # as a checkout would write it
        return File(self._planner.add(data), 0o755 if mode == _EXECUTABLE else 0o644)

    def _entry(self, change: Change) -> bytes:
        store = ("hash-object", "-w", "--stdin")
        match change.after:
            case File(content, bits):
                data = self._planner.read(content, change.path)
                name = self._run(*store, f"--path={change.path}", given=data)
                mode = _EXECUTABLE if bits & 0o100 else _PLAIN
            case Link(target):
                mode, name = _LINK, self._run(*store, given=os.fsencode(target))
            case _:  # mode 0 removes the path, whatever the hash
                mode, name = "0", self._run("hash-object", "--stdin")
        return os.fsencode(f"{mode} {name.decode().strip()}\t{self._prefix}{change.path}\0")

    def _run(self, *arguments: str, given: bytes = b"", index: str | None = None) -> bytes:
        # Hooks inherit the environment, and literal paths would break their patterns.
        environment = {} if arguments[0] == "commit" else dict(self._environment)
        if index:
            environment["GIT_INDEX_FILE"] = index
        with tempfile.TemporaryFile() as stdin:
            stdin.write(given)
            stdin.seek(0)
            status, output, errors = self._repo.git.execute(
                ["git", "-C", self._root, *arguments],
                istream=cast(BinaryIO, stdin),
                env=environment,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status:
            said = f"{output.decode(errors='replace')}{errors}".strip()[-2000:]
            raise BacktrailError(f"git {arguments[0]} failed. {said}")
        return bytes(output)


def _as_git_sees(change: Change) -> Change:
    """Git keeps one bit of a file's mode."""

    def coarse(state: State) -> State:
        if isinstance(state, File):
            return File(state.content, 0o755 if state.mode & 0o100 else 0o644)
        return state

    return Change(change.path, coarse(change.before), coarse(change.after), change.renamed_from)
