"""Ways in which edits go wrong in other agents, and edits written as prose."""

import pytest

from backtrail.protocol.messages import Done
from backtrail.protocol.plans import Undo
from support.harness import edit
from support.strict_server import call, say, status, token_limit

BLOCK = "a.py\n```\n<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n```\n".format


@pytest.mark.parametrize(
    "before",
    [
        b"one\r\ntwo = 1\r\nthree\r\n",
        b"one\ntwo = 1\r\nthree\n",
        b"one\ntwo = 1",
        "caf\xe9\ntwo = 1\n".encode("latin-1"),
        "caf\xe9\ntwo = 1\n".encode("utf-8-sig"),
        "caf\xe9\ntwo = 1\n".encode("utf-16"),
    ],
)
async def test_only_the_digit_changes_and_undo_gives_the_bytes_back(bench, before):
    bench.write("a.txt", before)
    await bench.open()
    await bench.model_does(edit("a.txt", "two = 1\n", "two = 2\n"))
    assert (bench.root / "a.txt").read_bytes() == before.replace(b"1", b"2")
    await bench.do(Undo())
    assert (bench.root / "a.txt").read_bytes() == before


async def test_a_character_that_the_encoding_lacks_is_refused(bench):
    bench.write("a.txt", "caf\xe9\n".encode("latin-1"))
    await bench.open()
    assert await bench.model_does(edit("a.txt", "caf\xe9", "caf\xe9 \U0001f600")) is None
    assert "latin-1" in bench.server.heard().lower()


async def test_edits_to_tab_indented_code(bench):
    bench.write(
        "a.go", "func a() {\n\tif x {\n\t\tgo(1)\n\t}\n\tstop()\n}\n\nfunc b() {\n\tstop()\n}\n"
    )
    await bench.open()
    spaces = edit("a.go", "    if x {\n        go(1)\n    }", "    if x {\n        go(2)\n    }")
    await bench.model_does(spaces, edit("a.go", "stop()", "halt()"), spaces)
    assert "\tif x {\n\t\tgo(2)\n\t}\n\tstop()" in bench.read("a.go")
    results = [m["content"] for m in bench.server.requests[-1]["messages"] if m["role"] == "tool"]
    assert "5" in results[1] and "9" in results[1]
    assert "already" in results[2]
    assert len(await bench.steps()) == 1


async def test_neither_a_placeholder_nor_a_cut_write_reaches_the_disk(bench):
    code = "".join(f"value_{n} = {n}\n" for n in range(300))
    bench.write("a.py", code)
    await bench.open()
    lazy = code[: code.index("value_20 ")] + "# ... the rest is as before\n"
    await bench.ask(
        say(call("write_file", path="a.py", content=lazy)),
        token_limit(call("write_file", path="a.py", content=code.upper())),
        say("I see."),
    )
    assert bench.read("a.py") == code
    assert "the rest is as before" in bench.server.requests[1]["messages"][-1]["content"]
    assert "targeted edits" in bench.server.heard()


async def test_several_edits_in_one_call_are_all_or_nothing(bench):
    bench.write("a.txt", "one\n")
    bench.write("b.txt", "two\n")
    await bench.open()

    def both(old):
        more = [{"path": "b.txt", "old": old, "new": "2"}]
        return call("edit_file", path="a.txt", old="one", new="1", more=more)

    assert await bench.model_does(both("absent")) is None
    assert "Edit 2 of 2" in bench.server.heard()
    assert (await bench.model_does(both("two"))).paths == ["a.txt", "b.txt"]


@pytest.mark.parametrize(
    "prose",
    [
        BLOCK("x = 1", "x = 2"),
        "```diff\n--- a/a.py\n+++ b/a.py\n@@ -70,1 +70,1 @@\n-x = 1\n+x = 2\n```\n",
        "a.py\n```python\nx = 2\n```\n",
    ],
)
async def test_an_edit_in_prose_lands(bench, prose):
    bench.write("a.py", "x = 1\n")
    await bench.open()
    assert await bench.ask(say(f"Here you are.\n\n{prose}")) == Done()
    assert bench.read("a.py") == "x = 2\n"
    await bench.ask(say("Welcome."), text="Thanks.")
    assert "Done: Edit" in bench.server.heard()


async def test_a_diff_from_a_model_that_edits_by_tool_is_an_illustration(bench):
    bench.write("a.py", "x = 0\n")
    await bench.open()
    await bench.ask(
        say(edit("a.py", "x = 0", "x = 1")), say("You could also:\n" + BLOCK("x = 1", "x = 2"))
    )
    assert bench.read("a.py") == "x = 1\n"


async def test_a_model_that_takes_no_tools_can_still_read_and_edit(bench):
    bench.write("a.py", "x = 41\n")
    await bench.open()
    await bench.ask(
        status(400, "registry/library/small does not support tools"),
        say("Let me look.\nREAD a.py"),
        say(BLOCK("y = 7", "y = 8")),
        say(BLOCK("x = 41", "x = 42")),
    )
    assert ["tools" in request for request in bench.server.requests] == [True, False, False, False]
    assert "x = 41" in bench.server.heard(2)
    assert bench.read("a.py") == "x = 42\n"


async def test_a_reply_that_asks_first_edits_nothing(bench):
    bench.write("a.py", "x = 1\n")
    await bench.open()
    await bench.ask(say("It could be:\n\na.py\n```python\nx = 2\n```\n\nShall I?"))
    assert bench.read("a.py") == "x = 1\n"
