// Going to any page, file or log by typing part of its name.

import { go, link } from "./address.js";
import { ask } from "./api.js";
import { live } from "./live.js";
import { PAGES } from "./pages/index.js";
import { modal } from "./ui/dialog.js";
import { fill, h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";

const MOST_SHOWN = 12;

export function openPalette() {
  if (document.querySelector("dialog[open]")) return;
  const pages = PAGES.filter((page) => page.isAvailable());
  const places = [
    ...pages.map((page) => ({ ...page, href: link(page.key) })),
    ...placesOf("files", live.status.documents),
    ...placesOf("logs", live.status.logs),
  ];
  let matches = places;
  let chosen = 0;
  const list = h("div", { id: "places", role: "listbox", "aria-label": "Places" });
  const input = h("input", {
    role: "combobox",
    placeholder: "A page, a file or a log",
    "aria-label": "Go to",
    "aria-controls": "places",
    "aria-expanded": "true",
    oninput: () => choose(0),
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key === "ArrowDown") choose(chosen + 1);
      else if (event.key === "ArrowUp") choose(chosen - 1);
      else if (event.key === "Enter" && matches[chosen]) open(matches[chosen].href);
      else return;
      event.preventDefault();
    },
  });
  const dialog = modal({ class: "palette", "aria-label": "Go to", closedby: "any" }, input, list);

  /** @param {string} href */
  function open(href) {
    dialog.close();
    go(href);
  }

  /** @param {number} index */
  function choose(index) {
    const wanted = input.value.trim().toLowerCase();
    matches = places.filter((it) => it.title.toLowerCase().includes(wanted)).slice(0, MOST_SHOWN);
    chosen = (index + matches.length) % Math.max(matches.length, 1);
    input.setAttribute("aria-activedescendant", matches.length ? `place-${chosen}` : "");
    const options = matches.map((place, at) => {
      const state = { id: `place-${at}`, role: "option", "aria-selected": String(at === chosen) };
      const title = h("span", { class: "clip" }, place.title);
      return h("div", { ...state, onclick: () => open(place.href) }, icon(place.icon), title);
    });
    fill(list, options.length ? options : h("p", { class: "muted" }, "Nothing has that name."));
  }
  choose(0);
  if (live.status.state === "purged") return;
  ask("/files").then((files) => {
    for (const place of placesOf("files", files)) places.push(place);
    choose(chosen);
  });
}

/** @type {(page: string, files: FileInfo[]) => {title: string, icon: string, href: string}[]} */
const placesOf = (page, files) =>
  files.map(({ name }) => ({ title: name, icon: page, href: link(page, name) }));
