// Fields that edit a stored object in place, each by its dotted path, and show their own issues.

import { capitalized } from "../format.js";
import { fill, h } from "./dom.js";
import { lineOf, stringsIn, wordsOf } from "./words.js";

/**
 * @typedef {object} FieldOptions
 * @property {Child} [hint]
 * @property {string} [placeholder]
 * @property {string[]} [suggestions]
 * @property {boolean} [mono]
 * @property {boolean} [wide] Takes a whole row of a grid
 * @property {boolean} [optional] When blank, the key is removed
 * @property {number} [rows]
 * @property {string} [type]
 * @property {(value: any) => string} [show]
 * @property {(text: string) => unknown} [read]
 */

let fieldCount = 0;

/** @type {(value: unknown) => any[]} */
export const listOf = (value) => (Array.isArray(value) ? value : []);

/** @param {unknown} value */
export const textOf = (value) =>
  typeof value === "string" ? value : (JSON.stringify(value ?? undefined) ?? "");

export const ARGV = { mono: true, show: lineOf, read: wordsOf };

/** A list of strings, one to a line. A list that is typed as JSON is understood too. */
export const LINES = {
  mono: true,
  rows: 2,
  show: (/** @type {unknown} */ list) => listOf(list).join("\n"),
  read: (/** @type {string} */ text) =>
    stringsIn(text) ??
    text
      .split("\n")
      .map((it) => it.trim())
      .filter(Boolean),
};

/** What is not a number is kept as typed, for the validation to refuse. */
export const NUMBER = {
  read: (/** @type {string} */ text) =>
    text.trim() === "" ? null : Number.isFinite(+text) ? +text : text,
};

export class Form {
  /**
   * @param {Stored} value
   * @param {() => void} [onChange]
   */
  constructor(value, onChange = () => {}) {
    this.value = value;
    this.onChange = onChange;
  }

  /** @type {(path: string) => any} */
  get = (path) => path.split(".").reduce((value, key) => value?.[key], this.value);

  /**
   * @param {string} path
   * @param {unknown} value `undefined` removes the key
   */
  set(path, value) {
    const keys = path.split(".");
    const last = keys.pop() ?? "";
    const parent = keys.reduce(
      (parent, key) => (parent[key] instanceof Object ? parent[key] : (parent[key] = {})),
      this.value,
    );
    if (value === undefined) delete parent[last];
    else parent[last] = value;
    this.onChange();
  }

  /** @type {(path: string, label: string, options?: FieldOptions) => HTMLElement} */
  text = (path, label, options = {}) => {
    const { show = textOf, read = (text) => text, rows, suggestions, optional } = options;
    const input = h(rows ? "textarea" : "input", {
      rows,
      type: options.type,
      class: options.mono && "mono",
      placeholder: options.placeholder,
      spellcheck: "false",
      autocomplete: "off",
      list: suggestions && `suggestions-${++fieldCount}`,
      oninput: () =>
        this.set(path, optional && !input.value.trim() ? undefined : read(input.value)),
    });
    input.value = show(this.get(path));
    const choices = suggestions?.map((value) => h("option", { value }));
    const list = choices && h("datalist", { id: input.getAttribute("list") }, choices);
    return field(path, label, input, options, list);
  };

  /**
   * A stored value that is not among the choices is shown too, so that looking changes nothing.
   * @type {(path: string, label: string, choices: (string | string[])[], options?: FieldOptions) => HTMLElement}
   */
  select = (path, label, choices, options = {}) => {
    const element = picker(choices, textOf(this.get(path)), (it) =>
      this.set(path, it || undefined),
    );
    return field(path, label, element, options);
  };

  /** @type {(path: string, label: string, hint?: string) => HTMLElement} */
  toggle = (path, label, hint) => {
    const element = checkbox(label, this.get(path) === true, (it) => this.set(path, it), hint);
    return h("div", { "data-where": path }, element, h("div", { class: "issues" }));
  };
}

/** @type {(choices: (string | string[])[], value: string, onPick: (value: string) => unknown) => HTMLSelectElement} */
export function picker(choices, value, onPick) {
  const pairs = choices.map((choice) => [choice].flat());
  if (!pairs.some(([it]) => it === value)) pairs.unshift([value, value || "Choose…"]);
  const options = pairs.map(([it, label]) =>
    h("option", { value: it, selected: it === value }, label ?? it),
  );
  const element = h("select", { onchange: () => onPick(element.value) }, options);
  return element;
}

/** @type {(label: Child, checked: boolean, onToggle: (isOn: boolean) => unknown, hint?: string) => HTMLElement} */
export function checkbox(label, checked, onToggle, hint) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onToggle(input.checked) });
  const text = h("span", {}, label, hint && h("small", { class: "muted" }, hint));
  return h("label", { class: "check" }, input, text);
}

/** @type {(path: string, label: string, control: HTMLElement, options?: FieldOptions, extra?: Child) => HTMLElement} */
export function field(path, label, control, { hint, wide } = {}, extra = null) {
  const id = (control.id = `field-${++fieldCount}`);
  control.setAttribute("name", path || label);
  control.setAttribute("aria-describedby", `${id}-issues ${id}-hint`);
  return h(
    "div",
    { class: wide ? "field wide" : "field", "data-where": path || null },
    h("label", { for: id }, label),
    control,
    extra,
    h("div", { id: `${id}-issues`, class: "issues" }),
    hint && h("small", { id: `${id}-hint`, class: "muted" }, hint),
  );
}

/** @type {(...fields: Child[]) => HTMLElement} */
export const fields = (...fields) => h("div", { class: "fields" }, fields);

/**
 * Puts each issue under the nearest field, and gives back those that have none.
 * @type {(root: HTMLElement, issues: Issue[]) => Issue[]}
 */
export function placeIssues(root, issues) {
  const spots = /** @type {HTMLElement[]} */ ([...root.querySelectorAll("[data-where]")]);
  const spotOf = (/** @type {Issue} */ { where }) =>
    spots.findLast((spot) => `${where}.`.startsWith(`${spot.dataset.where}.`));
  for (const spot of spots) {
    const own = issues.filter((issue) => spotOf(issue) === spot);
    const notes = own.map((issue) => h("p", { class: issue.level }, capitalized(issue.message)));
    for (const list of spot.querySelectorAll(":scope > .issues")) fill(list, notes);
    const control = spot.querySelector(":scope > :is(input, select, textarea)");
    if (control) control.ariaInvalid = own.some((it) => it.level === "error") ? "true" : null;
  }
  return issues.filter((issue) => !spotOf(issue));
}
