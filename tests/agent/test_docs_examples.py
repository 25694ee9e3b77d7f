"""Every Python block in the docs runs: a plugin is loaded and used in a chat, a script is run."""

import re
import textwrap
from pathlib import Path

import pytest

from backtrail.agent.plugins.loading import load_plugins
from backtrail.api import run
from backtrail.models import parse_model
from backtrail.settings import config
from backtrail.settings.paths import home
from support.strict_server import call, say

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^ *```py(?:thon)?\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
EXAMPLES = {
    f"{page.stem}-{number}": textwrap.dedent(code)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page.name != "server.md"  # its examples need processes; tests/slow/check_web.py runs them
    for number, code in enumerate(BLOCK.findall(page.read_text("utf-8")), 1)
}


@pytest.mark.parametrize("code", EXAMPLES.values(), ids=list(EXAMPLES))
def test_example(code, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config.update(model=parse_model(server.model("openai-compatible")))
    calls = [call("write_file", path="hello.txt", content="Hello\n")]
    if "backtrail.plugin" not in code:
        server.script(say(*calls), say("Done."))
        exec(code, {"__name__": "__main__"})
        assert (tmp_path / "hello.txt").read_text() == "Hello\n"
        return
    (home() / "plugins").mkdir(parents=True)
    (home() / "plugins/example.py").write_text(code, "utf-8")
    plugin = load_plugins(None, {})[-1]
    assert (plugin.state, plugin.problem) == ("loaded", "")
    for part in plugin.parts:
        if tool := getattr(getattr(part, "tool", None), "spec", None):
            calls.append(call(tool.name, **dict.fromkeys(tool.schema["required"], "hello.txt")))
    failures = []
    monkeypatch.setattr(
        "backtrail.agent.plugins.parts.Part.failed", lambda _, e: failures.append(e)
    )
    server.script(
        say(*calls, call("run_command", command="echo TYPO a line 1: b; false")), say("Done.")
    )
    assert run(".", "Go", approve=True).status == "done"
    for provider in (part for part in plugin.parts if hasattr(part, "models")):
        assert run(".", "Go", model=f"{provider.name}/any").text
    assert not failures
