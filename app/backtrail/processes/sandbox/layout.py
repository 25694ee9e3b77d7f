"""Which parts of a project a command may change."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from backtrail.processes.sandbox.mounts import Mounts
from backtrail.protocol.errors import BacktrailError

# What a build or an install makes, and can make again.
_MADE = {
    *("build", "_build", ".build", "dist", "out", "target", "bin", "obj", "tmp", ".tmp", ".cache"),
    *("vendor", "deps", "coverage", "htmlcov", "test-results", "playwright-report", "CMakeFiles"),
    *("__pycache__", "__pypackages__", ".venv", "venv", ".tox", ".nox", ".eggs", ".hypothesis"),
    *("node_modules", "bower_components", ".yarn", ".pnpm-store", ".next", ".nuxt", ".output"),
    *(".svelte-kit", ".astro", ".angular", ".turbo", ".vite", ".nyc_output", ".docusaurus"),
    *(".gradle", ".kotlin", ".bundle", ".dart_tool", ".stack-work", "dist-newstyle", "zig-out"),
    *("_site", ".pixi", "Pods", "elm-stuff"),
}
_MADE_BEGINNINGS = ("cmake-build-", "build-", "bazel-")
_MADE_ENDINGS = (".egg-info", ".dist-info")
_MADE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "conda-meta")
_MOST_PROTECTED = 1_000  # each is a mount, and bubblewrap takes 9,000 arguments at most


@dataclass(frozen=True)
class Layout:
    """Folders relative to the project, whose root is ""."""

    ignored_folders: Sequence[str] = ()
    repositories: Sequence[str] = ()  # those that hold a `.git`


def project_mounts(root: Path, layout: Layout, access: Collection[str]) -> Mounts:
    mounts = Mounts()
    mounts.writable(root)
    protected: list[Path] = []
    if "git" in access:
        for folder in _git_folders_outside(root):
            mounts.writable(folder)
    else:
        protected += [root / folder / ".git" for folder in {"", *layout.repositories}]
    if "ignored" not in access:
        folders = [root / name for name in layout.ignored_folders if not _has_made_name(name)]
        folders = [each for each in folders if each.name != ".git" and not each.is_symlink()]
        protected += [each for each in folders if not is_made(each)]
        for link in (root / name for name in (".venv", "venv", "node_modules", "target", "build")):
            if link.is_symlink() and (target := _inside(root, link)) and is_made(target):
                mounts.writable(target)
    if len(protected) > _MOST_PROTECTED:
        raise BacktrailError(
            f"The sandbox can protect {_MOST_PROTECTED:,} ignored folders and repositories, and "
            f"this project has {len(protected):,}. Ignore a folder that holds many of them instead."
        )
    for path in protected:
        if target := _inside(root, path):
            mounts.read_only(target)
    return mounts


def _inside(root: Path, path: Path) -> Path | None:
    """Where it really is, if that is in the project. What is outside is read-only anyway."""
    real = Path(os.path.realpath(path))
    return real if root in real.parents else None


def _has_made_name(path: str) -> bool:
    name = path.rstrip("/").rpartition("/")[2]
    is_tool_cache = name.startswith(".") and name.endswith(("_cache", "-cache"))
    return (
        name in _MADE
        or is_tool_cache
        or name.startswith(_MADE_BEGINNINGS)
        or name.endswith(_MADE_ENDINGS)
    )


def is_made(folder: Path) -> bool:
    return _has_made_name(folder.name) or any(os.path.exists(folder / m) for m in _MADE_MARKS)


def _git_folders_outside(root: Path) -> Iterator[Path]:
    """Those of a project that is part of a larger repository, a submodule, or a linked worktree."""
    for entry in (folder / ".git" for folder in (root, *root.parents)):
        if (entry / "HEAD").is_file():
            if entry.parent != root:
                yield entry.resolve()
            return
        with suppress(OSError, ValueError):
            named = entry.read_text().removeprefix("gitdir:").strip()
            folder = (entry.parent / named).resolve()
            # A command could have written that file: believe it only if the worktree points back.
            if (folder / (folder / "gitdir").read_text().strip()).resolve() == entry:
                yield folder.parents[1]
                return
