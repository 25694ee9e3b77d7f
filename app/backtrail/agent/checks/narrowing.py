"""Which paths bear on a check, and which of a slow suite's tests bear on those paths."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from backtrail.agent.checks.detecting import Place
from backtrail.code.files import matches, project_files
from backtrail.processes.shells import fits, quoted
from backtrail.protocol.checks import Check, Formatter
from backtrail.settings.paths import read_small
from backtrail.timeline.paths import name, parent, within
from backtrail.timeline.timeline import Timeline

_PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTHON_RUNNER = re.compile(r"\bpytest\b|\bunittest\b|manage\.py test\b")
_OWN_RUNNER = re.compile(r"(?:^|\s)(?:\./)?(?:([\w/]+)/)?runtests\.py(?=(?: +-\S+| +\d+)*$)")
_MANY_TEST_FILES = 200
_SCRIPT = re.compile(r"(npm|pnpm|yarn|bun) (?:run )?([\w:-]+)")
_SHELL_SYNTAX = re.compile(r"[;&|<>`$\n]")


class Narrowed(NamedTuple):
    command: str
    tests: tuple[str, ...]  # none: no test bears on the change


def covered(owner: Check | Formatter, paths: Collection[str]) -> list[str]:
    """A glob counts within the owner's folder; a plain path counts from the project."""

    def bears(path: str, rule: str) -> bool:
        if "*" in rule:
            return within(path, owner.folder) and matches(path, rule)
        return within(path, "" if rule == "." else rule.strip("/"))

    rules = owner.covers or (owner.folder,)
    return sorted(path for path in paths if any(bears(path, rule) for rule in rules))


def from_folder(path: str, folder: str) -> str:
    """As an argument of a command in `folder`, where it cannot be taken for an option."""
    relative = os.path.relpath(path, folder or ".").replace(os.sep, "/")
    return f"./{relative}" if relative.startswith("-") else relative


def narrow(check: Check, paths: Sequence[str], timeline: Timeline) -> Narrowed | None:
    """None where there is no telling, so that only the whole check will do."""
    try:
        narrowed = _narrow(check, paths, timeline)
    except ValueError:  # a name that the shell cannot be given
        return None
    return narrowed if narrowed and fits(narrowed.command) else None


def _narrow(check: Check, paths: Sequence[str], timeline: Timeline) -> Narrowed | None:
    command, folder = check.command, timeline.root / check.folder
    script = _SCRIPT.fullmatch(command)
    runs = Place(timeline.root, check.folder).scripts.get(script[2], "") if script else command
    if _SHELL_SYNTAX.search(command + runs):
        return None
    given = [from_folder(path, check.folder) for path in paths]
    if (top := _python_top(check, timeline)) is not None:
        tests = [from_folder(path, top) for path in _python_tests(top, paths, timeline)]
        return _python(command, tests, folder)
    if re.search(r"\bjest\b", runs):
        rest = " --" * (bool(script) and command.startswith("npm"))
        flags = "--passWithNoTests --findRelatedTests"
        return Narrowed(f"{command}{rest} {flags} {quoted(given)}", tuple(given))
    if re.search(r"\bvitest\b", runs):
        return Narrowed(f"vitest related --run --passWithNoTests {quoted(given)}", tuple(given))
    if re.match(r"go test\b.*\./\.\.\.", command):
        packages = sorted({f"./{parent(path)}" for path in given if path.endswith(".go")})
        packages = [package for package in packages if any((folder / package).glob("*.go"))]
        return Narrowed(command.replace("./...", quoted(packages)), tuple(packages))
    return None


def has_many_tests(check: Check, timeline: Timeline) -> bool:
    """Whether a suite is so large that it need not be timed to be called slow."""
    top = _python_top(check, timeline)
    return top is not None and any(islice(_test_files(top, timeline), _MANY_TEST_FILES, None))


def _python_top(check: Check, timeline: Timeline) -> str | None:
    """The folder from which its runner takes the names of Python tests, if it takes any."""
    if _PYTHON_RUNNER.search(check.command):
        return check.folder
    if own := _OWN_RUNNER.search(check.command):
        top = "/".join(filter(None, (check.folder, own[1])))
        # A project's own script may take anything. One that wraps Django's runner takes labels.
        script = Place(timeline.root, top).text("runtests.py")
        return top if "django" in script and re.search("argv|argparse", script) else None
    return None


def _test_files(top: str, timeline: Timeline) -> Iterator[str]:
    files = project_files(timeline.tracker.disk, timeline.tracker.scanner.ignores, top, "*test*.py")
    return (path for path, _ in files if _PYTHON_TEST.search(path))


def _python(command: str, tests: list[str], folder: Path) -> Narrowed:
    if "pytest" in command:
        # A folder among its arguments would bring all its tests back.
        head, _, rest = command.rpartition("pytest")
        words = ["", *rest.split()]
        kept = [
            word
            for above, word in pairwise(words)
            if re.fullmatch(r"-[^qxvs]|--(cov|rootdir|ignore)", above)
            or not (folder / word).is_dir()
        ]
        return Narrowed(f"{head}pytest {' '.join([*kept, quoted(tests)])}", tuple(tests))
    modules = [test.removesuffix(".py").replace("/", ".") for test in tests]
    return Narrowed(f"{command.partition(' discover')[0]} {quoted(modules)}", tuple(tests))


def _python_tests(top: str, paths: Sequence[str], timeline: Timeline) -> list[str]:
    """Tests that changed, that are named for a changed module, or that import one."""
    sources = [p for p in paths if p.endswith(".py") and _module(p) not in ("", "conftest")]
    modules = set(map(_module, sources))
    under = [parent(path) for path in paths if name(path) == "conftest.py"]
    names = "|".join({_as_imported(path, timeline.root) for path in sources}).encode() or b"(?!)"
    imports = re.compile(rb"(?m)^[ \t]*(?:from|import) (?:%s)\b" % names)
    found = []
    for path in _test_files(top, timeline):
        subject = _module(path).removeprefix("test_").removesuffix("_test")
        related = path in paths or subject in modules or any(within(path, f) for f in under)
        with suppress(OSError):
            if related or imports.search(read_small(timeline.root / path)):
                found.append(path)
    return found


def _as_imported(path: str, root: Path) -> str:
    """A pattern. Many modules of a large project share a name; their packages tell them apart."""
    module, package = re.escape(_module(path)), parent(path.removesuffix("/__init__.py"))
    if not (package and (root / package / "__init__.py").exists()):
        return rf"[^\n]*\b{module}"
    within_it = rf"(?:[^\n]*\b{re.escape(name(package))}|\.+)"
    return rf"{within_it}(?:\.?| import (?:\([^)]{{0,2000}}|[^\n]*))\b{module}"


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem
