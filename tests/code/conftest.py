import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from backtrail.code.servers import Servers
from backtrail.code.servers.catalog import BUILT_IN
from backtrail.code.servers.choosing import Launch, launch_of
from backtrail.settings.servers import ServerSetting
from support.harness import Folder


class Served(Folder):
    """A folder with a manager on it, which hears of each change as it would from the project."""

    def __init__(self, root):
        super().__init__(root)
        self.trusted, self.servers = False, None
        self.environment = dict(os.environ)

    def start(self, files=(), enabled=True, **configured):
        for path, content in dict(files).items():
            self.write(path, content)
        self.servers = Servers(
            self.root, configured, self.environment, lambda: self.trusted, enabled
        )
        return self.servers

    def change(self, files):
        """None deletes. Returns the earlier bytes."""
        before = {p: (self.root / p).read_bytes() if self.exists(p) else None for p in files}
        for path, content in files.items():
            (self.root / path).unlink() if content is None else self.write(path, content)
        self.servers.changed(files)
        return before

    def step(self, files, seconds=30):
        return self.servers.introduced(self.change(files), seconds)

    def errors(self, *paths):
        return self.places(self.servers.problems_in(paths, 30))

    def states(self):
        return {status.name: status.state for status in self.servers.status()}

    @staticmethod
    def places(diagnosis):
        assert not diagnosis.pending
        return [f"{p.frames[0].file}:{p.frames[0].line}" for p in diagnosis.problems]


class Mock:
    """Steers `mock_server.py`, which serves `.mock` files."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, mode="pull"):
        script = Path(__file__).with_name("mock_server.py")
        return sys.executable, "-S", str(script), str(self.folder), mode

    def setting(self, mode="pull", **more):
        fields = {"extensions": (".mock",), "needs_trust": False} | more
        return ServerSetting(command=self.command(mode), **fields)

    def begin(self, behaviour):
        (self.folder / behaviour).touch()

    def end(self, behaviour):
        (self.folder / behaviour).unlink()

    def heard(self, method):
        log = self.folder / "log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [entry for entry in map(json.loads, lines) if entry.get("method") == method]


@pytest.fixture
def served(tmp_path):
    served = Served(tmp_path.resolve() / "my shöp")
    yield served
    if served.servers:
        served.servers.close()


@pytest.fixture
def mock(tmp_path):
    if not shutil.which("sleep"):
        pytest.skip("the mock server needs a POSIX system")
    return Mock(tmp_path)


@pytest.fixture
def require(tmp_path):
    """Call it with a server's name. CI installs them all, so there a missing one is a failure."""

    def check(name):
        kind = next(kind for kind in BUILT_IN if kind.name == name)
        if not isinstance(launch_of(kind, tmp_path, dict(os.environ), False), Launch):
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"{name} is not installed: source .ci/install-servers")

    return check
