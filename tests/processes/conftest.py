import os
import socket
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from backtrail.processes.commands import Command, environment
from backtrail.processes.jobs import Jobs
from backtrail.processes.sandbox import Layout, Sandbox, support
from backtrail.settings.paths import home


class Place:
    """A project, a made-up home folder and a sandbox."""

    def __init__(self, folder):
        self.root, self.home, self.private = folder / "shop", folder / "me", home() / "private"
        self.root.mkdir()
        self.home.mkdir()
        self.layout = Layout([], [""])
        self.sandbox = Sandbox(self.root, self.private, lambda: self.layout)
        self.tag = f"tag-{uuid.uuid4().hex}"  # as an argument, it lets `tagged` find a process

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def command(self, text, confinement=None):
        return Command(text, self.root, environment(self.root, ()), confinement)

    async def run(self, text, confinement=None, jobs=None, seconds=60):
        command = self.command(text, confinement)
        await command.run(seconds, lambda _: None, jobs)
        return command

    async def says(self, text, confinement):
        command = await self.run(text, confinement)
        assert command.status == 0, f"{command.ending}\n{command.output}"
        return str(command.output).strip()

    async def refusal(self, text, confinement):
        command = await self.run(text, confinement)
        assert command.status, f"{command.ending}\n{command.output}"
        return str(command.output)

    def tagged(self):
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if self.tag in (process.info["cmdline"] or ())
        ]


def _require(works):
    if not works:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(support().why)


@pytest.fixture
def place(tmp_path, monkeypatch):
    place = Place(tmp_path.resolve())
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    monkeypatch.setenv("HOME", str(place.home))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("BACKTRAIL_SANDBOX", "PYTHONDONTWRITEBYTECODE", "XDG_CACHE_HOME", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    with closing(place.sandbox):
        yield place
    for process in place.tagged():
        with suppress(psutil.Error):
            process.kill()


@pytest.fixture
def confined(place):
    _require(support().sandbox)
    return place.sandbox.confine


@pytest.fixture
def overlay(place):
    _require(support().overlay)
    return place.sandbox.overlay


@pytest.fixture(params=["unconfined", "confined"])
def either(request):
    return request.getfixturevalue("confined")() if request.param == "confined" else None


@pytest.fixture
async def jobs():
    jobs = Jobs(lambda: jobs.seen.append([number for number, _ in jobs.running()]))
    jobs.seen = []
    yield jobs
    await jobs.stop_all()


@pytest.fixture
def connect_to_host():
    """A command that connects to a server which this test runs outside the sandbox."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f'python -c "import socket; socket.create_connection({server.getsockname()})"'
