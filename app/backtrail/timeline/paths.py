"""Relative paths with forward slashes. The project itself is the empty path."""

from collections.abc import Iterable


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def ancestors(path: str) -> list[str]:
    """The folders that hold `path`, outermost first, without the project itself."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def outermost(paths: Iterable[str]) -> list[str]:
    """Those of `paths` that lie in none of the others."""
    given = set(paths)
    return [""] if "" in given else sorted(p for p in given if given.isdisjoint(ancestors(p)))
