// A reply's Markdown, as nodes. HTML stays text, and no image is loaded.

import { button, icon, make } from "./dom.js";
import { highlighter } from "./highlight.js";

// Every span is bounded, so that no text takes quadratic time.
const INLINE =
  /`([^`\n]{1,500})`|\*\*(\S[^\n]{0,500}?)\*\*|(?<![\w*])\*([^\s*][^*\n]{0,500})(?<!\s)\*(?!\w)|\[([^[\]\n]{1,200})\]\((https?:\/\/[^\s)]{1,2000})\)/g;
const FENCE = /^( *)(`{3,20}|~{3,20})([^`]*)$/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) (.*)/;
const HEADING = /^#{1,6} (.*)/;
const RULER = /^[|: ]*-[-|: ]*$/;

export function inline(text) {
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(INLINE)) {
    parts.push(text.slice(end, found.index), span(found));
    end = found.index + found[0].length;
  }
  return [...parts, text.slice(end)];
}

/** For a title, which may hold a file's name: nothing but code is markup there. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? make("code", part) : part));

function span([, code, strong, emphasis, label, href]) {
  if (code) return make("code", code);
  if (!href) return make(strong ? "strong" : "em", inline(strong ?? emphasis));
  return Object.assign(make("a", label), { href, title: href, target: "_blank", rel: "noreferrer" });
}

export function markdown(text) {
  const lines = text.split(/\r?\n/);
  const blocks = [];
  let at = 0;
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at], at - start)) at++;
    return lines.slice(start, at);
  };
  const startsTable = () => lines[at].includes("|") && RULER.test(lines[at + 1] ?? "");
  while (at < lines.length) {
    const line = lines[at];
    const [, indent, fence, language] = FENCE.exec(line) ?? [];
    if (fence) {
      const code = takeWhile((each, index) => !index || !each.trim().startsWith(fence)).slice(1);
      const unindented = (each) => (each.startsWith(indent) ? each.slice(indent.length) : each);
      blocks.push(codeBlock(code.map(unindented), language.trim()));
      at++;
    } else if (!line.trim()) {
      at++;
    } else if (HEADING.test(line)) {
      blocks.push(make("h3", inline(HEADING.exec(lines[at++])[1])));
    } else if (ITEM.test(line)) {
      blocks.push(list(takeWhile((e) => ITEM.test(e) || (/^ +\S/.test(e) && !FENCE.test(e)))));
    } else if (line.startsWith(">")) {
      const quoted = takeWhile((each) => each.startsWith(">")).map((each) => each.slice(1).trim());
      blocks.push(make("blockquote", inline(quoted.join("\n"))));
    } else if (startsTable()) {
      blocks.push(table(takeWhile((each, index) => index < 2 || each.includes("|"))));
    } else {
      const isPlain = (each) =>
        each.trim() && ![FENCE, ITEM, HEADING, /^>/].some((p) => p.test(each)) && !startsTable();
      blocks.push(make("p", inline(takeWhile(isPlain).join("\n"))));
    }
  }
  return make("div.prose", blocks);
}

function codeBlock(lines, language) {
  const colour = highlighter(language.toLowerCase());
  const copy = button(icon("copy"), () => navigator.clipboard.writeText(lines.join("\n")), "tool");
  copy.ariaLabel = copy.title = "Copy";
  const code = lines.map((line, index) => [index > 0 && "\n", colour(line)]);
  return make("div.block", make("pre", code), copy);
}

function list(lines) {
  const open = []; // the lists that hold the current line, outermost first
  for (const line of lines) {
    const [, indent, number, text] = ITEM.exec(line) ?? [];
    if (text === undefined) {
      open.at(-1).node.lastChild.append(make("span", inline(` ${line.trim()}`)));
      continue;
    }
    while (open.length > 1 && indent.length < open.at(-1).depth) open.pop();
    if (!open.length || indent.length > open.at(-1).depth) {
      const node = number ? Object.assign(make("ol"), { start: number }) : make("ul");
      open.at(-1)?.node.lastChild.append(node);
      open.push({ node, depth: indent.length });
    }
    open.at(-1).node.append(make("li", inline(text)));
  }
  return open[0].node;
}

function table([head, , ...rows]) {
  const cells = (line) => line.trim().replace(/^\||\|$/g, "").split("|");
  const row = (line, tag) => make("tr", cells(line).map((cell) => make(tag, inline(cell.trim()))));
  return make("table", row(head, "th"), rows.map((line) => row(line, "td")));
}
