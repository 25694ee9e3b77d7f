"""`backtrail lsp`, in a real Neovim."""

import asyncio
import json
import sys
import threading
from pathlib import Path

import pytest

from backtrail.core.address import address_of
from backtrail.core.commands import Core
from backtrail.core.link import take_over
from backtrail.protocol.buffers import Unsaved
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.plans import Undo
from backtrail.protocol.terms import Wishes
from support.harness import edit, run, until
from support.neovim import Neovim
from support.strict_server import call, say

CODE = "".join(f"line_{number} = {number}\n" for number in range(1, 13))
PLACE = {"line": 1, "character": 0}
PROBLEM = [{"range": {"start": PLACE, "end": PLACE}, "message": "2 is too few", "code": "E2"}]


@pytest.fixture
async def start(bench, tmp_path):
    bench.write("a.py", CODE)
    started = []

    async def start(**options):
        started.append(editor := Neovim())
        return await editor.start(bench.root, tmp_path, "--model", str(bench.model), **options)

    yield start
    for editor in started:
        await editor.kill()
        await until(lambda editor=editor: has_ended(editor.server_id))


def has_ended(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return True


async def as_the_window(bench):
    bench.project, bench.chat = await take_over(bench.root, bench.events.append, False), None
    await bench.project.indexed()


def typed(bench):
    return bench.project._timeline.buffers.text("a.py") or ""


async def test_unsaved_text_is_seen_and_guarded_under_each_owner(bench, start, server):
    editor = await start()
    await editor.open("a.py")
    await editor.do("normal! A  # 😀 typed", "normal! 0fyiY")
    server.script(say("It sets a number."))
    await editor.call("pick", 1, "explain this line")
    await editor.hears("It sets a number.")
    assert "tYyped" in server.heard() and "unsaved changes" in server.heard()

    await as_the_window(bench)
    await until(lambda: "😀 tYyped" in typed(bench))
    await bench.model_does(call("read_file", path="a.py"), edit("a.py", "= 12", "= 0"))
    assert "a.py has unsaved changes in an editor" in server.heard()
    assert bench.read("a.py") == CODE

    await bench.close()
    await until(lambda: address_of(bench.root))
    server.script(say(edit("a.py", "= 12", "= 0")), say("Please save."))
    await editor.call("pick", 2, "fix", PROBLEM)
    await editor.hears("No file was changed.\nPlease save.")
    assert bench.read("a.py") == CODE

    await as_the_window(bench)
    await until(lambda: typed(bench))
    await bench.model_does(run("cp a.py b.py; sed -i 1d a.py"))
    await editor.hears("A command changed a.py under your unsaved text")
    bench.write("a.py", CODE)
    await editor.do("undo 0")
    await until(lambda: not typed(bench))
    await editor.do("normal! x")
    await until(lambda: typed(bench))
    await editor.do("edit!")
    await until(lambda: not typed(bench))
    await editor.open("a.py")
    await editor.do("normal! x")
    await until(lambda: typed(bench))
    await editor.kill()
    await until(lambda: not typed(bench))


async def test_a_save_during_a_command_is_the_persons(bench, start):
    await as_the_window(bench)
    editor = await start()
    await editor.open("a.py")
    command = "touch began; until grep -q mine a.py; do sleep .01; done; echo tail >> a.py"
    working = asyncio.create_task(bench.model_does(run(command)))
    await until(lambda: bench.exists("began"))

    await editor.do("normal! A  # mine", "write")

    step = await working
    assert [(s.author, s.paths) for s in await bench.steps()] == [
        ("human", ["a.py"]),
        ("command", ["a.py", "began"]),
    ]
    await bench.do(Undo((step.id,)))
    assert bench.read("a.py") == CODE.replace("= 1\n", "= 1  # mine\n")


async def test_fixing_asking_cancelling_and_undoing(bench, start, server):
    editor = await start()
    assert await editor.open("a.py") == ["Backtrail: explain this line"]
    options = [
        {"title": title, "edits": [{"path": "a.py", "old": "line_2 = 2", "new": f"line_2 = {n}"}]}
        for title, n in (("Twenty", 20), ("Thirty", 30))
    ]
    server.script(
        say(run("touch ran")),
        say(call("offer_options", question="How many?", options=options)),
        say("Raised it."),
    )
    await editor.lua("answers = {1, 2}")
    await editor.call("pick", 2, "fix “2 is too few”", PROBLEM)
    await editor.hears("Raised it.")
    approval, fork = await editor.lua("return asked")
    assert "touch ran" in approval and "2. Thirty" in fork and "E2" in server.heard(0)
    assert bench.exists("ran") and "line_2 = 30" in bench.read("a.py")

    await editor.do("edit!")
    await editor.open("a.py")
    await editor.do("normal! Oabove = 0")
    assert "Thirty" in (await editor.titles(3))[1] and len(await editor.titles(1)) == 1
    await editor.call("pick", 3, "undo step")
    await editor.hears("a.py has unsaved changes")
    await editor.do("write")
    await editor.call("pick", 3, "undo step")
    await editor.hears("Undo: ")
    assert bench.read("a.py") == f"above = 0\n{CODE}"

    server.script(say(run("touch never")))
    await editor.call("pick", 2, "fix", PROBLEM)
    await editor.hears("backtrail resume")
    assert not bench.exists("never")

    server.script(say("Slowly", hold=(hold := threading.Event())))
    await editor.lua("bars = {}")
    await editor.call("pick", 1, "explain")
    bars = await until(lambda: editor.lua("return bars[2] and bars"))
    await editor.call(
        "client.notify", "window/workDoneProgress/cancel", {"token": bars[0]["token"]}
    )
    await editor.hears("Stopped.")
    hold.set()
    assert await editor.lua("return bars[#bars].value.kind") == "end"


async def test_an_undo_asks_first_and_forces_nothing(bench, start):
    await as_the_window(bench)
    step = await bench.model_does(run("sed -i '1,2s/=/= -/' a.py; touch b.py"))
    editor = await start()
    await editor.open("a.py")
    await editor.call("pick", 1, f"undo step {step.id}")
    await editor.hears("Nothing was undone.")
    assert "b.py" in (await editor.lua("return asked"))[0] and bench.exists("b.py")

    await editor.do("2s/- 2/mine/", "write")
    await editor.call("pick", 1, f"undo step {step.id}")
    await editor.hears("a.py: later work overlaps it")
    assert bench.read("a.py").startswith("line_1 = - 1\nline_2 = mine")


async def test_an_option_is_neither_tried_nor_chosen_under_unsaved_text(bench, start):
    await as_the_window(bench)
    editor, core = await start(), Core(bench.project)
    await editor.open("a.py")
    options = [{"title": n, "edits": [{"path": "a.py", "old": "= 12", "new": n}]} for n in "xy"]
    await bench.ask(say(call("offer_options", question="Which?", options=options)))
    await editor.do("normal! x")
    await until(lambda: typed(bench))
    fork, wishes = await core.latest_fork(), Wishes(setup=Setup((Check("true"),)))

    for attempt in (core.try_options(fork, wishes, consent=True), core.choose(fork, 1)):
        with pytest.raises(Unsaved):
            await attempt

    assert bench.read("a.py") == CODE
    await editor.do("write")
    await until(lambda: not typed(bench))
    assert await core.choose(fork, 1)


async def test_odd_buffers_are_harmless(bench, start, tmp_path):
    await as_the_window(bench)
    bench.write("huge.txt", ("x" * 999 + "\n") * 5001)
    bench.write(".env", "KEY=hunter2hunter2\n")
    (tmp_path / "outside.txt").write_text("out\n")
    editor, buffers = await start(), bench.project._timeline.buffers
    assert not await editor.open(tmp_path / "outside.txt")
    await editor.do("enew")
    await editor.lua("vim.lsp.buf_attach_client(0, client.id)")
    await editor.do("normal! iunnamed")
    assert not await editor.titles(1)
    await editor.open(".env")
    await editor.call("pick", 1, "explain")
    await editor.hears(".env is a secret file")
    await editor.open("huge.txt")
    assert not buffers.unsaved("huge.txt")
    await editor.do("normal! x")
    await until(lambda: buffers.unsaved("huge.txt"))
    await editor.do("write")
    await until(lambda: not buffers.unsaved("huge.txt"))


class Client:
    """For what Neovim 0.7 cannot do. Anything on standard output but the protocol fails it."""

    async def start(self, root, *options, **capabilities):
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "backtrail", "lsp", *options), stdin=-1, stdout=-1
        )
        self.send(
            "initialize", {"rootUri": root and root.as_uri(), "capabilities": capabilities}, 1
        )
        await self.read()
        self.send("initialized", {})
        return self

    def send(self, method, params=None, number=None):
        self.write({"method": method, "params": params} | ({"id": number} if number else {}))

    def write(self, message):
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def read(self):
        head = await asyncio.wait_for(self.process.stdout.readuntil(b"\r\n\r\n"), 20)
        assert head.startswith(b"Content-Length: ")
        return json.loads(await self.process.stdout.readexactly(int(head.split()[1])))

    async def end(self):
        self.send("shutdown", number=99)
        assert (await self.read())["id"] == 99
        self.send("exit")
        assert await self.process.stdout.read() == b"" and await self.process.wait() == 0


@pytest.mark.parametrize("root", ["none", "home", "missing"])
async def test_a_folder_that_does_not_open_is_named(root, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder, words = {
        "none": (None, "named no folder"),
        "home": (tmp_path, "--allow-broad"),
        "missing": (tmp_path / "gone", "does not exist"),
    }[root]
    client = await Client().start(folder)
    assert words in (await client.read())["params"]["message"]
    client.send("workspace/executeCommand", {"command": "backtrail.undo", "arguments": ["x"]}, 2)
    assert "backtrail.undo" in (await client.read())["error"]["message"]
    await client.end()


async def test_a_long_answer_opens_as_a_page(bench, server):
    bench.write("a.py", CODE)
    server.script(say("# It counts\n\nTo twelve."))
    window = {"showDocument": {"support": True}}
    client = await Client().start(bench.root, "--model", str(bench.model), window=window)
    order = {"file": str(bench.root / "a.py"), "first": 2, "last": 3}
    client.send(
        "workspace/executeCommand", {"command": "backtrail.explain", "arguments": [order]}, 2
    )

    request = await client.read()

    assert "To twelve." in Path(request["params"]["uri"].removeprefix("file://")).read_text()
    assert "line_3" in server.heard() and "line_4 =" not in server.heard()
    client.write({"id": request["id"], "result": {"success": True}})
    assert (await client.read())["result"]["status"] == "done"
    await client.end()
