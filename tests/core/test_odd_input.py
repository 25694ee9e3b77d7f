"""Faults of the kinds that tests/soak/fuzz.py looks for.

Nothing here asserts on time. A pumped input takes minutes if its cost is quadratic, and so fails by
the suite's timeout.
"""

import asyncio
import json

import pytest

from backtrail.agent.prose import _REQUEST
from backtrail.chat.library.front_matter import Malformed, read_document
from backtrail.chat.library.template import Rendering, Template
from backtrail.core.wire import Calls
from backtrail.edits import EditRefused, apply_edit, changed_names, prose_edits
from backtrail.processes.prefixes import prefix_of
from backtrail.protocol.errors import BacktrailError
from backtrail.settings.config import Settings
from backtrail.settings.json_files import JsonFile
from backtrail.timeline.disk import Disk
from backtrail.timeline.secrets import MASK, Secrets
from backtrail.tools.mcp import entries


@pytest.mark.parametrize(
    ("before", "old"),
    [
        ("a\n", "#a" + "a'" * 200_000),
        ("a" + " x" * 600_000 + "!\nb\n", " x" * 300_000 + "\n b"),
    ],
    ids=["a comment of one word", "nearly the end of a line"],
)
def test_a_pumped_quote_is_refused(before, old):
    with pytest.raises(EditRefused):
        apply_edit(before.encode(), old, "b")


def test_a_line_with_a_long_unended_string_is_edited():
    line = 'x = "' + '\\"' * 150_000
    assert apply_edit(f" {line}\n".encode(), f"  {line}", "  y") == b" y\n"


def test_a_long_new_comment_is_named_by_its_function():
    before = b"def total():\n    pass\n"
    assert changed_names(before, before + b"    # a\n" * 40_000) == ["total"]


def test_odd_prose_asks_for_nothing():
    assert prose_edits('` `\n```\nx\n```\n" "\n') == []
    assert _REQUEST.findall("READ a" + " " * 500_000 + "x`x") == []
    assert _REQUEST.findall("SEARCH `def ` \nREAD a b  ") == [("SEARCH", "def "), ("READ", "a b")]


@pytest.mark.parametrize(
    "value",
    [
        *("!!bool x", "!!timestamp x", "!!int ''", '"\\Uffffffff"'),
        *("0x" + "f" * 5000, "1" + ":30" * 500 + ".5", "[" * 19_000),
    ],
    ids=lambda value: value[:14],
)
def test_a_value_that_yaml_cannot_build_is_malformed(value):
    with pytest.raises(Malformed, match="line 2"):
        read_document(f"---\na: {value}\n---\nText".encode(), "a.md")


def test_half_a_character_in_front_matter_is_shown_escaped():
    assert read_document(b'---\na: "\\ud800"\n---\nText', "a.md").words("a") == "\\ud800"


def test_many_arguments_fill_many_places():
    template = Template("$9" * 20_000, "a.md", positional=True)
    assert Rendering("/a", {"arguments": "a " * 90_000}, None).text(template).startswith("aaa")


@pytest.mark.parametrize("data", [{"\ud800": 1}, {"theme": "\ud800"}, {"servers": {"\ud800": 1}}])
def test_half_a_character_in_settings_is_explained(data):
    with pytest.raises(BacktrailError, match="cannot be read: line 1") as raised:
        JsonFile("settings.json", json.dumps(data)).read(Settings)
    assert str(raised.value).isprintable()


@pytest.mark.parametrize("call", [{"\ud800": 1}, {"command": "steps", "arguments": {"\ud800": 1}}])
async def test_half_a_character_in_a_call_is_wrong_usage(call):
    answers = asyncio.Queue()
    Calls(None, answers.put_nowait).take(json.dumps({"id": 1} | call))
    assert (await answers.get())["error"].kind == "WrongUsage"


def test_unended_variables_name_none(tmp_path):
    entry = entries.Entry(command="${" * 200_000, args=("${a:b" * 100_000, "${HOME}"))
    assert entries.Configured("a", tmp_path, entry, True, "").variables == ["HOME"]


def test_an_outsize_command_has_no_prefix():
    assert prefix_of("npx " * 5000 + "jest") is None
    assert prefix_of("ls " + "a" * 10_000_000) is None
    assert prefix_of("uv run npx jest -x") == "uv run npx jest"


def test_pumped_secrets_are_masked(tmp_path):
    secrets = Secrets(Disk(tmp_path))
    secrets.add_environment({"A_KEY": "://:" * 200_000 + " db://me:hunter2222@host"})
    assert secrets.mask("hunter2222 " + "a... " * 100).startswith(f"{MASK} a...")
