// A list of small objects in a form, one to a row.

import { h } from "../ui/dom.js";
import { listOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { button, iconButton } from "../ui/parts.js";

/**
 * @param {import("./draft.js").Draft} draft
 * @param {string} path
 * @param {string} noun
 * @param {Stored} blank
 * @param {(path: string) => Child} row
 */
export function rows(draft, path, noun, blank, row) {
  const list = listOf(draft.get(path));
  /** @type {(label: string, next: unknown[]) => void} */
  const change = (label, next) => draft.restructure(label, () => draft.set(path, next));
  const lines = list.map((_, at) => {
    const remove = iconButton("remove", `Remove ${noun} ${at + 1}`, () => {
      // The next row takes this one's place, and must not get a second press.
      add.focus();
      change("removal", list.toSpliced(at, 1));
    });
    return h("div", { class: "form-row" }, row(`${path}.${at}`), remove);
  });
  const add = button([icon("add"), `Add a ${noun}`], () =>
    change("addition", [...list, structuredClone(blank)]),
  );
  return [lines, h("div", {}, add)];
}
