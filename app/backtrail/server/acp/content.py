"""Texts, diffs and forks as the content of a tool call."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from acp import schema

from backtrail.core.commands import Core
from backtrail.edits import decode, is_binary
from backtrail.protocol.diffs import FileDiff
from backtrail.protocol.replies import Card, Cards
from backtrail.protocol.steps import Change
from backtrail.protocol.value import counted, printable
from backtrail.timeline.secrets import is_secret

Content = list[Any]  # of the SDK's union, which has no name
MOST_OUTPUT = 16_000  # characters
_MOST_FILES, _LARGEST_SIDE, _LONGEST_TITLE, _MOST_PROBLEMS = 50, 1_000_000, 200, 5
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=printable(text))


def words(markdown: str) -> Content:
    if not markdown:
        return []
    return [schema.ContentToolCallContent(type="content", content=block(markdown))]


def verbatim(text: str) -> Content:
    """The end of a program's output."""
    text = _ESCAPES.sub("", "…" * (len(text) > MOST_OUTPUT) + text[-MOST_OUTPUT:])
    return words(fenced(text) if text.strip() else "")


def fenced(text: str) -> str:
    fence = _ticks_for(text, least=3)
    return f"{fence}\n{text.rstrip()}\n{fence}"


def code(text: str) -> str:
    """Editors read Markdown, in which a file's name could be a link or an image."""
    ticks, space = _ticks_for(text, least=1), " " * ("`" in text)
    return f"{ticks}{space}{' '.join(text.split())}{space}{ticks}"


def plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>]", r"\\\g<0>", text)


def title(text: str) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= _LONGEST_TITLE else f"{line[:_LONGEST_TITLE]}…"


async def of_changes(core: Core, root: Path, changes: Sequence[Change]) -> Content:
    sides = await core.sides(tuple(changes[:_MOST_FILES]))
    more = len(changes) - _MOST_FILES
    return [
        *(part for diff in sides for part in _of_file(root, diff)),
        *words(f"And {counted(more, 'more change')}." * (more > 0)),
    ]


def locations(content: Content) -> list[schema.ToolCallLocation]:
    """Where each diff begins."""
    return [
        schema.ToolCallLocation(path=diff.path, line=_first_change(diff))
        for diff in content
        if isinstance(diff, schema.FileEditToolCallContent)
    ]


async def of_fork(
    core: Core, root: Path, shown: Cards, changes: Sequence[Sequence[Change]]
) -> Content:
    """`changes` are those of each option."""
    content = words(shown.question)
    for number, (card, each) in enumerate(zip(shown.cards, changes, strict=True), 1):
        problems = (f"- {code(title(p.message))}" for p in card.trial.problems[:_MOST_PROBLEMS])
        content += words("\n\n".join([f"**{plain(label(number, card))}**", card.why, *problems]))
        content += await of_changes(core, root, each)
    return content


def label(number: int, card: Card) -> str:
    return f"{number}. {title(card.title)}" + f" ({title(card.result)})" * bool(card.result)


def _of_file(root: Path, diff: FileDiff) -> Content:
    hidden, sides = "", (diff.before, diff.after)
    if is_secret(diff.path) or is_secret(diff.old_path):
        hidden = "a secret file, not shown"  # editors keep and share their threads
    elif any(map(is_binary, sides)):
        hidden = f"binary, {len(diff.before):,} → {len(diff.after):,} bytes"
    elif max(map(len, sides)) > _LARGEST_SIDE:
        hidden = "too large to show"
    renamed = f"renamed from {code(diff.old_path)}" * (diff.old_path != diff.path)
    notes = ", ".join(filter(None, (renamed, "deleted" * diff.deleted, plain(diff.note), hidden)))
    content = words(notes and f"{code(diff.path)}: {notes}")
    if hidden or (notes and diff.before == diff.after):
        return content
    old, new = (decode(side).text for side in sides)
    path, before = printable(str(root / diff.path)), None if diff.created else old
    edit = schema.FileEditToolCallContent(type="diff", path=path, old_text=before, new_text=new)
    return [*content, edit]


def _first_change(diff: schema.FileEditToolCallContent) -> int:
    pairs = zip((diff.old_text or "").split("\n"), diff.new_text.split("\n"), strict=False)
    return 1 + sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _ticks_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
