// The approval that a chat waits for.

import { diff } from "./diff.js";
import { button, make } from "./dom.js";
import { call } from "./wire.js";

/** `answered` is called once the answer is stored. */
export function approval({ question, why, subject, outcome }, terms, answered) {
  const answer = (approved, always) => async () => {
    await call("approve", { question, approved, always });
    answered();
  };
  const always = ["Always allow ", make("code", outcome.prefix)];
  const node = make(
    "div.approval",
    make("h3", why),
    outcome.changes ? diff(subject ?? "") : make("pre", subject),
    make("p.muted", terms),
    make(
      "div.line",
      button("Approve", answer(true, false), "primary"),
      outcome.prefix && button(always, answer(true, true)),
      button("Decline", answer(false, false)),
    ),
  );
  return Object.assign(node, { role: "group", ariaLabel: "Approval" });
}
