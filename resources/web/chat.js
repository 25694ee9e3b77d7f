// The chat that is shown. Events say when to look; what is drawn comes from commands, so that a
// reload, a reconnection and another door's work all take the same path.

import { approval } from "./approval.js";
import { dismiss } from "./banners.js";
import { button, byId, coalesced, empty, fill, followEnd, keepingPlace, make, onPress } from "./dom.js";
import { Transcript } from "./transcript.js";
import { call, emit, on } from "./wire.js";

export const chat = { id: null, report: null, activity: "", waiting: [] }; // no id: a new one
const follow = followEnd(byId("talk"), ...byId("talk").children);
const earlier = button("Earlier messages", showEarlier, "quiet.wide");
const advancing = new Set(); // the chats whose work this page has asked for
let transcript = null;
let question = null; // the approval that is drawn

export function openChat(id) {
  Object.assign(chat, { id, report: null, activity: "", waiting: [] });
  sessionStorage.chat = id ?? "";
  transcript = new Transcript(() => answered(id));
  question = null;
  earlier.hidden = true;
  const welcome = empty("What shall we do?", "Ask a question, or describe a change. Every step can be undone.");
  fill(byId("entries"), id ? [earlier, transcript.node] : welcome);
  byId("asked").replaceChildren();
  byId("cost").textContent = "";
  follow();
  emit("chat");
  return Promise.all([refresh(), listChats()]);
}

/** The work goes on in the server, whatever becomes of this call. */
export async function advance(id) {
  dismiss("error");
  if (id === chat.id) follow();
  advancing.add(id);
  const error = await call("advance", { chat: id }).then(() => null, (error) => error);
  advancing.delete(id);
  await refresh();
  if (error && error.message !== chat.report?.why) throw error; // or the chat itself shows it
}

/** Between an answer and the work that follows, a chat is "unfinished" for a moment. */
export const isStopped = () => chat.report?.status === "unfinished" && !advancing.has(chat.id);

function answered(id) {
  advance(id);
  if (matchMedia("(pointer: fine)").matches) byId("words").focus();
}

export const refresh = coalesced(async () => {
  const [id, mine] = [chat.id, transcript];
  if (!id) return;
  const dropArrived = mine.dropArrived();
  // In this order, so that the transcript holds the question that the report names.
  const report = await call("report", { chat: id });
  const page = await call("transcript", { chat: id, after: mine.last ?? 0 });
  if (mine !== transcript) return;
  if (mine.last && page.has_earlier) return void openChat(id);
  if (!mine.last) earlier.hidden = !page.has_earlier;
  for (const fork of mine.forks) if (fork.isOpen !== (fork.id === report.question)) fork.refresh();
  mine.append(page.entries);
  dropArrived();
  byId("cost").textContent = page.cost === "unknown" ? "Cost unknown" : page.cost;
  const waiting = report.outcome?.type === "approval" ? report.question : null;
  if (waiting !== question) {
    question = waiting;
    fill(byId("asked"), waiting && approval(report, mine.terms.get(waiting), () => answered(id)));
  }
  Object.assign(chat, { report, waiting: page.waiting ?? [] });
  emit("chat");
});

async function showEarlier() {
  const mine = transcript;
  const page = await call("transcript", { chat: chat.id, before: mine.first });
  if (mine !== transcript) return;
  follow(false);
  await keepingPlace(byId("talk"), () => {
    mine.prepend(page.entries);
    earlier.hidden = !page.has_earlier;
  });
}

const listChats = coalesced(async () => {
  const chats = await call("chats");
  const option = ({ id, title }) => Object.assign(make("option", title), { value: id });
  fill(byId("chats"), !chat.id && option({ id: "", title: "New chat" }), chats.map(option));
  byId("chats").value = chat.id ?? "";
  const model = await call("model", { chat: chat.id }).catch((error) => error.message);
  Object.assign(byId("model"), { textContent: model, title: model });
});

const onMine = (type, listener) => on(type, (event) => event.chat === chat.id && listener(event));

function doing(activity) {
  chat.activity = activity;
  emit("chat");
}

on("hello", async () => {
  const chats = await call("chats");
  const wanted = sessionStorage.chat;
  const found = chats.find(({ id }) => String(id) === wanted) ?? chats[0];
  await openChat(wanted === "" ? null : (found?.id ?? null));
});
on("MessageAdded", ({ message: { chat: id, body } }) => {
  if (body.type === "said") listChats();
  if (id !== chat.id) return;
  if (body.type === "reply") transcript.endStream();
  if (body.type === "switched") transcript.forks.forEach((fork) => fork.refresh());
  refresh();
});
onMine("Working", ({ began }) => {
  if (!began) transcript.endStream();
  chat.activity = "";
  refresh();
});
on("Working", ({ chat: id, began }) => {
  if (began && id && !chat.id && !byId("words").value) openChat(id); // another door's
});
onMine("BranchChanged", () => openChat(chat.id));
onMine("Activity", ({ text }) => doing(text));
onMine("CommandOutput", ({ call, text }) => transcript.addOutput(call, text));
onMine("Streamed", ({ progress }) => {
  if (progress.type === "text") return transcript.addText(progress);
  if (progress.type === "queued") return doing(progress.cause);
  transcript.endStream();
  transcript.dropArrived()();
  doing(`${progress.cause} Trying again in ${Math.ceil(progress.seconds)} s`);
});
on("Tried", (event) => {
  const { outcome, question: fork } = chat.report ?? {};
  if (outcome?.call === event.call) transcript.forks.find(({ id }) => id === fork)?.tried(event);
});
// A step puts an open fork's verdicts out of date, and an undo may take back a choice.
on("StepAdded", () => transcript?.forks.forEach((fork) => fork.isOpen && fork.refresh()));
on("StepsChanged", () => transcript?.forks.forEach((fork) => fork.refresh()));

byId("chats").addEventListener("change", ({ target }) => openChat(Number(target.value) || null));
onPress(byId("new"), () => {
  byId("words").focus();
  return openChat(null);
});
