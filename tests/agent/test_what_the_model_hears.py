"""Project rules, and news of other people's steps."""

import pytest

from backtrail.protocol.messages import Notice
from backtrail.protocol.plans import Redo, Rewind, Undo
from support.chats import bodies, read, write
from support.harness import edit
from support.strict_server import say

LINES = "".join(f"line {number}\n" for number in range(20))


async def instructions(bench):
    await bench.open()
    await bench.ask(say("Hello."))
    return bench.server.heard()


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
async def test_the_projects_rules_reach_the_model(bench, name, encoding):
    bench.write(name, "Use {braces}.\r\nSay café.\r\n".encode(encoding))
    assert f"from {name}:\n\nUse {{braces}}.\nSay café." in await instructions(bench)


async def test_a_chat_starts_with_a_map_of_the_project(bench):
    for path in ("src/a.py", "Makefile", "old.pyc", ".git/config"):
        bench.write(path, "")
    shown = (await instructions(bench)).partition("then held:")[2]
    assert [name in shown for name in ("Makefile", "src/", "old.pyc", ".git")] == [1, 1, 0, 0]


async def test_agents_md_comes_first_and_a_long_one_is_cut(bench):
    bench.write("AGENTS.md", "First rule.\n" * 20_000)
    bench.write("CLAUDE.md", "Second rule.")

    heard = await instructions(bench)

    assert "First rule.\n[The file goes on" in heard and "Second rule" not in heard


@pytest.mark.parametrize("target", ["../outside.md", ".env", ".git/config", "AGENTS.md", "."])
async def test_a_link_cannot_make_rules_of_private_files(bench, target):
    for path in ("../outside.md", ".env", ".git/config"):
        bench.write(path, "# for my eyes only\n")
    (bench.root / "AGENTS.md").symlink_to(target)
    bench.write("CLAUDE.md", "Second rule.")

    heard = await instructions(bench)

    assert "my eyes" not in heard and "Second rule." in heard


@pytest.fixture
async def edited(bench):
    """The model's first step."""
    bench.write("a.txt", LINES)
    await bench.open()
    return await bench.model_does(edit("a.txt", "line 1\n", "first\n"))


async def news(bench):
    before = len(bodies(bench.chat, Notice))
    await bench.ask(say("Noted."))
    return "".join(notice.text for notice in bodies(bench.chat, Notice)[before:])


async def test_a_save_is_told_once_with_its_diff(bench, edited):
    bench.write("AGENTS.md", "A new rule.\n")

    told = await news(bench)

    assert "The user" in told and "+A new rule." in told and "first" not in told
    assert told in bench.server.heard() and await news(bench) == ""


async def test_the_model_is_never_told_of_its_own_steps(bench, edited):
    def reply(_request):
        bench.write("b.txt", "mine\n")
        return say(read("b.txt"), write("c.txt", "the model's\n"))

    await bench.ask(reply, say(read("c.txt")), say("Done."))

    (notice,) = bodies(bench.chat, Notice)
    assert "b.txt" in notice.text and "c.txt" not in notice.text


async def test_an_undo_is_told_unless_it_was_redone(bench, edited):
    await bench.do(Undo())
    await bench.do(Redo())
    assert await news(bench) == ""

    await bench.do(Undo())
    told = await news(bench)
    assert f"The user: Undo: {edited.title}" in told and "-first\n+line 1" in told


async def test_another_chats_steps_are_told(bench, edited):
    first, bench.chat = bench.chat, None
    await bench.model_does(write("b.txt", "from next door\n"))

    bench.chat = first
    assert "Another chat" in await news(bench)


async def test_a_branch_that_was_left_is_not_told_but_a_save_made_there_is(bench, edited):
    back_to = bench.chat.branch[-1].id
    await bench.model_does(edit("a.txt", "line 10\n", "abandoned\n"))
    await bench.person_saves("a.txt", bench.read("a.txt").replace("line 19", "mine"))

    await bench.do(Rewind(back_to))
    told = await news(bench)

    assert "+mine" in told and "Another chat" not in told and "Rewind" not in told
    assert "abandoned" not in bench.server.heard()


async def test_news_of_a_large_change_is_bounded(bench, edited):
    for number in range(300):
        bench.write(f"many/{number}.txt", LINES * 10)

    told = await news(bench)

    assert len(told) < 20_000 and "many/" in told
