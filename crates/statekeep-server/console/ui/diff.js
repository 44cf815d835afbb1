// A unified diff, with the numbers of its lines.

import { counted } from "../format.js";
import { h } from "./dom.js";

const MOST_LINES = 3000;

/** @param {string} unified */
export function diff(unified) {
  const all = unified.split("\n");
  const start = all.findIndex((line) => line.startsWith("@@"));
  if (start < 0) return h("p", { class: "muted" }, "There is no difference.");
  const lines = all.slice(start).filter((line) => /^[@+ -]/.test(line));
  let [older, newer] = [0, 0];
  const rows = lines.slice(0, MOST_LINES).map((line, at) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [older, newer] = [+hunk[1], +hunk[2]];
      return at > 0 && h("div", { class: "gap" }, "⋯");
    }
    const [sign, text] = [line[0], line.slice(1, 5000)];
    const numbers = [sign !== "+" && older++, sign !== "-" && newer++];
    return h(
      "div",
      { class: { "+": "added", "-": "removed" }[sign] },
      numbers.map((number) => h("span", { class: "number" }, number)),
      h("span", {}, sign),
      h(sign === "+" ? "ins" : sign === "-" ? "del" : "span", {}, text),
    );
  });
  const rest = lines.length - MOST_LINES;
  const note = rest > 0 && h("div", { class: "gap" }, `and ${counted(rest, "more line")}`);
  return h("div", { class: "diff mono", tabIndex: 0 }, rows, note);
}
