// Editing the text of a document or a plain file, with each issue on its line.

import { ask, expecting, hasStatus, request, revisionOf, route, send } from "../api.js";
import { Editing } from "../editing/editing.js";
import { bytes } from "../format.js";
import { commandLine, on, refreshStatus, tell } from "../live.js";
import { every, paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { decodeFile } from "../ui/encoding.js";
import { icon } from "../ui/icons.js";
import { highlighterFor } from "../ui/json.js";
import { button, empty, problem, prose } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/** A text area grows sluggish past this. */
const MOST_BYTES = 4 << 20;
const LOSSY = {
  message: "This file has bytes that are not text. They show as �, and saving replaces them.",
};

/** @typedef {ReturnType<typeof decodeFile> & import("../editing/editing.js").Version} Source */

/** @param {OpenFile} file */
export const textPath = ({ name, isDocument }) =>
  isDocument ? route`/doc/text/${name}` : route`/files/${name}`;

/** @type {(view: View, file: OpenFile) => Promise<Child>} */
export async function fileEditor(view, file) {
  const { signal } = view;
  const { name, isDocument, layer } = file;
  const [path, query] = [textPath(file), { layer }];
  const elsewhere = prose(
    `Use \`${commandLine(isDocument ? "doc edit NAME" : "file get NAME")}\`.`,
  );
  if (!layer && file.bytes > MOST_BYTES) {
    return empty("files", `At ${bytes(file.bytes)}, it is too large to edit here`, elsewhere);
  }
  let source = await read();
  if (!isDocument && (source.isLossy || source.text.includes("\0"))) {
    return empty("files", "This file is not text in UTF-8 or UTF-16", button("Download", download));
  }

  const warning = h("div", { class: "inset stack" });
  const issueList = h("div", { class: "inset stack tight", "aria-live": "polite" });
  const removeButton = button("Remove…", remove, { class: "quiet danger" });
  const checkSoon = paced(check, 150, signal);
  const highlight = isDocument ? highlighterFor(name) : (/** @type {string} */ text) => text;
  const editor = new Editor(`Text of ${name}`, highlight, () => editing.update());
  /** @type {Editing} */
  const editing = new Editing(view, source, {
    key: `file ${name} ${layer}`,
    merge: (json) => ask(isDocument ? route`/doc/merge/${name}` : "/merge", { query, json }),
    get: () => editor.text,
    set: (text) => void (editor.text = text),
    load: async () => (source = await read(source)),
    async store(text, base) {
      const { encode } = /** @type {Source} */ (base);
      const options = { query, body: encode(text), headers: expecting(base.revision) };
      const { revision } = await send("PUT", path, options);
      return { ...base, text, revision, isLossy: false };
    },
    onSaved() {
      toast("ok", `Saved ${name}`);
      tell("files");
    },
    onUpdate() {
      const { revision, isLossy } = /** @type {Source} */ (editing.base);
      removeButton.disabled = !revision;
      redraw(warning, isLossy && problem(LOSSY, "warning"));
      checkSoon();
    },
  });

  /** @type {(known?: Source) => Promise<Source>} */
  async function read(known) {
    try {
      const headers = known?.revision ? { "if-none-match": `"${known.revision}"` } : undefined;
      const response = await request("GET", path, { query, headers, signal });
      return { ...decodeFile(await response.arrayBuffer()), revision: revisionOf(response) };
    } catch (error) {
      if (known && hasStatus(error, 304)) return known;
      if (!hasStatus(error, 404)) throw error;
      return { ...decodeFile(new ArrayBuffer(0)), revision: null };
    }
  }

  async function check() {
    const { text } = editor;
    /** @type {{issues: Issue[]}} */
    const { issues } =
      isDocument && (text || editing.base.revision)
        ? await ask(route`/doc/check/${name}`, { query, body: new Blob([text]), signal })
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

  async function remove() {
    const headers = expecting(editing.base.revision);
    const target = isDocument ? route`/documents/${name}` : path;
    const isRemoved = await confirm({
      title: `Remove ${name}?`,
      body: h("p", {}, "Its history stays, and can bring it back."),
      verb: "Remove",
      isDangerous: true,
      act: () => send("DELETE", target, { headers }),
    });
    if (!isRemoved) return;
    editing.compareSoon();
    await refreshStatus();
    tell("files");
  }

  async function download() {
    const href = URL.createObjectURL(await (await request("GET", path)).blob());
    h("a", { href, download: name.split("/").pop() }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  on("document", (change) => change.name === name && editing.compareSoon(), signal);
  on("reset", checkSoon, signal);
  // No event tells of a plain file, or of a layer outside the store.
  if (!isDocument || layer) every(2000, editing.compareSoon, signal);
  editor.text = source.text;
  editing.update();
  editing.notice.classList.add("inset");
  const [state, ...buttons] = editing.controls;
  return [
    warning,
    editing.notice,
    editor.element,
    issueList,
    h("footer", {}, state, !layer && removeButton, buttons),
  ];
}
