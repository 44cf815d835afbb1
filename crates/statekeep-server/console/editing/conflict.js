// Two writers' versions of one thing: their merge, and a choice wherever they clash.

import { ask } from "../api.js";
import { counted } from "../format.js";
import { diff } from "../ui/diff.js";
import { h } from "../ui/dom.js";
import { button, problem } from "../ui/parts.js";

const MOST_CHARACTERS = 20_000;
let groupCount = 0;

/**
 * @typedef {{place: string, mine: string | null, theirs: string | null}} Clash
 * @typedef {{base: string, mine: string, theirs: string, take_theirs?: number[]}} Versions
 * @typedef {(versions: Versions) => Promise<{text: string, clashes: Clash[]}>} Merge The server's,
 * which sync uses too. In a clash mine stays, unless its index is in `take_theirs`.
 */

/** @type {(from: string, to: string) => Promise<HTMLElement>} */
export const textDiff = async (from, to) => diff((await ask("/diff", { json: { from, to } })).diff);

/**
 * One of two versions that stand side by side. Null is a removal.
 * @type {(title: Child, text: string | null) => HTMLElement}
 */
export function side(title, text) {
  const cut = text && text.length > MOST_CHARACTERS && "\n… The rest is too long to show.";
  const content =
    text === null
      ? h("p", { class: "muted" }, "Removed")
      : h("pre", { class: "mono", tabIndex: 0 }, text.slice(0, MOST_CHARACTERS), cut);
  return h("div", { class: "side-of" }, h("div", { class: "row spread" }, title), content);
}

/**
 * @param {object} conflict
 * @param {string} conflict.message
 * @param {string} conflict.verb The label of the button that keeps what was typed
 * @param {Clash[]} conflict.clashes
 * @param {Child} conflict.changes What the other writer did
 * @param {(taken: number[]) => unknown} conflict.onKeep
 * @param {() => unknown} conflict.onTake
 */
export function conflictView({ message, verb, clashes, changes, onKeep, onTake }) {
  const choices = clashes.map(({ place, mine, theirs }) => {
    const name = `clash-${++groupCount}`;
    const radios = [true, false].map((checked) => h("input", { type: "radio", name, checked }));
    const [left, right] = ["Mine", "Theirs"].map((label, at) =>
      h("label", { class: "check" }, radios[at], label),
    );
    const sides = h("div", { class: "sides" }, side(left, mine), side(right, theirs));
    const legend = h("legend", { class: "mono" }, place || "The whole");
    return { element: h("fieldset", {}, legend, sides), takesTheirs: () => radios[1].checked };
  });
  const taken = () => choices.flatMap((choice, at) => (choice.takesTheirs() ? [at] : []));
  const hint = clashes.length
    ? `You both changed ${counted(clashes.length, "place")}: pick a side. All else is kept from both.`
    : "Nothing is saved until you choose, and either choice can be undone.";
  return h(
    "div",
    { class: "stack", role: "group", "aria-label": "Conflict", tabIndex: -1 },
    problem({ message, hint }, "warning"),
    choices.map((choice) => choice.element),
    h(
      "div",
      { class: "row" },
      button(verb, () => onKeep(taken())),
      button("Take theirs", onTake, { title: "Sets aside all that you typed" }),
    ),
    changes && h("div", { class: "field" }, h("span", { class: "label" }, "Their change"), changes),
  );
}
