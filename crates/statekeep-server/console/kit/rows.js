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
  /** @param {unknown[]} next */
  function change(next) {
    draft.set(path, next);
    draft.reshape();
  }
  const lines = list.map((_, at) => {
    const remove = iconButton("remove", `Remove ${noun} ${at + 1}`, () =>
      change(list.toSpliced(at, 1)),
    );
    return h("div", { class: "form-row" }, row(`${path}.${at}`), remove);
  });
  const add = button([icon("add"), `Add a ${noun}`], () =>
    change([...list, structuredClone(blank)]),
  );
  return [lines, h("div", {}, add)];
}
