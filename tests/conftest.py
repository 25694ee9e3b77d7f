import asyncio
import compileall
import os

import pytest

import backtrail
from backtrail.models.providers import PRESETS
from backtrail.processes.sandbox import support
from support.harness import Bench
from support.keyrings import forget_entered_keys
from support.strict_server import PROVIDERS, StrictServer

os.environ["QT_QPA_PLATFORM"] = os.environ.get("BACKTRAIL_TEST_PLATFORM", "offscreen")


def pytest_configure(config):
    """Where Python is told to write no bytecode, each process would compile the app again."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(backtrail.__path__[0], quiet=2)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the settings, keys, keyring or Git configuration of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "GIT_", "BACKTRAIL_BASE", "BACKTRAIL_API")):
            monkeypatch.delenv(name)
    for preset in PRESETS:
        for name in (*preset.key_variables, preset.url_variable):
            monkeypatch.delenv(name, raising=False)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BACKTRAIL_HOME", str(home / "backtrail"))
    monkeypatch.setenv("BACKTRAIL_LOCAL_SERVERS", "")
    monkeypatch.setenv("BACKTRAIL_SANDBOX", "off")  # until a test asks for `sandboxed`
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Dev")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "dev@example.com")
    yield
    forget_entered_keys()


def pytest_asyncio_loop_factories(config, item):
    """Tests of the window run on Qt's event loop, as the app does."""
    if "qtbot" not in item.fixturenames:
        return {"plain": asyncio.new_event_loop}

    def qt_loop():
        from PySide6.QtWidgets import QApplication

        from backtrail.gui.desktop.loop import Loop

        return Loop(QApplication.instance() or QApplication([]))

    return {"qt": qt_loop}


@pytest.fixture
def server(monkeypatch):
    """A strict, scripted model, which every provider's variables point at."""
    with StrictServer() as server:
        for provider in PROVIDERS:
            for name, value in server.environment(provider).items():
                monkeypatch.setenv(name, value)
        yield server
    assert not server.rejections


@pytest.fixture
def sandboxed(monkeypatch):
    """Commands run in real bubblewrap."""
    monkeypatch.delenv("BACKTRAIL_SANDBOX")
    if not (found := support()).overlay:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no bubblewrap: {found.why}")


@pytest.fixture(params=["in an overlay", "in place"])
def either_trial(request):
    if request.param == "in an overlay":
        request.getfixturevalue("sandboxed")
    return request.param


@pytest.fixture
async def bench(tmp_path, server):
    bench = Bench(tmp_path.resolve() / "shop", server)
    yield bench
    await bench.close()


@pytest.fixture
def shell(tmp_path, server):
    from support.cli import Shell  # it needs a POSIX terminal

    shell = Shell(tmp_path.resolve() / "shop", server)
    shell.write("a.txt", "".join(f"line {number}\n" for number in range(30)))
    yield shell
    shell.close()
