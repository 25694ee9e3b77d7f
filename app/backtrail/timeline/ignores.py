"""Which paths the timeline covers.

Git says where its rules are and which files it tracks in spite of them. The rules are then matched
here, with dulwich's copy of Git's matcher: it costs no process for each save, and a folder without
Git gets the same answers.
"""

import fnmatch
import os
import re
from codecs import BOM_UTF8
from functools import cached_property
from io import BytesIO
from pathlib import Path

from dulwich.ignore import IgnoreFilter, Pattern, read_ignore_patterns

from backtrail.settings.paths import read_small
from backtrail.timeline.disk import SCRATCH, Disk
from backtrail.timeline.git import Git
from backtrail.timeline.names import as_listed, disguised
from backtrail.timeline.paths import ancestors, name, parent

# Never recorded: version control's own data, bytecode, editors' swap files and our scratch files.
INVISIBLE = re.compile(
    r"\.(git|hg|svn|jj|DS_Store)|__pycache__|\..*\.sw[a-px]|\.#.*|#.*#|.*\.kate-swp"
    rf"|.*___jb_(tmp|old)___|\.goutputstream-.*|{SCRATCH.pattern}",
    re.DOTALL,
)
# Ignored with no rule. A project's own rules, and what Git tracks, come first.
DEFAULTS = (
    *("node_modules/", ".venv/", ".tox/", ".nox/", ".pytest_cache/", ".mypy_cache/"),
    *(".ruff_cache/", ".hypothesis/", ".gradle/", "*~", "*.pyc", "CMakeFiles/"),
)
# Likewise, but only files: `notion.so` may be a folder of sources.
_COMPILED = ("*.o", "*.lo", "*.a", "*.so", "*.so.[0-9]*", "*.gcda", "*.gcno")
_COMPILED_NAME = re.compile("|".join(map(fnmatch.translate, _COMPILED)))
# A folder with one of these is a virtual environment or a cache, whatever its name.
MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
_BUILD_MARKER, _SOURCE_MARKER = "CMakeCache.txt", "CMakeLists.txt"
_BUILD_FOLDER = re.compile(r"(?i)(?<![^/._-])(builds?|out|debug|release)(?![^/._\d-])")
RULE_FILES = (".gitignore", *MARKERS, _BUILD_MARKER)

Rules = list[tuple[int, Pattern]]  # each with the length of its folder's prefix; strongest first


def _read_rules(file: Path | str, any_case: bool) -> list[Pattern]:
    try:
        data = read_small(file) if os.path.isfile(file) else b""
    except OSError:
        return []
    lines = read_ignore_patterns(BytesIO(data.removeprefix(BOM_UTF8)))
    return IgnoreFilter(lines, ignorecase=any_case).patterns[::-1]


class Ignores:
    """The rules as they were when first needed. Make a new one when a rule file changes."""

    def __init__(self, disk: Disk, git: Git, own_data: Path) -> None:
        self._disk, self._git = disk, git
        self._any_case = disk.ignores_case  # as Git decides when it makes a repository
        own_data = as_listed(own_data) if disk.has_aliases else own_data
        inside = own_data.is_relative_to(disk.root)
        self._own_data = own_data.relative_to(disk.root).as_posix() if inside else None
        self.repositories: set[str] = set()  # the folders in which a .git has been passed
        self._rules: dict[str, Rules] = {}
        self._ignored_folders = {"": False}

    def invisible(self, path: str) -> bool:
        """Whether `path` itself is never recorded; its folders are not considered."""
        if (last := name(path)) == ".git":
            self.repositories = self.repositories | {parent(path)}
        return path == self._own_data or INVISIBLE.fullmatch(last) is not None

    def off_limits(self, path: str) -> str | None:
        """The part of a path from outside that is never recorded, under any of its names."""
        for part in (*ancestors(path), path):
            meant = part.removesuffix(name(part)).lower() + disguised(name(part))
            if any(map(self.invisible, (part, part.lower(), meant))):
                return part
        return None

    def ignored(self, path: str) -> bool:
        """Whether a file is a loose ignored one: kept if small, and not listed."""
        ruled = self.ruled_out(path)
        return _COMPILED_NAME.match(name(path)) is not None if ruled is None else ruled

    def ruled_out(self, path: str) -> bool | None:
        """As `ignored`, or None if no rule speaks of it. A library may be the only copy."""
        if path in self._tracked:
            return False
        return self._ignored_folder(parent(path)) or self._matches(path, folder=False)

    def skipped(self, folder: str) -> bool:
        """Whether a folder is neither walked nor watched."""
        return folder not in self._tracked and self._ignored_folder(folder)

    def covers(self, path: str) -> bool:
        """Whether a sweep would reach `path`."""
        return not self.invisible(path) and not any(
            self.invisible(folder) or self.skipped(folder) for folder in ancestors(path)
        )

    def _ignored_folder(self, folder: str) -> bool:
        if (known := self._ignored_folders.get(folder)) is None:
            known = self._ignored_folders[folder] = (
                self._ignored_folder(parent(folder))
                or self._matches(folder, folder=True)
                or self._is_marked(folder)
            )
        return known

    def _is_marked(self, folder: str) -> bool:
        def has(file: str) -> bool:
            return os.access(self._disk.full(f"{folder}/{file}"), os.F_OK)

        # A build that was made among the sources, as by `cmake ..` in src, must not hide them.
        is_build = _BUILD_FOLDER.search(folder) and has(_BUILD_MARKER) and not has(_SOURCE_MARKER)
        return bool(is_build) or any(map(has, MARKERS))

    def _matches(self, path: str, folder: bool) -> bool | None:
        return _decide(self._rules_in(parent(path)), self._outer[0] + os.fsencode(path), folder)

    def _rules_in(self, folder: str) -> Rules:
        if (rules := self._rules.get(folder)) is None:
            prefix, outer_rules = self._outer
            rules = self._rules_in(parent(folder)) if folder else outer_rules
            here = f"{folder}/" if folder else ""
            if own := _read_rules(self._disk.full(here + ".gitignore"), self._any_case):
                start = len(prefix) + len(os.fsencode(here))
                rules = [(start, pattern) for pattern in own] + rules
            self._rules[folder] = rules
        return rules

    @cached_property
    def _outer(self) -> tuple[bytes, Rules]:
        """The project's path within its repository, and the rules from outside the project."""
        defaults = [(0, Pattern(text.encode())) for text in DEFAULTS]
        rules = [
            (0, p)
            for file in self._git.rule_files()[::-1]
            for p in _read_rules(file, self._any_case)
        ]
        folder, prefix = self._git.top, b""
        for part in self._disk.root.relative_to(folder).parts:
            rules = [
                (len(prefix), p) for p in _read_rules(folder / ".gitignore", self._any_case)
            ] + rules
            folder, prefix = folder / part, prefix + os.fsencode(part) + b"/"
            if _decide(rules, prefix[:-1], folder=True):
                return b"", defaults  # that repository ignores the whole project, so it has no say
        return prefix, rules + defaults

    @cached_property
    def _tracked(self) -> set[str]:
        files = self._git.tracked_though_ignored((*DEFAULTS, *_COMPILED))
        return {path for file in files for path in (file, *ancestors(file))}


def _decide(rules: Rules, path: bytes, folder: bool) -> bool | None:
    for start, pattern in rules:
        if pattern.matches(path[start:], folder):
            return pattern.is_exclude
    return None
