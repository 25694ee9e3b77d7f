// Errors and offers, above the panes.

import { button, byId, icon, make } from "./dom.js";

const MOST = 3;

/** One with the same `key` is replaced. */
export function banner(key, style, ...content) {
  dismiss(key);
  const close = button(icon("close"), () => node.remove(), "tool");
  close.ariaLabel = "Dismiss";
  const node = make(`div.banner.${style}`, content, close);
  node.role = style === "bad" ? "alert" : "status";
  node.dataset.key = key;
  const all = byId("banners");
  all.append(node);
  if (all.children.length > MOST) all.firstChild.remove();
}

export function dismiss(key) {
  [...byId("banners").children].find((node) => node.dataset.key === key)?.remove();
}

/** The header tells of a lost connection, and the chat of stopped work. */
export function showError(error) {
  if (error.kind !== "Lost" && error.kind !== "Stopped") {
    banner("error", "bad", icon("warning"), make("p", error.message));
  }
}
