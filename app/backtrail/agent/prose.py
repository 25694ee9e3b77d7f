"""For models without tool calls: the calls that a reply's prose amounts to."""

import json
import re

from backtrail.chat.tree import Chat
from backtrail.edits import prose_edits
from backtrail.protocol.messages import Reply, ToolCall

_REQUEST = re.compile(r"(?m)^(READ|SEARCH|LIST) +`?(\S[^`\n]*?)(?:`|(?<! )) *+$")
_TOOLS = {"READ": ("read_file", "path"), "SEARCH": ("search", "pattern")}
_TOOLS |= {"LIST": ("list_files", "path")}
_EDITING = {"edit_file", "write_file", "offer_options"}


def implied_calls(reply: Reply, chat: Chat, told_how: bool) -> tuple[ToolCall, ...]:
    """None for a model that has shown that it edits by tool: its diffs are only illustrations."""
    earlier = (message.body for message in chat.branch if isinstance(message.body, Reply))
    wanted: list[tuple[str, object]] = []
    if any(c.name in _EDITING for each in earlier for c in each.calls):
        return ()
    only_proposes = chat.root.read_only or reply.text.rstrip().endswith("?")
    edits = [] if only_proposes else prose_edits(reply.text)
    wanted += [("write_file", {"path": e.path, "content": e.new}) for e in edits if e.whole]
    if parts := [{"path": e.path, "old": e.old, "new": e.new} for e in edits if not e.whole]:
        wanted.append(("edit_file", {**parts[0], "more": parts[1:]}))
    if told_how and not edits:
        for verb, subject in _REQUEST.findall(reply.text)[:20]:
            wanted.append((_TOOLS[verb][0], {_TOOLS[verb][1]: subject}))
    return tuple(
        ToolCall(f"prose_{chat.branch[-1].id}_{number}", name, json.dumps(arguments))
        for number, (name, arguments) in enumerate(wanted)
    )
