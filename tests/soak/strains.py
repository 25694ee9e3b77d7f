"""The jobs of `stress.py`. Each lays out a project, and gives a command and its output folder."""

import io
import json
import sys
import tarfile
import zipfile

FILES = 3_000
MAKEFILE = """\
OBJECTS := $(patsubst src/%.c,build/%.obj,$(wildcard src/*.c))
build/app: $(OBJECTS) build/tables
\tcc -o $@ $(OBJECTS)
build/%.obj: src/%.c
\t@mkdir -p build && cc -MD -c -o $@ $<
build/tables:
\tmkdir -p $@ && seq 300000 | split -a 4 -l 100 - $@/t
"""


def _modules(suffix):
    return {f"part{n // 100}/m{n}.{suffix}": f"value = {n}\n" * 20 for n in range(FILES)}


def make(folder, _outside):
    for number in range(40):
        folder.write(f"src/f{number}.c", f"int f{number}(void) {{ return {number}; }}\n")
    folder.write("src/main.c", "int main(void) { return 0; }\n")
    folder.write("Makefile", MAKEFILE)
    return "make -s -j2 && build/app", "build"


def pip(_folder, outside):
    """The environment has a name that no rule knows."""
    wheel, facts = outside / "big-1-py3-none-any.whl", "big-1.dist-info"
    files = {f"big/{path}": text for path, text in _modules("py").items()} | {
        f"{facts}/METADATA": "Metadata-Version: 2.1\nName: big\nVersion: 1\n",
        f"{facts}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{facts}/RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    install = f"env/bin/pip -q --disable-pip-version-check install --no-index --no-compile {wheel}"
    return f"{sys.executable} -m venv env && {install}", "env"


def npm(folder, outside):
    files = _modules("js") | {"package.json": json.dumps({"name": "big", "version": "1.0.0"})}
    with tarfile.open(package := outside / "big.tgz", "w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    folder.write("package.json", '{"name": "shop"}\n')
    quietly = "--offline --no-audit --no-fund --no-update-notifier --cache $TMPDIR/npm"
    return f"npm install {quietly} {package}", "node_modules"


def checkout(folder, _outside):
    """Of the files, a third each are edited, deleted and moved, and a third as many are new."""
    modules = _modules("py")
    for path, text in modules.items():
        folder.write(f"old/{path}", text)
    folder.commit_all()
    folder.git("checkout", "-qb", "other")
    for number, (path, text) in enumerate(modules.items()):
        (folder.root / "old" / path).unlink()
        fates = (f"old/{path}", text + "more = 1\n"), (f"new/{path}", f"n = {number}\n")
        folder.write(*(*fates, (f"moved/{path}", text))[number % 3])
    folder.commit_all("Other")
    folder.git("checkout", "-q", "main")
    return "git checkout -q other", ""


# A hundred megabytes each.
FLOODS = {
    "lines": "seq 12345678",
    "one line": "head -c 100000000 /dev/zero | tr '\\0' x",
    "binary": "head -c 100000000 /dev/urandom",
    "ANSI": "yes \"$(printf '\\033[31mred\\033[0m \\033[2K\\r50%%')\" | head -c 100000000",
    "errors": "yes 'a.c:1:1: error: expected a semicolon here' | head -c 100000000",
}
