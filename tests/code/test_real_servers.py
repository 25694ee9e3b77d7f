"""Errors from ty, TypeScript and clangd."""

import sys
from typing import NamedTuple

import pytest


class Language(NamedTuple):
    library: str
    user: str
    good: str
    bad: str  # an error of its own, and one more parameter than its user gives
    use: str
    configuration: dict


LANGUAGES = {
    "ty": Language(
        "lib.py",
        "use.py",
        "def total(a: int) -> int: return a\n",
        "def total(a: int, b: int) -> int: return nope\n",
        "from lib import total\ntotal(1)\n",
        {"pyproject.toml": "[tool.ty]\n"},
    ),
    "typescript": Language(
        "lib.ts",
        "use.ts",
        "export function total(a: number) { return a }\n",
        "export function total(a: number, b: number) { return nope }\n",
        'import { total } from "./lib"\ntotal(1)\n',
        {"tsconfig.json": "{}"},
    ),
    "clangd": Language(
        "lib.h",
        "use.c",
        "static int total(int a) { return a; }\n",
        "static int total(int a, int b) { return nope; }\n",
        '#include "lib.h"\nint main(void) { return total(1); }\n',
        {"compile_flags.txt": "-xc\n"},
    ),
}


@pytest.fixture(params=LANGUAGES)
def language(request, require, served):
    require(request.param)
    language = LANGUAGES[request.param]
    served.start({language.library: language.good, language.user: language.use})
    return language


def test_an_edit_brings_an_error_that_moving_it_does_not(served, language):
    path = language.library
    (problem,) = served.step({path: language.bad}).problems
    frame = problem.frames[0]
    assert (frame.file, frame.line, frame.column) == (path, 1, language.bad.index("nope") + 1)
    assert "nope" in problem.message and problem.advice

    assert served.places(served.step({path: f"\n\n{language.bad}"})) == []
    assert served.errors(path) == [f"{path}:3"]
    assert served.places(served.step({path: language.good})) == served.errors(path) == []


def test_a_configured_checker_gives_verdicts_and_leaves_no_files(served, language):
    served.change(language.configuration)
    assert [p.advice for p in served.step({language.library: language.bad}).problems] == [False]
    served.servers.close()
    names = {path.name for path in served.root.iterdir()}
    assert names == {language.library, language.user, *language.configuration}


@pytest.mark.parametrize("opened", [False, True])
def test_a_files_errors_follow_every_change_to_what_it_imports(served, language, opened):
    user = language.user
    for text, line in [(language.bad, 2), (language.good, 0), (None, 1), (language.good, 0)] * 2:
        served.errors(user, *[language.library] * opened)
        served.change({language.library: text})
        errors = served.errors(user)
        assert f"{user}:{line}" in errors if line else not errors


@pytest.mark.parametrize("language", ["ty", "typescript"], indirect=True)
def test_an_edit_that_breaks_an_open_file_is_told(served, language):
    served.servers.warm(language.user)
    found = served.places(served.step({language.library: language.bad}))
    assert found == [f"{language.library}:1", f"{language.user}:2"]
    served.step({language.library: language.good})
    assert served.places(served.step({language.library: None})) == [f"{language.user}:1"]


def test_what_someone_else_broke_is_not_laid_to_the_next_edit(served, language):
    served.errors(language.user)
    served.change({language.library: language.bad})
    assert served.places(served.step({language.user: f"{language.use}\n"})) == []


@pytest.mark.parametrize(
    ("name", "path", "text"), [("ty", "a.py", "x = (1,\n"), ("typescript", "a.js", "let x = (1,\n")]
)
def test_a_syntax_error_is_never_mere_advice(served, require, name, path, text):
    require(name)
    served.start()
    assert {problem.advice for problem in served.step({path: text}).problems} == {False}


def test_columns_count_characters(served):
    served.start()
    (problem,) = served.step({"a.py": '\ufeff\r\nx = "😀é", nope\r\n'}).problems
    assert (problem.frames[0].line, problem.frames[0].column) == (2, 11)


def test_an_installed_package_is_noticed_though_no_step_tells_of_it(served):
    packages = ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
    served.start(
        {
            "a.py": "import fresh\n",
            ".venv/pyvenv.cfg": f"home = {sys.base_prefix}/bin\n",
            f"{packages}/other.py": "",
        }
    )
    served.environment.pop("VIRTUAL_ENV", None)
    assert served.errors("a.py") == ["a.py:1"]
    served.write(f"{packages}/fresh/__init__.py", "")
    assert served.errors("a.py") == []


UNTYPED = 'describe("a", () => {})\nexport function same(a) { return a }\n'


def test_a_file_that_the_configuration_leaves_out_gets_only_advice(served, require):
    require("typescript")
    served.start({"tsconfig.json": '{"exclude": ["*.test.ts"]}', "a.ts": ""})
    found = served.step({"a.ts": UNTYPED, "a.test.ts": UNTYPED}).problems
    assert {(p.frames[0].file, p.frames[0].line, p.advice) for p in found} == {
        ("a.ts", 1, False),
        ("a.ts", 2, False),
        ("a.test.ts", 2, True),
    }


def test_a_project_on_an_older_typescript_gets_only_advice(served, require):
    require("typescript")
    served.start(
        {
            "tsconfig.json": "{}",
            "node_modules/typescript/package.json": '{"version": "5.9.3"}',
            "new/node_modules/typescript/package.json": '{"version": "7.0.1"}',
        }
    )
    found = served.step({"old/a.ts": UNTYPED, "new/a.ts": UNTYPED}).problems
    assert {(p.frames[0].file, p.advice) for p in found} == {
        ("old/a.ts", True),
        ("new/a.ts", False),
    }
