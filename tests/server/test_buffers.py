"""Editors' buffers, as the folder's owner holds them."""

import asyncio
import random

import pytest
from lsprotocol import types

from backtrail.core.commands import Core
from backtrail.edits.buffer_text import shows
from backtrail.protocol.buffers import Buffer, Unsaved
from backtrail.protocol.plans import Restore, Undo
from backtrail.server.lsp.document import Document
from support.harness import edit, run, until
from support.strict_server import call, say

TEXT = "".join(f"line {number}\n" for number in range(10, 30))
MINE = TEXT.replace("line 11", "mine")


@pytest.fixture
async def core(bench):
    bench.write("a.txt", TEXT)
    await bench.open()
    return Core(bench.project)


def test_only_what_was_typed_makes_a_difference():
    for data in (b"\xef\xbb\xbf\xc3\xa9\r\nb", "é\nb\n".encode("utf-16"), b"\xe9\rb\r"):
        assert shows("é\nb\n", data) and not shows("è\nb\n", data) and not shows("é\nb\n\n", data)
    assert shows("日本\n", "日本\n".encode("shift-jis")) and shows("€", b"\x80")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_document_follows_any_edits(encoding):
    chance, text = random.Random(1), ""
    document, width = Document(text, encoding), int(encoding[4:]) // 8

    def position(at):
        head = text[:at].rpartition("\n")[2].encode(encoding + "-le" * (width > 1))
        return types.Position(text.count("\n", 0, at), len(head) // width)

    for _ in range(200):
        start, end = sorted(chance.choices(range(len(text) + 1), k=2))
        new = "".join(chance.choices("aé😀\n\f\u2028", k=chance.randrange(8)))
        place = types.Range(position(start), position(end))
        document.change(types.TextDocumentContentChangePartial(range=place, text=new))
        text = text[:start] + new + text[end:]
        assert document.text == text


async def test_the_model_reads_unsaved_text_but_no_secret(bench, core, server):
    await core.buffer_holds(Buffer("a.txt", 1, MINE + "hunter2hunter2"))
    await core.buffer_holds(Buffer(".env", 2, "KEY=hunter2hunter2"))
    await core.buffer_holds(Buffer("new.txt", 3, "brand new"))
    reads = [call("read_file", path=path) for path in ("a.txt", ".env")]

    await bench.ask(
        say(*reads, call("search", pattern="mine")), say("Seen."), text="See @new.txt and @.env"
    )

    heard = server.heard()
    assert "a.txt has unsaved changes" in heard and "a.txt:2:mine" in heard
    assert "brand new" in heard and "hunter2" not in heard


async def test_nothing_is_written_under_a_keystroke(bench, core):
    clean = (await core.buffer_holds(Buffer("a.txt", 1, TEXT))).clean
    step = await bench.model_does(edit("a.txt", "line 29", "last"))
    await core.buffer_typed("a.txt", 3)
    await core.buffer_holds(Buffer("a.txt", 2, TEXT, clean))  # overtaken

    for request in (Undo((step.id,)), Restore(0)):
        assert "Save it first" in (await core.propose(request)).notes[-1]
        with pytest.raises(Unsaved, match=r"a\.txt"):
            await core.apply(request)

    # Undone to what the editor read: stale, and not unsaved.
    assert not (await core.buffer_holds(Buffer("a.txt", 4, TEXT, clean))).unsaved
    await core.apply(Undo((step.id,)))
    assert (await core.buffer_saved(Buffer("a.txt", 5, TEXT))).path == "a.txt"
    assert (await core.buffer_saved(Buffer("a.txt", 6, MINE, clean))).unsaved  # `:w elsewhere`


@pytest.mark.parametrize("order", ["reloaded", "overwritten", "reported late", "matched first"])
async def test_undoing_a_command_keeps_a_save(order, bench, core, monkeypatch):
    monkeypatch.setattr("backtrail.timeline.recorder.CERTAIN_SECONDS", 0)
    await core.buffer_holds(Buffer("a.txt", 1, TEXT))
    command = run("touch began; until test -e end; do sleep .01; done; rm end")
    working = asyncio.create_task(bench.model_does(command))
    await until(lambda: bench.exists("began"))
    saved = MINE
    if order == "reloaded":
        bench.write("a.txt", TEXT + "command\n")
        await core.buffer_typed("a.txt", 2)
        await core.buffer_holds(Buffer("a.txt", 3, TEXT + "command\n"))
        saved += "command\n"
    await core.buffer_typed("a.txt", 4)
    bench.write("a.txt", "command\n" if order == "overwritten" else saved)
    if order == "matched first":
        await core.buffer_holds(Buffer("a.txt", 5, saved))
    if order == "reported late":
        bench.write("end", "")
        await until(lambda: not bench.exists("end"))
    await core.buffer_saved(Buffer("a.txt", 6, saved))
    if order != "reported late":
        bench.write("end", "")

    step = await working

    assert [each.author for each in await bench.steps()] == ["human", "command"]
    await bench.do(Undo((step.id,)))
    assert bench.read("a.txt") == MINE


async def test_a_line_is_followed_through_edits_and_renames(bench, core):
    first = await bench.person_saves("a.txt", MINE)
    (bench.root / "a.txt").rename(bench.root / "b.txt")
    await core.catch_up()
    bench.write("b.txt", f"top\n{MINE}")

    found = [await core.step_of_line("b.txt", n, f"typed\ntop\n{MINE}") for n in (1, 2, 3, 4, 99)]

    assert [step and step.id for step in found] == [None, first.id + 2, None, first.id, None]
