// The approval that a chat waits for.

import { diff } from "./diff.js";
import { button, make } from "./dom.js";
import { call } from "./wire.js";

/** Characters that are unseen, or reorder their neighbours, could disguise a command. */
const spelledOut = (text = "") =>
  text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

/** `answered` is called once the answer is stored. */
export function approval({ question, why, subject, outcome }, terms, answered) {
  const answer = (approved, always) => async () => {
    await call("approve", { question, approved, always });
    answered();
  };
  const always = ["Always allow ", make("code", outcome.prefix?.replace(/^tool:/, ""))];
  const node = make(
    "div.approval",
    make("h3", why),
    outcome.changes ? diff(spelledOut(subject)) : make("pre", spelledOut(subject)),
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
