// The message box, with Stop, Continue and the line that says what the chat is doing.

import { banner } from "./banners.js";
import { advance, chat, isStopped, openChat, refresh } from "./chat.js";
import { button, byId, fill, icon, make, onPress } from "./dom.js";
import { call, on } from "./wire.js";

const box = byId("words");
const WAITING = { approval: "Waiting for your approval", fork: "Waiting for your choice", paused: "Paused" };
const HINTS = { approval: "Or say what to do instead", fork: "Or answer in your own words" };
const steered = new Set(); // what this page has added to the work
let drawn = "";
let isSending = false;

const isWorking = () => chat.report?.status === "working";

function draw() {
  const { status, why, outcome } = chat.report ?? {};
  const stopped = isStopped() && !isSending;
  const standing = stopped ? "Stopped" : (WAITING[outcome?.type] ?? why ?? "");
  byId("activity").textContent = isWorking() ? `${chat.activity || "Working"}…` : standing;
  byId("activity").className = isWorking() ? "busy" : status === "failed" ? "bad" : "";
  byId("stop").hidden = !isWorking();
  byId("continue").hidden = !(stopped || outcome?.type === "paused");
  const hint = HINTS[outcome?.type] ?? "Ask, or describe a change";
  box.placeholder = isWorking() ? "Add to the task while it runs" : hint;
  drawLeftovers(stopped ? why : "");
  // What the work ended without taking goes back into the box.
  if (!isWorking()) for (const text of chat.waiting) if (steered.delete(text)) takeBack(text);
}

/** Only on a change, so that the failure is announced once and the buttons keep their focus. */
function drawLeftovers(failure) {
  if (drawn === (drawn = JSON.stringify([failure, chat.waiting]))) return;
  fill(byId("failure"), failure && make("div.notice", icon("warning"), make("p", failure)));
  const queued = (text) =>
    make("div.said.queued", make("span", text), button("Take back", () => takeBack(text), "quiet.small"));
  fill(byId("waiting"), chat.waiting.map(queued));
}

async function takeBack(text) {
  if (await call("withdraw", { chat: chat.id, text })) giveBack(text);
  await refresh();
}

const giveBack = (text) => write([text, box.value].filter(Boolean).join("\n\n"));

function write(text) {
  box.value = text;
  changed();
}

function changed() {
  sessionStorage.draft = box.value.slice(0, 1e6); // it outlives a reload
  box.style.height = "auto";
  if (box.value) box.style.height = `${box.scrollHeight}px`;
  byId("send").disabled = !box.value.trim();
}

async function send() {
  const text = box.value.trim();
  if (!text || isSending) return;
  isSending = true;
  write("");
  try {
    await (isWorking() ? steer(text) : say(text));
  } catch (error) {
    giveBack(text);
    if (error.kind !== "Lost") throw error;
    banner("error", "bad", icon("warning"), make("p", "The connection is lost. Your message is kept here."));
  } finally {
    isSending = false;
  }
}

async function say(text) {
  const asked = chat.id;
  const id = await call("say", { text, chat: asked, question: chat.report?.question ?? 0 });
  if (id !== asked && chat.id === asked) openChat(id);
  advance(id);
}

async function steer(text) {
  await call("steer", { chat: chat.id, text });
  steered.add(text);
  refresh();
}

const stop = () => call("stop", { chat: chat.id });

on("chat", draw);
onPress(byId("stop"), stop);
onPress(byId("continue"), async () => {
  const id = chat.id;
  await call("go_on", { chat: id });
  advance(id);
});
byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
box.addEventListener("input", changed);
box.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape" && isWorking()) stop();
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    send();
  }
});
write(sessionStorage.draft ?? "");
draw();
box.focus();
