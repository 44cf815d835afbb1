// The documents, and one of them open.

import { go, link } from "../address.js";
import { route, send } from "../api.js";
import { commandLine, live, refreshStatus } from "../live.js";
import { confirm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { withFileList } from "../ui/files.js";
import { Form } from "../ui/form.js";
import { button, empty, heading, prose } from "../ui/parts.js";
import { documentEditor } from "./document-editor.js";
import { documentHistory } from "./document-history.js";

/** @param {View} view */
export async function documents(view) {
  await refreshStatus();
  const all = live.status.documents;
  const name = view.name || all.find((file) => !file.secret)?.name || all[0]?.name;
  const top = heading(
    "Documents",
    "JSON, TOML and YAML files, edited as they are: comments and layout stay.",
    button("New document…", create),
  );
  if (!name) {
    const help =
      "A document is one JSON, TOML or YAML file in the store. Make one here, or let your app write it.";
    return [top, h("div", { class: "card" }, empty("documents", "No documents yet", help))];
  }
  return [top, withFileList(view, "documents", name, await detail(view, name))];
}

/** @type {(view: View, name: string) => Promise<Child>} */
async function detail(view, name) {
  if (live.status.documents.find((file) => file.name === name)?.secret) {
    const help = prose(
      `The service never opens it. Use \`${commandLine("doc edit NAME")}\` on the machine itself.`,
    );
    return h("div", { class: "card" }, empty("lock", `${name} is secret`, help));
  }
  const isHistory = view.params.get("tab") === "history";
  const tabs = h(
    "nav",
    { class: "tabs", "aria-label": "Views of the document" },
    h("a", { href: link("documents", name), "aria-current": !isHistory && "page" }, "Edit"),
    h(
      "a",
      { href: link("documents", name, { tab: "history" }), "aria-current": isHistory && "page" },
      "History",
    ),
  );
  const body = await (isHistory ? documentHistory : documentEditor)(view, name);
  return h(
    "section",
    { class: "card" },
    h("header", {}, h("h2", { class: "mono" }, name), tabs),
    body,
  );
}

async function create() {
  const form = new Form({ name: "" });
  const name = () => form.value.name.trim().replace(/(?<!\.(json[c5]?|toml|ya?ml))$/i, ".json");
  const isCreated = await confirm({
    title: "New document",
    verb: "Create",
    body: form.text("name", "Name", {
      mono: true,
      hint: "Its path in the store, such as themes/dark or config.toml.",
    }),
    isReady: () => form.value.name.trim() !== "",
    act: () =>
      send("PUT", route`/documents/${name()}`, { json: {}, headers: { "if-none-match": "*" } }),
  });
  if (isCreated) go(link("documents", name()));
}
