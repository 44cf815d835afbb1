// A window on a log, which follows its end and scrolls either way. It holds a bounded number of
// rows, and notices when the log no longer has them.

import { hasStatus, isUnreachable, problemOf, route, stream } from "../api.js";
import { live, on } from "../live.js";
import { paced, whileVisible } from "../pace.js";
import { fill, h, redraw } from "../ui/dom.js";
import { badge, button, empty, problem } from "../ui/parts.js";
import { readPage, recordRow } from "../ui/records.js";

const PAGE = 100;
const MOST_ROWS = 400;
/** How many records stand above the one that an address names. */
const LEAD = 20;
/** More than this between two frames is a flood, and it is quicker to start again from the end. */
const FLOOD = 300;
const NEAR_PX = 40;
const REWRITTEN = { message: "The log was rewritten, so it has been read again." };

/** @typedef {{where: string[], field?: string, from_ms?: string, to_ms?: string}} Filter */

export class Tail {
  #rows = h("div", { class: "records" });
  #none = h("div");
  #warnings = h("div", { class: "inset stack", role: "status" });
  #state = h("span", { class: "grow" });
  #older = button("Older records", () => this.#loadOlder(), { class: "quiet older" });
  #newer = button("Newer records", () => this.#loadNewer(), { class: "quiet older", hidden: true });
  #toEnd = button("Jump to the latest", () => this.start());
  #pause = button("Pause", () => {
    this.#stop();
    this.#toEnd.focus();
  });
  #scroller = h(
    "div",
    { class: "tail", onscroll: () => this.#scrolled() },
    this.#older,
    this.#rows,
    this.#newer,
    this.#none,
  );
  #following = new AbortController();
  /** Whether the server has taken up the stream of new records, and it has not broken since. */
  #isStreaming = false;
  #isAtEnd = true;
  #isGone = false;
  /** The row to bring into view, once the window has a height. @type {HTMLElement | undefined} */
  #target;

  /**
   * @param {string} name
   * @param {Filter} filter
   * @param {AbortSignal} signal
   * @param {() => void} onRewritten
   */
  constructor(name, filter, signal, onRewritten) {
    this.name = name;
    this.filter = filter;
    this.signal = signal;
    this.onRewritten = onRewritten;
    const footer = h("footer", {}, this.#state, this.#pause, this.#toEnd);
    this.element = h("div", {}, this.#warnings, this.#scroller, footer);
    // The window has no height until the page is shown, and the chart may change it later.
    new ResizeObserver(() => this.#settle()).observe(this.#scroller);
    const checkSoon = paced(() => this.#check(), 1000, signal);
    on("log reset", (change) => (change.name ?? name) === name && checkSoon(), signal);
    on("connection", () => this.#update(), signal);
  }

  /** Shows the last records, and follows on from them. */
  async start(/** @type {Problem[]} */ notes = []) {
    this.#stop();
    const { entries, more, warnings } = await this.#read({ tail: PAGE });
    this.#open(entries, [...notes, ...warnings]);
    [this.#older.hidden, this.#newer.hidden, this.#isAtEnd] = [!more, true, true];
    this.#follow();
    this.#settle();
  }

  /** Shows one record, opened, among its neighbours. */
  async startAt(/** @type {string} */ cursor) {
    const lead = await this.#read({ before: cursor, tail: LEAD }).catch((error) => {
      if (!hasStatus(error, 422)) throw error;
    });
    if (!lead) return this.start([{ message: "That record is no longer in the log." }]);
    this.#stop();
    const rest = await this.#read({ after: lead.entries.at(-1)?.cursor, limit: PAGE });
    this.#open([...lead.entries, ...rest.entries], rest.warnings);
    [this.#older.hidden, this.#newer.hidden, this.#isAtEnd] = [!lead.more, !rest.more, false];
    this.#target = /** @type {HTMLElement} */ (this.#rows.children[lead.entries.length]);
    this.#target?.setAttribute("open", "");
    this.#target?.setAttribute("aria-current", "true");
    if (!rest.more) this.#follow();
    this.#update();
  }

  /** @type {(range: Record<string, string | number | undefined>) => ReturnType<typeof readPage>} */
  #read = (range) =>
    readPage(this.name, { query: { ...this.filter, ...range }, signal: this.signal });

  /** @type {(entries: Entry[], warnings: Problem[]) => void} */
  #open(entries, warnings) {
    [this.#isGone, this.#target] = [false, undefined];
    fill(this.#rows, rowsOf(entries));
    this.#warn(warnings);
  }

  /** @param {Problem[]} warnings */
  #warn(warnings) {
    redraw(
      this.#warnings,
      warnings.slice(0, 2).map((it) => problem(it, "warning")),
    );
  }

  /** A stretch of time is not followed: nearly all that is appended lies beyond it. */
  #follow() {
    this.#stop();
    if (this.filter.from_ms || this.filter.to_ms) return;
    const following = (this.#following = new AbortController());
    const receive = async (/** @type {AbortSignal} */ signal) => {
      // The state says that the stream broke, and the check of the rows deals with the cause.
      await this.#receive(signal).catch(() => {});
      if (this.#following === following) this.#isStreaming = false;
      this.#update();
    };
    whileVisible(receive, AbortSignal.any([this.signal, following.signal]));
    this.#update();
  }

  /** @param {AbortSignal} signal */
  async #receive(signal) {
    const after = cursorOf(this.#rows.lastElementChild);
    const query = { where: this.filter.where, after, tail: PAGE };
    for await (const batch of stream(route`/log/follow/${this.name}`, { query, signal })) {
      const failure = batch.find(({ event }) => event === "error");
      const records = batch.filter(({ event }) => event === "record");
      if (signal.aborted) return;
      this.#isStreaming = true;
      if (records.length > FLOOD && this.#isAtEnd) {
        return void setTimeout(() => signal.aborted || this.start(), 500);
      }
      if (records.length + this.#rows.childElementCount > MOST_ROWS && !this.#isAtEnd) {
        this.#newer.hidden = false;
        return this.#stop();
      }
      for (const { id, data } of records) {
        this.#rows.appendChild(recordRow({ cursor: id, text: data })).classList.add("fresh");
      }
      this.#trimOldest();
      this.#update();
      if (records.length && this.#isAtEnd) this.#settle();
      if (failure) {
        this.#warn([JSON.parse(failure.data)]);
        return this.#stop();
      }
      await new Promise(requestAnimationFrame);
    }
  }

  /** A stream tells only of appends, so the rows are compared with the log after any change. */
  async #check() {
    try {
      const wasGone = this.#isGone;
      if (!wasGone && (await this.#hasRows())) return;
      this.onRewritten();
      await this.start(wasGone ? [] : [REWRITTEN]);
    } catch (error) {
      if (isUnreachable(error)) return;
      this.#open(
        [],
        [
          hasStatus(error, 404)
            ? { message: "This log was removed or renamed." }
            : problemOf(error),
        ],
      );
      this.#isGone = this.#older.hidden = this.#newer.hidden = true;
      this.#stop();
    }
  }

  async #hasRows() {
    const [after, ...others] = [...this.#rows.children].map(cursorOf);
    try {
      const { entries, more, warnings } = await this.#read({ after, limit: others.length });
      // A page of large records ends early.
      const compared = more ? others.slice(0, entries.length) : others;
      const hasMoved = warnings.some((it) => it.code === "cursor_moved");
      return !hasMoved && compared.every((cursor, at) => entries[at]?.cursor === cursor);
    } catch (error) {
      if (hasStatus(error, 422)) return false;
      throw error;
    }
  }

  async #loadOlder() {
    const first = this.#rows.firstElementChild;
    if (!first) return;
    const { entries, more, warnings } = await this.#read({ before: cursorOf(first), tail: PAGE });
    if (first !== this.#rows.firstElementChild) return;
    if (warnings.length) this.#warn(warnings);
    this.#keepingInPlace(first, () => {
      this.#older.hidden = !more;
      this.#rows.prepend(...rowsOf(entries));
    });
    if (this.#rows.childElementCount <= MOST_ROWS) return;
    this.#newer.hidden = false;
    this.#stop();
    while (this.#rows.childElementCount > MOST_ROWS) this.#rows.lastElementChild?.remove();
  }

  async #loadNewer() {
    const last = this.#rows.lastElementChild;
    if (!last) return;
    const { entries, more, warnings } = await this.#read({ after: cursorOf(last), limit: PAGE });
    if (last !== this.#rows.lastElementChild) return;
    if (warnings.length) this.#warn(warnings);
    this.#isAtEnd = false;
    this.#keepingInPlace(last, () => {
      this.#newer.hidden = !more;
      this.#rows.append(...rowsOf(entries));
      this.#trimOldest();
    });
    if (!more) this.#follow();
  }

  /** @type {(row: Element, change: () => void) => void} */
  #keepingInPlace(row, change) {
    const top = row.getBoundingClientRect().top;
    change();
    this.#scroller.scrollTop += row.getBoundingClientRect().top - top;
  }

  #trimOldest() {
    while (this.#rows.childElementCount > MOST_ROWS) {
      this.#rows.firstElementChild?.remove();
      this.#older.hidden = false;
    }
  }

  #stop() {
    this.#following.abort();
    this.#isStreaming = false;
    this.#update();
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const isAtBottom = scrollHeight - scrollTop - clientHeight < NEAR_PX;
    this.#isAtEnd = isAtBottom && Boolean(this.#newer.hidden);
    if (scrollTop < NEAR_PX && !this.#older.hidden) this.#older.click();
    if (isAtBottom && !this.#newer.hidden) this.#newer.click();
    this.#update();
  }

  #settle() {
    const scroller = this.#scroller;
    if (this.#target && scroller.clientHeight) {
      const below = this.#target.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
      scroller.scrollTop += below - scroller.clientHeight / 4;
      this.#target.querySelector("summary")?.focus();
      this.#target = undefined;
    } else if (this.#isAtEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  #update() {
    const isFollowing = !this.#following.signal.aborted;
    redraw(
      this.#state,
      !isFollowing
        ? badge("paused", "dotted")
        : this.#isStreaming && live.isConnected
          ? badge("live", "ok dotted pulses")
          : badge("connecting", "warning dotted"),
    );
    this.#pause.hidden = !isFollowing;
    this.#toEnd.hidden = this.#isGone || (isFollowing && this.#isAtEnd);
    const { where, from_ms } = this.filter;
    const title = where.length || from_ms ? "No record matches" : "This log is empty";
    const help = isFollowing && "New ones appear here as they are written.";
    redraw(this.#none, !this.#rows.firstChild && !this.#isGone && empty("search", title, help));
  }
}

/** @param {Entry[]} entries */
const rowsOf = (entries) => entries.map((entry) => recordRow(entry));

/** @param {Element | null} row */
const cursorOf = (row) => row?.getAttribute("data-cursor") ?? undefined;
