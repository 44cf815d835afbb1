// JSON as the text that is stored, since parsing would round its numbers and reorder its keys.

import { h } from "./dom.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|\/\/.*|\/\*.*?(?:\*\/|$)|[\w.+-]+|\s+|[^]/gs;
/** Past this, text is shown without colour, which costs an element a token. */
const MOST_COLOURED = 20_000;

/** @param {string} text */
const tokens = (text) => text.match(TOKEN) ?? [];

/** @type {(text: string) => Child} */
export function highlight(text) {
  if (text.length > MOST_COLOURED) return text;
  return tokens(text).map((token, at, all) => {
    const isKey = (all[at + 1]?.trim() || all[at + 2]) === ":";
    if (token.startsWith('"')) return h("span", { class: isKey ? "key" : "string" }, token);
    if (/^\/[/*]/.test(token)) return h("span", { class: "comment" }, token);
    return /^(-?\d|true$|false$|null$)/.test(token)
      ? h("span", { class: "literal" }, token)
      : token;
  });
}

/** One line of TOML, YAML or JSON5, with a group for each of `KINDS`. */
const LINE_TOKEN =
  /((?<!\S)(?:#|\/\/|\/\*).*)|((?:"[^"]*"|'[^']*'|[\w$.-]+)(?=\s*=|:(?!\S))|^\[.*\](?=\s|$))|("(?:[^"\\]|\\.)*"?|'[^']*'?)|((?:-?\d[\d._]*|true|false|null)(?![^\s,\]}]))|[\w$'.-]+|[^]/g;
const KINDS = ["comment", "key", "string", "literal"];

/** @type {(name: string) => (text: string) => Child} */
export function highlighterFor(name) {
  if (/\.jsonc?$/i.test(name)) return highlight;
  return (text) => {
    if (text.length > MOST_COLOURED) return text;
    return [...text.matchAll(LINE_TOKEN)].map(([token, ...groups]) => {
      const kind = KINDS[groups.findIndex(Boolean)];
      return kind ? h("span", { class: kind }, token) : token;
    });
  };
}

/** @param {string} text */
export function indented(text) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.max(depth, 0))}`;
  const all = tokens(text).filter((token) => token.trim());
  const spaced = all.map((token, at) => {
    const isEmpty = (/** @type {number} */ from) => /^(\{\}|\[\])$/.test(all[from] + all[from + 1]);
    if (isEmpty(at) || isEmpty(at - 1)) return token;
    if (token === "{" || token === "[") return (depth++, token + newLine());
    if (token === "}" || token === "]") return (depth--, newLine() + token);
    return token === "," ? token + newLine() : token === ":" ? ": " : token;
  });
  return spaced.join("");
}

/**
 * The text of each value directly inside an array or an object, with its key.
 * @type {(text: string) => {key: string, value: string}[]}
 */
export function membersOf(text) {
  const members = [];
  let [depth, start, key] = [0, 0, ""];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "{" || token === "[") {
      if (depth++ === 0) start = index + 1;
    } else if (depth === 1 && /^[:,\]}]$/.test(token)) {
      const part = text.slice(start, index).trim();
      if (token === ":") key = JSON.parse(part);
      else if (part) members.push({ key, value: part });
      start = index + 1;
    }
    if (token === "}" || token === "]") depth--;
  }
  return members;
}
