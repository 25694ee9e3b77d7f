"""The prompt library, slash commands and skills."""

import json
import re
from pathlib import Path

import pytest

from backtrail.api import run_async
from backtrail.chat.library.front_matter import Malformed, read_document
from backtrail.chat.library.skills import MOST_IN_ROOT, skills_for_model
from backtrail.chat.library.template import Missing, Rendering, Template
from backtrail.protocol.checks import Check, Setup
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Notice, ToolResult
from backtrail.protocol.models import ModelChoice
from backtrail.settings.paths import home
from support.strict_server import call, say

PROMPTS = ".backtrail/prompts"
SKILL = "---\nname: pdf\ndescription: Use when: a PDF comes up\n---\nRun {{file}} on $ARGUMENTS.\n"


def rendered(text, others=None, **sources):
    def find(name):
        return Template(others[name], name) if name in (others or {}) else None

    return Rendering("/t", sources, find).text(Template(text, "t.md"))


def bodies(chat, kind):
    return [message.body for message in chat.branch if isinstance(message.body, kind)]


async def told(bench, text):
    return bodies(await bench.project.requests.say(None, text), Notice)[0].text


@pytest.mark.parametrize(
    "text",
    [
        "Use {x}, {{ user.name }}, {% for a in b %}, ${{ matrix.os }} and {{",
        "```vue\n<p>{{ file }}</p>\n```\nor `{{diff}}`",
        "{{#if user}}a{{else}}b{{/if}} {{> header}} {{else}}",
        "It costs $5; awk '{print $1}'",
    ],
)
def test_braces_and_code_that_are_not_ours_stay_text(text):
    assert rendered(text, file="F", diff="D") == text


def test_sources_are_placed_and_never_expanded():
    held = "{{diff}} $ARGUMENTS {{include x}}"
    assert rendered("```\n{{selection or file}}\n```", file=held) == f"```\n{held}\n```"
    assert rendered("{{#if diff}}a{{else}}b{{/if}}{{file?}}", arguments="c") == "b\n\nc"
    with pytest.raises(Missing, match=r"needs the selection.*Select lines"):
        rendered("{{selection}}")


def test_includes_cannot_loop_or_explode():
    with pytest.raises(Malformed, match="b, line 2: a includes itself"):
        rendered("{{include a}}", {"a": "{{include b}}", "b": "\n{{include a}}"})
    wide = {f"n{n}": f"{{{{include n{n + 1}}}}}" * 50 for n in range(5)} | {"n5": ""}
    with pytest.raises(Malformed, match="over 100 includes"):
        rendered("{{include n0}}", wide)
    with pytest.raises(BacktrailError, match="over 400,000"):
        rendered("{{file}}" * 100, file="x" * 5000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_front_matter_is_read_as_people_save_it(encoding):
    text = "--- \r\ndescription:\tFix: it # é\r\nhint: [a] [b]\r\nx:\r\n\ty: 1\r\n---\r\nBody"
    document = read_document(text.encode(encoding), "f", ("description", "hint"))
    assert document.matter == {"description": "Fix: it # é", "hint": "[a] [b]", "x": {"y": 1}}
    assert (document.body, document.body_line, document.lines["x.y"]) == ("Body", 7, 5)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("---\na: 1\n", "line 1: the front matter is not closed"),
        ("---\na: 1\nb: 'x\n---\n", "line 3: not valid YAML"),
        ("---\na: 1\na: 2\n---\n", "line 3: a is given twice"),
        ("---\na: &x 1\nb: [*x]\n---\n", "line 3: a value that starts with"),
    ],
)
def test_a_fault_names_its_line(text, fault):
    with pytest.raises(Malformed, match=f"f.md, {fault}"):
        read_document(text.encode(), "f.md")


async def test_the_nearest_sound_file_and_the_family_s_variant_serve(bench):
    await bench.open()
    prompts = bench.project.composing.prompts
    prompts.create("review", "personal").write_text("Mine")
    assert "Mine" in await told(bench, "/review")
    bench.write(f"{PROMPTS}/review.md", "Ours")
    bench.write(f"{PROMPTS}/review.claude.md", "For Claude")
    assert "Ours" in await told(bench, "/review")
    prompts.model = ModelChoice("openrouter", "anthropic/claude-x")
    assert "For Claude" in await told(bench, "/review")
    bench.write(f"{PROMPTS}/review.claude.md", "\n{{#if diff}}")
    assert "Ours" in await told(bench, "/review")
    assert [(f.file, f.line) for f in prompts.listing().faults] == [
        (f"{PROMPTS}/review.claude.md", 2)
    ]


async def test_nothing_secret_or_outside_is_read(bench):
    await bench.open()
    bench.write(".env", "API_KEY=abcdef123456\n")
    bench.write(f"{PROMPTS}/show.md", "{{file}}")
    (outside := home() / "private.md").write_text("Private")
    (bench.root / PROMPTS / "out.md").symlink_to(outside)
    (bench.root / PROMPTS / "env.md").symlink_to(bench.root / ".env")
    for text, why in (
        ("/out", "leads out of the project"),
        ("/env", "secret file"),
        ("/show @.env", "secret file"),
        (f"/show @{outside}", "outside the project"),
        ("/show", "needs the file"),
    ):
        with pytest.raises(BacktrailError, match=why):
            await bench.project.requests.say(None, text)
    assert not await bench.project.chats()


async def test_the_examples_in_the_docs_render(bench):
    page = (Path(__file__).parents[2] / "docs/prompts.md").read_text()
    port, strict = re.findall(r"```markdown\n(.*?)```", page, re.DOTALL)
    bench.write(f"{PROMPTS}/port.md", port)
    bench.write(f"{PROMPTS}/strict.md", strict)
    await bench.open()
    await bench.person_saves("cart.py", "one = 1\ntwo = 2\n")
    text = await told(bench, "/port Rust @cart.py:2")
    assert "Port this to Rust" in text and "2\ttwo = 2" in text and "one = 1" not in text
    text = await told(bench, "/strict")
    assert "careful colleague" in text and "+two = 2" in text and "Say too" not in text


async def test_an_override_changes_our_own_features(bench, server):
    await bench.open()
    bench.write(f"{PROMPTS}/commit-message.md", "Conventional commits.")
    bench.write(f"{PROMPTS}/write-tests.md", "Property tests for $ARGUMENTS.")
    await bench.person_saves("cart.py", "one = 1\n")
    step = (await bench.steps())[-1]
    server.script(say("feat: cart"))
    await bench.project.history.commit_message([step.id], bench.model)
    assert re.search(r"Conventional commits.*\+one = 1", json.dumps(server.requests[-1]))
    await bench.ask(say("Done."), text="/tests @cart.py")
    assert "Property tests for cart.py." in json.dumps(server.requests[-1])


async def test_a_skill_is_named_in_the_root_and_loaded_on_demand(bench):
    await bench.open()
    bench.write(".claude/skills/pdf/SKILL.md", SKILL)
    bench.write(".claude/skills/pdf/forms/fill.md", "Fill it")
    bench.write("other.md", "Other")
    files = "", "forms/fill.md", "../../../other.md"
    await bench.model_does(*(call("load_skill", name="pdf", file=file) for file in files))
    root = bench.chat.root.instructions
    assert "- pdf: Use when: a PDF comes up" in root and "Run {{file}}" not in root
    skill, form, other = (each.text for each in bodies(bench.chat, ToolResult))
    assert "Run {{file}}" in skill and "forms/fill.md" in skill
    assert form == "Fill it" and "outside the skill's folder" in other
    assert "Run {{file}} on a.pdf." in await told(bench, "/pdf a.pdf")


def test_many_skills_take_bounded_room(tmp_path):
    for number in range(60):
        (folder := tmp_path / f".agents/skills/s{number}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\ndescription: {'long ' * 200}\n---\n")
    text = skills_for_model(tmp_path.resolve())
    assert len(text) < MOST_IN_ROOT + 300 and "And 31 more" in text


def test_no_word_after_a_command_is_lost():
    def given(words):
        template = Template("Fix $1 in `show $ARGUMENTS[1]`", "t.md", positional=True)
        return Rendering("/t", {"arguments": words}, {}.get).text(template)

    assert given('7 "a b"') == "Fix 7 in `show a b`"
    assert given("7 a but not b") == "Fix 7 in `show a`\n\n7 a but not b"


async def test_files_written_for_other_programs_are_read(bench):
    head = "globs: *.ts\nallowed-tools: [Bash(git add:*)] Read\nwhen_to_use: If: asked"
    bench.write(".claude/commands/git/tidy.md", f"---\n{head}\n---\nTidy $ARGUMENTS.")
    head += (
        "\npaths: [\n  a,\n]\ndescription: Ships\n\n  it\ndisable-model-invocation: true # risky"
    )
    bench.write(".claude/skills/ship/SKILL.md", f"---\n{head}\n---\n${{CLAUDE_SKILL_DIR}}/go.sh")
    await bench.open()
    assert "Tidy up." in await told(bench, "/git-tidy up")
    assert ".claude/skills/ship/go.sh" in await told(bench, "/ship")
    assert not skills_for_model(bench.root)


async def test_an_override_changes_fix_errors(bench, server):
    bench.write(f"{PROMPTS}/fix-errors.md", "Mend it our way.")
    await bench.open()
    await bench.project.checks.confirm(Setup((Check("echo it is broken; false"),)))
    server.script(say("I cannot."))
    bench.chat = await bench.project.requests.fix_errors(None)
    await bench.advance()
    assert re.search(r"(?s)Mend it our way.*it is broken", server.heard(0))


async def test_the_python_api_takes_its_model_s_variant(tmp_path, server):
    (tmp_path / PROMPTS).mkdir(parents=True)
    (tmp_path / PROMPTS / "greet.md").write_text("For any")
    (tmp_path / PROMPTS / "greet.claude.md").write_text("For Claude")
    server.script(say("Hello."))
    await run_async(tmp_path, "/greet", model=server.model("anthropic"))
    assert "For Claude" in server.heard(0)
