"""Letting plugins choose what a request keeps of the chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from backtrail.agent.plugins.faults import FAULTS
from backtrail.agent.plugins.parts import History
from backtrail.chat.conversation import carried_over
from backtrail.protocol.messages import Notice, Prompt, Reply, Said, Spoken, ToolResult

_GAP = Notice("[Some messages are left out here.]")


@dataclass(frozen=True, eq=False)
class Exchange:
    """One message, or a reply with its calls' results. It is kept or left out whole."""

    author: Literal["person", "model", "backtrail"]
    text: str
    tools: tuple[str, ...]  # those that it called


def with_chosen_history(prompt: Prompt, choosers: Sequence[History], task: Notice | None) -> Prompt:
    """Blocks. `task` is what a flow has asked for."""
    groups: list[list[Spoken]] = []
    for body in prompt.messages:
        if isinstance(body, ToolResult) and groups:
            groups[-1].append(body)
        else:
            groups.append([body])
    exchanges = {_exchange(group): group for group in groups}
    chosen = list(exchanges)
    for each in choosers:
        try:
            wanted = set(each.function(list(chosen)))
            if not wanted <= exchanges.keys():
                raise TypeError("it must return some of the exchanges that it was given")
            chosen = [exchange for exchange in chosen if exchange in wanted]
        except FAULTS as error:
            each.failed(error)
    if len(kept := {*chosen, *_needed(exchanges, task)}) == len(exchanges):
        return prompt
    messages: list[Spoken] = []
    for exchange, group in exchanges.items():
        if exchange in kept:
            messages += map(carried_over, group)  # thinking is signed for the whole history
        elif not messages or messages[-1] is not _GAP:
            messages.append(_GAP)
    return replace(prompt, messages=tuple(messages))


def _exchange(group: list[Spoken]) -> Exchange:
    first, text = group[0], "\n".join(body.text for body in group)
    if isinstance(first, Reply):
        return Exchange("model", text, tuple(call.name for call in first.calls))
    return Exchange("person" if isinstance(first, Said) else "backtrail", text, ())


def _needed(exchanges: dict[Exchange, list[Spoken]], task: Notice | None) -> list[Exchange]:
    """The person's last words, standing rules, and the latest reply with all that follows it."""
    every = list(exchanges)
    latest = max((at for at, each in enumerate(every) if each.author == "model"), default=0)
    rules = [
        each
        for each, (first, *_) in exchanges.items()
        if isinstance(first, Notice) and (first.no_tools or first.instructions or first == task)
    ]
    return [each for each in every if each.author == "person"][-1:] + rules + every[latest:]
