// The Timeline pane: the newest steps, and earlier ones on request.

import { button, byId, coalesced, empty, fill, followEnd, keepingPlace, make, onPress } from "./dom.js";
import { showPlan } from "./plan.js";
import { factsOf, showStep, titleOf } from "./review.js";
import { call, on } from "./wire.js";

const PAGE = 50;
const box = byId("steps");
const list = make("div.list");
const earlier = button("Earlier steps", showEarlier, "quiet.wide");
const nothing = make("div");
const rows = new Map(); // by step
let selected = null;
let loads = 0;

box.append(earlier, nothing, list);
const follow = followEnd(box, list);

function row(step) {
  const node = rows.get(step.id) ?? button("", () => showStep(step.id));
  rows.set(step.id, node);
  node.className = `step ${step.undone ? "undone" : ""}`;
  node.dataset.id = step.id;
  node.ariaCurrent = String(step.id === selected);
  node.tabIndex = -1;
  const words = make("span.words", make("span.title", titleOf(step)), make("small", factsOf(step)));
  return fill(node, make(`span.dot.${step.author}`), words);
}

/** The list is one stop for Tab, and the arrows move within it. */
function placeTabStop() {
  for (const node of list.querySelectorAll("[tabindex='0']")) node.tabIndex = -1;
  const stop = rows.get(selected) ?? list.lastChild;
  if (stop) stop.tabIndex = 0;
}

async function fetchPage(before = null, size = PAGE) {
  const text = byId("search").value.trim();
  const found = await call("log", { wanted: { text }, before, most: size + 1 });
  return { steps: found.slice(-PAGE), hasEarlier: found.length > PAGE, text };
}

let added = Infinity; // steps since the last look
const refresh = coalesced(async () => {
  const count = added;
  added = 0;
  // With no overlap there may be a gap between what is shown and these.
  const joins = ({ steps }) => count < PAGE && steps.some((step) => rows.has(step.id));
  let page = await fetchPage(null, Math.min(count, PAGE));
  if (count < PAGE && !joins(page)) page = await fetchPage();
  const { steps, hasEarlier, text } = page;
  if (!joins(page)) {
    loads++;
    rows.clear();
    list.replaceChildren();
    earlier.hidden = !hasEarlier;
    follow();
  }
  const newest = Number(list.lastChild?.dataset.id ?? 0);
  list.append(...steps.filter((step) => step.id > newest).map(row));
  const advice = text ? "No step matches." : "Every change to the folder will be listed here.";
  fill(nothing, !rows.size && empty("No steps", advice));
  placeTabStop();
});

function reload() {
  added = Infinity;
  return refresh();
}

async function showEarlier() {
  const load = loads;
  const { steps, hasEarlier } = await fetchPage(Number(list.firstChild.dataset.id));
  if (load !== loads) return;
  follow(false);
  await keepingPlace(box, () => {
    list.prepend(...steps.map(row));
    earlier.hidden = !hasEarlier;
  });
}

on("hello", reload);
on("StepAdded", () => {
  added++;
  refresh();
});
on("StepsChanged", async ({ ids }) => {
  const steps = await call("steps", { ids: ids.filter((id) => rows.has(id)) });
  for (const step of steps) if (rows.has(step.id)) row(step);
  placeTabStop();
});
on("selected", (id) => {
  rows.get(selected)?.setAttribute("aria-current", "false");
  rows.get((selected = id))?.setAttribute("aria-current", "true");
  placeTabStop();
});
earlier.hidden = true;
byId("search").addEventListener("input", reload);
onPress(byId("undo"), () => showPlan({ type: "undo" }));
onPress(byId("redo"), () => showPlan({ type: "redo" }));
list.addEventListener("keydown", (event) => {
  const { previousSibling, nextSibling } = event.target;
  const moves = { ArrowUp: previousSibling, ArrowDown: nextSibling, Home: list.firstChild, End: list.lastChild };
  const next = moves[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
  showStep(Number(next.dataset.id), false);
});
