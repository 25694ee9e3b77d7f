"""What goes into the frozen app, beyond and short of what PyInstaller finds by itself."""

import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path, PurePath

from packaging.requirements import Requirement
from PyInstaller.depend.bindepend import get_imports

Entry = tuple[str, str, str]  # the name in the app, the file it comes from, and its kind

# readline and gdbm are under the GPL, and Berkeley DB under a licence like it.
EXCLUDED = [
    *("readline", "_gdbm", "_dbm", "curses", "_curses", "tkinter", "test", "pydoc_data"),
    *("setuptools", "pkg_resources", "_distutils_hack", "distutils", "pip", "PyInstaller"),
    *("zstandard.backend_cffi", "zstandard._cffi"),  # a second copy, for PyPy
]
_FORBIDDEN = re.compile(r"readline|gdbm|libdb-|VirtualKeyboard", re.IGNORECASE)
_IMPORTING_BY_NAME = ("attrs", "cattrs", "lsprotocol")  # of those that it does not list itself
_UNUSED_PARTS = {"tests", "testing", "__main__", "__pycache__"}
_QT_PLUGINS = re.compile(
    r"platforms/(lib)?q(xcb|wayland|offscreen|cocoa|windows)\."
    r"|imageformats/(lib)?q(gif|ico|jpeg|svg|webp|tiff)\."
    r"|platforminputcontexts/lib(compose|ibus)|platformthemes/libqxdg"
    r"|wayland-shell-integration/libxdg|wayland-decoration-client/|iconengines/|styles/"
)
# The system's other libraries stay its own: they have to match its drivers, fonts and themes.
_PYTHON_LIBRARIES = re.compile(r"lib(python|ssl|crypto|sqlite3|ffi|bz2|mpdec)[\d.]*\.so")


def _own_files() -> Iterator[metadata.PackagePath]:
    """Of Backtrail and all that it lists, since they import by name too. Qt is picked apart."""
    listed = map(Requirement, metadata.requires("backtrail") or ())
    names = [r.name for r in listed if not r.marker or r.marker.evaluate({"extra": ""})]
    for name in ("backtrail", *names, *_IMPORTING_BY_NAME):
        if not name.lower().startswith("pyside6"):
            for file in metadata.files(name) or ():
                if file.parts[0].removesuffix(".py").isidentifier():
                    yield file


def _is_module(file: PurePath) -> bool:
    return file.suffix == ".py" and "_resources" not in file.parts


def modules() -> list[str]:
    every = (file.with_suffix("").parts for file in _own_files() if _is_module(file))
    used = (p for p in every if _UNUSED_PARTS.isdisjoint(p) and all(map(str.isidentifier, p)))
    return [".".join(parts).removesuffix(".__init__") for parts in used]


def data() -> list[tuple[str, str]]:
    code = {".pyc", ".pyi", ".so", ".pyd", ".dll", ".dylib", ".c", ".h", ".pxd", ".pyx", ".typed"}
    return [
        (str(file.locate()), str(file.parent))
        for file in _own_files()
        if not _is_module(file) and file.suffix not in code
        if "_resources" in file.parts or _UNUSED_PARTS.isdisjoint(file.parts)
    ]


def is_installed(source: str) -> bool:
    """Whether it came from a wheel."""
    return Path(source).is_relative_to(sys.prefix)


def _is_wanted(name: str, source: str, kind: str) -> bool:
    name = PurePath(name).as_posix()
    if name.startswith("PySide6/") and "/plugins/" in name:
        return bool(_QT_PLUGINS.match(name.partition("/plugins/")[2]))
    if sys.platform == "linux" and kind == "BINARY" and not is_installed(source):
        return bool(_PYTHON_LIBRARIES.match(name))
    unused = r"PySide6/.*(translations/|opengl32sw)|.*\.dist-info/(sboms/|direct_url|RECORD)"
    return not re.match(unused, name)


def _qt_library(name: str) -> str | None:
    found = re.search(r"(?:^|/)(?:lib)?Qt6?(\w+)(?:\.so|\.dll|\.framework|$)", name)
    return found and found[1]


def trimmed(entries: list[Entry]) -> list[Entry]:
    """Less Qt's unused plugins, the libraries that only those need, and the links to them."""
    kept = [entry for entry in entries if _is_wanted(*entry)]
    library = {entry: _qt_library(PurePath(entry[0]).as_posix()) for entry in kept}
    binaries = [entry for entry in kept if entry[2] in ("BINARY", "EXTENSION")]
    needed: set[str | None] = {None}
    waiting = [e for e in binaries if not library[e] and "pyside6" in e[0].lower()]
    while waiting:
        new = {_qt_library(name) for name, _ in get_imports(waiting.pop()[1])} - needed
        needed |= new
        waiting += [entry for entry in binaries if library[entry] in new]
    kept = [entry for entry in kept if library[entry] in needed]
    if forbidden := [name for name, _, _ in kept if _FORBIDDEN.search(name)]:
        sys.exit(f"These are under the GPL, and must not be bundled: {', '.join(forbidden)}")
    return kept


def strip_debugging(app: Path, entries: list[Entry]) -> None:
    """On Linux. Only where there is some, since strip breaks what BOLT optimised, such as ty."""
    for name, _, kind in entries:
        if kind in ("BINARY", "EXTENSION") and not name.startswith(("PySide6", "shiboken6")):
            file = app / "_internal" / name
            sections = subprocess.check_output(["objdump", "-h", file])
            if b".debug_info" in sections and b".bolt" not in sections:
                subprocess.run(["strip", "--strip-debug", file], check=True)
