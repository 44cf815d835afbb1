// A list of any length, which draws only the rows in view. CSS gives their one height, as `--row`.

import { h, redraw } from "./dom.js";

/** Rows beyond each edge, so that Tab always has a next one to reach. */
const SPARE_ROWS = 4;

/** @template Item */
export class VirtualList {
  /** The items that are drawn. @type {Item[]} */
  shown = [];
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
  #canvas;
  #options;
  /** The index to scroll to, once the list has a height. @type {number | undefined} */
  #wanted;

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {string} options.kind A class, which sets the rows' height
   * @param {(item: Item) => string} options.keyOf
   * @param {(item: Item) => Child} options.render
   * @param {() => void} [options.onShown]
   */
  constructor(options) {
    this.#options = options;
    this.#canvas = h("div", { role: "list", "aria-label": options.label });
    const scroller = { class: `virtual ${options.kind}`, onscroll: () => this.#paint(false) };
    this.element = h("div", scroller, this.#canvas);
    new ResizeObserver(() => this.#paint(false)).observe(this.element);
  }

  /** Draws these items, or again the ones that it has. */
  show(items = this.#items) {
    this.#items = items;
    this.#canvas.style.setProperty("--rows", String(items.length));
    this.#canvas.hidden = items.length === 0;
    this.#paint(true);
  }

  /** @param {number} index */
  reveal(index) {
    this.#wanted = index;
    this.#paint(false);
  }

  /** @param {boolean} mayHaveChanged */
  #paint(mayHaveChanged) {
    const { element } = this;
    const { keyOf, render, onShown } = this.#options;
    const rowPx = parseFloat(getComputedStyle(element).getPropertyValue("--row"));
    if (rowPx && this.#wanted !== undefined) {
      element.scrollTop = (this.#wanted + 0.5) * rowPx - element.clientHeight / 2;
      this.#wanted = undefined;
    }
    // Before it is on the page, a list has no size.
    const [top, bottom] = [element.scrollTop, element.scrollTop + element.clientHeight].map((px) =>
      rowPx ? Math.floor(px / rowPx) : 0,
    );
    const first = Math.max(top - SPARE_ROWS, 0);
    this.shown = this.#items.slice(first, bottom + SPARE_ROWS + 1);
    const before = this.#rows;
    this.#rows = new Map(
      this.shown.map((item, at) => {
        const known = before.get(keyOf(item));
        const row = known ?? h("div", { role: "listitem" });
        if (!known || mayHaveChanged) redraw(row, render(item));
        row.style.setProperty("--index", String(first + at));
        row.ariaPosInSet = String(first + at + 1);
        row.ariaSetSize = String(this.#items.length);
        return [keyOf(item), row];
      }),
    );
    for (const [key, row] of before) if (!this.#rows.has(key)) row.remove();
    this.#arrange([...this.#rows.values()]);
    onShown?.();
  }

  /**
   * Tab follows the order of the elements. Moving one would take its focus, so that one stays.
   * @param {HTMLElement[]} rows
   */
  #arrange(rows) {
    const now = this.#canvas.children;
    if (rows.every((row, at) => now[at] === row)) return;
    const focused = rows.findIndex((row) => row.contains(document.activeElement));
    this.#canvas.prepend(...rows.slice(0, Math.max(focused, 0)));
    this.#canvas.append(...rows.slice(focused + 1));
  }
}
