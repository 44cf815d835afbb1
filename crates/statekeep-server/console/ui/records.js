// A log's records: fetching them as stored, and showing each as a line that opens.

import { request, route, warningsOf } from "../api.js";
import { dated } from "../format.js";
import { h } from "./dom.js";
import { highlight, indented, membersOf } from "./json.js";

const TIME_FIELDS = ["at", "timestamp", "ts", "time", "created_at", "createdAt", "date", "t"];
const MOST_FIELDS = 12;
const MOST_SHOWN_CHARACTERS = 1_000_000;

/**
 * @param {string} log
 * @param {import("../api.js").Options} options
 * @returns {Promise<{entries: Entry[], more: boolean, warnings: Problem[]}>}
 */
export async function readPage(log, options) {
  const response = await request("GET", route`/logs/${log}`, options);
  const [records, more] = membersOf(await response.text());
  const entries = membersOf(records.value).map(({ value }) => {
    const [cursor, record] = membersOf(value);
    return { cursor: JSON.parse(cursor.value), text: record.value };
  });
  return { entries, more: more.value === "true", warnings: warningsOf(response) };
}

/**
 * What a number must be multiplied by to be milliseconds since 1970, if it is a time at all.
 * @param {number} number
 */
const scaleOf = (number) =>
  [1e3, 1, 1e-3, 1e-6].find((scale) => number * scale >= 1e12 && number * scale < 1e13);

/** @param {string} json */
function timeIn(json) {
  if (/^"\d{4}-\d\d-\d\d[T ]/.test(json)) {
    // As on the server, a time without a zone is in UTC.
    return Date.parse(json.slice(1, -1) + (/(Z|[+-]\d\d:?\d\d)"$/i.test(json) ? "" : "Z"));
  }
  return +json * (scaleOf(+json) ?? NaN);
}

/** @param {string} text */
export function describe(text) {
  const members = membersOf(text);
  const stamp = members.find((it) => TIME_FIELDS.includes(it.key) && timeIn(it.value));
  // An id is long and tells little, so it goes last.
  const rest = members
    .filter((it) => it !== stamp)
    .sort((a, b) => +(a.key === "id") - +(b.key === "id"));
  return { at: stamp && timeIn(stamp.value), members: rest };
}

/** @param {number} at */
function shortTime(at) {
  const date = new Date(at);
  const time = date.toLocaleTimeString(undefined, { hourCycle: "h23" });
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })} ${time}`;
}

/** @type {(entry: Entry, label?: Child) => HTMLDetailsElement} */
export function recordRow({ cursor, text }, label) {
  const { at, members } = describe(text);
  const pairs = members
    .slice(0, MOST_FIELDS)
    .map(({ key, value }) => [
      h("span", { class: "muted" }, `${key.slice(0, 80)} `),
      highlight(value.slice(0, 200)),
      "  ",
    ]);
  const summary = h(
    "summary",
    {},
    at && h("span", { class: "muted when", title: dated(at) }, shortTime(at)),
    label,
    h("span", { class: "clip" }, pairs.length ? pairs : "{}"),
  );
  const expand = () => {
    if (row.children.length > 1) return;
    const cut = text.length > MOST_SHOWN_CHARACTERS && "\n… The rest is too long to show.";
    row.append(h("pre", {}, highlight(indented(text.slice(0, MOST_SHOWN_CHARACTERS))), cut));
  };
  const row = h(
    "details",
    { class: "record mono", "data-cursor": cursor, ontoggle: expand },
    summary,
  );
  return row;
}
