"""A real folder with a real Project on it. Only the model is scripted."""

import asyncio
import inspect
import os
import subprocess

from backtrail.models import Gateway, parse_model
from backtrail.project import Project, Terms
from backtrail.protocol.plans import Choices
from backtrail.protocol.steps import StepFilter

from .strict_server import call, say


async def until(condition, seconds=15):
    """Wait for `condition()`, which may be async, to be true, and return its value."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.005)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def run(command, **more):
    return call("run_command", command=command, **more)


class Folder:
    """The project's files, as a person's editor and shell reach them."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def exists(self, path):
        return os.path.lexists(self.root / path)

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True).strip()

    def commit_all(self, message="Start"):
        if not self.exists(".git"):
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", message)


class Bench(Folder):
    """Write the starting files, `await open()`, and go."""

    def __init__(self, root, server, provider="openai-compatible"):
        super().__init__(root)
        self.server, self.model = server, parse_model(server.model(provider))
        self.project = self.chat = None
        self.events = []

    async def open(self, wait=True, **options):
        gateway = Gateway(delays=(0, 0))
        options.setdefault("servers", "off")
        self.project = await Project.open(self.root, self.events.append, gateway=gateway, **options)
        if wait:
            await self.project.indexed()
        chats = await self.project.chats()
        self.chat = await self.project.chat(chats[0].id) if chats else None

    async def close(self):
        if self.project:
            await self.project.close()
            self.project = None

    async def reopen(self):
        await self.close()
        await self.open()

    async def advance(self, approve=True, budget=5):
        terms = Terms(self.model, budget, approve, self.project.checks.setup)
        return await self.project.advance(self.chat, terms)

    async def ask(self, *turns, text="Do it.", **terms):
        """One message of the person's, which the model answers with `turns`."""
        self.server.script(*turns)
        self.chat = await self.project.requests.say(self.chat, text)
        return await self.advance(**terms)

    async def model_does(self, *calls):
        """One turn, a reply for each call. Returns the newest step."""
        await self.ask(*map(say, calls), say("Done."))
        return (await self.steps(commands=True) or [None])[-1]

    async def steps(self, **wanted):
        return await self.project.history.find(StepFilter(**wanted))

    async def person_saves(self, path, content):
        """Returns the step that the watcher makes of it."""
        before = len(await self.steps())
        self.write(path, content)

        async def recorded():
            return (await self.steps())[before:]

        return (await until(recorded))[-1]

    async def do(self, request, confirmed=False, **choices):
        chosen = Choices(**{name: frozenset(paths) for name, paths in choices.items()})
        return await self.project.commit(await self.project.plan(request, chosen), confirmed)
