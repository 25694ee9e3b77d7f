"""A Markdown file's YAML front matter, with the line of each key."""

import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from backtrail.edits import decode, is_binary
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.value import printable

LARGEST, _LONGEST_MATTER = 200_000, 20_000  # bytes, and characters
_DEEPEST = 20
_OPENING = re.compile(r"\s*---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:[\w\"'-]+[ \t]*:|---))")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+):[ \t]*([^\s\"'|>].*(?:\n+[ \t\]}].*)*)", re.MULTILINE)
_STARRED = "a value that starts with * needs quotes"


class Malformed(BacktrailError):
    def __init__(self, file: str, line: int, why: str) -> None:
        super().__init__(printable(f"{file}, line {line}: {why}."))
        self.file, self.line, self.why = file, line, why


class Document(NamedTuple):
    file: str  # as messages name it
    matter: dict[str, Any]
    lines: dict[str, int]  # of each key; a nested one is "outer.inner"
    body: str
    body_line: int

    def fault(self, key: str, why: str) -> Malformed:
        return Malformed(self.file, self.lines.get(key, 1), why)

    def words(self, key: str) -> str:
        """A value that is meant as text, on one line."""
        if isinstance(value := self.matter.get(key), dict | list):
            raise self.fault(key, f"{key} has to be text")
        return "" if value is None else printable(" ".join(str(value).split()))


def text_of(data: bytes) -> str:
    return re.sub(r"\r\r?\n|\r", "\n", decode(data).text).rstrip("\x1a")


def read_document(data: bytes, file: str, prose: Collection[str] | None = ()) -> Document:
    """Raises Malformed. The `prose` keys (None: all) need no quotes around `:`, `[` or `#`."""
    if len(data) > LARGEST:
        raise Malformed(file, 1, f"the file is over {LARGEST // 1000} kB")
    if is_binary(data):
        raise Malformed(file, 1, "the file is not text")
    text = text_of(data)
    if not (opening := _OPENING.match(text)):
        return Document(file, {}, {}, text, 1)
    first = text.count("\n", 0, opening.end()) + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        raise Malformed(file, first - 1, "the front matter is not closed by a line of ---")
    if len(source := text[opening.end() : closing.start()]) > _LONGEST_MATTER:
        raise Malformed(file, first, f"the front matter is over {_LONGEST_MATTER:,} characters")

    def quoted(entry: re.Match[str]) -> str:
        words = " ".join(entry[2].split())
        if prose is not None and entry[1] not in prose:
            if not words.startswith("*"):  # a glob, which YAML would take for an alias
                return entry[0]
            words = words.partition(" #")[0]
        value = json.dumps(words, ensure_ascii=False)
        return f"{entry[1]}: {value}" + "\n" * entry[2].count("\n")

    source = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), source)
    source = re.sub(
        r"(?m)^([ \w-]+:)[\t\xa0]+", r"\1 ", re.sub(r"(?m)(?<![ \t])[ \t]+$", "", source)
    )
    matter, lines = _parsed(_ENTRY.sub(quoted, source), file, first)
    body_line = text.count("\n", 0, closing.end()) + 1
    return Document(file, matter, lines, text[closing.end() :], body_line)


def _parsed(source: str, file: str, first: int) -> tuple[dict[str, Any], dict[str, int]]:
    import yaml

    lines: dict[str, int] = {}

    def note_keys(node: yaml.Node | None, outer: str) -> None:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            name, line = f"{outer}{key.value}", first + key.start_mark.line
            if name in lines:
                raise Malformed(file, line, f"{name} is given twice")
            lines[name] = line
            note_keys(value, f"{name}.")

    try:
        depth = 0
        for token in yaml.scan(source):
            line = first + getattr(token.start_mark, "line", 0)
            depth += isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken)
            depth -= isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
            if depth > _DEEPEST:  # the scanner looks at every open bracket for each token
                raise Malformed(file, line, f"brackets nest over {_DEEPEST} deep")
            if isinstance(token, yaml.AliasToken):  # a few of them can stand for gigabytes
                raise Malformed(file, line, _STARRED)
        note_keys(yaml.compose(source, yaml.SafeLoader), "")
        matter = yaml.safe_load(source) or {}
        str(matter)  # Python refuses to print a number of thousands of digits
    except Malformed:
        raise
    except yaml.MarkedYAMLError as error:
        unended = "quoted scalar" in (error.context or "") or "flow" in (error.context or "")
        mark = error.context_mark if unended else error.problem_mark
        why = ", ".join(filter(None, (error.context, error.problem)))
        why = _STARRED if "an alias" in why else why
        raise Malformed(
            file, first + (mark.line if mark else 0), f"not valid YAML: {why}"
        ) from None
    except Exception as error:  # a value such as `!!bool x` raises whatever its reader ran into
        why = str(error).partition("\n")[0]
        raise Malformed(file, first, f"not valid YAML: {why}") from None
    if not isinstance(matter, dict):
        raise Malformed(file, first, "the front matter has to be lines of `key: value`")
    return {str(key): value for key, value in matter.items()}, lines
