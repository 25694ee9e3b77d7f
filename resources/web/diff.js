// A unified diff, as files of numbered lines.

import { button, counted, fill, make } from "./dom.js";
import { highlighter } from "./highlight.js";

const AT_ONCE = 600; // rows
const LONGEST_LINE = 2000; // characters; laying out a minified file takes seconds
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const KINDS = { "+": "added", "-": "removed", " ": "same" };

/** A `brief` one, for a card, has the changed lines alone. */
export function diff(text, brief = false) {
  const rows = parse(text).filter((row) => !brief || !["same", "hunk"].includes(row.kind));
  if (brief) unindent(rows.filter((row) => row.file && row.text.trim()));
  const view = make(`div.diff.${brief ? "brief" : ""}`);
  pair(rows);
  const showFrom = (start) => {
    view.append(...rows.slice(start, start + AT_ONCE).map(draw));
    const left = rows.length - start - AT_ONCE;
    if (left <= 0) return;
    const showMore = () => {
      watch.disconnect();
      more.remove();
      showFrom(start + AT_ONCE);
    };
    const more = button(`Show more of ${counted(left, "line")}`, showMore, "quiet.wide");
    const watch = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && showMore());
    watch.observe(more);
    view.append(more);
  };
  showFrom(0);
  return view;
}

/** A hunk's counts say where it ends, as a line of a file may look like a header. */
function parse(text) {
  const rows = [];
  let file, oldName, old, now;
  let [oldLeft, newLeft] = [0, 0];
  for (const line of text.split("\n")) {
    const kind = (oldLeft > 0 || newLeft > 0) && KINDS[line[0]];
    const hunk = file && HUNK.exec(line);
    if (kind) {
      rows.push({ kind, file, text: line.slice(1), number: kind === "removed" ? old : now });
      file[kind]++;
      if (kind !== "added") [old, oldLeft] = [old + 1, oldLeft - 1];
      if (kind !== "removed") [now, newLeft] = [now + 1, newLeft - 1];
    } else if (hunk) {
      [old, oldLeft, now, newLeft] = hunk.slice(1).map((each) => Number(each ?? 1));
      if (now > 1) rows.push({ kind: "hunk", text: `Line ${now}` });
    } else if (line.startsWith("--- ")) {
      oldName = line.slice(6);
    } else if (line.startsWith("+++ ")) {
      const text = line === "+++ /dev/null" ? oldName : line.slice(6);
      file = { kind: "file", text, added: 0, removed: 0, same: 0, colour: highlighter(text) };
      rows.push(file);
    } else if (line) {
      rows.push({ kind: "remark", text: line });
    }
  }
  return rows;
}

const indentOf = (text) => /^[ \t]*/.exec(text)[0].length;

function unindent(rows) {
  const shared = rows.reduce((least, row) => Math.min(least, indentOf(row.text)), Infinity);
  for (const row of rows) row.text = row.text.slice(shared);
}

/** Where as many lines are added as were removed, each is compared with its counterpart. */
function pair(rows) {
  for (let at = 0; at < rows.length; ) {
    const start = at;
    while (rows[at]?.kind === "removed") at++;
    const middle = at;
    while (rows[at]?.kind === "added") at++;
    for (let n = 0; at - middle === middle - start && n < at - middle; n++) {
      [rows[start + n].other, rows[middle + n].other] = [rows[middle + n].text, rows[start + n].text];
    }
    if (at === start) at++;
  }
}

function draw(row) {
  if (row.kind === "file") {
    const added = row.added > 0 && make("span.good", `+${row.added}`);
    const removed = row.removed > 0 && make("span.bad", `−${row.removed}`);
    return make("div.file", make("strong", row.text), added, removed);
  }
  if (!row.file) return make("div.remark", row.text);
  const sign = { added: "+", removed: "−", same: "" }[row.kind];
  const gutter = [make("span.at", String(row.number)), make("span.sign", sign)];
  const text = make("span.text", withChange({ ...row, text: row.text.slice(0, LONGEST_LINE) }));
  if (row.text.length > LONGEST_LINE) {
    const rest = `Show ${counted(row.text.length - LONGEST_LINE, "more character")}`;
    text.append(button(rest, () => fill(text, row.text), "small"));
  }
  text.style.setProperty("--hanging", `${Math.min(indentOf(row.text), 16) + 2}ch`);
  return make(`div.code.${row.kind}`, gutter, text);
}

function withChange({ text, other, file: { colour } }) {
  if (other === undefined || text.length > 500 || other.length > 500) return colour(text);
  const [mine, theirs] = [text, other].map((line) => line.match(/\w+|"[^"]*"|[^]/gu) ?? []);
  const most = Math.min(mine.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < most && mine[start] === theirs[start]) start++;
  while (start + end < most && mine.at(-1 - end) === theirs.at(-1 - end)) end++;
  if (!mine.slice(0, start).join("").trim() && !end) return colour(text);
  const part = (from, to) => colour(mine.slice(from, to).join(""));
  const stop = mine.length - end;
  return [part(0, start), make("mark", part(start, stop)), part(stop)];
}
