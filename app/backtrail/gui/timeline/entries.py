"""The timeline's rows: steps, with a fork's other options and a split step's parts among them."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from backtrail.gui.widgets import visible
from backtrail.protocol.messages import Answer, Fork, Message, Switched, ToolResult
from backtrail.protocol.steps import Step
from backtrail.protocol.value import counted

AUTHORS = {"human": "You", "model": "Model", "command": "Command"}


@dataclass(frozen=True)
class StepEntry:
    step: Step

    @property
    def key(self) -> object:
        return self.step.id

    def __str__(self) -> str:
        return visible(self.step.title)


@dataclass(frozen=True)
class PartEntry:
    step: Step
    number: int  # from 1

    @property
    def key(self) -> object:
        return self.step.id, self.number

    def __str__(self) -> str:
        return visible(self.step.parts[self.number - 1].title)


@dataclass(frozen=True)
class OptionEntry:
    fork: Fork
    number: int
    waiting: bool
    switched_to: bool = False

    @property
    def key(self) -> object:
        return self.fork.call, self.number

    def __str__(self) -> str:
        return visible(self.fork.options[self.number - 1].title)


Entry = StepEntry | PartEntry | OptionEntry


def entries(steps: Sequence[Step], branch: Sequence[Message]) -> list[Entry]:
    """`steps` are the newest, with no gap. Forks from before them are left out."""
    forks, chosen, made, switched = [], {}, {}, {}
    undone = {step.id for step in steps if step.undone}
    for message in branch:
        match message.body:
            case Fork() as fork:
                forks.append(fork)
            case Answer(call=call, option=option):
                chosen[call] = option
            case Switched(call, option, switch) if switch not in undone:
                switched[call] = option
            case ToolResult(call=call, step=step_id):
                made[call] = step_id
    # Each option goes after a step: just above the step that answered it, or last while it waits.
    after: defaultdict[float, list[Entry]] = defaultdict(list)
    for fork in forks:
        waiting, step_id = fork.call not in made, made.get(fork.call)
        place = float("inf") if waiting else step_id - 0.5 if step_id else fork.step + 0.25
        if not steps or place >= steps[0].id - 1:
            after[place] += [
                OptionEntry(fork, number, waiting, switched.get(fork.call) == number)
                for number, option in enumerate(fork.options, 1)
                if option.changes and number != chosen.get(fork.call)
            ]
    for step in steps:
        after[step.id] = [
            StepEntry(step),
            *(PartEntry(step, n + 1) for n in range(len(step.parts))),
        ]
    return [entry for place in sorted(after) for entry in after[place]]


def when(step: Step) -> str:
    moment = datetime.datetime.fromtimestamp(step.time)
    today = moment.date() == datetime.date.today()
    return f"{moment:%H:%M}" if today else f"{moment.day} {moment:%b %H:%M}"


def status(step: Step) -> tuple[str, str]:
    """What most needs saying about a step, and its colour."""
    if step.undone:
        return "undone", "muted"
    if step.pruned:
        return "pruned", "warning"
    if any(change.uncertain for change in step.changes[:1000]):
        return "uncertain", "warning"
    if step.command and step.status != 0:
        return "stopped" if step.status is None else f"exit {step.status}", "bad"
    if step.command and not step.changes:
        return "exit 0", "good"
    several = 1 < len(step.changes) < 1000 and len(step.paths) > 1
    return counted(len(step.paths), "file") if several else "", "muted"
