"""Commands that join the process which owns the folder, and the folder changing hands."""

import asyncio
import json
import os
import signal
import stat
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from backtrail.core.address import address_of, new_address, occupy
from backtrail.core.commands import COMMANDS, arguments_of, result_of
from backtrail.core.link import Link, take_over
from backtrail.protocol.errors import BacktrailError, Stopped, WrongUsage
from backtrail.protocol.events import StepAdded
from backtrail.protocol.plans import Undo
from backtrail.protocol.terms import Wishes
from backtrail.settings.paths import home
from support.chats import offer
from support.cli import Shell, finish
from support.harness import Folder, edit, run, until
from support.strict_server import StrictServer, say


@pytest.fixture
def shop(tmp_path):
    shop = Folder(tmp_path.resolve() / "shop")
    shop.write("a.txt", "one\n")
    return shop


@pytest.fixture
async def links(shop):
    """Each call opens one. The first owns the folder, and the others join it over its socket."""
    opened = []

    async def link(*given, **more):
        opened.append(await Link(shop.root, *given, language_servers=False, **more).open())
        await opened[-1].core.catch_up()
        return opened[-1]

    yield link
    for each in reversed(opened):
        await each.close()


@pytest.fixture
def wishes(server):
    return Wishes(server.model("openai-compatible"))


def test_every_command_has_a_json_form_and_a_manual():
    for name, method in COMMANDS.items():
        assert asyncio.iscoroutinefunction(method) and method.__doc__, name
        assert msgspec.json.schema(arguments_of(name)) and msgspec.json.schema(result_of(name)), (
            name
        )


async def test_a_guest_does_a_task_with_a_fork_and_hears_of_its_steps(shop, links, server, wishes):
    owner, heard = await links(), []
    guest = await links(heard.append)
    fork = offer(("Up", ("a.txt", "one", "UP")), ("Down", ("a.txt", "one", "down")))
    server.script(say(fork), say("Done."))

    report = await guest.core.advance(await guest.core.say("Go", None, wishes), wishes)
    assert await guest.core.cards(report.question) == await owner.core.cards(report.question)
    step = await guest.core.choose(report.question, 2)

    assert (await guest.core.advance(report.chat, wishes)).reply == "Done."
    assert shop.read("a.txt") == "down\n" and StepAdded(step) in heard
    assert await guest.core.messages(report.chat) == await owner.core.messages(report.chat)


async def test_a_late_answer_does_not_pass_to_the_next_question(shop, links, server, wishes):
    first, second = await links(), await links()
    server.script(say(run("echo harmless")), say(run("rm a.txt")))
    asked = await first.core.advance(await first.core.say("Go", None, wishes), wishes)
    await second.core.approve(asked.question, True)
    await second.core.advance(asked.chat, wishes)

    with pytest.raises(BacktrailError, match="no longer waiting"):
        await first.core.approve(asked.question, True)
    with pytest.raises(BacktrailError, match="no longer waiting"):
        await first.core.say("Go ahead", asked.chat, wishes, question=asked.question)

    assert (await first.core.report(asked.chat)).subject == "rm a.txt" and shop.exists("a.txt")


async def test_a_plan_is_applied_only_as_it_was_shown(shop, links):
    first, second = await links(), await links()
    shop.write("a.txt", "one\n" + "-\n" * 9)
    await first.core.catch_up()
    shown = await second.core.propose(Undo((1,)))
    shop.write("a.txt", "mine\none\n" + "-\n" * 9)

    for link in (first, second):
        with pytest.raises(BacktrailError, match="nothing was written"):
            await link.core.apply(Undo((1,)), stamp=shown.stamp, confirmed=True)

    assert shop.read("a.txt").count("-") == 9


async def test_a_name_that_is_not_utf8_crosses_the_socket(shop, links):
    await links()
    guest = await links()
    shop.write(name := os.fsdecode(b"caf\xe9.txt"), "x")
    await guest.core.catch_up()
    assert [step.paths for step in await guest.core.log()] == [[name]]


async def test_work_stops_when_its_guest_cancels_or_another_stops_it(links, server, wishes):
    owner, guest = await links(), await links()
    server.script(*(say("Never ends", hold=threading.Event()) for _ in range(2)))
    chat = await guest.core.say("Go", None, wishes)

    working = asyncio.ensure_future(guest.core.advance(chat, wishes))
    await until(lambda: server.requests)
    assert (await owner.core.report(chat)).status == "working"
    working.cancel()
    await asyncio.wait([working])
    assert working.cancelled() and (await owner.core.report(chat)).status == "unfinished"

    working = asyncio.ensure_future(guest.core.advance(chat, wishes))
    await until(lambda: len(server.requests) == 2)
    await owner.core.stop(chat)
    with pytest.raises(Stopped):
        await working


async def test_an_owner_that_is_done_lets_a_guests_work_end(shop, links, server, wishes):
    owner, guest, told = await links(), await links(), asyncio.Event()
    server.script(say("Slowly", edit("a.txt", "one", "two"), hold=(hold := threading.Event())))
    server.script(say("Done."))
    working = asyncio.ensure_future(
        guest.core.advance(await guest.core.say("Go", None, wishes), wishes)
    )
    await until(lambda: server.requests)

    closing = asyncio.ensure_future(owner.close(told.set))
    await told.wait()
    hold.set()

    assert (await working).status == "done"
    await closing
    assert [step.author for step in await guest.core.log()] == ["model"]  # as the owner now


async def test_the_folder_goes_to_a_window_and_comes_back(shop, links):
    heard, reached = [], []

    async def note():
        reached.append(address_of(shop.root))

    await links(heard.append, reached=note)
    window = await take_over(shop.root, lambda _: None, False)
    try:
        await until(lambda: reached == [address_of(shop.root)])
        with pytest.raises(BacktrailError, match="already open"):
            await take_over(shop.root, lambda _: None, False)
    finally:
        await window.close()
    await until(lambda: len(reached) == 2)
    shop.write("b.txt", "mine")
    await until(lambda: any(isinstance(event, StepAdded) for event in heard))


async def test_an_owner_at_work_keeps_its_folder(shop, links, server, wishes):
    owner = await links()
    server.script(say("Slowly", hold=(hold := threading.Event())))
    working = asyncio.ensure_future(
        owner.core.advance(await owner.core.say("Go", None, wishes), wishes)
    )
    await until(lambda: server.requests)

    with pytest.raises(BacktrailError, match="at work"):
        await take_over(shop.root, lambda _: None, False)

    hold.set()
    assert (await working).status == "done"


async def test_the_socket_is_private_and_names_what_is_wrong_with_a_call(shop, links):
    owner = await links()
    address = address_of(shop.root)
    assert stat.S_IMODE(Path(address.socket).parent.stat().st_mode) == 0o700

    async def answers(token, *lines):
        reader, writer = await address.connect()
        writer.write(
            "".join(f"{line}\n" for line in (json.dumps({"token": token}), *lines)).encode()
        )
        heard = [await reader.readline() for _ in range(len(lines) + 1)]
        writer.close()
        return b"".join(heard).decode()

    assert await answers("guess", '{"id": 1, "command": "log"}') == ""
    for line, words in (
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"id": 1, "command": "_leave"}', "no command"),
        ('{"id": 1, "command": "diff", "arguments": {"step": "x"}}', "$.step"),
        ('{"id": 1, "command": "messages", "arguments": {"chat": 9}}', "no chat 9"),
        ('{"id": 1, "command": "log"}', '"result":[]'),
    ):
        assert words in await answers(address.token, line)
    with pytest.raises(WrongUsage):
        await (await links()).core.model("nonsense")
    await owner.close()
    assert not os.path.exists(os.path.dirname(address.socket))


async def test_patience_lasts_while_brief_owners_take_their_turns(shop, links, monkeypatch):
    owner, now, looks = await links(watch=False), [0], []

    def look(root):
        """Three seconds pass between looks, and each finds another owner."""
        looks.append(root)
        now[0] += 3
        occupy(root, new_address())
        return address_of(root)

    monkeypatch.setattr("backtrail.core.link.time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr("backtrail.core.link.address_of", look)
    waiting = asyncio.ensure_future(links(watch=False))
    await until(lambda: len(looks) > 4 or waiting.done())
    await owner.close()
    assert await (await waiting).core.log() == []


async def test_a_long_temporary_folder_is_no_obstacle(shop, links, tmp_path, monkeypatch):
    (deep := tmp_path / ("deep" * 30)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    await links()
    assert await (await links()).core.log() == []


async def test_whoever_listens_at_a_dead_owners_address_gets_no_key(shop, links, server):
    owner, heard = await links(), asyncio.Queue()
    (file,) = (home() / "owners").iterdir()
    left, address = file.read_text(), address_of(shop.root)
    await owner.close()
    file.write_text(left)
    os.mkdir(os.path.dirname(address.socket))

    async def another_program(reader, writer):
        writer.write(b'{"hello": true}\n')
        heard.put_nowait(await reader.read())
        writer.close()

    async with await asyncio.start_unix_server(another_program, address.socket):
        assert await (await links()).core.log() == []
        assert server.key.encode() not in await heard.get()


async def test_a_guests_terms_are_not_the_windows(shop, links, server, wishes):
    window = await take_over(shop.root, lambda _: None, False)
    try:
        guest, wishes = await links(), Wishes(wishes.model, approve=True)
        server.script(say("Done."))
        await guest.core.advance(await guest.core.say("Go", None, wishes), wishes)
        assert not window._trusts() and window.composing.prompts.model is None
    finally:
        await window.close()


def test_a_command_brings_its_own_model_and_outlives_no_owner(shop, server, monkeypatch):
    shell = Shell(shop.root, server)
    with StrictServer() as other:
        own = os.environ | other.environment("openai")
        watching = shell.start("watch", env=own)
        try:
            assert "Recording" in watching.stderr.readline()
            server.script(say(edit("a.txt", "one", "two")), say("Edited."))
            assert "Edited." in shell("run", "Go", "--model", server.model("openai")).stdout
            assert not other.headers and other.key not in str(server.headers)

            server.script(say("Never ends", hold=threading.Event()))
            joined = shell.start("resume", "More")
            joined.stdout.read(1)
            watching.send_signal(signal.SIGKILL)
            assert "has ended" in finish(joined, 1).stderr
            assert shell.ids() == [1]
        finally:
            shell.close()
