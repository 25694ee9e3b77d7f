// Undo, redo and switching: the plan is shown and settled first, and then applied.

import { dismiss } from "./banners.js";
import { advance, chat, openChat } from "./chat.js";
import { diff } from "./diff.js";
import { button, byId, counted, icon, make, showPane } from "./dom.js";
import { withCode } from "./markdown.js";
import { heading, reveal, showNothing, showStep, takePane } from "./review.js";
import { call, on } from "./wire.js";

const MOST_LISTED = 50;

export async function showPlan(request, choices = {}) {
  const plan = await call("propose", { request, choices, diff: true });
  const { conflicts = [], confirm = [], notes = [], files } = plan;
  const settle = (how, path) => showPlan(request, { ...choices, [how]: [...(choices[how] ?? []), path] });

  const agreements = confirm.map(() => Object.assign(make("input"), { type: "checkbox" }));
  const go = button("Apply", () => apply(request, choices, plan), "primary");
  const judge = () => (go.disabled = conflicts.length > 0 || agreements.some((box) => !box.checked));
  for (const box of agreements) box.addEventListener("change", judge);
  judge();

  const standing = conflicts.length ? counted(conflicts.length, "conflict") : counted(files.length, "file");
  const leaveOut = (path) =>
    files.length > 1 &&
    plan.step.changes.some((change) => change.path === path) &&
    button("Leave out", () => settle("leave_out", path), "quiet");
  const listed = files
    .slice(0, MOST_LISTED)
    .map(([verb, path]) => make("div.line", make("span.muted", verb), make("code", path), leaveOut(path)));
  dismiss("error");
  takePane()(
    [button("Cancel", cancel, "quiet"), go],
    heading(withCode(plan.step.title), `${standing} · Nothing is written until you apply it.`),
    make(
      "div.plan",
      listed,
      files.length > MOST_LISTED && make("p.muted", `and ${files.length - MOST_LISTED} more`),
      conflicts.map((conflict) => conflictView(conflict, settle)),
      conflicts.length > 0 && button("Ask the model to do it", () => handOver(request, choices)),
      notes.map((note) => make("div.notice", icon("info"), make("p", note))),
      confirm.map((text, n) => make("label.notice", agreements[n], make("p", text))),
    ),
    diff(plan.diff ?? ""),
  );
  reveal();
  (go.disabled ? byId("shown") : go).focus();
}

function conflictView({ path, why, clashes = [], can_take: canTake = true }, settle) {
  const side = (title, text) => make("div", make("p.muted", title), make("pre", text || "(nothing)"));
  return make(
    "div.conflict",
    make("p", make("code", path), `: ${why}`),
    clashes.map(({ line, mine, theirs }) =>
      make("div.sides", side(`Mine, from line ${line}`, mine), side("The plan's", theirs)),
    ),
    make(
      "div.line",
      button("Keep mine", () => settle("keep_mine", path)),
      canTake && button("Take the plan's", () => settle("take_back", path)),
      button("Leave out", () => settle("leave_out", path), "quiet"),
    ),
  );
}

function cancel() {
  showNothing();
  showPane("timeline");
}

async function apply(request, choices, { stamp }) {
  let step;
  try {
    step = await call("apply", { request, choices, stamp, confirmed: true });
  } catch (error) {
    await showPlan(request, choices).catch(showNothing); // as it is now
    throw error;
  }
  if (step) await showStep(step.id);
  else showNothing();
  byId("shown").focus();
}

async function handOver(request, choices) {
  const id = await call("hand_over", { request, choices, chat: chat.id });
  showNothing();
  showPane("chat");
  if (id !== chat.id) openChat(id);
  advance(id);
}

on("plan", showPlan);
