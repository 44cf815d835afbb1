// A file's revisions, what each one changed, and going back to one.

import { ask, expecting, hasStatus, request, revisionOf, route, send } from "../api.js";
import { bytes } from "../format.js";
import { on, tell } from "../live.js";
import { every, paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { fill, h, redraw } from "../ui/dom.js";
import { ago, badge, button, empty, problem } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { textPath } from "./editor.js";

/** @type {Record<string, string>} */
const SOURCES = {
  write: "Written",
  undo: "Undone",
  revert: "Reverted",
  seed: "Seeded",
  outside: "Edited outside",
  found: "Found on disk",
};

/** @typedef {Partial<HistoryEntry> & {revision: string, source: string}} Revision */

/** @type {(view: View, file: OpenFile) => Promise<Child>} */
export async function fileHistory({ signal }, file) {
  const { name, isDocument } = file;
  const list = h("div", { class: "revisions", role: "group", "aria-label": "Revisions" });
  const detail = h("div", { class: "stack" });
  /** @type {string | undefined} */
  let chosenKey;
  const keyOf = (/** @type {Revision} */ entry) => `${entry.at} ${entry.revision}`;

  async function currentRevision() {
    try {
      return revisionOf(await request("HEAD", textPath(file), { signal }));
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      return null;
    }
  }

  /** Only a document's revisions can be compared. @type {(from?: string, to?: string) => Promise<Child>} */
  const between = async (from, to) =>
    isDocument &&
    ask(route`/doc/diff/${name}`, { query: { from, to }, signal }).then(
      (reply) => diff(reply.diff),
      () => null,
    );

  async function load() {
    /** @type {[Revision[], string | null]} */
    const [entries, current] = await Promise.all([
      ask(route`/${isDocument ? "doc" : "file"}/history/${name}`, { signal }),
      currentRevision(),
    ]);
    // Another program's edit is recorded only by the next write through statekeep.
    if (current && current !== entries[0]?.revision) {
      entries.unshift({ revision: current, source: entries.length ? "outside" : "found" });
    }
    const index = Math.max(entries.map(keyOf).indexOf(chosenKey ?? ""), 0);
    const chosen = entries[index];
    if (!chosen) {
      fill(list);
      const help = "It starts with the first write through statekeep.";
      return redraw(detail, empty("files", "No history yet", help));
    }
    const changes = await between(entries[index + 1]?.revision, chosen.revision);
    redraw(
      list,
      entries.map((entry, at) => row(entry, at === 0 && Boolean(current), entry === chosen)),
    );
    const short = h("code", {}, chosen.revision.slice(0, 8));
    const title = h("span", { class: "muted" }, isDocument ? ["What ", short, " changed"] : short);
    const action = isDocument
      ? chosen.revision !== current &&
        button(current ? "Revert to this…" : "Bring this back…", () => goBack(chosen.revision))
      : (entries.length > 1 || !current) &&
        button(current ? "Undo the last change…" : "Bring it back…", () => goBack());
    redraw(
      detail,
      !current && problem({ message: "This file was removed. Its history is kept." }, "warning"),
      h("div", { class: "row spread" }, title, action),
      changes,
    );
  }

  /** @type {(entry: Revision, isCurrent: boolean, isChosen: boolean) => HTMLElement} */
  function row(entry, isCurrent, isChosen) {
    const source = SOURCES[entry.source] ?? entry.source;
    const facts = entry.at ? [ago(entry.at), ` · ${bytes(entry.bytes ?? 0)}`] : "as it is now";
    const label = [
      h("span", { class: "row" }, source, isCurrent && badge("current", "ok")),
      h("span", { class: "muted small" }, facts),
    ];
    const choose = () => {
      chosenKey = keyOf(entry);
      reload();
    };
    return button(label, choose, { "aria-pressed": String(isChosen), "data-key": keyOf(entry) });
  }

  /** Without a revision, it goes back one step. */
  async function goBack(/** @type {string | undefined} */ revision = undefined) {
    const current = await currentRevision();
    const undone = current && (await between(current, revision));
    const path = revision ? route`/doc/revert/${name}` : route`/file/undo/${name}`;
    const isDone = await confirm({
      title: current ? `Revert ${name}?` : `Bring back ${name}?`,
      body: [
        h("p", {}, "This is written as a new revision, and the history keeps the others."),
        undone,
      ],
      verb: current ? "Revert" : "Bring back",
      act: () => send("POST", path, { query: { revision }, headers: expecting(current) }),
    });
    if (!isDone) return;
    chosenKey = undefined;
    toast("ok", `${current ? "Reverted" : "Brought back"} ${name}`);
    tell("files");
    reload();
  }

  const reload = paced(load, 100, signal);
  on("document reset", (change) => (change.name ?? name) === name && reload(), signal);
  if (!isDocument) every(3000, reload, signal);
  /** @type {[{path: string}[], void]} */
  const [quarantined] = await Promise.all([
    isDocument ? ask(route`/doc/quarantine/${name}`, { signal }) : [],
    load(),
  ]);
  const copies = quarantined.map(({ path }) =>
    problem({ message: "Damaged bytes were set aside.", path }, "warning"),
  );
  return [h("div", { class: "history" }, list, detail), h("div", { class: "inset stack" }, copies)];
}
