"""Inputs that take a second, or minutes if their cost is quadratic, which the timeout catches."""

import json

import pytest

from backtrail.edits import EditRefused, apply_edit, merge, rewrite
from backtrail.tools.mcp import entries


def numbered(pattern, count):
    return "".join(map(pattern.format, range(count)))


def test_a_loose_edit_with_many_changes_lands():
    before, old, new = (
        numbered(each, 60_000) for each in ("a{0}\nb{0}\n", "a{0} \nb{0}\n", "a{0} \nc{0}\n")
    )
    assert apply_edit(before.encode(), old, new).decode() == numbered("a{0}\nc{0}\n", 60_000)


def test_a_placeholder_above_many_edited_lines_is_judged():
    before = numbered("a{0} = {0}\n", 100_000) + "return total\n"
    with pytest.raises(EditRefused, match="1 line deleted"):
        rewrite(before.encode(), "# ... rest\n" + numbered("a{0} += {0}\n", 100_000))


@pytest.mark.parametrize("rest", [b' "' + b'\\"' * 100_000, b"\n" + b'"a"\\\n' * 150_000], ids=len)
def test_an_overlap_beside_pumped_strings_is_a_conflict(rest):
    assert not merge(b"a" + rest, b"b" + rest, b"c" + rest).clean


def test_each_of_many_bad_servers_is_named(tmp_path):
    file = tmp_path / ".mcp.json"
    file.write_text(json.dumps({"mcpServers": dict.fromkeys(range(9000), 1)}))
    assert str(list(entries.read(file, tmp_path))[-1]).endswith("at mcpServers.8999. Mend it.")
