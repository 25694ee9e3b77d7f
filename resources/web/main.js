// Takes the token from the address, and starts the panes.

import { banner, dismiss, showError } from "./banners.js";
import "./composer.js";
import { button, byId, icon, make, showPane } from "./dom.js";
import "./timeline.js";
import { Failure, call, on, stayConnected } from "./wire.js";

/** It is kept for this tab and origin alone, and leaves the address bar. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.token = given;
    history.replaceState(null, "", location.pathname);
  }
  return given;
}

function lock() {
  byId("panes").hidden = true;
  byId("locked").hidden = false;
  byId("connection").textContent = "";
}

async function offerChecks() {
  if (sessionStorage.offeredChecks || (await call("checks"))) return;
  const setup = await call("detect_checks");
  const commands = [...(setup.checks ?? []), ...(setup.formatters ?? [])];
  if (!commands.length) return;
  const answer = async (wanted) => {
    if (wanted) await call("confirm_checks", { setup });
    sessionStorage.offeredChecks = "yes";
    dismiss("checks");
  };
  const listed = commands.map((each) => [" ", make("code", each.command)]);
  const question = make("p", "Run these after the model's edits, without asking?", listed);
  const answers = [button("Use these", () => answer(true)), button("Not now", () => answer(false))];
  banner("checks", "offer", icon("checks"), question, answers);
}

const say = (text) => (byId("connection").textContent = text);

// A command that fails is reported here, wherever it was called from.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Failure) event.preventDefault();
  showError(event.reason);
});
addEventListener("hashchange", () => takeToken() && location.reload());
for (const node of document.querySelectorAll("[data-icon]")) icon(node.dataset.icon, node);
for (const tab of document.querySelectorAll("nav button")) {
  tab.addEventListener("click", () => showPane(tab.dataset.pane));
}
showPane("chat");

on("about", ({ name, folder }) => {
  document.title = `${name} – Backtrail`;
  Object.assign(byId("folder"), { textContent: name, title: folder });
});
on("hello", () => say(""));
on("hello", offerChecks);
on("lost", () => say("Reconnecting…"));
on("refused", lock);
on("Indexing", ({ done, total, finished }) => say(finished ? "" : `Indexing ${done} of ${total || "…"}`));
on("Trouble", ({ cause, action = "" }) => {
  banner(cause, "warning", icon("info"), make("p", `${cause} ${action}`));
});

takeToken();
if (/^[\w-]+$/.test(sessionStorage.token ?? "")) stayConnected(sessionStorage.token);
else lock();
