// A document's revisions, what each one changed, and going back to one.

import { ask, hasStatus, request, route, send } from "../api.js";
import { bytes } from "../format.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { fill, h, redraw } from "../ui/dom.js";
import { ago, badge, button, empty, problem } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { expecting } from "./document-editor.js";

/** @type {Record<string, string>} */
const SOURCES = {
  write: "Written",
  undo: "Undone",
  revert: "Reverted",
  seed: "Seeded",
  outside: "Edited outside",
};

/** @type {(view: View, name: string) => Promise<Child>} */
export async function documentHistory({ signal }, name) {
  const list = h("div", { class: "revisions", role: "group", "aria-label": "Revisions" });
  const detail = h("div", { class: "stack" });
  const copies = h("div", { class: "inset stack" });
  /** @type {string | undefined} */
  let chosenKey;
  const keyOf = (/** @type {HistoryEntry} */ entry) => `${entry.at} ${entry.revision}`;

  async function currentRevision() {
    try {
      const response = await request("HEAD", route`/doc/text/${name}`, { signal });
      return response.headers.get("etag")?.replace(/^W\/|"/g, "");
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  /** @type {(from?: string, to?: string) => Promise<HTMLElement>} */
  const between = async (from, to) =>
    diff((await ask(route`/doc/diff/${name}`, { query: { from, to }, signal })).diff);

  async function load() {
    /** @type {[HistoryEntry[], string | undefined]} */
    const [entries, current] = await Promise.all([
      ask(route`/doc/history/${name}`, { signal }),
      currentRevision(),
    ]);
    const index = Math.max(
      entries.findIndex((entry) => keyOf(entry) === chosenKey),
      0,
    );
    const chosen = entries[index];
    if (!chosen) {
      fill(list);
      return redraw(
        detail,
        empty("documents", "No history yet", "It starts with the first write through statekeep."),
      );
    }
    const changes = await between(entries[index + 1]?.revision, chosen.revision).catch(() => null);
    const rows = entries.map((entry, at) => {
      const label = [
        h(
          "span",
          { class: "row" },
          SOURCES[entry.source] ?? entry.source,
          at === 0 && entry.revision === current && badge("current", "ok"),
        ),
        h("span", { class: "muted small" }, ago(entry.at), ` · ${bytes(entry.bytes)}`),
      ];
      const choose = () => {
        chosenKey = keyOf(entry);
        reload();
      };
      return button(label, choose, { "aria-pressed": String(entry === chosen) });
    });
    redraw(list, rows);
    const title = h(
      "span",
      { class: "muted" },
      "What ",
      h("code", {}, chosen.revision.slice(0, 8)),
      " changed",
    );
    const action =
      chosen.revision !== current && button("Revert to this…", () => revert(chosen.revision));
    redraw(detail, h("div", { class: "row spread" }, title, action), changes);
  }

  /** @param {string} revision */
  async function revert(revision) {
    const current = await currentRevision();
    const undone = current && (await between(current, revision).catch(() => null));
    const isReverted = await confirm({
      title: `Revert ${name}?`,
      body: [h("p", {}, "This is written as a new revision, so it can be reverted too."), undone],
      verb: "Revert",
      act: () =>
        send("POST", route`/doc/revert/${name}`, {
          query: { revision },
          headers: expecting(current),
        }),
    });
    if (!isReverted) return;
    chosenKey = undefined;
    toast("ok", `Reverted ${name}`);
    reload();
  }

  const reload = paced(load, 100, signal);
  on("document reset", (change) => (change.name ?? name) === name && reload(), signal);
  /** @type {[{path: string}[], void]} */
  const [quarantined] = await Promise.all([
    ask(route`/doc/quarantine/${name}`, { signal }),
    load(),
  ]);
  fill(
    copies,
    quarantined.map(({ path }) =>
      problem({ message: "Damaged bytes were set aside.", path }, "warning"),
    ),
  );
  return [h("div", { class: "history" }, list, detail), copies];
}
