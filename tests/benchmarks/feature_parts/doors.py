"""The interfaces without a window, each asked as its users ask it."""

import json
import math
import re
from contextlib import AsyncExitStack, nullcontext

import msgspec

from backtrail.api import Check, Rewind, StepFilter, Switch, Undo, open_folder
from backtrail.core.commands import named, result_of
from support.cli import Shell
from support.web import Served
from timeline import now


class Door:
    most_files = math.inf  # shown of one diff

    def __init__(self, given, model):
        self.root, self.model, self.shell = given.root, model, Shell(given.root, model)
        self.began = 0

    async def timed(self, work):
        """Work that has to prepare itself starts the clock again."""
        self.start_clock()
        return await work, now() - self.began

    def start_clock(self):
        self.began = now()

    def aside(self):
        """Commands for what is not timed."""
        return open_folder(self.root, language_servers=False)

    async def open(self):
        pass

    async def close(self):
        pass

    async def end(self):
        await self.close()
        self.shell.close()


def _paths_in(diff):
    return re.findall(r"^\+\+\+ b/(.*)", diff, re.MULTILINE)


class Alone(Door):
    """Each command is a process, which opens the folder and closes it."""

    async def opening(self):
        return self.shell.ids("-n", 1)[0]

    async def search(self, text):
        return self.shell.ids("--text", text)

    async def log(self, most):
        return self.shell.ids("-n", most)

    async def whole_log(self):
        return self.shell.ids()

    async def diff(self, step):
        return self.shell("show", step).stdout

    async def compare(self, step):
        return _paths_in(self.shell("diff", step).stdout)

    async def export(self, file):
        self.shell("export", file)

    async def bisect(self, command):
        return self.shell.json("bisect", "--check", command, "--yes")["id"]

    async def problems(self, file):
        return len(self.shell.json("problems", file))

    async def check(self, _):
        # The shell's own wait would take the check's tracebacks for Backtrail's.
        (run,) = json.loads(self.shell.start("checks", "--run", "--json").communicate()[0])
        return run["new"] + run["old"]

    async def undo(self, step):
        self.shell("undo", step)

    async def rewind(self, message):
        self.shell("rewind", message)

    async def switch(self, _, option):
        self.shell("switch", option)

    async def resume(self, chat, words):
        assert words in self.shell("resume" if chat else "run", "Go on", "--no-lsp").stdout

    step = resume


class Joined(Alone):
    """The same commands, while `backtrail serve` owns the folder."""

    problems = None  # it opens no folder

    async def open(self):
        Served(self.shell).call("catch_up")


class Api(Door):
    core = None

    async def open(self):
        self._opened = AsyncExitStack()
        self.core = await self._opened.enter_async_context(super().aside())

    async def close(self):
        await self._opened.aclose()

    def aside(self):
        return nullcontext(self.core)

    async def opening(self):
        await self.open()
        return (await self.log(1))[0]

    async def search(self, text):
        return [step.id for step in await self.core.log(StepFilter(text=text))]

    async def log(self, most):
        return [step.id for step in await self.core.log(most=most)]

    async def whole_log(self):
        return await self.log(-1)

    async def diff(self, step):
        return await self.core.diff(step)

    async def compare(self, step):
        return _paths_in(await self.core.compare(step))

    async def export(self, file):
        await self.core.export(str(file))

    async def bisect(self, command):
        return (await self.core.bisect(Check(command), consent=True)).id

    async def check(self, command):
        (run,) = await self.core.run_checks((Check(command),))
        return len(run.marks)

    async def undo(self, step):
        await self.core.apply(Undo((step,)))

    async def rewind(self, message):
        await self.core.apply(Rewind(message))

    async def switch(self, fork, option):
        await self.core.apply(Switch(fork, option))

    async def resume(self, chat, words):
        await self.open()
        await self.step(chat, words)

    async def step(self, chat, words):
        assert (await self.core.advance(await self.core.say("Go on", chat))).reply == words


class _OverHttp:
    def __init__(self, served):
        self.served = served

    def __getattr__(self, command):
        async def call(*given, **more):
            arguments = msgspec.to_builtins(named(command, given, more))
            return msgspec.convert(self.served.call(command, **arguments), result_of(command))

        return call


class Server(Api):
    """The same commands, posted to `backtrail serve`."""

    async def open(self):
        self.core = _OverHttp(Served(self.shell))
        await self.core.catch_up()

    async def close(self):
        self.core.served.stop()
