// A fork: its options as cards, with their diffs and the verdicts of their trials.

import { diff } from "./diff.js";
import { button, coalesced, fill, icon, make, mark } from "./dom.js";
import { inline } from "./markdown.js";
import { showOption } from "./review.js";
import { call, emit } from "./wire.js";

export class Fork {
  #cards = [];
  #grid = make("div.cards");
  #footer = make("div");
  #running = new Set();
  #hasTried = false;
  #isTrying = false;

  /** `chosen` is called once an option has been applied. */
  constructor({ id, text }, chosen) {
    Object.assign(this, { id, chosen });
    this.node = make("div.fork", make("h3", inline(text ?? "")), this.#grid, this.#footer);
    this.refresh();
  }

  refresh = coalesced(async () => {
    const shown = await call("cards", { fork: this.id });
    this.isOpen = shown.is_open;
    if (!this.#cards.length) this.#cards = shown.cards.map((card, n) => this.#build(card, n + 1));
    shown.cards.forEach((card, n) => this.#cards[n](card));
    this.#offerTrials(shown);
  });

  tried({ option, trial }) {
    this.#running[trial.running ? "add" : "delete"](option);
    this.refresh();
  }

  /** Gives the function that updates it. The buttons stay, so that focus and a press do. */
  #build(first, number) {
    const verdict = make("p.verdict");
    const act = button("", () => this.#take(number));
    const review = first.diff && button("Review", () => showOption(number, first), "quiet");
    const node = make(
      "article.card",
      make("h4", make("span.count", String(number)), first.title),
      make("p.muted", inline(first.why)),
      first.diff && diff(first.diff, true),
      verdict,
      make("div.line", review, act),
    );
    this.#grid.append(node);
    return (card) => {
      fill(verdict, this.isOpen && this.#running.has(number) ? "Trying…" : verdictOf(card));
      node.classList.toggle("chosen", card.chosen);
      act.textContent = this.isOpen ? "Choose" : card.chosen ? "Chosen" : "Switch to this";
      act.className = this.isOpen ? "primary" : "";
      act.disabled = card.chosen;
    };
  }

  async #take(option) {
    if (!this.isOpen) return emit("plan", { type: "switch", fork: this.id, option });
    await call("choose", { fork: this.id, option });
    this.chosen();
  }

  #offerTrials({ cards, consent, seconds = 0 }) {
    const lacks = ({ diff, trial }) => diff && !trial.conflict && (!trial.runs || trial.out_of_date);
    const busy = this.#isTrying || this.#running.size > 0;
    const wanted = this.isOpen && seconds !== 0 && !busy && cards.some(lacks);
    if (wanted && !consent && !this.#hasTried) return void this.#try(false);
    if (wanted === this.#footer.hasChildNodes()) return;
    const expected = seconds >= 2 ? ` Each should take about ${Math.round(seconds)} s.` : "";
    const words = make("p", consent || "Some options have no verdict for the files as they are now.", expected);
    const start = button("Try the options", () => this.#try(true));
    fill(this.#footer, wanted && make("div.notice", icon("info"), words, start));
  }

  async #try(consent) {
    this.#hasTried = this.#isTrying = true;
    this.#footer.replaceChildren();
    try {
      await call("try_options", { fork: this.id, consent });
    } finally {
      this.#isTrying = false;
      this.#running.clear();
      this.refresh();
    }
  }
}

function verdictOf({ verdict, result }) {
  const words = result.charAt(0).toUpperCase() + result.slice(1);
  return verdict === "untried" ? make("span.muted", words) : [mark(verdict === "passed"), words];
}
