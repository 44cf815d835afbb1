// A text area over a coloured copy of its visible lines, which also carries the issues.

import { fill, h } from "./dom.js";

/** As in data.css. */
const LINE_PX = 21;
const MOST_VISIBLE_LINES = 120;

export class Editor {
  /** @type {string[]} */
  #lines = [];
  /** @type {Issue[]} */
  #issues = [];
  #gutter = h("div", { class: "gutter", "aria-hidden": "true" });
  #copy = h("div", { class: "copy", "aria-hidden": "true" });

  /**
   * @param {string} label
   * @param {(text: string) => Child} highlight
   * @param {() => void} onInput
   */
  constructor(label, highlight, onInput) {
    this.highlight = highlight;
    this.area = h("textarea", {
      "aria-label": label,
      spellcheck: "false",
      autocapitalize: "off",
      wrap: "off",
      onscroll: () => this.#paint(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#keepIndent(event),
      oninput: () => {
        this.#split();
        onInput();
      },
    });
    const sheet = h("div", { class: "sheet" }, this.#copy, this.area);
    this.element = h("div", { class: "editor mono" }, this.#gutter, sheet);
  }

  get text() {
    return this.area.value;
  }

  set text(text) {
    const { selectionStart, scrollTop } = this.area;
    this.area.value = text;
    this.area.setSelectionRange(selectionStart, selectionStart);
    this.area.scrollTop = scrollTop;
    this.#split();
  }

  /** @param {Issue[]} issues */
  mark(issues) {
    this.#issues = issues;
    this.area.ariaInvalid = issues.some((it) => it.level === "error") ? "true" : null;
    this.#paint();
  }

  /** @param {Issue} issue */
  goTo({ line = 1, column = 1 }) {
    const above = this.#lines.slice(0, line - 1).reduce((sum, it) => sum + it.length + 1, 0);
    const offset = above + before(this.#lines[line - 1] ?? "", column).length;
    this.area.focus();
    this.area.setSelectionRange(offset, offset);
    this.area.scrollTop = (line - 4) * LINE_PX;
  }

  #split() {
    this.#lines = this.area.value.split("\n");
    this.element.style.setProperty("--lines", String(this.#lines.length));
    this.element.style.setProperty("--digits", String(String(this.#lines.length).length));
    this.#paint();
  }

  #paint() {
    const { scrollTop, scrollLeft } = this.area;
    const first = Math.max(Math.floor(scrollTop / LINE_PX) - 1, 0);
    const rows = this.#lines.slice(first, first + MOST_VISIBLE_LINES).map((text, at) => {
      const number = first + at + 1;
      return { text, number, issue: this.#issues.find((issue) => issue.line === number) };
    });
    fill(
      this.#gutter,
      rows.map(({ number, issue }) => h("div", { class: issue?.level }, number)),
    );
    fill(
      this.#copy,
      rows.map(({ text, issue }) => line(this.highlight, text, issue)),
    );
    const top = `${first * LINE_PX - scrollTop}px`;
    this.element.style.setProperty("--top", top);
    this.element.style.setProperty("--left", `${-scrollLeft}px`);
  }

  /** @param {KeyboardEvent} event */
  #keepIndent(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    const { value, selectionStart } = this.area;
    const start = value.slice(value.lastIndexOf("\n", selectionStart - 1) + 1, selectionStart);
    const indent = /^[ \t]*/.exec(start)?.[0] ?? "";
    const deeper = /[{[]$/.test(start) ? (value.includes("\n\t") ? "\t" : "  ") : "";
    // Unlike setting the value, this can be undone.
    if (document.execCommand("insertText", false, `\n${indent}${deeper}`)) event.preventDefault();
  }
}

/** @type {(text: string, column: number) => string} */
const before = (text, column) => [...text].slice(0, column - 1).join("");

/** @type {(highlight: (text: string) => Child, text: string, issue?: Issue) => HTMLElement} */
function line(highlight, text, issue) {
  if (!issue) return h("div", {}, highlight(text));
  const start = before(text, issue.column ?? 1);
  return h(
    "div",
    { class: issue.level },
    highlight(start),
    h("u", {}, highlight(text.slice(start.length)) || " "),
    h("em", {}, issue.message),
  );
}
