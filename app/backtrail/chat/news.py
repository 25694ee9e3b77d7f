"""Telling the model what others did to the folder."""

from backtrail.chat.tree import Chat
from backtrail.protocol.messages import Notice, Root, Switched, steps_of
from backtrail.protocol.steps import Step
from backtrail.protocol.value import counted, printable
from backtrail.settings.paths import prompt_text
from backtrail.store.database import pack
from backtrail.timeline.changes import sum_of
from backtrail.timeline.steps import matters
from backtrail.timeline.timeline import Timeline

_MOST_TITLES, _MOST_DIFF = 20, 8_000
_WHO = {"human": "The user", "model": "Another chat", "command": "A command"}


def news_for(chat: Chat, timeline: Timeline) -> Notice | None:
    """The steps that this branch neither made nor has been told of."""
    told, own = 0, []
    for message in reversed(chat.branch):
        own += [] if isinstance(message.body, Switched) else steps_of(message.body)
        if isinstance(message.body, Notice | Root) and message.body.step is not None:
            told = message.body.step
            break
    condition = "id > ? AND size AND id NOT IN (SELECT value FROM json_each(?))"
    unheard = timeline.steps.where(condition, told, pack(own))
    steps = [step for step in unheard if matters(step)]
    # Steps that cancel out, as a branch and the rewind that left it do, are no news.
    if not (rounds := [changes for changes in sum_of(steps) if changes]):
        return None
    changed = {change.path for changes in rounds for change in changes}
    steps = [step for step in steps if not changed.isdisjoint(c.path for c in step.changes)]
    steps = _standing(steps) or steps
    titles = [f"- {_WHO[step.author]}: {step.title}" for step in steps[-_MOST_TITLES:]]
    diff = "".join(
        timeline.review.for_model(changes, _MOST_DIFF // len(rounds)) for changes in rounds[:20]
    )
    text = prompt_text("news", steps="\n".join(titles), diff=diff.rstrip("\n"))
    newest = max([unheard[-1].id, *own])
    return Notice(timeline.secrets.mask(printable(text)), _summary(steps), newest)


def _standing(steps: list[Step]) -> list[Step]:
    """Without those that were taken back unheard of, and without what took them back."""
    void = {step.id for step in steps if step.undone}
    return [
        step
        for step in steps
        if not step.undone
        and (step.kind == "switch" or not step.takes_back or not void.issuperset(step.takes_back))
    ]


def _summary(steps: list[Step]) -> str:
    return steps[0].title if len(steps) == 1 else counted(len(steps), "step")
