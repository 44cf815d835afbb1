// Every log as a session: the newest first with its details, or the hits of a search in all.

import { go, link } from "../address.js";
import { ask } from "../api.js";
import { bytes, counted, literalGlob, newestFirst } from "../format.js";
import { live, on, refreshStatus } from "../live.js";
import { paced } from "../pace.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/form.js";
import { ago, badge, button, card, heading, pathText } from "../ui/parts.js";
import { VirtualList } from "../ui/virtual-list.js";
import { erase, logActions, tidy } from "./actions.js";
import { noLogs } from "./page.js";
import { searchResults } from "./search.js";

const LONG_BYTES = 4 << 20;
/** The keys under which chat apps keep what was said, the most telling first. */
const TELLING_KEYS = ["title", "summary", "text", "content", "message", "prompt"];

/** @param {View} view */
export async function sessions(view) {
  await refreshStatus();
  const top = heading(
    "Sessions",
    "Every log, the newest first, and a search of what they say.",
    button("Tidy…", tidy),
    button("Erase a text…", erase),
  );
  if (live.status.logs.length === 0) {
    on("status", () => live.status.logs.length > 0 && go(), view.signal);
    return [top, noLogs()];
  }
  const { form, failure } = searchForm(view.params);
  return [top, form, view.params.get("q") ? searchResults(view, failure) : sessionList(view)];
}

/** @param {URLSearchParams} params */
function searchForm(params) {
  const text = h("input", { type: "search", value: params.get("q"), "data-keeps-focus": true });
  const glob = h("input", { class: "mono", value: params.get("in"), placeholder: "chats/*" });
  const [regex, exact] = ["regex", "case"].map((key) =>
    h("input", { type: "checkbox", checked: params.has(key) }),
  );
  const failure = h("div", { role: "alert" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const flags = { regex: regex.checked ? "on" : "", case: exact.checked ? "on" : "" };
    go(link("sessions", "", { q: text.value, in: glob.value.trim(), ...flags }));
  };
  const form = h(
    "form",
    { class: "card inset stack", role: "search", "aria-label": "All logs", onsubmit: submit },
    h(
      "div",
      { class: "form-row search" },
      field("", "Search for", text, { wide: true }),
      field("", "In logs named", glob),
      h("button", { class: "primary" }, "Search"),
    ),
    h(
      "div",
      { class: "row options" },
      h("label", { class: "check" }, regex, "Regular expression"),
      h("label", { class: "check" }, exact, "Match case"),
    ),
    failure,
  );
  return { form, failure };
}

/** @param {View} view */
function sessionList({ signal }) {
  /** Each log's details, and the state of the log that they are of. @type {Map<string, {stamp: string, records?: number, gist: string}>} */
  const details = new Map();
  const stampOf = (/** @type {FileInfo} */ log) => `${log.bytes} ${log.modified_at}`;
  const total = h("span", { role: "status" });
  const search = h("input", {
    type: "search",
    placeholder: "Find by name",
    "aria-label": "Find sessions by name",
    oninput: draw,
  });
  /** @type {VirtualList<FileInfo>} */
  const list = new VirtualList({
    label: "Sessions",
    kind: "sessions",
    keyOf: (log) => log.name,
    render: row,
    onShown: paced(describeShown, 100, signal),
  });

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const logs = live.status.logs.filter((log) => log.name.toLowerCase().includes(wanted));
    total.textContent = counted(logs.length, "session");
    list.show(newestFirst(logs));
  }

  /** Details take a read of each log, so only the rows in view get them. */
  async function describeShown() {
    const outdated = list.shown.filter((log) => details.get(log.name)?.stamp !== stampOf(log));
    if (outdated.length === 0) return;
    // Counting a long log must not hold up the others. Each drawing asks for what is left.
    const short = outdated.filter((log) => log.bytes < LONG_BYTES);
    const lacking = short.length ? short : [outdated[0]];
    const glob = `{${lacking.map((log) => literalGlob(log.name)).join(",")}}`;
    /** @type {{name: string, records: number, first: unknown, last: unknown}[]} */
    const found = await ask("/log/details", { query: { glob }, signal });
    for (const log of lacking) {
      const { records, first, last } = found.find((it) => it.name === log.name) ?? {};
      const ends = [first, records && records > 1 && last].map(gistOf).filter(Boolean);
      const gist = records === undefined ? "It is secret, or cannot be read." : ends.join("  →  ");
      details.set(log.name, { stamp: stampOf(log), records, gist });
    }
    list.show();
  }

  /** @param {FileInfo} log */
  function row({ name, modified_at, packed, ...log }) {
    const { records, gist } = details.get(name) ?? {};
    const count = records !== undefined && `${counted(records, "record")} · `;
    return h(
      "div",
      { class: "session" },
      h(
        "div",
        { class: "named" },
        h(
          "a",
          { class: "clip", href: link("logs", name), title: name },
          pathText(name.replace(/\.jsonl$/, "")),
        ),
        packed && badge("packed"),
      ),
      h("span", { class: "gist muted clip" }, gist),
      h(
        "span",
        { class: "figures muted small clip" },
        count,
        `${bytes(log.bytes)} · `,
        ago(modified_at),
      ),
      logActions(name),
    );
  }

  on("status", draw, signal);
  draw();
  return card(total, list.element, search);
}

/**
 * What a record says, on one line.
 * @type {(record: any) => string}
 */
function gistOf(record) {
  if (!(record instanceof Object)) return "";
  const said = saidIn(record, 4) || JSON.stringify(record);
  return said
    .slice(0, 400)
    .replace(/\s+/g, " ")
    .replace(/^(.{80}).+/u, "$1…");
}

/** @type {(value: any, depth: number) => string} */
function saidIn(value, depth) {
  if (typeof value === "string") return value.trim();
  if (depth === 0 || !(value instanceof Object)) return "";
  const inner = Object.values(value).filter((it) => it instanceof Object);
  const parts = [...TELLING_KEYS.map((key) => value[key]), ...inner.slice(0, 8)];
  return parts.map((part) => saidIn(part, depth - 1)).find(Boolean) ?? "";
}
