"""Plan first: a checklist that the person agrees to, with a critic before and after."""

from backtrail.agent import checklists
from backtrail.agent.critic import findings_in
from backtrail.agent.flows.effects import Ask, Changes, KeepChecklist, Question
from backtrail.agent.flows.flow import Steps, flow
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Checklist
from backtrail.settings.paths import prompt_text

_START = Question(
    "Start on this plan? You can edit it first, or say what to change.",
    ("Start: Work through the checklist, and have the result reviewed.", "Not now: Keep the plan."),
    assumed="Start",
)


@flow
def plan_first() -> Steps[None]:
    plan = checklists.read((yield Ask(prompt_text("plan"), "planner")))
    review = yield Ask(prompt_text("review-plan", plan=str(plan)), "critic")
    changes = findings_in(review)
    while True:
        if changes:
            text = prompt_text("revise-plan", plan=str(plan), changes=changes)
            plan = checklists.read((yield Ask(text, "planner")), otherwise=plan)
        yield KeepChecklist(plan)
        if (changes := (yield _START)) in ("Start", "Not now"):
            break
        plan = yield KeepChecklist()
    if changes == "Start":
        yield from carry_out.function()


@flow
def carry_out() -> Steps[None]:
    """The checklist is read anew for each task, since the person may edit it at any time."""
    plan: Checklist = yield KeepChecklist()
    while open_tasks := [task.text for task in plan.tasks if not task.done]:
        task = open_tasks[0]
        text = prompt_text("do-task", plan=str(plan), task=task)
        # Halfway through a plan, tests may well fail.
        yield Ask(text, title=task, checked=len(open_tasks) == 1)
        plan = yield KeepChecklist(tick=task)
    if diff := (yield Changes()):
        text = prompt_text("review-result", plan=str(plan), diff=diff)
        if not (review := (yield Ask(text, "critic"))):
            raise BacktrailError("the tasks are done, but the critic gave no review of them.")
        if findings := findings_in(review):
            yield Ask(prompt_text("findings", findings=findings), title="what the critic found")
