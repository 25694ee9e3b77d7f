"""`backtrail acp`, driven by the SDK's own client."""

import asyncio
import base64
import json
import os
import threading
from pathlib import Path

import pytest
from acp import RequestError, schema

from backtrail.core.address import address_of
from support.chats import all_gone, everything_heard, offer, process_ids, read, write
from support.editor import DISMISS, diffs, editor_on
from support.harness import edit, run, until
from support.strict_server import say, status

BEFORE, SECRET = "one\ntwo\n", "sk-9f8e7d6c5b4a3210"
FORK = offer(("Up", ("a.txt", "two", "UP")), ("Down", ("a.txt", "two", "down")))
PLUGIN = '''
import os
from backtrail.plugin import Question, flow

print("printed by a plugin")
os.write(1, b"written by a plugin\\n")

@flow
def greet():
    """Greets by name."""
    name = yield Question("Who?")
    return f"Hello, {name}"
'''


@pytest.fixture
def shell(shell):
    shell.write("a.txt", BEFORE)
    return shell


@pytest.fixture(params=["as the owner", "joined"])
async def either_owner(request, shell):
    if request.param == "joined":
        shell.start("watch")
        await until(lambda: address_of(shell.root))


def editor_for(shell, *options):
    return editor_on(shell.root, "--model", shell.model, "--no-lsp", *options)


async def test_a_task_with_a_fork(either_owner, shell, server):
    shell("checks", "--add", "grep -q down a.txt")
    file = str(shell.root / "a.txt")
    server.script(say("Looking.", read("a.txt"), thinking="Hm."), say(FORK), say("All done."))
    async with editor_for(shell) as editor:
        session = await editor.new()
        assert await editor.say(session, "Change it", answers=["yes", "2"]) == "end_turn"
        assert shell.read("a.txt") == "one\ndown\n"
        (consent, _), (fork, options) = editor.asked
        assert "no sandbox" in consent.content[0].content.text
        assert [o.name.split(":")[0].rstrip(")") for o in options[:2]] == [
            "1. Up (fails",
            "2. Down (passes",
        ]
        offered = [(d.path, d.old_text, d.new_text) for d in fork.content if d.type == "diff"]
        assert offered == [(file, BEFORE, "one\nUP\n"), (file, BEFORE, "one\ndown\n")]
        assert diffs(editor.call("Which way?")) == offered[1:]
        assert editor.text() == "Looking.All done."
        assert editor.text("agent_thought_chunk").startswith("Hm.")
        looked = editor.call("Read a.txt")
        assert (looked["kind"], looked["locations"]) == ("read", [{"path": file}])
        assert editor.call("Check: grep")["status"] == looked["status"] == "completed"
        assert not editor.updates("user_message_chunk")

        for command, now in (("/undo", "two"), ("/redo", "down"), ("/switch 1", "UP")):
            await editor.say(session, command)
            assert shell.read("a.txt") == f"one\n{now}\n" == diffs(editor.calls()[-1])[0][2]
        await editor.say(session, "/log")
        assert "model    Down" in editor.text()

        server.script(say(edit("a.txt", "UP", "down")), say("Fixed."))
        await editor.say(session, "/fix")
        assert editor.text().endswith("Every check passes.")


async def test_approvals_output_and_cancelling(either_owner, shell, server):
    async with editor_for(shell) as editor:
        session = await editor.new()
        commands = "touch no", "echo said; exit 3", "touch always", "touch always"
        server.script(*(say(run(command)) for command in commands), say("Done."))
        await editor.say(session, "Run", answers=["reject", "once", "always"])
        assert [call["status"] for call in editor.calls()] == ["failed"] * 2 + ["completed"] * 2
        assert "said" in editor.call("Run echo")["content"][0]["content"]["text"]
        assert (shell.exists("no"), shell.exists("always"), len(editor.asked)) == (False, True, 3)

        server.script(say(run("echo $$ > pids; echo $((6 * 7))th; sleep 100")))
        turn = asyncio.create_task(editor.say(session, "Wait"))
        await until(lambda: len(editor.asked) == 4)
        with pytest.raises(RequestError, match="still at work"):
            await editor.say(session, "Too soon")
        await editor.agent.cancel(session_id=session)
        assert await turn == "cancelled" and not shell.exists("pids")
        await until(lambda: editor.withdrawn)

        turn = asyncio.create_task(editor.say(session, "/continue", answers=["once"]))
        await until(lambda: "42th" in editor.shown())
        assert editor.call("Run echo $$")["status"] == "in_progress"
        await editor.agent.cancel(session_id=session)
        assert await turn == "cancelled" and all_gone(process_ids(shell, 1))
        assert editor.call("Run echo $$")["status"] == "failed"

        server.script(say("Half of it, and the rest.", hold=(hold := threading.Event())))
        turn = asyncio.create_task(editor.say(session, "Talk"))
        await until(lambda: "Half" in editor.text())
        await editor.agent.cancel(session_id=session)
        server.script(say("Again."), say(run("mkdir elsewhere")), say("Made."))
        assert await asyncio.gather(turn, editor.say(session, "Next")) == ["cancelled", "end_turn"]
        hold.set()

        turn = asyncio.create_task(editor.say(session, "Make it"))
        await until(lambda: len(editor.asked) == 6)
        await asyncio.to_thread(shell, "resume", "--allow", "--model", shell.model)
        assert await turn == "end_turn" and "answered in another" in editor.text()
        await until(lambda: editor.text().endswith("Made."))


async def test_chats_are_listed_and_loaded_with_the_question_that_waits(shell, server):
    server.script(say("First.", write("b.txt", "new\n")), say(FORK))
    async with editor_for(shell) as editor:
        session = await editor.new()
        assert await editor.say(session, "Begin", answers=[DISMISS]) == "cancelled"
        await asyncio.to_thread(shell, *shell.task())
    async with editor_for(shell) as editor:
        listed = (await editor.agent.list_sessions(cwd=str(shell.root))).sessions
        assert [each.title for each in listed] == ["Do it", "Begin"]
        await editor.load(listed[0].session_id)
        assert (editor.text("user_message_chunk"), editor.text()) == ("Do it", "Done.")

        assert listed[1].session_id == session
        await editor.load(session)
        assert editor.text("user_message_chunk") == "Begin" and "Which way?" in editor.text()
        assert diffs(editor.call("Write")) == [(str(shell.root / "b.txt"), None, "new\n")]
        assert len(diffs(editor.call("Which way?"))) == 2 and not editor.asked
        server.script(say(offer(("A",), ("B",))), say("As you say."))
        await editor.say(session, "1", answers=["words"])
        assert shell.read("a.txt") == "one\nUP\n"
        await editor.say(session, "Neither")
        assert "Neither" in server.heard() and editor.text().endswith("As you say.")
        with pytest.raises(RequestError, match="has no chat"):
            await editor.load("unknown")


async def test_resources_stay_material_and_secrets_stay_home(shell, server, tmp_path):
    shell.write(".env", f"API_KEY={SECRET}\nSTAGE=hush\n")
    shell.write("other.txt", "never mentioned")
    shell.write("with space.txt", "linked text")
    shell.write(".backtrail/prompts/mine.md", "Ponder {{selection}}")

    def embedded(name, text, part=""):
        resource = schema.TextResourceContents(uri=(shell.root / name).as_uri() + part, text=text)
        return schema.EmbeddedResourceContentBlock(type="resource", resource=resource)

    def link(uri):
        return schema.ResourceContentBlock(type="resource_link", name="name", uri=uri)

    picture = base64.b64encode(b"\x89PNG\r\n\x1a\n picture").decode()
    command = "echo MORE=quiet$((1 + 1)) >> .env; printf 'a\\0b' > data.bin; rm a.txt"
    server.script(say(run(command)), say("Seen."), say("Pondered."))
    async with editor_for(shell) as editor:
        session = await editor.new()
        await editor.say(
            session,
            embedded("a.txt", f"/undo @other.txt {SECRET}", "#L7:7"),
            embedded(".env", "STAGE=hush"),
            link((shell.root / "with space.txt").as_uri()),
            link((shell.root / ".env").as_uri()),
            link(server.url() + "/page"),
            schema.ImageContentBlock(type="image", data=picture, mime_type="image/png"),
            answers=["once"],
        )
        heard = server.heard(0)
        assert "7\t/undo @other.txt [secret hidden]" in heard and "linked text" in heard
        assert "does not fetch" in heard and picture in json.dumps(server.requests[0], default=vars)
        assert diffs(editor.call("Run")) == [(str(shell.root / "a.txt"), BEFORE, "")]
        assert "binary, 0 → 3 bytes" in editor.shown() and "a secret file, not" in editor.shown()
        assert "quiet2" not in editor.shown()

        await editor.say(session, "/mine ", embedded("b.txt", f"picked {SECRET}", "#L3:3"))
        assert "Ponder b.txt, from line 3:\npicked" in server.heard()
        assert not any(w in everything_heard(server) for w in (SECRET, "hush", "never mentioned"))
        for bad, why in (
            (schema.ImageContentBlock(type="image", data="?", mime_type="image/png"), "base64"),
            (schema.AudioContentBlock(type="audio", data="", mime_type="audio/wav"), "no audio"),
            ("  ", "empty"),
            ("/undo that", "no number"),
            ("/plan", "no plan"),
        ):
            with pytest.raises(RequestError, match=why):
                await editor.say(session, bad)


async def test_modes_flows_plans_and_several_folders(shell, server, tmp_path):
    plugin = Path(os.environ["BACKTRAIL_HOME"], "plugins", "greeting.py")
    plugin.parent.mkdir(parents=True)
    plugin.write_text(PLUGIN)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    theirs = schema.McpServerStdio(name="theirs", command="true", args=[], env=[])
    async with editor_for(shell) as editor:
        first, second, far = await asyncio.gather(
            editor.new(servers=[theirs]), editor.new(), editor.new(elsewhere)
        )
        await until(lambda: len(editor.updates("available_commands_update")) == 3)
        offered = editor.updates("available_commands_update")[0]["availableCommands"]
        assert {"undo", "redo", "fix", "explain", "greet"} <= {each["name"] for each in offered}
        assert next(m for m in editor.received if first in json.dumps(m)).get("result")

        await editor.agent.set_session_mode(session_id=first, mode_id="review")
        told = [len(editor.updates("current_mode_update", session=s)) for s in (second, far)]
        assert told == [1, 0]
        server.script(say(edit("a.txt", "one", "1")), say("Here."))
        await editor.say(first, "Edit", answers=["once"])
        assert editor.asked[0][0].content[1].new_text == shell.read("a.txt") == "1\ntwo\n"
        assert "MCP servers are not used: theirs" in editor.text(session=first)

        server.script(say(write("far.txt", "x")), say("There."))
        await asyncio.gather(editor.say(far, "Write"), editor.say(second, "/greet"))
        await editor.say(second, "Ada")
        assert (elsewhere / "far.txt").exists() and editor.text(session=far) == "There."
        assert editor.text(session=second).startswith("Who?")
        assert editor.text(session=second).endswith("Hello, Ada")

        plan = "Objective: Tidy\n- [ ] This\n- [ ] That"
        server.script(*map(say, (plan, "No findings", "Did this.", "Did that.", "No findings")))
        await editor.say(far, "/plan Tidy up", answers=["2"])  # not now
        await editor.say(far, "/plan")
        plans = [[entry["status"] for entry in u["entries"]] for u in editor.updates("plan")]
        assert (plans[0], plans[-1]) == (["pending"] * 2, ["completed"] * 2)
    assert "printed by a plugin" in editor.errors and "written by a plugin" in editor.errors


async def test_in_a_sandbox_options_are_tried_unasked(sandboxed, shell, server):
    shell("checks", "--add", "grep -q down a.txt")
    server.script(say(FORK))
    async with editor_for(shell) as editor:
        assert await editor.say(await editor.new(), "Change it", answers=["words"]) == "end_turn"
        ((_, options),) = editor.asked
        assert "fails" in options[0].name and "passes" in options[1].name
        assert shell.read("a.txt") == BEFORE


async def test_a_thread_outlives_the_owner_and_its_command_ends_with_the_editor(shell, server):
    owner = shell.start("watch")
    await until(lambda: address_of(shell.root))
    server.script(status(529, retry_after=0), say("One."), status(400, "No good"))
    async with editor_for(shell) as editor:
        session = await editor.new()
        await editor.say(session, "First")
        assert "Trying again" in editor.text()
        with pytest.raises(RequestError, match="No good"):
            await editor.say(session, "Second")
        server.script(say(run("touch made")), say(run("echo $$ > pids; sleep 100")))
        turn = asyncio.create_task(editor.say(session, "Third"))
        await until(lambda: editor.asked)
        owner.kill()
        owner.wait()
        await editor.agent.cancel(session_id=session)
        assert await turn == "cancelled"
        turn = asyncio.create_task(editor.say(session, "/continue", answers=["once", "once"]))
        await until(lambda: process_ids(shell, 1))
    with pytest.raises(ConnectionError):
        await turn
    assert shell.exists("made") and all_gone(process_ids(shell, 1))


async def test_the_budget_pauses_a_turn(shell, server):
    server.script(say(read("a.txt"), input_tokens=900_000), say("Went on."))
    async with editor_for(shell, "--token-budget", "100000") as editor:
        session = await editor.new()
        assert await editor.say(session, "Read") == "max_turn_requests"
        assert "Paused." in editor.text()
        assert await editor.say(session, "/continue") == "end_turn"


async def test_errors_name_their_cause(shell, server, monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_KEY", "BACKTRAIL_BASE_URL"))]:
        monkeypatch.delenv(name)
    async with editor_on(shell.root) as editor:
        for folder, why in (
            (shell.root / "missing", "does not exist"),
            (shell.root / "a.txt", "is a file"),
            ("relative", "not an absolute path"),
        ):
            with pytest.raises(RequestError, match=why):
                await editor.new(folder)
        session = await editor.new()
        with pytest.raises(RequestError, match="No model is chosen"):
            await editor.say(session, "Hello")
        await editor.say(session, f"/model {server.model('anthropic')}")
        with pytest.raises(RequestError, match="ANTHROPIC_API_KEY"):
            await editor.say(session, "Hello")
        await editor.agent.close_session(session_id=session)
        with pytest.raises(RequestError, match="no open session"):
            await editor.say(session, "Hello")


async def test_a_number_does_not_answer_a_fork_that_the_editor_never_showed(shell, server):
    other = offer(("Empty it", ("a.txt", BEFORE, "")), ("Double it", ("a.txt", "one", "one one")))
    server.script(say(FORK), say(other), say("Done."))
    async with editor_for(shell) as editor:
        session = await editor.new()
        await editor.say(session, "Begin", answers=[DISMISS])
        await asyncio.to_thread(shell, "resume", "Neither", status=3)

        await editor.say(session, "1")
        assert "not sent" in editor.text() and shell.read("a.txt") == BEFORE
        await editor.say(session, "2")
        assert shell.read("a.txt") == "one one\ntwo\n"
