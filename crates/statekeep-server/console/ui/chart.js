// Counts over time, as bars.

import { counted, dated } from "../format.js";
import { h } from "./dom.js";

const FEWEST_BARS = 24;

/**
 * @param {Map<number, number>} buckets Counts by their start
 * @param {number} step
 * @param {(from: number, to: number) => void} onPick
 */
export function chart(buckets, step, onPick) {
  const [last, peak] = [Math.max(...buckets.keys()), Math.max(...buckets.values())];
  const first = Math.min(...buckets.keys(), last - (FEWEST_BARS - 1) * step);
  const starts = Array.from({ length: (last - first) / step + 1 }, (_, at) => first + at * step);
  const summary = `at most ${counted(peak, "record")} a bar`;
  const readout = h("span", { "aria-live": "polite" }, summary);
  let chosen = starts.length;

  /** @param {number} index */
  function choose(index) {
    chosen = Math.max(0, Math.min(index, starts.length - 1));
    bars.forEach((bar, at) => bar.classList.toggle("chosen", at === chosen));
    const start = starts[chosen];
    readout.textContent = `${counted(buckets.get(start) ?? 0, "record")} from ${dated(start)}`;
  }
  function leave() {
    bars[chosen]?.classList.remove("chosen");
    readout.textContent = summary;
  }
  const pick = () => buckets.has(starts[chosen]) && onPick(starts[chosen], starts[chosen] + step);

  const bars = starts.map((start, at) => {
    const count = buckets.get(start) ?? 0;
    const height = count ? `max(2px, ${(100 * count) / peak}%)` : "0";
    const enter = () => choose(at);
    return h("div", { onpointerenter: enter, onclick: pick }, h("div", { style: { height } }));
  });
  const plot = {
    class: "bars",
    role: "group",
    tabIndex: 0,
    "aria-label": "Records over time. The arrow keys choose a bar, and Enter shows its records.",
    onpointerleave: leave,
    onblur: leave,
    onkeydown: (/** @type {KeyboardEvent} */ { key }) => {
      if (key === "Enter") pick();
      if (key === "ArrowLeft") choose(chosen - 1);
      if (key === "ArrowRight") choose(chosen + 1);
    },
  };
  const ends = [first, last + step].map((at) => h("span", { class: "end" }, dated(at)));
  const axis = h("div", { class: "axis muted small" }, ends[0], readout, ends[1]);
  return h("div", { class: "chart" }, h("div", plot, bars), axis);
}
