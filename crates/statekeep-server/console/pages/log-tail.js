// A window on a log, which follows its end and scrolls back. It holds a bounded number of rows.

import { route, stream } from "../api.js";
import { whileVisible } from "../pace.js";
import { fill, h } from "../ui/dom.js";
import { badge, button, empty, problem } from "../ui/parts.js";
import { readPage, recordRow } from "../ui/records.js";

const PAGE = 100;
const MOST_ROWS = 1500;
/** More than this between two frames is a flood, and it is quicker to start again from the end. */
const FLOOD = 500;
const NEAR_PX = 40;

export class Tail {
  #rows = h("div", { class: "records" });
  #none = h("div");
  #warnings = h("div", { class: "inset stack" });
  #state = h("span", { class: "grow" });
  #older = button("Older records", () => this.#loadOlder(), { class: "quiet older" });
  #toEnd = button("Jump to the latest", () => this.start());
  #pause = button("Pause", () => this.#stop());
  #scroller = h(
    "div",
    { class: "tail", onscroll: () => this.#scrolled() },
    this.#older,
    this.#rows,
    this.#none,
  );
  #following = new AbortController();
  #isAtEnd = true;

  /**
   * @param {string} name
   * @param {string[]} where
   * @param {AbortSignal} signal
   */
  constructor(name, where, signal) {
    this.name = name;
    this.where = where;
    this.signal = signal;
    const footer = h("footer", {}, this.#state, this.#pause, this.#toEnd);
    this.element = h("div", {}, this.#warnings, this.#scroller, footer);
    // The window has no height until the page is shown, and the chart may change it later.
    new ResizeObserver(() => this.#stayAtEnd()).observe(this.#scroller);
  }

  /** Shows the last records, and follows on from them. */
  async start() {
    this.#following.abort();
    const following = (this.#following = new AbortController());
    const signal = AbortSignal.any([this.signal, following.signal]);
    const entries = await this.#read(undefined, signal);
    fill(
      this.#rows,
      entries.map((entry) => recordRow(entry)),
    );
    this.#isAtEnd = true;
    this.#update();
    this.#stayAtEnd();
    whileVisible((signal) => this.#follow(signal).catch(() => {}), signal);
  }

  /** @type {(before: string | undefined, signal: AbortSignal) => Promise<Entry[]>} */
  async #read(before, signal) {
    const query = { where: this.where, tail: PAGE, before };
    const { entries, more, warnings } = await readPage(this.name, { query, signal });
    this.#older.hidden = !more;
    if (warnings.length || !before)
      fill(
        this.#warnings,
        warnings.slice(0, 2).map((it) => problem(it, "warning")),
      );
    return entries;
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    const query = { where: this.where, after: cursorOf(this.#rows.lastElementChild), tail: PAGE };
    for await (const batch of stream(route`/log/follow/${this.name}`, { query, signal })) {
      const failure = batch.find(({ event }) => event === "error");
      const records = batch.filter(({ event }) => event === "record");
      if (signal.aborted) return;
      if (records.length > FLOOD && this.#isAtEnd)
        return void setTimeout(() => signal.aborted || this.start(), 500);
      if (records.length + this.#rows.childElementCount > MOST_ROWS && !this.#isAtEnd)
        return this.#stop();
      for (const { id, data } of records) {
        this.#rows.appendChild(recordRow({ cursor: id, text: data })).classList.add("fresh");
      }
      while (this.#rows.childElementCount > MOST_ROWS) {
        this.#rows.firstElementChild?.remove();
        this.#older.hidden = false;
      }
      this.#update();
      if (records.length) this.#stayAtEnd();
      if (failure) {
        fill(this.#warnings, problem(JSON.parse(failure.data)));
        return this.#stop();
      }
      await new Promise(requestAnimationFrame);
    }
  }

  async #loadOlder() {
    const first = this.#rows.firstElementChild;
    if (!first) return;
    const entries = await this.#read(cursorOf(first), this.signal);
    if (first !== this.#rows.firstElementChild) return;
    const top = first.getBoundingClientRect().top;
    this.#rows.prepend(...entries.map((entry) => recordRow(entry)));
    this.#scroller.scrollTop += first.getBoundingClientRect().top - top;
    if (this.#rows.childElementCount <= MOST_ROWS) return;
    this.#stop();
    while (this.#rows.childElementCount > MOST_ROWS) this.#rows.lastElementChild?.remove();
  }

  #stop() {
    this.#following.abort();
    this.#update();
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    this.#isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_PX;
    if (scrollTop < NEAR_PX && !this.#older.hidden) this.#older.click();
    this.#update();
  }

  #stayAtEnd() {
    if (this.#isAtEnd) this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  #update() {
    const isLive = !this.#following.signal.aborted;
    if (this.#state.textContent !== (isLive ? "live" : "paused")) {
      fill(this.#state, isLive ? badge("live", "ok dotted pulses") : badge("paused", "dotted"));
    }
    this.#pause.hidden = !isLive;
    this.#toEnd.hidden = isLive && this.#isAtEnd;
    const title = this.where.length ? "No record matches" : "This log is empty";
    fill(
      this.#none,
      !this.#rows.firstChild && empty("search", title, "New ones appear here as they are written."),
    );
  }
}

/** @param {Element | null} row */
const cursorOf = (row) => row?.getAttribute("data-cursor") ?? undefined;
