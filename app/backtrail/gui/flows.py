"""Each plugin's flow as a slash command."""

from functools import partial
from typing import TYPE_CHECKING

from backtrail.gui.composer.commands import Command
from backtrail.protocol.messages import Said

if TYPE_CHECKING:
    from backtrail.gui.workspace import Workspace


def offer_flows(workspace: "Workspace") -> None:
    pane = workspace.chat

    def start(name: str, words: str) -> None:
        text = f"/{name} {words}".strip()
        if pane.is_free():
            pane.sending.send(Said(text, flow=name))
        else:
            pane.composer.put(text)

    def start_named(words: str) -> None:
        """For a flow whose name a command or a prompt has too."""
        if not words:
            pane.composer.put("/flow ")
            return
        name, *rest = words.split(maxsplit=1)
        start(name.replace("_", "-"), "".join(rest))

    def commands() -> list[Command]:
        found = [
            Command(flow.name, flow.summary, partial(start, flow.name), flow.usage)
            for flow in workspace.project.flows.added
        ]
        return found and [*found, Command("flow", "Run a plugin's flow", start_named, "NAME")]

    workspace.composing.commands.sources.append(commands)
