"""What a chat starts with, and what a branch of it sends to the model."""

import datetime
import platform
from collections.abc import Sequence
from pathlib import Path

from backtrail.chat.tree import Chat
from backtrail.edits import decode
from backtrail.protocol.messages import Prompt, Root, Spoken, ToolSpec
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

RULE_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_RULES = 100_000  # bytes


def new_root(timeline: Timeline, tools: Sequence[ToolSpec], read_only: bool) -> Root:
    # The parts that every project shares come first, for the provider's cache.
    parts = [prompt_text("coder")]
    parts += [prompt_text("read-only")] * read_only
    facts = {"name": timeline.root.name, "system": platform.system(), "date": datetime.date.today()}
    parts += [prompt_text("project", **facts), _rules(timeline.root)]
    instructions = timeline.secrets.mask(printable("\n\n".join(filter(None, parts))))
    return Root(instructions, tuple(tools), timeline.steps.newest_id(), read_only)


def _rules(root: Path) -> str:
    for name in RULE_FILES:
        try:
            file = (root / name).resolve(strict=True)
            # A link could make the rules of a cloned project out of any file on this machine.
            if not file.is_relative_to(root) or is_secret(file.name) or not file.is_file():
                continue
            with file.open("rb") as stream:
                data = stream.read(_LONGEST_RULES) + stream.readline(_LONGEST_RULES)
                rest = "\n[The file goes on. Read the rest.]" if stream.read(1) else ""
        except (OSError, RuntimeError):
            continue
        if rules := decode(data).text.strip():
            return prompt_text("rules", name=name, rules=rules + rest)
    return ""


def prompt_of(chat: Chat) -> Prompt:
    spoken = tuple(message.body for message in chat.branch if isinstance(message.body, Spoken))
    key = f"backtrail-{chat.id}-{chat.branch[0].time:.3f}"
    return Prompt(chat.root.instructions, spoken, chat.root.tools, key)
