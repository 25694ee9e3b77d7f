"""Which server a file gets, and that none runs the code of a project that is not trusted."""

import os
import shlex

import pytest

from backtrail.settings import config
from backtrail.settings.servers import ServerSetting


def install(program, mock):
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!/bin/sh\nexec {shlex.join(mock.command())}\n")
    program.chmod(0o755)


def put_on_path(served, folder):
    served.environment["PATH"] = f"{folder}{os.pathsep}{served.environment['PATH']}"


def tools(served, path):
    return {problem.tool for problem in served.servers.problems_in([path], 30).problems}


@pytest.mark.parametrize("folder", ["{root}/.venv/bin", ".venv/bin", "{root}/../link"])
def test_the_projects_own_program_waits_for_trust(served, mock, folder):
    install(served.root / ".venv/bin/ty", mock)
    (served.root.parent / "link").symlink_to(served.root / ".venv/bin")
    put_on_path(served, folder.format(root=served.root))
    served.start({"a.py": "BAD = 1\nunknown\n"})

    assert served.errors("a.py") == ["a.py:2"]
    assert not mock.heard("start")

    served.trusted = True
    assert served.errors("a.py") == ["a.py:1"]


def test_an_untrusted_project_is_not_on_a_servers_path(served, mock):
    put_on_path(served, served.root / ".venv/bin")
    served.start({"a.mock": ""}, mock=mock.setting())
    served.errors("a.mock")
    assert str(served.root) not in mock.heard("start")[0]["variables"]["PATH"]


def test_a_server_that_runs_build_scripts_waits_for_trust(served, mock, tmp_path):
    install(tmp_path / "bin/rust-analyzer", mock)
    put_on_path(served, tmp_path / "bin")
    servers = served.start({"a.rs": ""})
    assert not servers.covers("a.rs")
    assert served.states() == {"rust-analyzer": "untrusted"}
    served.trusted = True
    assert servers.covers("a.rs")


def test_the_configured_checker_is_preferred_and_ty_stands_in(served, mock, tmp_path):
    install(tmp_path / "bin/pyrefly", mock)
    put_on_path(served, tmp_path / "bin")
    served.trusted = True
    served.start({"a.py": "BAD\n"})
    assert tools(served, "a.py") == {"ty"}

    served.change({"pyproject.toml": "[tool.pyrefly.errors]\n"})
    (problem,) = served.servers.problems_in(["a.py"], 30).problems
    assert (problem.tool, problem.advice) == ("pyrefly", False)

    mock.begin("crash")
    while served.step({"a.py": "BAD \n"}).pending:
        pass
    (problem,) = served.servers.problems_in(["a.py"], 30).problems
    assert (problem.tool, problem.advice) == ("ty", True)


def test_an_old_typescript_gets_the_older_server(served, mock):
    for program in ("tsc", "typescript-language-server"):
        install(served.root / "node_modules/.bin" / program, mock)
    served.trusted = True
    servers = served.start({"node_modules/typescript/package.json": '{"version": "5.9.2"}'})
    assert servers.covers("a.ts")
    assert served.states() == {"typescript-language-server": "idle"}


def test_a_missing_server_is_named_and_found_once_installed(served, mock, tmp_path):
    program = tmp_path / "bin/mock"
    servers = served.start(mock=ServerSetting(command=(str(program),), extensions=(".mock",)))
    served.trusted = True
    assert served.places(served.step({"a.mock": "fine"})) == []
    assert not servers.covers("a.mock") and served.states() == {"mock": "missing"}
    install(program, mock)
    assert served.places(served.step({"a.mock": "BAD"})) == ["a.mock:1"]


def test_settings_replace_and_switch_off_servers(served, mock):
    config.update(servers={"mine": mock.setting(extensions=("py",))})
    served.start({"a.py": "BAD\n"}, **config.load().servers)
    assert tools(served, "a.py") == {"mine"}
    served.servers.close()

    assert not served.start(ty=ServerSetting(enabled=False)).covers("a.py")
    assert not served.start(enabled=False).covers("a.py")
