// A log's chart. It counts a slice of the log at a time, so that a long one draws as it goes.

import { ask, hasStatus, route } from "../api.js";
import { counted } from "../format.js";
import { live, on } from "../live.js";
import { paced } from "../pace.js";
import { chart } from "../ui/chart.js";
import { fill, h, keepingFocus } from "../ui/dom.js";

/**
 * @param {string} name
 * @param {import("./tail.js").Filter} filter
 * @param {AbortSignal} signal
 * @param {(period: {field: string, from: string, to: string}) => void} onPick
 */
export function timeline(name, filter, signal, onPick) {
  const [element, total] = [h("div", { class: "inset" }), h("span", { class: "muted small" })];
  const isFiltered = filter.where.length > 0 || Boolean(filter.from_ms);
  /** @type {Partial<Timeline>} */
  let last = {};
  /** @type {Map<number, number>} */
  let buckets = new Map();
  let [records, size, isOutdated] = [0, 0, false];

  async function count() {
    // A log that shrank was pruned or repaired, and what was counted no longer holds.
    const now = live.status.logs.find((log) => log.name === name)?.bytes ?? 0;
    if (now < size || isOutdated) [last, buckets, records] = [{}, new Map(), 0];
    [size, isOutdated] = [now, false];
    do {
      const { cursor, first_ms, last_ms } = last;
      const field = last.field ?? filter.field;
      const query = { ...filter, field, after: cursor, first_ms, last_ms };
      /** @type {Timeline} */
      const slice = await ask(route`/log/timeline/${name}`, { query, signal });
      last = { ...slice, cursor: slice.cursor ?? cursor };
      const counts = [...buckets, ...slice.buckets];
      buckets = new Map();
      for (const [at, count] of counts) {
        const start = Math.floor(at / slice.step_ms) * slice.step_ms;
        buckets.set(start, (buckets.get(start) ?? 0) + count);
      }
      records += slice.records;
      const noun = isFiltered ? "matching record" : "record";
      total.textContent = counted(records, noun) + (slice.more ? " so far…" : "");
      if (slice.records === 0 && records > 0) continue;
      keepingFocus(element, () =>
        fill(element, buckets.size > 0 && chart(buckets, slice.step_ms, pick)),
      );
    } while (last.more && !isOutdated);
  }

  /** @type {(from: number, to: number) => void} */
  function pick(from, to) {
    // A bar may reach beyond the stretch that is shown, and it counts only what lies within.
    [from, to] = [Math.max(from, +(filter.from_ms ?? from)), Math.min(to, +(filter.to_ms ?? to))];
    onPick({ field: last.field ?? "", from: String(from), to: String(to) });
  }

  /** @param {unknown} error */
  function giveUp(error) {
    [total, element].forEach((it) => fill(it));
    // The record that the count had reached is gone.
    if (hasStatus(error, 422) && last.cursor) recount();
    isOutdated = true;
  }

  function recount() {
    isOutdated = true;
    countSoon();
  }

  // With a filter, each count scans on from the last match, which may lie far back.
  const countSoon = paced(() => count().catch(giveUp), isFiltered ? 5000 : 1000, signal);
  on("log reset", (change) => (change.name ?? name) === name && countSoon(), signal);
  return { element, total, start: countSoon, recount };
}
