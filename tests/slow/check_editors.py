"""What editors do beside typing and saving, and what the two editors' pages promise."""

import asyncio
import gzip
import os
import re
import threading
import time
from pathlib import Path

import pytest
from acp import RequestError, schema

from backtrail.core.address import address_of
from backtrail.core.commands import Core
from backtrail.core.link import take_over
from backtrail.protocol.buffers import Buffer, Unsaved
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.plans import Redo, Undo
from support.chats import everything_heard, offer, read, write
from support.editor import editor_on
from support.harness import edit, run, until
from support.neovim import Neovim
from support.strict_server import call, say

TEXT = "one\ntwo\nthree\nfour\n"
FORK = offer(("Up", ("a.txt", "two", "UP")), ("Down", ("a.txt", "two", "down")))
PLACE = {"line": 0, "character": 0}
PROBLEM = [{"range": {"start": PLACE, "end": PLACE}, "message": "Unknown word: hush"}]


async def as_the_window(bench):
    bench.project, bench.chat = await take_over(bench.root, bench.events.append, False), None
    await bench.project.indexed()
    return Core(bench.project)


@pytest.fixture
async def core(bench):
    bench.write("a.txt", TEXT)
    return await as_the_window(bench)


@pytest.fixture
async def vim(core, bench, tmp_path):
    editor = await Neovim().start(bench.root, tmp_path, "--model", str(bench.model))
    yield editor
    await editor.lua("client.stop(); vim.wait(9000, client.is_stopped)")
    await editor.kill()


def agent_for(bench):
    return editor_on(bench.root, "--model", str(bench.model), "--no-lsp")


def typed(bench, path="a.txt"):
    return bench.project._timeline.buffers.text(path)


async def test_a_files_other_name_does_not_lift_the_guard(bench, core):
    step = await bench.model_does(run("ln -s a.txt link; echo five >> a.txt"))
    await core.buffer_holds(Buffer("a.txt", 1, "typed"))
    await core.buffer_holds(Buffer("link", 2, bench.read("a.txt")))
    await core.buffer_closed("link", 3)
    with pytest.raises(Unsaved):
        await core.apply(Undo((step.id,)), confirmed=True)


async def test_writing_a_copy_is_no_save_though_the_file_once_changed(bench, core):
    clean = (await core.buffer_holds(Buffer("a.txt", 1, TEXT))).clean
    os.utime(bench.root / "a.txt", (1e9, 1e9))
    assert (await core.buffer_saved(Buffer("a.txt", 2, "typed", clean))).unsaved


@pytest.mark.parametrize("stored", [b"\x85\x02\0\xff", b"$ANSIBLE_VAULT;1.1;AES256\n6638\n"])
async def test_what_an_editor_decrypted_stays_home(stored, bench, core, server):
    bench.write("vault.yml", stored)
    assert (await core.buffer_holds(Buffer("vault.yml", 1, "pin: hush"))).unsaved
    await bench.ask(
        say(read("vault.yml"), call("search", pattern="pin")), say("No."), text="@vault.yml"
    )
    assert "hush" not in everything_heard(server)


async def test_a_packed_file_that_is_saved_during_a_command_stays_packed(bench, core):
    await core.buffer_holds(Buffer("a.gz", 1, ""))
    command = run("touch began; until test -e end; do sleep .01; done")
    working = asyncio.create_task(bench.model_does(command))
    await until(lambda: bench.exists("began"))
    bench.write("a.gz", gzip.compress(b"mine"))
    await core.buffer_saved(Buffer("a.gz", 2, "mine"))
    bench.write("end", "")
    await bench.do(Undo(((await working).id,)))
    assert gzip.decompress((bench.root / "a.gz").read_bytes()) == b"mine"


async def test_a_save_right_after_a_keystroke_is_the_persons(bench, core, monkeypatch):
    await core.buffer_holds(Buffer("a.txt", 1, TEXT))
    command = run("touch began; until test -e end; do sleep .01; done")
    working = asyncio.create_task(bench.model_does(command))
    await until(lambda: bench.exists("began"))
    buffers, delays = bench.project._timeline.buffers, [0.1]

    def slow_at_first(file, path_of=buffers.path_of):
        time.sleep(delays.pop() if delays else 0)
        return path_of(file)

    monkeypatch.setattr(buffers, "path_of", slow_at_first)
    bench.write("a.txt", "mine")
    await asyncio.gather(
        core.buffer_typed("a.txt", 2), core.buffer_holds(Buffer("a.txt", 3, "mine"))
    )
    await core.buffer_saved(Buffer("a.txt", 4, "mine"))
    bench.write("end", "")
    assert "a.txt" not in (await working).paths


async def test_an_undo_and_a_redo_write_no_line_of_their_own(bench, core):
    async def writer():
        return (step := await core.step_of_line("a.txt", 2)) and step.id

    first = await bench.model_does(edit("a.txt", "two", "2"))
    second = await bench.model_does(edit("a.txt", "2", "II"))
    await bench.do(Undo((second.id,)))
    assert await writer() == first.id
    await bench.do(Redo())
    assert await writer() == second.id


async def test_stray_carriage_returns_shift_nothing(bench, vim):
    bench.write("a.txt", mixed := "one\r\nbar\r100%\ntwo\nthree\n")
    step = await bench.model_does(edit("a.txt", "three", "3"))
    await vim.open("a.txt")
    assert f"undo step {step.id}" in (await vim.titles(4))[1]
    await vim.do("normal! ggAx", "normal! GAy")
    await until(lambda: typed(bench) == mixed.replace("\r\n", "\rx\n").replace("three", "3y"))
    await vim.do("undo 0")
    await until(lambda: not bench.project._timeline.buffers.unsaved("a.txt"))


async def test_saving_under_a_new_name_frees_the_old_one(bench, vim):
    await vim.open("a.txt")
    await vim.do("normal! x")
    await until(lambda: typed(bench))
    await vim.do("saveas b.txt", "normal! x")
    await until(lambda: not typed(bench) and typed(bench, "b.txt") == TEXT[2:])


async def test_a_fix_asks_for_trials_and_leaves_secret_files_alone(bench, core, vim, server):
    bench.write(".env", "PIN=hush\n")
    await vim.open(".env")
    await vim.call("pick", 1, "fix", PROBLEM)
    await vim.hears(".env is a secret file")

    await core.confirm_checks(Setup((Check("grep -q down a.txt"),)))
    server.script(say(FORK), say("Chosen."))
    await vim.open("a.txt")
    await vim.lua("answers = {1, 2}")
    await vim.call("pick", 1, "fix", PROBLEM)
    await vim.hears("Chosen.")
    consent, fork = await vim.lua("return asked")
    assert "grep -q down" in consent and "Down [passes" in fork


async def test_the_pages_own_neovim_settings_work(bench, core, vim):
    page = (Path(__file__).parents[2] / "docs/lsp.md").read_text()
    settings = re.search(r"(?s)```lua\n(.*?)```", page)[1]
    await vim.lua(settings.replace('{ "backtrail", "lsp" }', "client.config.cmd"))
    bench.write("b.txt", TEXT)
    # As another language server's rename changes a file that is in no window.
    await vim.lua("b = vim.fn.bufadd('b.txt'); vim.fn.bufload(b)")
    await vim.lua("vim.api.nvim_buf_set_lines(b, 0, 1, true, {'renamed'})")
    await until(lambda: typed(bench, "b.txt"))

    await vim.do("edit a.txt")
    await bench.model_does(edit("a.txt", "one", "first"))
    await vim.do("doautocmd FocusGained")
    await until(lambda: vim.lua("return vim.fn.getline(1) == 'first'"))
    for way_back in ("edit!", "file c.txt"):
        await vim.do("normal! ggx")
        await until(lambda: (typed(bench) or "").startswith("irst"))
        await vim.do(way_back)
        await until(lambda: not typed(bench))


async def test_a_thread_goes_on_under_a_window_and_after_a_restart(bench, server):
    bench.write("a.txt", TEXT)
    server.script(say("One."), say(FORK))
    async with agent_for(bench) as editor:
        session = await editor.new()
        await editor.say(session, "First")
        turn = asyncio.create_task(editor.say(session, "Second"))
        await until(lambda: editor.asked)
        core = await as_the_window(bench)
        await editor.agent.cancel(session_id=session)
        await turn
        await core.confirm_checks(Setup((Check("true"),)))
        await core.buffer_holds(Buffer("a.txt", 1, "typed"))
        await editor.say(session, "/continue", answers=["yes", "words"])
        assert "The options were not tried. a.txt has unsaved" in editor.text()
        await bench.close()
        await until(lambda: address_of(bench.root))
        server.script(say("Two."))
        await editor.say(session, "2")
        assert "down" in bench.read("a.txt") and editor.text().endswith("Two.")
    async with agent_for(bench) as editor:
        await editor.agent.resume_session(session_id=session, cwd=str(bench.root))
        assert not editor.text()
        server.script(say(write("test_a.py", "def test_a():\n    pass\n")), say("Written."))
        link = schema.ResourceContentBlock(
            type="resource_link", name="a.txt", uri=(bench.root / "a.txt").as_uri()
        )
        await editor.say(session, "/tests ", link)
        assert bench.exists("test_a.py") and "First" in server.heard()


async def test_a_selection_of_a_secret_file_stays_home_under_any_name(bench, server):
    bench.write("stage", "PIN=hush\n")
    bench.write(".git/config", "hush\n")
    (bench.root / ".env").symlink_to("stage")
    bench.write(".backtrail/prompts/mine.md", "Ponder {{selection}}")
    root = bench.root.as_uri()
    async with agent_for(bench) as editor:
        for uri in (f"{root}/.env", f"{root}/.git/config", "file://wsl.localhost/shop/.env"):
            resource = schema.TextResourceContents(uri=f"{uri}#L1:1", text="hush")
            block = schema.EmbeddedResourceContentBlock(type="resource", resource=resource)
            server.script(say("Seen."))
            await editor.say(session := await editor.new(), "Look", block)
            with pytest.raises(RequestError, match="selection"):
                await editor.say(session, "/mine ", block)
    assert "hush" not in everything_heard(server)


async def test_stop_ends_a_trial_or_a_check_and_only_its_own_thread(bench, core, server):
    await core.confirm_checks(Setup((Check("echo $$ > ../pid; exec sleep 100"),)))
    pid = bench.root.parent / "pid"
    async with agent_for(bench) as editor:
        first, second = await editor.new(), await editor.new()
        server.script(say("Half, and the rest.", hold=(hold := threading.Event())), say(FORK))
        other = asyncio.create_task(editor.say(second, "Talk"))
        await until(lambda: "Half" in editor.text())
        for words, answers in (("Change it", ["yes"]), ("/checks", [])):
            turn = asyncio.create_task(editor.say(first, words, answers=answers))
            process = await until(lambda: pid.exists() and pid.read_text().strip())
            await editor.agent.cancel(session_id=first)
            assert await turn == "cancelled"
            await until(lambda at=f"/proc/{process}": not os.path.exists(at))
            await until(lambda: bench.read("a.txt") == TEXT)
            pid.unlink()
        hold.set()
        assert await other == "end_turn" and editor.text(session=second) == "Half, and the rest."
