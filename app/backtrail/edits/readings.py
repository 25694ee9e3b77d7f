"""What `old` and `new` may have been before a wrapping was added to both by mistake."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

_GUTTER = re.compile(r" *L?(\d+)(\t|→| ?[|│] ?|: ?|  ?|$)")
_FENCE = re.compile(r"\s*```[\w+#-]*\n(.*\n)```\s*", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&#x27;": "'", "&amp;": "&"}


class Edit(NamedTuple):
    old: str
    new: str


def readings(typed: Edit) -> list[Edit]:
    """The edit as typed, then with each combination of wrappings that `old` shows taken off."""
    found = [typed]
    steps: list[Callable[[Edit], Edit]] = [_unescaped, _without_entities, _unfenced, _unnumbered]
    for step in steps:
        found += [edit for edit in map(step, found) if edit not in found]
    return found


def _unescaped(edit: Edit) -> Edit:
    """One level of JSON escapes too many. A character that also occurs bare was not escaped."""
    if "\\" not in edit.old:
        return edit
    bare = _ESCAPE.sub("", edit.old.rstrip("\n") + edit.new.rstrip("\n"))
    if "\n" not in bare and "\\n" in edit.new and "\\n" not in edit.old:
        return edit  # Nothing tells a line break from the two characters in a string.
    if "\n" in bare:
        bare += "\t\r"

    def plain(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return chr(int(code[1:], 16)) if "\\u" in edit.old else escape[0]
        character = _ESCAPED.get(code, code)
        meant = code in 'ntr"\\' or (code in "'`$/" and escape[0] in edit.old)
        return character if meant and character not in bare else escape[0]

    old, new = (_ESCAPE.sub(plain, text).replace("\r\n", "\n") for text in edit)
    return Edit(old, new) if old != edit.old else edit


def _without_entities(edit: Edit) -> Edit:
    if "&" not in edit.old or "<" in edit.old:
        return edit
    old, new = edit
    for entity, character in _ENTITIES.items():
        old, new = old.replace(entity, character), new.replace(entity, character)
    return Edit(old, new) if old != edit.old else edit


def _unfenced(edit: Edit) -> Edit:
    old, new = (_FENCE.fullmatch(text) for text in edit)
    return Edit(old[1], new[1] if new else edit.new) if old else edit


def _unnumbered(edit: Edit) -> Edit:
    """A viewer's line numbers. They are often out of date, so they never choose the place."""
    lines = [line for line in edit.old.split("\n") if line.strip()]
    gutters = [found for found in map(_GUTTER.match, lines) if found]
    numbers = [int(found[1][:9]) for found in gutters]
    # One line may lack its number: an elision, or a first line copied from after the gutter.
    if len(gutters) < max(len(lines) - (len(lines) > 2), 1):
        return edit
    if any(later <= earlier for earlier, later in pairwise(numbers)):
        return edit
    separator = min((found[2] for found in gutters if found.end() < len(found.string)), default="")
    if not separator:
        return edit
    gutter = re.compile(
        rf"(?m)^ *L?(\d+)(?:{re.escape(separator)}|{re.escape(separator.rstrip())}$)"
    )
    old = gutter.sub("", edit.old)
    lines = edit.new.strip("\n").split("\n")
    new = gutter.sub("", edit.new)
    if new == edit.new:
        return Edit(old, new)
    # `new` may be free of numbers and yet hold a line like `404: "missing",`.
    in_view = range(numbers[0], numbers[-1] + len(lines) + 1)
    first = next(found for found in map(gutter.match, lines) if found)
    if int(first[1][:9]) in in_view and first.string not in old.split("\n"):
        return Edit(old, new)
    return Edit(old, edit.new) if set(lines) & set(old.split("\n")) - {""} else edit
