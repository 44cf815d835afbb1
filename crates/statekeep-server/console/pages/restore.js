// Bringing back some files from a backup or a point, while the app runs.

import { problemOf, Refusal, send } from "../api.js";
import { counted } from "../format.js";
import { refreshStatus } from "../live.js";
import { confirm, inform } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { nameList } from "../ui/parts.js";

/**
 * @param {string} source What they come from, for the title
 * @param {string} path
 * @param {{only?: string, point?: string}} given
 */
export function restoreFiles(source, path, given = {}) {
  const form = new Form({ only: "", replace: false, ...given });
  return confirm({
    title: `Restore from ${source}`,
    body: [
      form.text("only", "File, log or pattern", {
        mono: true,
        hint: "Such as settings.json or chats/*. All else stays as it is.",
      }),
      form.toggle("replace", "Replace what differs", "It is kept under .statekeep/replaced."),
    ],
    verb: "Restore",
    isReady: () => form.value.only.trim() !== "",
    async act() {
      const json = { ...form.value, only: form.value.only.trim() };
      /** @type {{restored: string[], previous: string | null}} */
      const { restored, previous } = await send("POST", path, { json }).catch(inOurWords);
      await refreshStatus();
      await inform(`Restored ${counted(restored.length, "file")}`, [
        restored.length ? nameList("As they were then", restored) : h("p", {}, "Nothing differs."),
        previous && h("p", {}, "What was replaced is in ", h("code", {}, previous)),
      ]);
    },
  });
}

/** The server's remedy is the command's option. @type {(error: unknown) => never} */
function inOurWords(error) {
  const found = problemOf(error);
  if (found.code !== "exists" || !found.hint?.includes("--replace")) throw error;
  throw new Refusal(409, { ...found, hint: 'Tick "Replace what differs". Nothing was changed.' });
}
