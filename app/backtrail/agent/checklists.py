"""A chat's checklist, and its form as text, which the planner and the person both write."""

import re

from backtrail.chat.tree import Chat
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Checklist, Task
from backtrail.protocol.value import printable

MOST_TASKS, _LONGEST = 50, 50_000
NONE = Checklist("", ())
_TASK = re.compile(r"(?:[-*+]|\d+[.)])\s+(?:\[(?P<mark>[ xX])\]\s*)?(?P<text>.*)")
_LABEL = re.compile(r"^[#*\s]*(?:objective[*\s]*:?[*\s]*)?", re.IGNORECASE)


def latest(chat: Chat) -> Checklist:
    return next((m.body for m in reversed(chat.branch) if isinstance(m.body, Checklist)), NONE)


def read(text: str, otherwise: Checklist | None = None) -> Checklist:
    """An indented line belongs to the task above it. Raises if there is no task."""
    prose: list[str] = []
    tasks: list[Task] = []
    for line in printable(text[:_LONGEST]).splitlines():
        if (found := _TASK.match(line)) and found["text"].strip():
            tasks.append(Task(found["text"].strip(), found["mark"] in ("x", "X")))
        elif tasks and line[:1].isspace() and line.strip():
            tasks[-1] = Task(f"{tasks[-1].text} {line.strip()}", tasks[-1].done)
        elif not tasks and not line.startswith("```"):
            prose = [line] if "objective" in line[:16].lower() else [*prose, line]
    if len(tasks) > MOST_TASKS:
        raise BacktrailError(f"a checklist takes up to {MOST_TASKS} tasks.")
    if not (tasks or otherwise):
        raise BacktrailError("the plan has no task. Each is a line that starts with “- ”.")
    objective = " ".join(_LABEL.sub("", "\n".join(prose).strip()).split())
    return Checklist(objective, tuple(tasks)) if tasks or not otherwise else otherwise


def ticked(checklist: Checklist, text: str) -> Checklist:
    """With the first open task of that text done."""
    tasks = list(checklist.tasks)
    if Task(text) in tasks:
        tasks[tasks.index(Task(text))] = Task(text, done=True)
    return Checklist(checklist.objective, tuple(tasks))


def edit(chat: Chat, seen: Checklist, edited: Checklist) -> None:
    """Store the person's edit of `seen`. What was ticked off meanwhile stays so."""
    with chat.holding_still():
        for task in (now := latest(chat)).tasks:
            if task.done and task not in seen.tasks:
                edited = ticked(edited, task.text)
        if edited != now:
            chat.append(edited)
