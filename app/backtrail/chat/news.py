"""Telling the model what others did to the folder."""

from backtrail.chat.tree import Chat
from backtrail.protocol.messages import Message, Notice, Root, Switched, steps_of
from backtrail.protocol.steps import Step
from backtrail.protocol.value import counted, printable
from backtrail.settings.paths import prompt_text
from backtrail.store.database import pack
from backtrail.timeline.changes import sum_of
from backtrail.timeline.steps import matters
from backtrail.timeline.timeline import Timeline

_MOST_TITLES, _MOST_DIFF = 20, 8_000
_WHO = {"human": "The user", "model": "Another chat", "command": "A command"}


class _Heard:
    def __init__(self) -> None:
        self.told = 0  # of every step up to this one
        self.own: list[int] = []  # those made since

    def take(self, message: Message) -> None:
        if isinstance(body := message.body, Notice | Root) and body.step is not None:
            self.told, self.own = body.step, []
        elif not isinstance(body, Switched):
            self.own += steps_of(body)


def news_for(chat: Chat, timeline: Timeline) -> Notice | None:
    """The steps that this branch neither made nor has been told of."""
    own = (heard := chat.branch.read_by(_Heard)).own
    condition = "id > ? AND size AND id NOT IN (SELECT value FROM json_each(?))"
    if not (unheard := timeline.steps.where(condition, heard.told, pack(own))):
        heard.told, heard.own = max([heard.told, *own]), []  # these need no second look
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
