// The messages of one chat as nodes, and the reply that is still arriving.

import { Fork } from "./cards.js";
import { byId, fill, icon, make, mark } from "./dom.js";
import { markdown, withCode } from "./markdown.js";
import { Row } from "./rows.js";

export class Transcript {
  node = make("div.entries");
  forks = [];
  terms = new Map(); // of approvals, by message
  #calls = new Map();
  #results = new Map(); // whose calls are on an earlier page
  #output = new Map(); // that came before its row
  #tasks = null;
  #arrived = []; // streamed replies that are stored, and not yet fetched
  #stream = null;

  constructor(chosen) {
    this.chosen = chosen;
    byId("live").replaceChildren();
  }

  append(entries) {
    for (const entry of entries) {
      const node = this.#draw(entry, this.#calls);
      if (entry.kind === "tasks") {
        this.#tasks?.remove();
        this.#tasks = node;
      }
      if (node) this.node.append(node);
      this.last = entry.id;
    }
    this.first ??= entries[0]?.id;
  }

  prepend(entries) {
    const [calls, later] = [new Map(), this.#results];
    this.#results = new Map();
    const nodes = entries.map((entry) => this.#draw(entry, calls));
    for (const [call, result] of later) calls.get(call)?.finish(result);
    this.node.prepend(...nodes.filter(Boolean));
    this.first = entries[0]?.id ?? this.first;
  }

  addOutput(call, text) {
    const row = this.#calls.get(call);
    if (row) row.addOutput(text);
    else this.#output = new Map([[call, ((this.#output.get(call) ?? "") + text).slice(-5000)]]);
  }

  /** Drawing waits for the next frame, and for longer as the reply grows. */
  addText({ text, thinking }) {
    const stream = (this.#stream ??= { text: "", detail: "", node: make("div.reply") });
    if (!stream.node.isConnected) byId("live").append(stream.node);
    stream[thinking ? "detail" : "text"] += text;
    stream.timer ??= setTimeout(() => {
      stream.timer = null;
      const open = stream.node.querySelector("details")?.open;
      fill(stream.node, words(stream, open));
    }, 16 + stream.text.length / 200);
  }

  /** The streamed text stays until `dropArrived`, so that the reply does not blink. */
  endStream() {
    if (this.#stream) this.#arrived.push(this.#stream.node);
    this.#stream = null;
  }

  /** Call it before fetching, and what it gives once the entries are drawn. */
  dropArrived() {
    const nodes = this.#arrived.splice(0);
    return () => nodes.forEach((node) => node.remove());
  }

  #draw(entry, calls) {
    const { id, kind, text, detail, rows = [] } = entry;
    switch (kind) {
      case "said":
        return make("div.said", text);
      case "reply":
        return make("div.reply", words(entry), rows.map((row) => this.#row(row, calls)));
      case "result":
        if (calls.has(rows[0].call)) calls.get(rows[0].call).finish(rows[0]);
        else this.#results.set(rows[0].call, rows[0]);
        return null;
      case "approval":
        this.terms.set(id, detail);
        return null;
      case "fork":
        this.forks.push(new Fork(entry, this.chosen));
        return this.forks.at(-1).node;
      case "tasks":
        return make("div.tasks", make("h3", text), rows.map(task));
      default:
        return make(`p.note.${kind === "trouble" ? "bad" : "muted"}`, icon("info"), make("span", withCode(text)));
    }
  }

  #row(given, calls) {
    const row = new Row(given);
    calls.set(given.call, row);
    if (this.#output.has(given.call)) row.addOutput(this.#output.get(given.call));
    return row.node;
  }
}

function words({ text, detail }, open = false) {
  const summary = make("summary", icon("model"), make("span.muted", "Thinking"));
  const thinking = detail && Object.assign(make("details.row", summary, make("pre", detail)), { open });
  return [thinking, text && markdown(text)];
}

const task = ({ subject, good }) => make("p.line", good ? mark(true) : icon("dash"), subject);
