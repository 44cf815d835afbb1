// A searchable list of documents or logs, beside the one that is open.

import { link } from "../address.js";
import { bytes, counted } from "../format.js";
import { live, on } from "../live.js";
import { h, redraw } from "./dom.js";
import { icon } from "./icons.js";

/** A store may hold tens of thousands of logs. */
const MOST_SHOWN = 200;
const searches = { documents: "", logs: "" };

/** @type {(view: View, kind: "documents" | "logs", open: string, detail: Child) => HTMLElement} */
export function withFileList(view, kind, open, detail) {
  const list = h("nav", { "aria-label": `All ${kind}` });
  const search = h("input", {
    type: "search",
    value: searches[kind],
    placeholder: "Find by name",
    "aria-label": `Find ${kind} by name`,
    oninput: draw,
  });

  function draw() {
    const wanted = (searches[kind] = search.value).toLowerCase();
    const files = live.status[kind].filter((file) => file.name.toLowerCase().includes(wanted));
    const links = files
      .slice(0, MOST_SHOWN)
      .map(({ name, secret, problem, ...file }) =>
        h(
          "a",
          { href: link(kind, name), title: name, "aria-current": name === open && "page" },
          h("span", { class: "clip" }, name),
          secret && icon("lock"),
          problem && h("span", { class: "warning", title: problem.message }, icon("warning")),
          h("span", { class: "muted small" }, bytes(file.bytes)),
        ),
      );
    const rest = files.length - links.length;
    const note = rest
      ? `${counted(rest, "other")}: type to narrow`
      : !files.length && "None match.";
    redraw(list, links, note && h("p", { class: "muted small" }, note));
  }
  on("status", draw, view.signal);
  draw();
  const side = h("div", { class: "card files" }, search, list);
  return h("div", { class: "browser" }, side, h("div", { class: "stack" }, detail));
}
