// The logs, and one of them open: its filter, its chart and its records.

import { go, link } from "../address.js";
import { problemOf } from "../api.js";
import { bytes, dated, newestFirst } from "../format.js";
import { commandLine, live, on, refreshStatus } from "../live.js";
import { h } from "../ui/dom.js";
import { FileList } from "../ui/file-list.js";
import { button, command, empty, heading, problem } from "../ui/parts.js";
import { logActions, verify } from "./actions.js";
import { Tail } from "./tail.js";
import { timeline } from "./timeline.js";

export const appendExample = () => commandLine(`log append events '{"kind": "hello"}'`);

const listed = () => live.status.logs.map(({ name, ...log }) => ({ name, note: bytes(log.bytes) }));

/** @param {View} view */
export async function logs(view) {
  await refreshStatus();
  const name = view.name || newestFirst(live.status.logs)[0]?.name;
  const top = heading("Logs", "Append-only records, as any process writes them.");
  if (!name) {
    on("status", () => live.status.logs.length > 0 && go(), view.signal);
    return [top, noLogs()];
  }
  const list = new FileList("logs", name, listed());
  on("status", () => list.show(listed()), view.signal);
  return [top, list.beside(await detail(view, name))];
}

export function noLogs() {
  const help = "A log is one JSON Lines file in the store. The first record makes it:";
  return h("div", { class: "card" }, empty("logs", "No logs yet", help, command(appendExample())));
}

/** @type {(view: View, name: string) => Promise<Child>} */
async function detail({ params, signal }, name) {
  const [typed, field, from, to, at] = ["where", "field", "from", "to", "at"].map(
    (key) => params.get(key) || undefined,
  );
  const where = typed?.match(/(?:"(?:\\.|[^"\\])*"|\S)+/g) ?? [];
  const filter = { where, field, from_ms: from, to_ms: to };
  const show = (/** @type {Record<string, string | undefined>} */ change) =>
    go(link("logs", name, { where: typed, field, from, to, ...change }));

  const input = h("input", {
    class: "mono grow",
    value: typed,
    placeholder: 'kind=start  usage.tokens>=100  text!="a b"',
    "aria-label": "Filter",
    "data-keeps-focus": true,
    spellcheck: "false",
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    show({ where: input.value.trim() });
  };
  const form = h(
    "form",
    { class: "inset row", role: "search", "aria-label": "Records", onsubmit: submit },
    input,
    h("button", {}, "Filter"),
    typed && button("Clear", () => show({ where: "" }), { class: "quiet" }),
  );
  const period =
    from &&
    to &&
    h(
      "div",
      { class: "inset row period" },
      h("span", { class: "muted" }, h("code", {}, field), ` from ${dated(+from)} to ${dated(+to)}`),
      button("All times", () => show({ field: "", from: "", to: "" }), { class: "quiet" }),
    );

  const counts = timeline(name, filter, signal, show);
  const tail = new Tail(name, filter, signal, counts.recount);
  const body = await (at ? tail.startAt(at) : tail.start()).then(
    () => (counts.start(), [counts.element, tail.element]),
    (error) => h("div", { class: "inset" }, problem(problemOf(error))),
  );
  const actions = h(
    "div",
    { class: "row" },
    counts.total,
    button("Verify", () => verify(name)),
    logActions(name, (next) => go(link("logs", next))),
  );
  return h(
    "section",
    { class: "card" },
    h("header", {}, h("h2", { class: "mono" }, name), actions),
    form,
    period,
    body,
  );
}
