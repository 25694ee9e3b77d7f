"""What the long run and the stress share: a place of their own, and the window with a model."""

import asyncio
import os
import sys
import tempfile
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from backtrail.models import parse_model
from backtrail.models.providers import PRESETS
from backtrail.processes.sandbox import support
from backtrail.protocol.messages import Said
from backtrail.settings import config
from support.harness import until
from support.strict_server import PROVIDERS, StrictServer, say
from support.window import Person

PATIENCE = 300  # seconds; the machine may be busy


@contextmanager
def isolated():
    """A scratch folder and a scripted model. No settings, keys or servers of the person's."""
    with tempfile.TemporaryDirectory(prefix="bt-") as name, StrictServer() as server:
        place = Path(name).resolve()
        (place / "tmp").mkdir()
        presets = {each for p in PRESETS for each in (*p.key_variables, p.url_variable)}
        for each in list(os.environ):
            if each in presets or each.startswith(("ANTHROPIC_", "OPENAI_", "GIT_", "BACKTRAIL_")):
                del os.environ[each]
        os.environ.pop("DBUS_SESSION_BUS_ADDRESS", None)
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.update(
            BACKTRAIL_HOME=str(place / "home"),
            TMPDIR=str(place / "tmp"),
            XDG_CONFIG_HOME=str(place / "config"),
            PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            PATH=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        )
        for role in ("AUTHOR", "COMMITTER"):
            os.environ.update({f"GIT_{role}_NAME": "Dev", f"GIT_{role}_EMAIL": "dev@example.com"})
        for provider in PROVIDERS:
            os.environ.update(server.environment(provider))
        outer, tempfile.tempdir = tempfile.gettempdir(), None
        if not (found := support()).overlay:
            sys.exit(f"This needs bubblewrap: {found.why}")
        config.update(model=parse_model(server.model("openai-compatible")))
        try:
            yield place, server
        finally:
            tempfile.tempdir = outer
        assert not server.rejections, server.rejections


class Worker(Person):
    """A person with the patience for large jobs, and a script for the model."""

    def __init__(self, server, window=None):
        super().__init__()
        self.server, self.window = server, window

    @property
    def project(self):
        return self.workspace.project

    @property
    def chat(self):
        return self.workspace.chat

    def does(self, command):
        """As from the menus or the palette."""
        action = next(each for each in self.window.commands() if each.text().startswith(command))
        assert action.isEnabled(), command
        action.trigger()

    async def rests(self):
        for _ in range(3):  # a finished task may leave events that start the next
            await until(lambda: self.window.tasks.idle, PATIENCE)
            await until(lambda: not self.workspace or self.workspace.is_settled, PATIENCE)
            await asyncio.sleep(0)
        assert "unexpected error" not in self.banner, self.banner

    async def opens(self, root):
        self.window.open_folder(root)
        await until(lambda: self.workspace, PATIENCE)
        await self.project.indexed()
        await self.workspace.loaded.wait()
        await self.rests()

    async def asks(self, *turns, text="Do it."):
        """Send a message, and approve what the model asks for on the way."""
        self.server.script(*turns)
        assert self.chat.sending.send(Said(text))
        await self.rests()
        while self.transcript.approval and self.server.turns:
            self.does("Approve")
            await self.rests()
        assert not (self.server.turns or self.server.rejections), self.banner

    async def has_done(self, *calls):
        await self.asks(*map(say, calls), say("Done."))

    async def commits(self):
        """Confirm the plan that is about to be on screen."""
        review = self.workspace.review
        await until(lambda: review.is_planning, PATIENCE)
        await self.rests()
        assert review.plan.confirm.isEnabled(), self.text(review.plan)
        review.plan.confirm.click()
        await until(lambda: not review.is_planning, PATIENCE)
        await self.rests()


@asynccontextmanager
async def window_on(root, server):
    worker = Worker(server)
    await worker.launch()
    try:
        await worker.opens(root)
        yield worker
    finally:
        await worker.quit()


def forget_requests(server):
    """The server's record is the test's, and must not count as Backtrail's memory."""
    for record in (server.requests, server.warm_ups, server.headers):
        record.clear()
    server.connections[:] = [each for each in server.connections if each.fileno() >= 0]
