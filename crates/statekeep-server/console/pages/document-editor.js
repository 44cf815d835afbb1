// Editing a document's text: checked as one types, and never saved over a change that was not seen.

import { ask, hasStatus, problemOf, request, route, send } from "../api.js";
import { bytes } from "../format.js";
import { commandLine, live, on } from "../live.js";
import { paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { fill, h, redraw } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { decodeFile } from "../ui/encoding.js";
import { icon } from "../ui/icons.js";
import { highlighterFor } from "../ui/json.js";
import { button, empty, problem, prose } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/** A text area grows sluggish past this. */
const MOST_BYTES = 4 << 20;

/** @typedef {ReturnType<typeof decodeFile> & {revision: string | null}} Source */

/** @type {(name: string, signal: AbortSignal) => Promise<Source>} */
async function read(name, signal) {
  try {
    const response = await request("GET", route`/doc/text/${name}`, { signal });
    const revision = response.headers.get("etag")?.replace(/^W\/|"/g, "") ?? null;
    return { ...decodeFile(await response.arrayBuffer()), revision };
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    return { ...decodeFile(new ArrayBuffer(0)), revision: null };
  }
}

/** @type {(revision: string | null | undefined) => Record<string, string>} */
export const expecting = (revision) =>
  revision ? { "if-match": `"${revision}"` } : { "if-none-match": "*" };

/** @type {(view: View, name: string) => Promise<Child>} */
export async function documentEditor(view, name) {
  const { signal } = view;
  const size = live.status.documents.find((file) => file.name === name)?.bytes ?? 0;
  if (size > MOST_BYTES) {
    const help = prose(`Use \`${commandLine("doc edit NAME")}\`, or \`doc set\`.`);
    return empty("documents", `At ${bytes(size)}, it is too large to edit here`, help);
  }
  let base = await read(name, signal);
  const notice = h("div", { class: "inset stack", role: "alert" });
  const issueList = h("div", { class: "inset stack tight", "aria-live": "polite" });
  const state = h("span", { class: "muted small grow" });
  const editor = new Editor(`Text of ${name}`, highlighterFor(name), () => {
    update();
    checkSoon();
  });
  const isDirty = (view.isDirty = () => editor.text !== base.text);
  const saveButton = button("Save", () => inTurn(save), {
    class: "primary",
    "data-saves": true,
    title: "Ctrl S",
  });
  const discardButton = button("Discard", async () => adopt(await read(name, signal)));
  const removeButton = button("Remove…", remove, { class: "quiet danger" });
  const checkSoon = paced(check, 150, signal);

  // A save and a look at the file must not overlap, or the save would pass for someone else's.
  let turn = Promise.resolve();
  const inTurn = (/** @type {() => Promise<void>} */ work) => (turn = turn.then(work, work));

  function update() {
    saveButton.disabled = discardButton.disabled = !isDirty();
    removeButton.disabled = !base.revision;
    const saved = base.revision
      ? `Revision ${base.revision.slice(0, 8)}`
      : "There is no file. Saving makes one.";
    state.textContent = isDirty() ? "Not saved" : saved;
  }

  /** @param {Source} source */
  function adopt(source) {
    base = source;
    editor.text = source.text;
    const lossy = {
      message: "This file has bytes that are not text. They show as �, and saving replaces them.",
    };
    fill(notice, source.isLossy && problem(lossy, "warning"));
    update();
    checkSoon();
  }

  async function check() {
    const { text } = editor;
    /** @type {{issues: Issue[]}} */
    const { issues } =
      text || base.revision
        ? await ask(route`/doc/check/${name}`, { body: new Blob([text]), signal })
        : { issues: [] };
    if (text !== editor.text) return;
    editor.mark(issues);
    const rows = issues.map((issue) => {
      const label = [
        h("span", { class: issue.level }, icon(issue.level)),
        h("span", { class: "muted mono" }, `${issue.line}:${issue.column}`),
        h("span", {}, issue.where && h("code", {}, issue.where), " ", issue.message),
      ];
      return button(label, () => editor.goTo(issue), { class: "issue" });
    });
    redraw(issueList, rows);
  }

  async function save() {
    const { text } = editor;
    try {
      const options = { body: base.encode(text), headers: expecting(base.revision) };
      const { revision } = await send("PUT", route`/doc/text/${name}`, options);
      base = { ...base, text, revision, isLossy: false };
      fill(notice);
      update();
      checkSoon();
      toast("ok", `Saved ${name}`);
    } catch (error) {
      if (hasStatus(error, 412)) return compare();
      const { message, hint } = problemOf(error);
      fill(notice, problem({ message: `Not saved: ${message}`, hint }));
    }
  }

  async function compare() {
    const theirs = await read(name, signal);
    if (theirs.revision === base.revision) return;
    if (!isDirty()) return adopt(theirs);
    // The history lacks a revision that only another program ever wrote.
    const query = { from: base.revision };
    const changed = await ask(route`/doc/diff/${name}`, { query, signal }).catch(() => null);
    const keepMine = () => {
      base = theirs;
      fill(notice);
      update();
    };
    const found = {
      message: `This document was ${theirs.revision ? "changed" : "removed"} while you were editing it.`,
      hint: "If you keep yours, saving replaces that change, which stays in the history.",
    };
    const choices = [button("Take theirs", () => adopt(theirs)), button("Keep mine", keepMine)];
    fill(notice, problem(found, "warning", choices), changed && diff(changed.diff));
  }

  async function remove() {
    const headers = expecting(base.revision);
    const isRemoved = await confirm({
      title: `Remove ${name}?`,
      body: h("p", {}, "Its history stays, and can bring it back."),
      verb: "Remove",
      isDangerous: true,
      act: () => send("DELETE", route`/documents/${name}`, { headers }),
    });
    if (isRemoved) adopt(await read(name, signal));
  }

  const compareSoon = paced(() => inTurn(compare), 300, signal);
  on("document reset", (change) => (change.name ?? name) === name && compareSoon(), signal);
  adopt(base);
  return [
    notice,
    editor.element,
    issueList,
    h("footer", {}, state, removeButton, discardButton, saveButton),
  ];
}
