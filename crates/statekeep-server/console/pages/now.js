// The store at a glance.

import { link } from "../address.js";
import { ask, hasStatus } from "../api.js";
import { bytes, duration, newestFirst, totalBytes } from "../format.js";
import { live, on } from "../live.js";
import { appendExample } from "../logs/page.js";
import { paced } from "../pace.js";
import { standingOf } from "../remote/standing.js";
import { fill, h, keepingFocus, redraw } from "../ui/dom.js";
import { ago, badge, card, command, empty, heading, pathText, tile } from "../ui/parts.js";
import { describe, readPage, recordRow } from "../ui/records.js";
import { actionName } from "./audit.js";
import { doctorCard } from "./doctor.js";
import { lifecycleButtons } from "./lifecycle.js";

const LOGS_WATCHED = 4;
const RECORDS_SHOWN = 9;
const FILES_SHOWN = 6;

/** @param {View} view */
export async function now(view) {
  const [top, tiles, sizes] = [
    h("div"),
    h("div", { class: "tiles" }),
    h("div", { class: "sizes" }),
  ];
  function draw() {
    const { app, id, dir } = live.status;
    const facts = [
      h("code", { class: "selects", title: "The store's id" }, id),
      h("span", {}, dir),
    ];
    redraw(top, heading(app, h("span", { class: "facts" }, facts), lifecycleButtons()));
    redraw(tiles, figures());
    redraw(sizes, largest());
  }
  on("status", draw, view.signal);
  on("clock", () => redraw(tiles, figures()), view.signal);
  draw();
  const [records, audit] = await Promise.all([latestRecords(view), auditTrail(view)]);
  const isPurged = live.status.state === "purged";
  return [
    top,
    tiles,
    !isPurged && card("Latest records", records, liveness(view)),
    h(
      "div",
      { class: "columns" },
      doctorCard(view),
      h(
        "div",
        { class: "stack" },
        !isPurged && card("Largest documents and logs", sizes),
        card("Audit log", audit, h("a", { href: link("audit") }, "All entries")),
      ),
    ),
  ];
}

/** @param {View} view */
function liveness({ signal }) {
  const element = h("span");
  const draw = () =>
    redraw(
      element,
      live.isConnected ? badge("live", "ok dotted pulses") : badge("connecting", "warning dotted"),
    );
  on("connection", draw, signal);
  draw();
  return element;
}

function figures() {
  const { documents, logs, clock_ms, state, created_at, backup } = live.status;
  const clockNote = state === "active" ? "counts while it is owned" : `stopped while ${state}`;
  const backupNote = backup?.error
    ? h("a", { class: "error", href: link("backups") }, "the last attempt failed")
    : backup
      ? `every ${duration(backup.every_ms)}`
      : h("a", { href: link("backups") }, "set up backups");
  // The status of a purged store lists nothing, whatever other programs have left there.
  const hasContent = state !== "purged";
  return [
    hasContent &&
      tile("Documents", documents.length.toLocaleString("en"), bytes(totalBytes(documents))),
    hasContent && tile("Logs", logs.length.toLocaleString("en"), bytes(totalBytes(logs))),
    clock_ms === null
      ? tile("Created", ago(created_at), "this store has no clock")
      : tile("Clock", duration(clock_ms, 3), clockNote),
    tile(
      "Last backup",
      backup?.last_at ? ago(backup.last_at) : backup ? "None yet" : "Unscheduled",
      backupNote,
    ),
    hasContent && live.status.remote && remoteTile(live.status.remote),
  ];
}

/** @param {Replication} remote */
function remoteTile(remote) {
  const { word, note } = standingOf(remote);
  return tile("Remote", h("a", { href: link("remote") }, word), note);
}

function largest() {
  const files = /** @type {const} */ (["documents", "logs"])
    .flatMap((kind) => live.status[kind].map((file) => ({ ...file, kind })))
    .sort((a, b) => b.bytes - a.bytes);
  if (files.length === 0) return h("p", { class: "muted" }, "There are no files yet.");
  return files.slice(0, FILES_SHOWN).map((file) => {
    const width = `${(100 * file.bytes) / (files[0].bytes || 1)}%`;
    return [
      h(
        "a",
        { class: "clip", href: link(file.kind === "logs" ? "logs" : "files", file.name) },
        pathText(file.name),
      ),
      h("div", { class: "meter" }, h("div", { style: { width } })),
      h("span", { class: "muted small" }, bytes(file.bytes)),
    ];
  });
}

/** @param {View} view */
async function latestRecords({ signal }) {
  const list = h("div", { class: "records" });
  /** Rows are kept, so that one that was opened stays open. @type {Map<string, HTMLElement>} */
  let rows = new Map();
  /** @type {string | undefined} */
  let shown;

  /** @param {FileInfo} log */
  async function tail({ name, modified_at }) {
    const page = await readPage(name, { query: { tail: RECORDS_SHOWN }, signal }).catch((error) => {
      // A log that is secret, or was just removed, must not hide the others.
      if (hasStatus(error, 0) || signal.aborted) throw error;
    });
    const at = (/** @type {Entry} */ it) => describe(it.text).at ?? Date.parse(modified_at);
    return (page?.entries ?? []).reverse().map((entry) => ({ name, entry, at: at(entry) }));
  }

  async function load() {
    const logs = newestFirst(live.status.logs).slice(0, LOGS_WATCHED);
    if (shown === JSON.stringify(logs)) return;
    const latest = (await Promise.all(logs.map(tail))).flat().sort((a, b) => b.at - a.at);
    rows = new Map(
      latest.slice(0, RECORDS_SHOWN).map(({ name, entry }) => {
        const key = `${name} ${entry.cursor} ${entry.text}`;
        const label = h(
          "span",
          { class: "badge source", title: name },
          h("span", { class: "clip" }, pathText(name.replace(/\.jsonl$/, ""))),
        );
        const row = rows.get(key) ?? recordRow(entry, label);
        row.classList.toggle("fresh", shown !== undefined && !rows.has(key));
        return [key, row];
      }),
    );
    shown = JSON.stringify(logs);
    const none = () =>
      empty(
        "logs",
        "No records yet",
        "Append one, and it appears here at once:",
        command(appendExample()),
      );
    keepingFocus(list, () => fill(list, rows.size ? [...rows.values()] : none()));
  }
  await load();
  on("status", paced(load, 200, signal), signal);
  return list;
}

/** @param {View} view */
async function auditTrail({ signal }) {
  const list = h("div", { class: "stack tight" });
  async function load() {
    /** @type {Stored[]} */
    const entries = await ask("/audit", { query: { tail: 6 }, signal });
    const rows = entries
      .reverse()
      .map(({ at, action, user, reason, target }) =>
        h(
          "div",
          { class: "row spread" },
          h(
            "span",
            {},
            h("strong", {}, actionName(action)),
            ` ${action === "create" ? "" : (target ?? "")} by ${user}`,
            reason && h("span", { class: "muted" }, `: ${reason}`),
          ),
          h("span", { class: "muted small" }, ago(at)),
        ),
      );
    redraw(
      list,
      rows.length
        ? rows
        : h("p", { class: "muted" }, "Holds, repairs and removals are noted here."),
    );
  }
  await load();
  on("state backup log reset", paced(load, 2000, signal), signal);
  on("state backup", paced(load, 200, signal), signal);
  return list;
}
