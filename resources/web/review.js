// The Review pane: a step's diff, or whatever another module puts there.

import { diff } from "./diff.js";
import { button, byId, empty, fill, icon, make, showPane } from "./dom.js";
import { withCode } from "./markdown.js";
import { call, emit, on } from "./wire.js";

const AUTHORS = { human: "You", model: "Model", command: "Command" };
let shown = null; // the step
let turns = 0;

/** Takes the pane. The function that it gives draws there, unless another has taken it since. */
export function takePane(step = null) {
  const turn = ++turns;
  emit("selected", (shown = step));
  return (actions, ...content) => {
    if (turn !== turns) return;
    fill(byId("actions"), actions);
    fill(byId("shown"), content);
  };
}

export const heading = (title, ...about) =>
  make("div.heading", make("h3", title), make("p.muted", about));

export const titleOf = (step) =>
  step.command && !step.label ? make("code", step.command) : withCode(step.label || step.title);

export function factsOf(step) {
  const when = new Date(step.time * 1000);
  const dateStyle = when.toDateString() === new Date().toDateString() ? undefined : "medium";
  return [
    make(`span.${step.author}`, AUTHORS[step.author]),
    ` · ${when.toLocaleString([], { dateStyle, timeStyle: "short" })}`,
    step.status && [" · ", make("span.bad", `exit ${step.status}`)],
    step.undone && " · undone",
  ];
}

export function showNothing() {
  takePane()([], empty("Nothing to review", "Select a step in the timeline to see its changes."));
}

export async function showStep(id, bringForward = true) {
  const draw = takePane(id);
  const [[step], text] = await Promise.all([
    call("steps", { ids: [id] }),
    call("diff", { step: id }).catch((error) => error),
  ]);
  const undo = button([icon("undo"), "Undo"], () => emit("plan", { type: "undo", steps: [id] }));
  undo.disabled = Boolean(step.undone || !step.changes);
  const changes = text.message ? empty("No diff", text.message) : text && diff(text);
  draw(
    undo,
    heading(titleOf(step), `Step ${id} · `, factsOf(step)),
    changes || empty("No changes", "This step changed no file."),
  );
  if (bringForward) reveal();
}

export function showOption(number, card) {
  takePane()([], heading(card.title, `Option ${number} · ${card.why}`), diff(card.diff));
  reveal();
}

export function reveal() {
  showPane("review");
  byId("shown").scrollTop = 0;
}

on("StepsChanged", ({ ids }) => ids.includes(shown) && showStep(shown, false));
on("hello", () => shown && showStep(shown, false));
showNothing();
