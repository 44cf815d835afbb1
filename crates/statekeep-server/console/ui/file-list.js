// A searchable list of files or logs, beside the one that is open.

import { link } from "../address.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { pathText } from "./parts.js";
import { VirtualList } from "./virtual-list.js";

/** @typedef {{name: string, note: string, tab?: string, secret?: boolean, problem?: Problem | null}} Listed */

/** What was typed on each page, which stays while one file after another is opened. */
const searches = { files: "", logs: "" };

export class FileList {
  #none = h("p", { class: "muted small" }, "None match.");
  #page;
  #all;
  #search;
  /** @type {VirtualList<Listed>} */
  #list;

  /**
   * @param {keyof searches} page
   * @param {string} open
   * @param {Listed[]} all
   */
  constructor(page, open, all) {
    this.#page = page;
    this.#all = all;
    this.#search = h("input", {
      type: "search",
      value: searches[page],
      placeholder: "Find by name",
      "aria-label": `Find ${page} by name`,
      oninput: () => this.show(),
    });
    this.#list = new VirtualList({
      label: `All ${page}`,
      kind: "names",
      keyOf: (file) => file.name,
      render: ({ name, note, tab, secret, problem }) =>
        h(
          "a",
          {
            href: link(page, name, tab ? { tab } : {}),
            title: name,
            "aria-current": name === open && "page",
          },
          h("span", { class: "clip" }, pathText(name)),
          secret && icon("lock"),
          problem && h("span", { class: "warning", title: problem.message }, icon("warning")),
          h("span", { class: "muted small" }, note),
        ),
    });
    this.#list.reveal(this.show().findIndex((file) => file.name === open));
  }

  /** Draws these files, or again the ones that it has, and gives those that match the search. */
  show(all = this.#all) {
    this.#all = all;
    const wanted = (searches[this.#page] = this.#search.value).trim().toLowerCase();
    const matching = all.filter((file) => file.name.toLowerCase().includes(wanted));
    this.#list.show(matching);
    this.#none.hidden = matching.length > 0;
    return matching;
  }

  /** @param {Child} detail */
  beside(detail) {
    const side = h("div", { class: "card files" }, this.#search, this.#list.element, this.#none);
    return h("div", { class: "browser" }, side, h("div", { class: "stack" }, detail));
  }
}
