"""Outlines, the project map, and that ripgrep changes no answer."""

import os
import shutil

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from backtrail.code.outline import outline
from backtrail.code.project_map import project_map
from backtrail.code.search import search
from backtrail.protocol.errors import BacktrailError
from backtrail.timeline.disk import Disk
from backtrail.timeline.git import Git
from backtrail.timeline.ignores import Ignores
from support.harness import Folder


def project(root, files):
    folder = Folder(root)
    for path, content in files.items():
        folder.write(path, content)
    return Disk(root), Ignores(Disk(root), Git(root), root.parent / "data")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("class A:\n    @x\n    def b(self):\n        c()\ndef d(): pass\n", "1 A, 3 A.b, 5 d"),
        ("export class A {\r\n  b(x: number) {\r\n    if (x) {\r\n}}}\r\n", "1 A, 2 A.b"),
        ("static int\nmain(void)\n{\n\twhile (1) {\n\t}\n}\n", "2 main"),
        ("type A struct {\n}\nfunc (a *A) B() {\n}\n", "1 A, 3 B"),
        ("# A\n\nSome words.\n\n## B\n\n```\n# c\n```\n\n# D\n", "1 A, 5 A.B, 11 D"),
        ("\0def a(): pass", ""),
    ],
)
def test_an_outline_has_lines_and_nesting(text, expected):
    found = [f"{s.line} {'.'.join((*s.parents, s.name))}" for s in outline(text.encode())]
    assert ", ".join(found) == expected


def test_a_small_projects_map_names_its_definitions(tmp_path):
    files = {
        ".gitignore": "*.log\n",
        "run.log": "",
        "node_modules/x/a.js": "",
        "shop/cart.py": "class Cart:\n  def add(): pass\ndef total(): pass\ndef _own(): pass\n",
        "shop/.env.py": "def hidden(): pass\n",
    }
    assert project_map(*project(tmp_path, files)).split("\n") == [
        "./: .gitignore",
        "shop/: cart.py (Cart total), .env.py",
    ]


def test_an_empty_project_says_so(tmp_path):
    assert project_map(*project(tmp_path, {})) == "The project has no files."


def test_a_larger_map_has_counts_and_key_files(tmp_path):
    files = {f"{top}/module_{n}.py": "" for top in ("src/shop", "web") for n in range(100)}
    files |= {"README.md": "", "web/package.json": ""}
    assert project_map(*project(tmp_path, files)).split("\n")[:3] == [
        "./: README.md",
        "src/shop/: 100 files",
        "web/: 101 files, package.json",
    ]


@pytest.mark.parametrize(
    "shape", ["f{n}.py", "d{n}/f.py", "{a}/{b}/{n}/f.py", "{long}{a}/{long}{b}"]
)
def test_neither_the_map_nor_its_work_grows_with_the_project(tmp_path, monkeypatch, shape):
    paths = [shape.format(n=n, a=n % 10, b=n % 99, long="é" * 100) for n in range(1_000)]
    disk, ignores = project(tmp_path, dict.fromkeys(paths, "def a(): pass\n"))
    seen, invisible = [], ignores.invisible
    monkeypatch.setattr(ignores, "invisible", lambda path: seen.append(path) or invisible(path))
    assert 50 < len(project_map(disk, ignores)) <= 1_500
    assert len(seen) < 800


@pytest.fixture(scope="module")
def haystack(tmp_path_factory):
    if not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    lines = [
        "abc",
        "ab",
        "abbc",
        "xyz.abc",
        "ABC",
        "caféabc",
        "\u212aab",
        "a|b",
        "abc]",
        "abd",
        "a bc",
    ]
    encodings = ["utf-8", "utf-16", "utf-32"]
    files = {
        f"{e}/{n}/f": f"{text}\r\n".encode(e) for n, text in enumerate(lines) for e in encodings
    }
    files |= {f"{n}": text for n, text in enumerate(lines)}
    files |= {"latin": "caféabc".encode("latin-1"), "late-nul": "abc\n" + "-" * 9_000 + "\0"}
    files |= {"big-endian": "\ufeffabc".encode("utf-16-be"), os.fsdecode(b"-odd\xff/a"): "abc"}
    return project(tmp_path_factory.mktemp("haystack"), files)


PIECES = [*"abc|?*+.^$é ]", "abc", "xyz", "kab", "{0}", "{,2}", r"\.", r"\|", r"\b", r"\w", r"\x61"]
PIECES += ["[ab]", "[]a]", "[[:alpha:]]", "(abc)", "(a|x)", "(?!abc)", "(?<=xyz.)", "(?i)", "(?x)"]


@settings(max_examples=120, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join))
@example("(?i)kab")
@example("abbc?|xyz")
@example("caféabc")
@example("(?:abc){e<=1}")
def test_ripgrep_changes_no_answer(haystack, pattern):
    def answer():
        try:
            return list(search(*haystack, pattern, "", ""))
        except BacktrailError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        expected = answer()
    assert answer() == expected
