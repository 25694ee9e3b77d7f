"""What a chat starts with."""

import datetime
from collections.abc import Sequence

from backtrail.chat.library.skills import skills_for_model
from backtrail.chat.notes import notes_for_model, project_text
from backtrail.chat.summaries import recent_chats
from backtrail.processes.shells import system_and_shell
from backtrail.protocol.checks import Check
from backtrail.protocol.messages import (
    Root,
    ToolSpec,
)
from backtrail.protocol.value import printable
from backtrail.settings.paths import prompt_text
from backtrail.timeline.timeline import Timeline

RULE_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_RULES = 100_000  # characters


def new_root(
    timeline: Timeline,
    tools: Sequence[ToolSpec],
    read_only: bool,
    project_map: str,
    checks: Sequence[Check] = (),
) -> Root:
    timeline.tracker.catch_up()  # what the person did before the chat is its start, and no news
    # The parts that every project shares come first, for the provider's cache.
    parts = [prompt_text("coder")]
    parts += [prompt_text("read-only")] * read_only
    facts = {
        "name": timeline.root.name,
        "system": system_and_shell(),
        "date": datetime.date.today(),
    }
    parts += [prompt_text("project", map=project_map, **facts), _rules(timeline)]
    if checks and not read_only:
        commands = (f"`{check}`" for check in checks[:10])
        parts.append(prompt_text("checks", commands=", ".join(commands)))
    parts.append(skills_for_model(timeline.root))
    parts += [notes_for_model(timeline), recent_chats(timeline)]
    instructions = timeline.secrets.mask(printable("\n\n".join(filter(None, parts))))
    return Root(instructions, tuple(tools), timeline.steps.newest_id(), read_only)


def _rules(timeline: Timeline) -> str:
    for name in RULE_FILES:
        if rules := project_text(timeline, name).strip():
            if len(rules) > _LONGEST_RULES:
                whole_lines = rules[:_LONGEST_RULES].rpartition("\n")[0]
                rules = f"{whole_lines}\n[The file goes on. Read the rest.]"
            return prompt_text("rules", name=name, rules=rules)
    return ""
