// The documents and plain files, those that were removed too, and one of them open.

import { go, link } from "../address.js";
import { ask, expecting, problemOf, route, send } from "../api.js";
import { bytes } from "../format.js";
import { commandLine, live, on, refreshStatus } from "../live.js";
import { every, paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { FileList } from "../ui/file-list.js";
import { Form } from "../ui/form.js";
import { badge, button, empty, heading, problem, prose } from "../ui/parts.js";
import { fileEditor } from "./editor.js";
import { fileHistory } from "./history.js";
import { layers } from "./layers.js";

const DOCUMENT_ENDING = /\.(json[c5]?|toml|ya?ml)$/i;
const TABS = { edit: fileEditor, history: fileHistory, layers };

/** @typedef {OpenFile & import("../ui/file-list.js").Listed} Listed */

/** @type {(signal: AbortSignal) => Promise<Listed[]>} */
async function listFiles(signal) {
  /** @type {[FileInfo[], {name: string, document: boolean, last: HistoryEntry | null}[]]} */
  const [plain, absent] = await Promise.all([
    ask("/files", { signal }),
    ask("/absent", { signal }),
  ]);
  /** @type {(isDocument: boolean) => (file: FileInfo) => Listed} */
  const present = (isDocument) => (file) => ({ ...file, isDocument, note: bytes(file.bytes) });
  const gone = absent.map(({ name, document, last }) => {
    const [note, tab] = last ? ["removed", "history"] : ["no file", "layers"];
    return { name, isDocument: document, bytes: 0, note, tab };
  });
  return [...live.status.documents.map(present(true)), ...plain.map(present(false)), ...gone];
}

/** @param {View} view */
export async function files(view) {
  const { signal } = view;
  await refreshStatus();
  const all = await listFiles(signal);
  const name = view.name || (all.find((file) => !file.secret) ?? all[0])?.name;
  const top = heading(
    "Files",
    "JSON, TOML, YAML and plain text, edited as they are: comments and layout stay.",
    button("New file…", create),
  );
  if (!name) {
    const help = "Make one here, or let your app write it.";
    on("status", () => live.status.documents.length > 0 && go(), signal);
    return [top, h("div", { class: "card" }, empty("files", "No files yet", help))];
  }
  const list = new FileList("files", name, all);
  const reload = paced(async () => list.show(await listFiles(signal)), 1000, signal);
  on("status files", reload, signal);
  // No event tells of a plain file.
  every(5000, reload, signal);
  const file = all.find((file) => file.name === name);
  const unlisted = { name, isDocument: DOCUMENT_ENDING.test(name), bytes: 0, note: "" };
  return [top, list.beside(await detail(view, file ?? unlisted))];
}

/** @type {(view: View, file: Listed) => Promise<Child>} */
async function detail(view, file) {
  const { name, isDocument } = file;
  if (file.secret) {
    const command = commandLine(isDocument ? "doc edit NAME" : "file get NAME");
    const help = prose(`The service never opens it. Use \`${command}\` on the machine itself.`);
    return h("div", { class: "card" }, empty("lock", `${name} is secret`, help));
  }
  const offered = /** @type {(keyof TABS)[]} */ (Object.keys(TABS)).filter(
    (tab) => isDocument || tab !== "layers",
  );
  const open = offered.find((tab) => tab === view.params.get("tab")) ?? "edit";
  const layer = (open === "edit" && isDocument && view.params.get("layer")) || undefined;
  const tabs = offered.map((tab) => {
    const href = link("files", name, tab === "edit" ? {} : { tab });
    const label = tab[0].toUpperCase() + tab.slice(1);
    return h("a", { href, "aria-current": tab === open && "page" }, label);
  });
  const body = await TABS[open](view, { ...file, layer }).catch((error) =>
    h("div", { class: "inset" }, problem(problemOf(error))),
  );
  return h(
    "section",
    { class: "card" },
    h(
      "header",
      {},
      h("h2", { class: "mono" }, name, " ", layer && badge(`${layer} layer`, "accent")),
      h("nav", { class: "tabs", "aria-label": "Views of the file" }, tabs),
    ),
    body,
  );
}

async function create() {
  const form = new Form({ name: "" });
  const name = () => form.value.name.trim().replace(/(^|\/)[^./]+$/, "$&.json");
  const headers = expecting(null);
  const isCreated = await confirm({
    title: "New file",
    verb: "Create",
    body: form.text("name", "Name", {
      mono: true,
      hint: "Its path in the store, such as config.toml or notes/todo.md. With no ending, it is JSON.",
    }),
    isReady: () => form.value.name.trim() !== "",
    act: () =>
      DOCUMENT_ENDING.test(name())
        ? send("PUT", route`/documents/${name()}`, { json: {}, headers })
        : send("PUT", route`/files/${name()}`, { body: new Blob([]), headers }),
  });
  if (isCreated) go(link("files", name()));
}
