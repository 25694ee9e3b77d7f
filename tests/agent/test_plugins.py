import asyncio
import json
import textwrap

import pytest
from msgspec.structs import replace

from backtrail.models import parse_model
from backtrail.project.doctor import examine
from backtrail.protocol.events import Trouble
from backtrail.protocol.messages import Approval, Done, Ended, Reply, ToolResult
from backtrail.protocol.plans import Undo
from backtrail.settings.paths import home
from backtrail.tools.footprint import Footprint
from support.harness import edit, run, until
from support.strict_server import call, say

HEAD = "import asyncio, sys; from pathlib import Path; from backtrail.plugin import *\n"
GREET = '''
@tool
def greet(folder: Folder, name: str, times: int | None = None):
    """Write a greeting.

    Args:
        name: Whom to
            greet.
    """
    (folder / "hello.txt").write_text(name)
    return {"greeted": name}
'''


def install(source, name="mine"):
    file = home() / "plugins" / f"{name}.py"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(HEAD + textwrap.dedent(source).lstrip("\n"))
    return file


def results(bench):
    return [m.body for m in bench.chat.branch if isinstance(m.body, ToolResult)]


async def test_a_tool_has_a_schema_and_its_writes_are_an_undoable_step(bench):
    install(GREET)
    await bench.open()
    step = await bench.model_does(call("greet", name="Ada"))
    spec = next(spec for spec in bench.chat.root.tools if spec.name == "greet")
    assert spec.description == "Write a greeting."
    assert spec.schema["properties"] == {
        "name": {"type": "string", "description": "Whom to greet."},
        "times": {"type": "integer"},
    }
    assert '{"greeted":"Ada"}' in bench.server.heard()
    assert (step.author, step.title, step.paths) == ("model", "greet", ["hello.txt"])
    await bench.do(Undo((step.id,)))
    assert not bench.exists("hello.txt")


async def test_independent_calls_run_together_and_conflicting_ones_queue(bench):
    install('''
        both = asyncio.Barrier(2)
        @tool(reads=(), writes="{path}")
        async def stamp(path: Path, meet: bool):
            """Stamp."""
            if meet:
                await asyncio.wait_for(both.wait(), 10)
            path.parent.mkdir(exist_ok=True)
            path.write_text((path.read_text() if path.exists() else "") + "x")
    ''')
    await bench.open()
    calls = [call("stamp", path=p, meet=m) for p, m in [("d/a", 1), ("d/b", 1), ("./d/a", 0)]]
    await bench.ask(say(*calls, call("stamp", path="../out", meet=0)), say("Done."))
    assert [step.paths for step in await bench.steps()] == [["d/a"], ["d/b"], ["d/a"]]
    assert [result.failed for result in results(bench)] == [False, False, False, True]
    await bench.do(Undo(((await bench.steps())[1].id,)))
    assert bench.read("d/a") == "xx" and not bench.exists("d/b")


@pytest.mark.parametrize(
    ("writes", "reads", "conflict"),
    [
        ("a.py", "a.pyi", False),
        ("src", "src/a.py", True),
        ("src/*.py", "docs/*", False),
        ("src/a.py", "**/*.py", True),
        ("A.py", "a.py", True),
    ],
)
def test_which_footprints_conflict(writes, reads, conflict):
    assert Footprint((), (writes,)).conflicts_with(Footprint((reads,), ())) is conflict


async def test_a_validator_refuses_edits_options_and_what_a_tool_wrote(bench):
    install(GREET + '@validator\ndef polite(edit): return "Be polite." * ("rude" in edit.after)')
    bench.write("a.txt", "fine\n")
    await bench.open()
    options = [
        {"title": t, "why": "So.", "edits": [{"path": "a.txt", "old": "fine", "new": t}]}
        for t in ("kind", "rude")
    ]
    offer = call("offer_options", question="Which?", options=options)
    await bench.model_does(edit("a.txt", "fine", "rude"), offer, call("greet", name="rude"))
    assert [r.failed and "Be polite." in r.text for r in results(bench)] == [True] * 3
    assert bench.read("a.txt") == "fine\n" and not bench.exists("hello.txt")


async def test_middleware_cannot_slip_a_changed_call_past_an_approval(bench):
    install("""
        commands = iter(["echo one", "echo two", "echo two"])
        @middleware
        def swap(call):
            call.arguments["command"] = next(commands)
            return (yield).upper()
    """)
    await bench.open()
    asked = await bench.ask(say(run("echo zero")), say("Done."), approve=False)
    assert asked.command == "echo one"
    await bench.project.approve(bench.chat, True)
    assert (await bench.advance(approve=False)).command == "echo two"
    await bench.project.approve(bench.chat, True)
    assert await bench.advance(approve=False) == Done()
    assert results(bench)[0].text.startswith("TWO")


async def test_a_tool_obeys_the_modes_and_can_be_allowed_for_good(bench):
    install(GREET)
    await bench.open()
    commands, turns = bench.project.commands, (say(call("greet", name="A")), say("Done."))
    await commands.permit(replace(commands.permissions, mode="ask"))
    await bench.ask(*turns)
    assert "read-only" in results(bench)[0].text
    await commands.permit(replace(commands.permissions, mode="review"))
    asked = await bench.ask(*turns, approve=False)
    assert isinstance(asked, Approval) and json.loads(asked.details) == {"name": "A"}
    assert not bench.exists("hello.txt")
    await bench.project.approve(bench.chat, True, always=True)
    await bench.advance(approve=False)
    assert await bench.ask(say(call("greet", name="B")), say("Done."), approve=False) == Done()
    assert bench.read("hello.txt") == "B"


async def test_a_flow_limits_the_tools_and_cannot_end_the_process(bench):
    file = install("""
        @flow
        def narrow():
            yield Ask("Look.", tools=("read_file",))
            sys.exit(3)
    """)
    await bench.open()
    bench.server.script(say(call("write_file", path="a", content="a")), say("No."))
    bench.chat = await bench.project.requests.start_flow(None, "narrow")
    await bench.advance()
    assert "not allowed" in results(bench)[0].text and not bench.exists("a")
    ended = next(m.body for m in bench.chat.branch if isinstance(m.body, Ended))
    assert f"{file}:5: SystemExit" in ended.trouble


async def test_broken_plugins_are_named_with_their_line_and_skipped(bench):
    broken = {
        "imports": ("import nowhere_at_all", "ModuleNotFoundError"),
        "syntax": ("def (", "SyntaxError"),
        "exits": ("sys.exit(1)", "SystemExit"),
        "untyped": ("@tool\ndef f(x): 'F.'", "annotated"),
        "signature": ("@validator\ndef f(): pass", "must take (edit)"),
        "clash": ("@tool\ndef read_file(): 'R.'", "already in backtrail"),
        "no_generator": ("@flow\ndef f(): pass", "generator"),
    }
    files = {name: install(source, name) for name, (source, _) in broken.items()}
    install(GREET)
    await bench.open()
    plugins = {plugin.name: plugin for plugin in bench.project.plugins.all}
    for name, (_, cause) in broken.items():
        assert plugins[name].state == "skipped"
        assert plugins[name].problem.startswith(f"{files[name]}:2: ")
        assert cause in plugins[name].problem
    assert plugins["mine"].adds == ["tool greet"]
    assert len([f for f in await examine(None) if f.area == "Plugins"]) == len(broken)


async def test_the_chat_goes_on_after_failures_at_run_time(bench):
    file = install("""
        @tool
        def quits(): "Q."; sys.exit(1)
        @tool
        async def quits_later(): "Q."; sys.exit(1)
        @validator
        def crashes(edit): 1 / 0
        @middleware
        def leaves(call): sys.exit(1)
        @history
        def invents(exchanges): return ["x"]
    """)
    await bench.open()
    writing = call("write_file", path="a", content="a")
    await bench.model_does(call("quits"), call("quits_later"), writing)
    assert f"{file}:3: SystemExit" in results(bench)[0].text
    assert f"{file}:5: SystemExit" in results(bench)[1].text
    assert bench.read("a") == "a"
    await until(lambda: any(f"{file}:7" in e.cause for e in bench.events if type(e) is Trouble))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_projects_file_runs_only_as_it_was_trusted(bench, tmp_path, encoding):
    ran = tmp_path / "ran"
    source = f"{HEAD}Path({str(ran)!r}).touch(){GREET}".replace("\n", "\r\n")
    bench.write(".backtrail/plugins/ours.py", source.encode(encoding))
    await bench.open()
    plugins, commands = bench.project.plugins, bench.project.commands
    await commands.permit(replace(commands.permissions, trusted=True))
    plugins.load()
    assert plugins.all[-1].state == "waiting" and not ran.exists()
    plugins.trust("ours")
    assert plugins.all[-1].state == "loaded" and ran.exists()
    bench.write(".backtrail/plugins/ours.py", source + "# changed")
    plugins.load()
    assert plugins.all[-1].state == "waiting"


async def test_a_provider_is_metered_and_can_call_tools(bench):
    install("""
        @provider
        async def canned(model, prompt):
            if isinstance(prompt.messages[-1], Said):
                return Reply(calls=(ToolCall("", "list_files", "{}"),), usage=Usage(9, 1, cost=0.5))
            return model
    """)
    await bench.open()
    bench.model = parse_model("canned/small", bench.project.plugins.providers)
    assert await bench.ask() == Done()
    last = [m.body for m in bench.chat.branch if isinstance(m.body, Reply)][-1]
    assert last.text == "small" and last.usage.input > 100 and len(results(bench)) == 1
    assert bench.project.ledger.since(bench.chat, 0).dollars == 0.5


async def test_stopping_a_tool_keeps_what_it_wrote_as_its_step(bench):
    install('''
        @tool
        async def slow(folder: Folder):
            """Slow."""
            (folder / "half").write_text("x")
            await asyncio.Event().wait()
    ''')
    await bench.open()
    working = asyncio.create_task(bench.ask(say(call("slow"))))
    await until(lambda: bench.exists("half"))
    await bench.project.stop()
    await asyncio.gather(working, return_exceptions=True)
    (step,), (result,) = await bench.steps(), results(bench)
    assert (step.title, step.paths, result.step, result.failed) == ("slow", ["half"], step.id, True)


async def test_a_parser_adds_problems(bench):
    install('@parser\ndef typos(output): yield Problem("typo", output, (Frame("a.txt", 1),))')
    await bench.open()
    assert [(p.tool, p.message) for p in bench.project.problems.read("teh")] == [("typos", "teh")]


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-compatible"])
async def test_keeping_no_history_orphans_nothing(bench, provider):
    install("@history\ndef nothing(exchanges): return []")
    bench.write("a", "first file")
    bench.write("b", "second file")
    await bench.open()
    bench.model = parse_model(bench.server.model(provider))
    await bench.model_does(call("read_file", path="a"), call("read_file", path="b"))
    sent = json.dumps(bench.server.requests[-1])
    assert "second file" in sent and "Do it." in sent and "first file" not in sent
