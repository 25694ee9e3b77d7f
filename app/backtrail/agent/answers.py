"""The person's moves: saying something, approving a command, choosing an option."""

from collections.abc import Callable

from msgspec.structs import replace

from backtrail.agent.moves import open_calls, task_in_hand, turn_of
from backtrail.agent.shell import Shell
from backtrail.chat.tree import Chat
from backtrail.protocol.checks import CheckRun
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import (
    Answer,
    Approval,
    Body,
    Checked,
    Fork,
    Intent,
    Notice,
    Question,
    Said,
    ToolResult,
)
from backtrail.protocol.permissions import Grant
from backtrail.protocol.plans import Choices, Plan
from backtrail.protocol.steps import Step
from backtrail.settings.paths import prompt_text
from backtrail.timeline.timeline import Timeline


def open_question(chat: Chat) -> Question | None:
    trail = next((trail for _, trail in open_calls(chat.branch)), None)
    return trail if isinstance(trail, Approval | Fork) else None


def unfinished(chat: Chat, why: str) -> list[Body]:
    """A result for each open call: providers refuse a chat in which one has none."""
    results: list[Body] = []
    for call, trail in open_calls(chat.branch):
        text = f"{'No option was applied' if isinstance(trail, Fork) else 'Not run'}. {why}"
        if isinstance(trail, Intent) or chat.cut_short:
            text = prompt_text("interrupted")
        results.append(ToolResult(call.id, text, failed=True))
    return results


def say(chat: Chat, said: Said, *notices: Notice) -> None:
    """Words at a fork or an approval are its answer: nothing is applied, and nothing is run."""
    chat.check_sound()
    question = open_question(chat)
    # At the approval of a flow's own call nobody would read the words, so they end the flow.
    is_heard = isinstance(question, Fork) or (question and task_in_hand(chat.branch))
    if is_heard and turn_of(chat.branch).said.flow and not said.flow:
        said = replace(said, kind="joined")
    answer = [Answer(question.call, text=said.text)] if question else []
    chat.append(*answer, *unfinished(chat, "The user wrote a message instead."), said, *notices)


def approve(chat: Chat, shell: Shell, approved: bool, always: bool) -> None:
    if not isinstance(question := open_question(chat), Approval):
        raise BacktrailError("Nothing is waiting for approval.")
    if approved and always and question.prefix:
        shell.remember(Grant(question.prefix, question.access))
    chat.append(Answer(question.call, approved))


def plan_choice(chat: Chat, timeline: Timeline, number: int, choices: Choices) -> Plan:
    option = _open_fork(chat, number).options[number - 1]
    draft = Step("model", option.title, option.changes, "option", turn=chat.turn)
    return timeline.apply(draft, choices=choices)


def choose(
    chat: Chat,
    timeline: Timeline,
    number: int,
    plan: Plan,
    baseline_of: Callable[[Fork], tuple[CheckRun, ...]],
    failure_of: Callable[[Fork, int], str],
) -> Step | None:
    fork = _open_fork(chat, number)
    failure = failure_of(fork, number)  # the commit would outdate its trial
    # If this is the turn's first edit, the trials have already learnt what failed before it.
    edited = any(isinstance(b, ToolResult) and b.changed for b in turn_of(chat.branch).bodies)
    before = [Checked(runs, "before")] if not edited and (runs := baseline_of(fork)) else []
    option = fork.options[number - 1]

    def answered(step: Step | None) -> None:
        text = f"The user chose option {number}: {option.title}."
        if step and step.changes != option.changes:
            text += f" Its edits were applied as:\n{timeline.review.for_model(step.changes, 4_000)}"
        elif option.changes:
            text += " Its edits are applied." if step else " None of its edits changed a file."
        result = ToolResult(
            fork.call, text + failure, step=step.id if step else None, changed=bool(step)
        )
        chat.append(Answer(fork.call, option=number), *before, result)

    if plan.step.changes or plan.conflicts:
        return timeline.commit(plan, answered)
    answered(None)
    return None


def _open_fork(chat: Chat, number: int) -> Fork:
    if not isinstance(fork := open_question(chat), Fork):
        raise BacktrailError("No fork is waiting for a choice.")
    if not 1 <= number <= len(fork.options):
        raise BacktrailError(f"There is no option {number}.", f"Choose 1 to {len(fork.options)}.")
    return fork
