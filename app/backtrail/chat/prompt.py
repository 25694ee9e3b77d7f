"""What a chat starts with, and what a branch of it sends to the model."""

import datetime
import os
import platform
from collections.abc import Sequence
from contextlib import suppress

from backtrail.chat.tree import Chat
from backtrail.edits import decode, is_binary
from backtrail.edits.text import with_line_feeds
from backtrail.protocol.messages import Prompt, Root, Spoken, ToolSpec
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

RULE_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_RULES = 100_000  # characters
_MOST_NAMES = 60


def new_root(timeline: Timeline, tools: Sequence[ToolSpec], read_only: bool) -> Root:
    timeline.tracker.catch_up()  # what the person did before the chat is its start, and no news
    # The parts that every project shares come first, for the provider's cache.
    parts = [prompt_text("coder")]
    parts += [prompt_text("read-only")] * read_only
    facts = {"name": timeline.root.name, "system": platform.system(), "date": datetime.date.today()}
    parts += [prompt_text("project", top=_top(timeline), **facts), _rules(timeline)]
    instructions = timeline.secrets.mask(printable("\n\n".join(filter(None, parts))))
    return Root(instructions, tuple(tools), timeline.steps.newest_id(), read_only)


def _top(timeline: Timeline) -> str:
    """The names at the top, which tell the language and the test tool without a first request."""
    disk, ignores = timeline.tracker.disk, timeline.tracker.scanner.ignores
    names: list[str] = []
    with suppress(OSError):
        for name in sorted(os.listdir(timeline.root)):
            if len(names) == _MOST_NAMES:
                return ", ".join([*names, "and more"])
            folder = disk.is_folder(name)
            if not (ignores.invisible(name) or (not folder and ignores.ignored(name))):
                names.append(name + "/" * folder)
    return ", ".join(names) or "nothing"


def _rules(timeline: Timeline) -> str:
    root, ignores = timeline.root, timeline.tracker.scanner.ignores
    for name in RULE_FILES:
        try:
            file = (root / name).resolve(strict=True)
            # A link could make the rules of a cloned project out of any file on this machine.
            path = file.relative_to(root).as_posix()
            if is_secret(path) or not ignores.covers(path) or not file.is_file():
                continue
            data = file.read_bytes()
        except (OSError, RuntimeError, ValueError):
            continue
        if not is_binary(data) and (rules := with_line_feeds(decode(data).text).strip()):
            if len(rules) > _LONGEST_RULES:
                whole_lines = rules[:_LONGEST_RULES].rpartition("\n")[0]
                rules = f"{whole_lines}\n[The file goes on. Read the rest.]"
            return prompt_text("rules", name=name, rules=rules)
    return ""


def prompt_of(chat: Chat) -> Prompt:
    spoken = tuple(message.body for message in chat.branch if isinstance(message.body, Spoken))
    key = f"backtrail-{chat.id}-{chat.branch[0].time:.3f}"
    return Prompt(chat.root.instructions, spoken, chat.root.tools, key)
