// The logs, and one of them open: its filter, its chart and its records.

import { go, link } from "../address.js";
import { ask, problemOf, route, send } from "../api.js";
import { counted, newestFirst } from "../format.js";
import { commandLine, live, on, refreshStatus } from "../live.js";
import { paced } from "../pace.js";
import { chart } from "../ui/chart.js";
import { confirm } from "../ui/dialog.js";
import { fill, h, keepingFocus } from "../ui/dom.js";
import { withFileList } from "../ui/files.js";
import { membersOf } from "../ui/json.js";
import { button, command, empty, heading, problem } from "../ui/parts.js";
import { readPage, scaleOf } from "../ui/records.js";
import { toast } from "../ui/toast.js";
import { Tail } from "./log-tail.js";

export const appendExample = () => commandLine(`log append events '{"kind": "hello"}'`);

/** @param {View} view */
export async function logs(view) {
  await refreshStatus();
  const name = view.name || newestFirst(live.status.logs)[0]?.name;
  const top = heading("Logs", "Append-only records, as any process writes them.");
  if (name) return [top, withFileList(view, "logs", name, await detail(view, name))];
  on("status", () => live.status.logs.length > 0 && go(), view.signal);
  const help = "A log is one JSON Lines file in the store. The first record makes it:";
  return [
    top,
    h("div", { class: "card" }, empty("logs", "No logs yet", help, command(appendExample()))),
  ];
}

/** @type {(view: View, name: string) => Promise<Child>} */
async function detail(view, name) {
  const filter = view.params.get("where") ?? "";
  const where = filter.match(/(?:"(?:\\.|[^"\\])*"|\S)+/g) ?? [];
  const show = (/** @type {string} */ where) => go(link("logs", name, where ? { where } : {}));
  const input = h("input", {
    class: "mono grow",
    value: filter,
    placeholder: 'kind=start  usage.tokens>=100  text!="a b"',
    "aria-label": "Filter",
    "data-keeps-focus": true,
    spellcheck: "false",
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    show(input.value.trim());
  };
  const form = h(
    "form",
    { class: "inset row", role: "search", onsubmit: submit },
    input,
    h("button", {}, "Filter"),
    filter && button("Clear", () => show(""), { class: "quiet" }),
  );
  const total = h("span", { class: "muted small" });
  const tail = new Tail(name, where, view.signal);
  const body = await tail.start().then(
    () => [timeline(view, name, where, total, show), tail.element],
    (error) => h("div", { class: "inset" }, problem(problemOf(error))),
  );
  const actions = h(
    "div",
    { class: "row" },
    total,
    button("Verify", () => verify(name)),
  );
  return h(
    "section",
    { class: "card" },
    h("header", {}, h("h2", { class: "mono" }, name), actions),
    form,
    body,
  );
}

/**
 * Counts a slice of the log at a time, so that a long one draws as it goes.
 * @type {(view: View, name: string, where: string[], total: HTMLElement, show: (filter: string) => void) => HTMLElement}
 */
function timeline({ signal }, name, where, total, show) {
  const element = h("div", { class: "inset" });
  /** @type {Partial<Timeline>} */
  let last = {};
  /** @type {Map<number, number>} */
  let buckets = new Map();
  let [records, size] = [0, 0];

  async function count() {
    // A log that shrank was pruned or repaired, and what was counted no longer holds.
    const now = live.status.logs.find((log) => log.name === name)?.bytes ?? 0;
    if (now < size) [last, buckets, records] = [{}, new Map(), 0];
    size = now;
    do {
      const { field, cursor, first_ms, last_ms } = last;
      const query = { where, field, after: cursor, first_ms, last_ms };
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
      total.textContent =
        counted(records, where.length ? "matching record" : "record") +
        (slice.more ? " so far…" : "");
      if (slice.records === 0 && records > 0) continue;
      keepingFocus(element, () =>
        fill(element, buckets.size > 0 && chart(buckets, slice.step_ms, narrow)),
      );
    } while (last.more);
  }

  /** @type {(from: number, to: number) => Promise<void>} */
  async function narrow(from, to) {
    const { entries } = await readPage(name, { query: { tail: 20 }, signal });
    const members = entries.flatMap((entry) => membersOf(entry.text));
    const { key, value = "" } = members.findLast((it) => it.key === last.field) ?? {};
    // Text is compared as text, so the bounds take the zone and the spelling of the records.
    const [, sign = "+", hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)"$/.exec(value) ?? [];
    const offset = +`${sign}1` * (+hours * 60 + +minutes) * 60_000;
    const asText = (/** @type {number} */ at) =>
      `"${new Date(at + offset).toISOString().slice(0, 19).replace("T", value[11])}"`;
    const spelt = (/** @type {number} */ at) =>
      value[0] === '"' ? asText(at) : Math.round(at / (scaleOf(+value) ?? 1));
    const others = where.filter((it) => !it.startsWith(`${key}>`) && !it.startsWith(`${key}<`));
    if (key) show([...others, `${key}>=${spelt(from)}`, `${key}<${spelt(to)}`].join(" "));
  }

  // With a filter, each count scans on from the last match, which may lie far back.
  const countSoon = paced(
    () => count().catch(() => fill(total)),
    where.length ? 5000 : 1000,
    signal,
  );
  on("log reset", (change) => (change.name ?? name) === name && countSoon(), signal);
  countSoon();
  return element;
}

/** @param {string} name */
async function verify(name) {
  /** @type {{records: number, problems: Problem[]}} */
  const { records, problems } = await ask(route`/log/verify/${name}`);
  if (problems.length === 0) return toast("ok", `${counted(records, "record")}, and no damage`);
  const isRepaired = await confirm({
    title: `${name} has ${counted(problems.length, "problem")}`,
    body: [
      problems.slice(0, 5).map((found) => problem(found, "warning")),
      h("p", {}, "A repair rewrites the log without its damage, which goes to quarantine."),
    ],
    verb: "Repair",
    act: () => send("POST", route`/log/repair/${name}`),
  });
  if (isRepaired) go();
}
