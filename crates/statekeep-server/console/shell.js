// What stays around every page: navigation, the scope, and the state of the store.

import { currentAddress, link } from "./address.js";
import { ask } from "./api.js";
import { scopePicker } from "./kit/scope.js";
import { hasKit, live, on } from "./live.js";
import { PAGES } from "./pages/index.js";
import { resume } from "./pages/lifecycle.js";
import { openPalette } from "./palette.js";
import { applyTheme, toggleTheme } from "./theme.js";
import { fill, h, redraw } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { button, iconButton, stateBadge } from "./ui/parts.js";

const BANNERS = {
  active: "",
  held: "This store is held: statekeep refuses every write to it, in every process.",
  archived: "This store is archived. It can be read, and never written again.",
  purged:
    "This store was purged of its documents and logs. Its id and audit log stay, and so do " +
    "secret files, other programs' files, backups and the remote.",
};

/** @param {HTMLElement} main */
export function shell(main) {
  const brand = h("div", { class: "brand" });
  const nav = h("nav", { "aria-label": "Pages" });
  const banner = h("div", { role: "status" });
  const scope = hasKit() && scopePicker();

  function draw() {
    const { app, state } = live.status;
    const logo = h("img", { src: "/console/icon.svg", alt: "statekeep", width: 30, height: 30 });
    redraw(brand, logo, h("strong", { class: "clip" }, app), stateBadge(state));
    const links = (/** @type {boolean} */ isOfKit) =>
      PAGES.filter((page) => page.isOfKit === isOfKit && page.isAvailable()).map((page) => {
        const current = page.key === currentAddress().page && "page";
        return h(
          "a",
          { href: link(page.key), "aria-current": current },
          icon(page.icon),
          page.title,
        );
      });
    redraw(nav, links(false), hasKit() && h("div", { class: "nav-group" }, "Agents"), links(true));
    if (scope) scope.hidden = !hasKit();
    const text = live.isConnected ? BANNERS[state] : "The server does not answer. Trying again…";
    const action = live.isConnected && state === "held" && button("Resume", resume);
    redraw(
      banner,
      text &&
        h("div", { class: "banner" }, icon("warning"), h("span", { class: "grow" }, text), action),
    );
  }
  on("status connection", draw);
  addEventListener("pageshown", () => {
    draw();
    nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  });
  draw();

  on("document reset", async ({ name = "settings.json" }) => {
    if (hasKit() && name === "settings.json") applyTheme((await ask("/settings")).appearance);
  });
  addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    const save = /** @type {HTMLElement | null} */ (main.querySelector("[data-saves]"));
    if (event.key === "k") openPalette();
    else if (event.key === "s" && save)
      void (document.querySelector("dialog[open]") || save.click());
    else return;
    event.preventDefault();
  });

  const jump = h("button", { class: "jump", onclick: openPalette, title: "Go to" });
  fill(jump, icon("search"), h("span", {}, "Go to"), h("kbd", {}, "Ctrl K"));
  const tools = h(
    "div",
    { class: "tools" },
    jump,
    iconButton("theme", "Switch theme", toggleTheme),
  );
  return h(
    "div",
    { class: "shell" },
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page"),
    h("header", { class: "side" }, brand, nav, scope, tools),
    h("div", { class: "stage" }, banner, main),
  );
}
