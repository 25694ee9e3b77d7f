import subprocess
import sys

import pytest

from backtrail.api import BacktrailError, Question, Request, Undo, open_folder, run, run_async
from backtrail.protocol.events import StepAdded
from backtrail.settings.paths import home
from support.strict_server import call, say

COLOURS = """
from backtrail.plugin import Question, Use, flow

@flow
def paint(path: str):
    colour = yield Question("Which?", ("Red", "Blue"))
    yield Use("write_file", path=path, content=colour)
    return {"painted": colour}
"""


def test_a_task_waits_for_approval_and_goes_on_with_a_callback(tmp_path, server):
    model, asked = server.model("openai-compatible"), []
    server.script(say(call("run_command", command="echo hi > a")), say("Made."))
    waiting = run(tmp_path, "Make a", model=model)
    assert (waiting.status, waiting.files) == ("waiting", [])
    done = run(tmp_path, chat=waiting.chat, model=model, approve=lambda r: not asked.append(r))
    assert asked == [Request("command", "echo hi > a", "", ())]
    assert (done.status, done.text, done.files) == ("done", "Made.", ["a"])


@pytest.mark.parametrize(("word", "colour"), [("Blue", "Blue"), (1, "Red"), ("Teal", "Teal")])
async def test_a_flows_question_is_answered_by_callback(tmp_path, word, colour):
    (home() / "plugins").mkdir(parents=True)
    (home() / "plugins/colours.py").write_text(COLOURS)

    async def answer(question):
        assert question == Question("Which?", ("Red", "Blue"))
        return word

    result = await run_async(tmp_path, flow="paint", arguments={"path": "wall"}, answer=answer)
    assert (result.status, (tmp_path / "wall").read_text()) == ("done", colour)
    assert result.value == {"painted": colour}
    with pytest.raises(BacktrailError, match="run_async"):
        run(tmp_path, "Again")


def test_the_package_imports_nothing_and_the_api_no_qt():
    code = (
        "import sys, backtrail; assert 'msgspec' not in sys.modules;"
        "import backtrail.api, backtrail.plugin; assert 'PySide6' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_plugins_failures_are_named(tmp_path, caplog):
    (home() / "plugins").mkdir(parents=True)
    crashing = "from backtrail.plugin import validator\n@validator\ndef shaky(edit): 1 / 0"
    (home() / "plugins/colours.py").write_text(COLOURS + crashing)
    (home() / "plugins/typo.py").write_text("def (")
    skipped, crashed = run(
        tmp_path, flow="paint", arguments={"path": "wall"}, answer=lambda _: 1
    ).warnings
    assert "typo.py:1: SyntaxError" in skipped and "shaky" in crashed and crashed in caplog.text


def test_fix_errors_claims_nothing_where_a_check_could_not_run(tmp_path):
    result = run(tmp_path, flow="fix-errors", checks=["no-such-program"])
    assert (result.status, result.value) == ("failed", False)


async def test_a_script_sends_commands_as_the_owner_and_as_a_guest(tmp_path):
    events, file = [], tmp_path / "a.txt"
    async with open_folder(tmp_path, events.append) as owner:
        file.write_text("mine\n")
        async with open_folder(tmp_path) as guest:
            (step,) = await guest.log()
            assert "+mine" in await guest.diff(step.id)
            undo = await guest.apply(Undo((step.id,)))
        assert not file.exists() and (await owner.log())[-1] == undo
        with pytest.raises(BacktrailError, match="no step 9"):
            await owner.diff(9)
        with pytest.raises(AttributeError, match="no command 'undo'"):
            await owner.undo()
    assert StepAdded(undo) in events
