// Colours for one line of code, by the tokens that most languages share.

import { make } from "./dom.js";

const LONGEST = 500;
const KEYWORDS = new Set(
  `and as async await break case catch class const continue def defer del do elif else enum except
  export extends false False finally fn for from func function if impl import in interface is lambda
  let match mut new nil None not null or package pass private pub public raise return self static
  struct switch this throw trait true True try type use var void while with yield`.split(/\s+/),
);
const COMMENTS = [
  [/(^|\.)(py|pyi|python|sh|bash|rb|ruby|toml|ya?ml)$/, "#.*"],
  [/(^|\.)([cm]?[jt]sx?|(java|type)script|json|go|rs|rust|c|h|cc|cpp|cs|java|kt|swift|php)$/, "//.*"],
];
const REST = /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(\b\d[\w.]*)|([A-Za-z_]\w*)/.source;
const PATTERNS = COMMENTS.map(([names, comment]) => [names, RegExp(`(${comment})|${REST}`, "g")]);

/** A function from a line to nodes, for a file's name or a language's. Others stay plain. */
export function highlighter(name) {
  const pattern = PATTERNS.find(([names]) => names.test(name))?.[1];
  return (line) => (pattern && line.length <= LONGEST ? coloured(line, pattern) : [line]);
}

function coloured(line, pattern) {
  const parts = [];
  let end = 0;
  for (const found of line.matchAll(pattern)) {
    const kind = kindOf(found, line[found.index + found[0].length]);
    if (!kind) continue;
    parts.push(line.slice(end, found.index), make(`span.${kind}`, found[0]));
    end = found.index + found[0].length;
  }
  return [...parts, line.slice(end)];
}

function kindOf([, comment, string, number, word], next) {
  if (!word) return comment ? "comment" : string ? "string" : number && "number";
  if (KEYWORDS.has(word)) return "keyword";
  return /^[A-Z][a-z]/.test(word) ? "type" : next === "(" && "function";
}
