// The small pieces that pages are made of.

import { capitalized, counted, dated, relative } from "../format.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { toastError } from "./toast.js";

/**
 * A button that is busy while its action runs, and shows that action's failure.
 * @type {(label: Child, act: () => unknown, attributes?: import("./dom.js").Attributes) => HTMLButtonElement}
 */
export function button(label, act, attributes = {}) {
  const element = h("button", { type: "button", ...attributes, onclick: run }, label);
  async function run() {
    if (element.ariaBusy || element.ariaDisabled) return;
    element.ariaBusy = "true";
    try {
      await act();
    } catch (error) {
      toastError(error);
    } finally {
      element.ariaBusy = null;
    }
  }
  return element;
}

/**
 * One that is disabled can keep the focus, so that pressing it once too often does nothing.
 * @type {(name: string, label: string, act: () => unknown, disabled?: boolean) => HTMLButtonElement}
 */
export const iconButton = (name, label, act, disabled = false) =>
  button(icon(name), act, {
    class: "quiet square",
    title: label,
    "aria-label": label,
    "aria-disabled": disabled && "true",
  });

/** @type {(title: Child, subtitle: Child, ...actions: Child[]) => HTMLElement} */
export const heading = (title, subtitle, ...actions) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle)),
    h("div", { class: "row" }, actions),
  );

/** @type {(title: Child, body: Child, ...actions: Child[]) => HTMLElement} */
export const card = (title, body, ...actions) =>
  h(
    "section",
    { class: "card" },
    h("header", {}, h("h2", {}, title), h("div", { class: "row" }, actions)),
    h("div", { class: "card-body" }, body),
  );

/** @type {(label: string, value: Child, note: Child) => HTMLElement} */
export const tile = (label, value, note) =>
  h(
    "div",
    { class: "card tile" },
    h("span", { class: "muted" }, label),
    h("strong", {}, value),
    h("span", { class: "muted small" }, note),
  );

/** @type {(text: Child, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {Status["state"]} state */
export const stateBadge = (state) =>
  badge(state, `dotted ${{ active: "ok", held: "warning", archived: "", purged: "error" }[state]}`);

/** @type {(name: string, title: string, ...help: Child[]) => HTMLElement} */
export const empty = (name, title, ...help) =>
  h(
    "div",
    { class: "empty" },
    icon(name),
    h("strong", {}, title),
    help.map((it) => h("div", {}, it)),
  );

/** @param {string} text */
export const command = (text) => h("code", { class: "command" }, text);

/** In a `clip`, it loses its start and keeps its end. */
export const pathText = (/** @type {string} */ path) => h("bdi", { dir: "ltr" }, path);

const MOST_NAMES = 200;

/** What an action touches. With no names, it is nothing. @type {(title: string, names: string[]) => Child} */
export function nameList(title, names) {
  const rest = names.length - MOST_NAMES;
  const items = [
    ...names.slice(0, MOST_NAMES),
    ...(rest > 0 ? [`and ${counted(rest, "other")}`] : []),
  ];
  const list = { class: "name-list mono", tabIndex: 0, "aria-label": title };
  return (
    names.length > 0 &&
    h(
      "div",
      { class: "field" },
      h("span", { class: "label" }, title),
      h(
        "ul",
        list,
        items.map((it) => h("li", {}, it)),
      ),
    )
  );
}

/** Messages quote commands in backticks. */
export const prose = (/** @type {string} */ text) =>
  capitalized(text)
    .split(/`([^`]+)`/)
    .map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** @type {(found: Problem, level?: Level, ...actions: Child[]) => HTMLElement} */
export function problem({ message, hint, path, line, issues = [] }, level = "error", ...actions) {
  const details = issues.map((it) =>
    h("li", {}, it.where && h("code", {}, it.where), " ", it.message),
  );
  return h(
    "div",
    { class: `problem ${level}` },
    icon(level),
    h(
      "div",
      {},
      h("p", {}, prose(message)),
      details.length > 1 && h("ul", {}, details),
      hint && h("p", { class: "muted" }, prose(hint)),
      path && h("p", { class: "muted mono small" }, line ? `${path}:${line}` : path),
      actions.length > 0 && h("div", { class: "row" }, actions),
    ),
  );
}

/** A time such as "3 min ago", which stays true. */
export const ago = (/** @type {string} */ at) =>
  h("time", { datetime: at, title: dated(at) }, relative(at));

setInterval(() => {
  for (const time of document.querySelectorAll("time")) time.textContent = relative(time.dateTime);
}, 5000);

/** @type {(headings: string[], rows: Child[][]) => HTMLElement} */
export const table = (headings, rows) =>
  h(
    "div",
    { class: "scrolls" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((it) =>
            h("th", { scope: "col" }, it || h("span", { class: "unseen" }, "More")),
          ),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((cells) =>
          h(
            "tr",
            {},
            cells.map((it, at) => h("td", { "data-heading": headings[at] }, it)),
          ),
        ),
      ),
    ),
  );
