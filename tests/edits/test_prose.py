import pytest

from backtrail.edits import ProseEdit, apply_edit, prose_edits

BLOCK = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"
HUNK = "-old\n+new\n"
EDIT = ProseEdit("src/a.py", "old\n", "new\n")


@pytest.mark.parametrize(
    "reply",
    [
        f"src/a.py\n{BLOCK}",
        f"Do this.\n\nsrc/a.py\n```python\n{BLOCK}```\nDone.",
        f"```python\nsrc/a.py\n{BLOCK}```",
        f"```python\n# src/a.py\n{BLOCK}```",
        f"### File: `src/a.py`\n\n```\n{BLOCK}```",
        f"**src/a.py**:\n{BLOCK}".replace("\n", "\r\n"),
        f"```python:src/a.py\n{BLOCK}",
        BLOCK.replace("SEARCH", "SEARCH src/a.py"),
        "src/a.py\n------- SEARCH\nold\n=======\nnew\n+++++++ REPLACE",
        "1. `src/a.py`\n" + "".join(f"   {line}\n" for line in f"```\n{BLOCK}```".split("\n")),
        f"```diff\n--- a/src/a.py\n+++ b/src/a.py\n@@ -90,7 +12,1 @@ def f():\n{HUNK}```",
        f"```\ndiff --git a/x b/x\nindex 1..2\n--- src/a.py\t2031\n+++ src/a.py\t2031\n{HUNK}```",
        f"--- a/src/a.py\n+++ b/src/a.py\n@@ ... @@\n{HUNK}\n- This renames it.\n- That is all.",
        f"src/a.py\n```diff\n{HUNK}```",
        f"*** Begin Patch\n*** Update File: src/a.py\n@@ def f():\n{HUNK}*** End Patch",
        f"```\n*** Begin Patch\n*** Update File: src/a.py\n{HUNK}*** End Patch\n```",
    ],
)
def test_one_edit_in_each_form(reply):
    assert prose_edits(reply) == [EDIT]


@pytest.mark.parametrize(
    "opening",
    [
        "```python src/a.py",
        "```src/a.py",
        '```python title="src/a.py"',
        "`src/a.py`:\n\n```python",
        "File: src/a.py\n```",
    ],
)
def test_a_whole_file(opening):
    assert prose_edits(f"{opening}\nx = 1\n```") == [ProseEdit("src/a.py", "", "x = 1\n", True)]


@pytest.mark.parametrize(
    "reply",
    [
        "For example:\n```python\nx = 1\n```",
        "In src/a.py you could write:\n```python\nx = 1\n```",
        "```python\n# src/a.py\nx = 1\n```",
        "Node.js\n```js\nx = 1\n```",
        "`cart.total`\n```python\nx = 1\n```",
        "`python a.py`\n```\n1\n```",
        "a.py\n```console\n$ python a.py\n```",
        "a.py\n```bash\npython a.py\n```",
        f"```diff\n{HUNK}```",
        BLOCK,
        "a.py\n```python\nx = 1\n",
        "a.py\n```\n<<<<<<< SEARCH\nold\n=======\nne",
        "a.py\n```\n<<<<<<< SEARCH\nold\n=======\nnew\n```",
        "a.py\n```\nold\n=======\nnew\n>>>>>>> REPLACE\n```",
        f"a.py\n```python\n@@ -1 +1 @@\n{HUNK}",
        "--- a/a.py\n+++ b/a.py\n@@ -1,1 +1,4 @@\n-old\n+ne",
        f"*** Begin Patch\n*** Update File: a.py\n{HUNK}",
        "```diff\n--- a/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n```",
    ],
)
def test_snippets_and_unfinished_blocks_are_not_edits(reply):
    assert prose_edits(reply) == []


def test_a_path_holds_for_later_blocks_until_another_is_mentioned():
    reply = f"src/a.py\n{BLOCK}And:\n```\n{BLOCK}```\nNow the same in b.py, too:\n{BLOCK}"

    assert prose_edits(reply) == [EDIT, EDIT]


def test_an_unfinished_block_does_not_lend_its_path_to_the_next():
    assert prose_edits(f"b.py\n<<<<<<< SEARCH\nx\n\nsrc/a.py\n{BLOCK}") == [EDIT]


@pytest.mark.parametrize(("outer", "inner"), [("````", "```"), ("```", "```sh"), ("```", "```")])
def test_fences_nest(outer, inner):
    readme = f"Run:\n\n{inner}\nmake\n```\n\nDone.\n"

    edits = prose_edits(f"README.md\n{outer}markdown\n{readme}{outer}\nsrc/a.py\n{BLOCK}")

    assert edits == [ProseEdit("README.md", "", readme, True), EDIT]


def test_a_block_may_hold_fences_and_underlines():
    old = "Title\n=====\n```\n"
    reply = f"a.md\n```\n<<<<<<< SEARCH\n{old}=======\n>>>>>>> REPLACE\n```"

    assert prose_edits(reply) == [ProseEdit("a.md", old, "")]


def test_each_hunk_of_each_file_is_an_edit_that_lands():
    first, second, created = prose_edits(
        "```diff\n--- a/a.py\n+++ b/a.py\n@@ -7 +7 @@\ndef f():\n\n-    x\n+    y\n"
        "@@ -1 +1 @@\n end\n+more\n\n"
        "--- /dev/null\n+++ b/b.py\n@@ -0,0 +1 @@\n+z\n\\ No newline at end of file\n```"
    )

    edited = apply_edit(b"def f():\n\n    x\nend\n", first.old, first.new)
    assert apply_edit(edited, second.old, second.new) == b"def f():\n\n    y\nend\nmore\n"
    assert created == ProseEdit("b.py", "", "z")
