// One tool call or check in the chat, which opens to show its output.

import { button, fill, icon, make, mark } from "./dom.js";
import { showStep } from "./review.js";

const LONGEST_OUTPUT = 50000; // characters, from the end
const ICONS = { Read: "file", Search: "search", List: "folder", Edit: "edit", Write: "edit", Run: "terminal", Ask: "branch" };

export class Row {
  #end = make("span.end");
  #output = make("pre");
  #text = "";

  constructor(row) {
    const name = row.call ? (Object.hasOwn(ICONS, row.verb) ? ICONS[row.verb] : "model") : "checks";
    const subject = Object.assign(make("code", row.subject), { title: row.subject });
    const summary = make("summary", icon(name), make("span.muted", row.verb), subject, this.#end);
    this.node = make("details.row", summary, this.#output);
    this.node.hidden = row.verb === "Ask"; // its cards stand for it
    this.node.addEventListener("toggle", () => this.#draw());
    if (!row.call) this.finish(row);
  }

  addOutput(text) {
    if (this.isFinished) return;
    if (!this.#text) this.node.open = true;
    this.#text = (this.#text + text).slice(-LONGEST_OUTPUT);
    this.#draw();
  }

  finish({ good, remark, output = "", step }) {
    this.isFinished = true;
    this.#text = output.slice(-LONGEST_OUTPUT);
    this.node.open &&= !good;
    this.node.hidden &&= good;
    const review = step && button("Diff", () => showStep(step), "quiet.small");
    fill(this.#end, review, make("span.muted", remark), good !== undefined && mark(good));
    this.#draw();
  }

  #draw() {
    if (!this.node.open) return;
    this.#output.textContent = this.#text || "No output.";
    this.#output.scrollTop = this.#output.scrollHeight;
  }
}
