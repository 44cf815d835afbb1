// The audit log, a page at a time.

import { go, link } from "../address.js";
import { ask } from "../api.js";
import { capitalized, dated } from "../format.js";
import { on } from "../live.js";
import { every, paced } from "../pace.js";
import { h, redraw } from "../ui/dom.js";
import { field, picker } from "../ui/form.js";
import { empty, heading, table } from "../ui/parts.js";

/** The log names an action by the last word of its command, as in `backup create`. */
export const actionName = (/** @type {string} */ action) =>
  action === "create" ? "Backup" : capitalized(action);

/** @param {View} view */
export async function audit({ params, signal }) {
  const [action, text, before] = ["action", "text", "before"].map((key) => params.get(key) ?? "");
  const read = () => ask("/audit/page", { query: { action, text, before }, signal });
  const [list, pager] = [h("div", { class: "card-body" }), h("footer")];

  /** @param {{entries: (AuditEntry & {number: number})[], matching: number, newer: number}} page */
  function draw({ entries, matching, newer }) {
    const none = h("span", { class: "muted unset" }, "–");
    const rows = entries.map((entry) => [
      h("strong", {}, actionName(entry.action)),
      h("span", { class: "whole" }, dated(entry.at)),
      entry.user,
      entry.target ? h("span", { class: "mono path" }, entry.target) : none.cloneNode(true),
      entry.reason ? h("span", { class: "path" }, entry.reason) : none.cloneNode(true),
    ]);
    const title = action || text ? "No entry matches" : "Nothing has been noted yet";
    redraw(
      list,
      rows.length ? table(["Action", "When", "By", "On", "Reason"], rows) : empty("audit", title),
    );
    const [first, last, all] = [newer + 1, newer + rows.length, matching].map((it) =>
      it.toLocaleString("en"),
    );
    /** @type {(label: string, before?: number) => HTMLElement} */
    const to = (label, before) =>
      h(
        "a",
        { class: "button", href: link("audit", "", { action, text, before: before?.toString() }) },
        label,
      );
    pager.hidden = matching === 0;
    redraw(
      pager,
      h("span", { class: "muted small grow" }, `${first} to ${last} of ${all}`),
      newer > 0 && to("Newest"),
      newer + rows.length < matching && to("Older", entries.at(-1)?.number),
    );
  }

  const page = await read();
  draw(page);
  const reload = paced(async () => draw(await read()), 1000, signal);
  on("state backup reset", reload, signal);
  every(5000, reload, signal);

  const input = h("input", { type: "search", value: text, "data-keeps-focus": true });
  const names = page.actions.map((/** @type {string} */ it) => [it, actionName(it)]);
  const actions = picker([["", "Any"], ...names], action, () => {});
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go(link("audit", "", { action: actions.value, text: input.value.trim() }));
  };
  const form = h(
    "form",
    { class: "inset form-row", role: "search", "aria-label": "Audit log", onsubmit: submit },
    field("", "With the text", input, { wide: true }),
    field("", "Action", actions),
    h("button", {}, "Filter"),
  );
  return [
    heading("Audit log", "Who changed the store's state, or removed or restored its records."),
    h("section", { class: "card" }, form, list, pager),
  ];
}
