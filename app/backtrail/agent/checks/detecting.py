"""Finding a project's checks and formatters, by reading its files. Nothing is run."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from backtrail.edits import decode
from backtrail.processes.programs import find_program, system_python
from backtrail.protocol.checks import Check, Formatter, Setup
from backtrail.timeline.ignores import Ignores

_DEPTH, _MOST_FOLDERS = 2, 300
# Projects in these are material for the real one.
_NOT_PARTS = {"test", "tests", "testdata", "fixtures", "docs", "doc", "vendor", "third_party"}
_NOT_PARTS |= {"example", "examples", "samples", "templates", "benchmark", "benchmarks"}
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "manage.py")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_WEB_SOURCES = (
    "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro,mdx,html,css,scss,sass,less,json,snap,graphql}",
)
_RUNNERS = ("runtests.py", "tests/runtests.py")
_WEB_FILES = ("*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,css,json}",)


class Place:
    """One folder of the project."""

    def __init__(self, root: Path, folder: str) -> None:
        self.root, self.folder, self.path = root, folder, root / folder

    @cached_property
    def names(self) -> set[str]:
        with suppress(OSError):
            return set(os.listdir(self.path))
        return set()

    def text(self, *names: str) -> str:
        parts = []
        for name in self.names.intersection(names):
            with suppress(OSError):
                if (self.path / name).is_file():
                    with (self.path / name).open("rb") as file:
                        parts.append(decode(file.read(1_000_000)).text)
        return "\n".join(parts)

    def has_here_or_above(self, name: str) -> bool:
        folders = (self.path, *islice(self.path.parents, len(Path(self.folder).parts)))
        return any(os.path.exists(folder / name) for folder in folders)

    @cached_property
    def package(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(self.text("package.json")), dict):
                return found
        return {}

    @property
    def scripts(self) -> dict[str, str]:
        found = self.package.get("scripts")
        return {k: str(v) for k, v in found.items()} if isinstance(found, dict) else {}


def detect(root: Path, ignores: Ignores) -> Setup:
    found: list[Check | Formatter] = []
    for place in islice(_places(root, ignores), _MOST_FOLDERS):
        here, web = [*_python(place), *_compiled(place)], [*_javascript(place)]
        if _has_check(here):  # its scripts are then for the web part, not for every change
            web = [replace(each, covers=each.covers or _WEB_SOURCES) for each in web]
        found += here + web
        if not _has_check(here + web) and not place.folder:
            found += _build(place)
    scripts = [each for each in found if _is_script(each)]
    if any(script.folder for script in scripts) and _delegates(root):
        # The root's script only calls those of its packages.
        found = [each for each in found if each.folder or each not in scripts]
    return Setup.of(found)


def _has_check(found: list[Check | Formatter]) -> bool:
    return any(isinstance(each, Check) for each in found)


def _places(root: Path, ignores: Ignores) -> Iterator[Place]:
    level = [Place(root, "")]
    for _ in range(_DEPTH):
        yield from level
        inner = (f"{p.folder}/{name}".lstrip("/") for p in level for name in sorted(p.names))
        level = [
            Place(root, folder)
            for folder in islice(inner, 20 * _MOST_FOLDERS)
            if (name := folder.rpartition("/")[2]) not in _NOT_PARTS
            and not name.startswith(".")
            and os.path.isdir(root / folder)
            and not (os.path.islink(root / folder) or ignores.skipped(folder))
        ]
    yield from level


def _python(place: Place) -> Iterator[Check | Formatter]:
    if place.folder and place.names.isdisjoint(_PYTHON_MANIFESTS):
        return
    config = place.text("pyproject.toml", "setup.cfg", "tox.ini")
    needs = config + place.text(*(n for n in place.names if n.startswith("requirements")))
    hooks = place.text(".pre-commit-config.yaml")
    has_venv = any(place.has_here_or_above(f"{name}/pyvenv.cfg") for name in (".venv", "venv"))
    runner = ""
    if not has_venv:
        managers = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
        runner = next((m for lock, m in managers.items() if place.has_here_or_above(lock)), "")
    python = runner + ("python" if runner or has_venv else system_python())

    def check(command: str) -> Check:
        return Check(command, place.folder)

    wants_pytest = "pytest" in needs or not place.names.isdisjoint(("pytest.ini", "conftest.py"))
    tests = _folder_of_tests(place)
    if "manage.py" in place.names and not wants_pytest:
        yield check(f"{python} manage.py test --noinput")
    elif not wants_pytest and (own := [f for f in _RUNNERS if (place.path / f).is_file()]):
        yield check(
            f"{python} {own[0]}" + " --parallel=1" * _cannot_report_in_parallel(place, own[0])
        )
    elif (wants_pytest and (tests is not None or "pytest" in config)) or (
        tests is not None and _is_installed("pytest", place, has_venv)
    ):
        # With no environment of its own, the package in src/ is not installed, or another is.
        source = " -o pythonpath=src" * ("src" in place.names and not (has_venv or runner))
        # Without that flag, one old bad import would keep every other test from running.
        flags = f"-q --continue-on-collection-errors{source * ('pythonpath' not in config)}"
        yield check(f"{python} -m pytest {flags}")
    elif tests is not None:
        plain = not tests or (place.path / tests / "__init__.py").exists()
        yield check(f"{python} -m unittest" + ("" if plain else f" discover -s {tests}"))
    ruff = config + place.text("ruff.toml", ".ruff.toml")

    def has(tool: str) -> bool:
        return bool(runner) or _is_installed(tool, place, has_venv)

    uses_ruff = "[tool.ruff" in config or not place.names.isdisjoint(("ruff.toml", ".ruff.toml"))
    if uses_ruff and has("ruff"):
        yield check(f"{runner}ruff check --no-fix")
    mypy = config + place.text("mypy.ini", ".mypy.ini")
    if re.search(r"\[(tool\.)?mypy\]", mypy) and has("mypy"):
        named = re.search(r"(?m)^(files|packages) *=", mypy)
        target = "" if named else " src" if "src" in place.names else " ."
        yield check(f"{runner}mypy --no-pretty{target}")
    if "[tool.black]" in config or "id: black" in hooks:
        if has("black"):
            command = f"{runner}black -q --stdin-filename {{file}} -"
            yield Formatter(command, place.folder, ("*.py",))
    elif re.search(
        r"\[(tool\.ruff\.)?format\]|ruff[ -]format", ruff + hooks + place.text("Makefile")
    ):
        command = f"{runner}ruff format --force-exclude --stdin-filename {{file}}"
        yield Formatter(command, place.folder, ("*.py",))


def _cannot_report_in_parallel(place: Place, runner: str) -> bool:
    """Without tblib, Django's parallel runner crashes at the first failure."""
    folder, _, script = f"{place.folder}/{runner}".lstrip("/").rpartition("/")
    text = Place(place.root, folder).text(script)
    places = (
        f"{v}/{lib}/site-packages/tblib" for v in (".venv", "venv") for lib in ("lib/*", "Lib")
    )
    return (
        "django" in text
        and '"--parallel"' in text
        and not any(any(place.path.glob(p)) for p in places)
    )


def _folder_of_tests(place: Place) -> str | None:
    for folder in ("tests", "test", ""):
        patterns = ("test*.py", "*_test.py", *(["*/test*.py"] if folder else []))
        if any(any((place.path / folder).glob(pattern)) for pattern in patterns):
            return folder
    return None


def _is_installed(tool: str, place: Place, has_venv: bool) -> bool:
    programs = (
        f"{v}/{p}" for v in (".venv", "venv") for p in (f"bin/{tool}", f"Scripts/{tool}.exe")
    )
    # pytest has to be the environment's own; a linter may be anywhere.
    on_path = not (has_venv and tool == "pytest") and find_program(tool) is not None
    return on_path or any(map(place.has_here_or_above, programs))


def _javascript(place: Place) -> Iterator[Check | Formatter]:
    if not place.package:
        return
    manager = next((m for lock, m in _LOCKS.items() if place.has_here_or_above(lock)), "npm")
    scripts = {k: v for k, v in place.scripts.items() if not re.search(r"--(fix|write)\b", v)}
    if types := next((n for n in ("typecheck", "type-check", "check-types") if n in scripts), None):
        yield Check(f"{manager} run {types}", place.folder)
    elif _is_compiled_apart(place) and not _runs_tsc("lint", scripts):
        # A configuration of nothing but references has no files of its own to check.
        refers = '"references"' in place.text("tsconfig.json")
        yield Check("tsc -b" if refers else "tsc --noEmit", place.folder)
    if "lint" in scripts:
        yield Check(f"{manager} run lint", place.folder)
    if "no test specified" not in scripts.get("test", "no test specified"):
        yield Check(f"{manager} run test", place.folder)
    if not place.names.isdisjoint(("biome.json", "biome.jsonc")):
        if _may_have("biome", place):
            yield Formatter("biome format --stdin-file-path {file}", place.folder, _WEB_FILES)
    elif (
        "prettier" in place.package
        or any(name.startswith((".prettierrc", "prettier.config.")) for name in place.names)
    ) and _may_have("prettier", place):
        yield Formatter("prettier --stdin-filepath {file}", place.folder, _WEB_FILES)


def _is_compiled_apart(place: Place) -> bool:
    """A folder with no compiler of its own, in a project of one package, is checked with that."""
    if "tsconfig.json" not in place.names:
        return False
    top = Place(place.root, "")
    has_parts = "workspaces" in top.package or "pnpm-workspace.yaml" in top.names
    if "tsconfig.json" in top.names and not has_parts:
        return os.path.exists(place.path / "node_modules/.bin/tsc")
    return place.has_here_or_above("node_modules/.bin/tsc")


def _runs_tsc(name: str, scripts: dict[str, str]) -> bool:
    """Whether this script, or one that it names, checks the types of the whole package."""
    own = scripts.get(name, "")
    texts = [own, *(scripts[word] for word in own.split() if word in scripts)]
    # After `;` or `&`, another command's status would hide its errors.
    return any(re.search(r"(^|[ &;])tsc( --noEmit| -b)* *($|&&)", text) for text in texts)


def _may_have(tool: str, place: Place) -> bool:
    """Before the packages are installed, there is no telling."""
    is_there = place.has_here_or_above(f"node_modules/.bin/{tool}") or find_program(tool)
    return bool(is_there) or not place.has_here_or_above("node_modules")


def _compiled(place: Place) -> Iterator[Check | Formatter]:
    above = Place(place.root, place.folder.rpartition("/")[0])
    if "Cargo.toml" in place.names:
        manifest = place.text("Cargo.toml")
        in_workspace = place.folder and any(
            "[workspace]" in each.text("Cargo.toml") for each in (above, Place(place.root, ""))
        )
        if not in_workspace:
            yield Check("cargo test" + " --workspace" * ("[workspace]" in manifest), place.folder)
            edition = re.search(r'(?m)^edition *= *"(\d+)"', manifest)
            command = f"rustfmt --edition {edition[1] if edition else 2021}"
            yield Formatter(command, place.folder, ("*.rs",))
    if "go.mod" in place.names:
        yield Check("go test ./...", place.folder)
        yield Formatter("gofmt", place.folder, ("*.go",))
    if ".clang-format" in place.names:
        command = "clang-format --assume-filename={file}"
        yield Formatter(command, place.folder, ("*.{c,h,cc,cpp,cxx,hh,hpp}",))


def _build(place: Place) -> Iterator[Check]:
    """Beside CMake's tests, a Makefile is seldom more than a fallback."""
    rules, lists = place.text("Makefile", "makefile", "GNUmakefile"), place.text("CMakeLists.txt")
    has_tests = re.search(r"(?im)^[ \t]*(enable_testing *\(|include *\( *CTest\b)", lists)
    if has_tests or (lists and not rules):
        folder = _cmake_folder(place)
        tests = f" && ctest --test-dir {folder} --output-on-failure" * bool(has_tests)
        yield Check(
            # The list of compile commands is what tells clangd the project's flags.
            f"cmake -B {folder} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
            f" && cmake --build {folder} -j {os.cpu_count() or 1}{tests}"
        )
    elif rules:
        target = re.search(r"(?m)^(test|check) *:(?!=)", rules)
        yield Check(f"make {target[1]}" if target else "make")


def _cmake_folder(place: Place) -> str:
    """One that is configured already, or else one that holds nothing of the project's."""
    plain = (name for name in sorted(place.names) if re.fullmatch(r"\w[\w.-]*", name))
    configured = (name for name in plain if os.path.isfile(place.path / name / "CMakeCache.txt"))
    return next(configured, "build-cmake" if Place(place.root, "build").names else "build")


def _is_script(check: Check | Formatter) -> bool:
    return re.match(r"(npm|pnpm|yarn|bun) run test", check.command) is not None


def _delegates(root: Path) -> bool:
    script = Place(root, "").scripts.get("test", "")
    return bool(
        re.search(r"\s(-r|-ws|--recursive|--filter)\b|workspaces|\b(turbo|nx|lerna)\b", script)
    )
