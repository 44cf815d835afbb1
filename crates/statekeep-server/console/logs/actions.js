// What can be done to logs. Each action first shows what it will touch.

import { go } from "../address.js";
import { ask, route, send } from "../api.js";
import { bytes, counted } from "../format.js";
import { live, refreshStatus } from "../live.js";
import { confirm, inform } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { iconButton, nameList, problem, prose } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/** The codes of what a repair mends or accepts. It does nothing for a record's content. */
const REPAIRABLE = ["damaged", "torn_tail", "deleted", "shortened", "altered"];

/**
 * @param {string} name
 * @param {(name: string) => void} [onMoved] Gets the new name, which is empty after a deletion
 */
export function logActions(name, onMoved = () => {}) {
  return h(
    "div",
    { class: "actions" },
    iconButton("rename", `Rename ${name}`, () => rename(name, onMoved)),
    iconButton("backups", `Pack ${name}`, () => pack(name)),
    iconButton("remove", `Delete ${name}`, () => remove(name, onMoved)),
  );
}

/** @param {string} name */
async function extentOf(name) {
  /** @type {[string[], {count: number}, void]} */
  const [paths, { count }] = await Promise.all([
    ask(route`/log/paths/${name}`),
    ask(route`/log/count/${name}`),
    refreshStatus(),
  ]);
  const { dir, logs } = live.status;
  const size = bytes(logs.find((log) => log.name === name)?.bytes ?? 0);
  const files = paths.map((path) => (path.startsWith(dir) ? path.slice(dir.length + 1) : path));
  return nameList(
    `${counted(count, "record")}, ${size}, in ${counted(files.length, "file")}`,
    files,
  );
}

/** @type {(name: string, onMoved: (name: string) => void) => Promise<unknown>} */
async function rename(name, onMoved) {
  const form = new Form({ to: name });
  const hint = "An app that still appends under the old name starts a new log there.";
  return confirm({
    title: `Rename ${name}?`,
    body: [form.text("to", "New name", { mono: true, hint }), await extentOf(name)],
    verb: "Rename",
    isReady: () => !["", name].includes(form.value.to.trim()),
    async act() {
      const query = { to: form.value.to.trim() };
      const { to } = await send("POST", route`/log/rename/${name}`, { query });
      toast("ok", `Renamed to ${to}`);
      await refreshStatus();
      onMoved(to);
    },
  });
}

/** @param {string} name */
async function pack(name) {
  if (live.status.logs.find((log) => log.name === name)?.packed) {
    return toast("ok", `${name} is packed already`);
  }
  const effect = `It becomes \`${name}.zst\`, and is read and searched as before. Any change unpacks it.`;
  return confirm({
    title: `Pack ${name}?`,
    body: [await extentOf(name), h("p", {}, prose(effect))],
    verb: "Pack",
    async act() {
      const { freed_bytes } = await send("POST", route`/log/pack/${name}`);
      toast("ok", `Packed ${name}, which freed ${bytes(freed_bytes)}`);
      await refreshStatus();
    },
  });
}

/** @type {(name: string, onMoved: (name: string) => void) => Promise<unknown>} */
async function remove(name, onMoved) {
  const effect = "A log has no history, so only a backup or the remote can bring it back.";
  return confirm({
    title: `Delete ${name}?`,
    body: [await extentOf(name), h("p", {}, effect)],
    verb: "Delete",
    isDangerous: true,
    async act() {
      await send("DELETE", route`/logs/${name}`);
      toast("ok", `Deleted ${name}`);
      await refreshStatus();
      onMoved("");
    },
  });
}

/** @param {string} name */
export async function verify(name) {
  /** @type {{records: number, problems: Problem[]}} */
  const { records, problems } = await ask(route`/log/verify/${name}`);
  if (problems.length === 0) return toast("ok", `${counted(records, "record")}, and no damage`);
  const title = `${name} has ${counted(problems.length, "problem")}`;
  const found = problems.slice(0, 5).map((it) => problem(it, "warning"));
  const mendable = problems.filter((it) => REPAIRABLE.includes(it.code ?? "")).length;
  const { state } = live.status;
  if (mendable === 0) {
    return inform(title, [
      found,
      h("p", {}, "The file is not damaged, so a repair would change nothing."),
    ]);
  }
  if (state !== "active") {
    return inform(title, [found, h("p", {}, `It cannot be repaired while the store is ${state}.`)]);
  }
  const rest = problems.length - mendable;
  const effect = [
    "A repair moves damaged lines to quarantine, and accepts what was changed from outside.",
    rest > 0 && ` It leaves ${counted(rest, "problem")} with the records themselves.`,
  ];
  const act = () => send("POST", route`/log/repair/${name}`);
  if (await confirm({ title, body: [found, h("p", {}, effect)], verb: "Repair", act })) go();
}

export async function tidy() {
  /** @type {{packed: string[], removed: string[]}} */
  const { packed, removed } = await send("POST", "/tidy", { query: { dry_run: true } });
  if (packed.length + removed.length === 0) {
    const help =
      "Logs are tidied by `pack_after_days`, `remove_after_days` and `retain_days` in the manifest.";
    return inform("Nothing is due", h("p", {}, prose(help)));
  }
  return confirm({
    title: "Tidy the logs?",
    body: [nameList("To be packed", packed), nameList("To be removed for good", removed)],
    verb: "Tidy",
    isDangerous: removed.length > 0,
    async act() {
      toast("ok", `Tidied, which freed ${bytes((await send("POST", "/tidy")).freed_bytes)}`);
    },
  });
}

/** @typedef {{replaced: number, files: string[], copies: string[], elsewhere: string[]}} Erased */

/** The text is a secret: it is typed unseen, travels in a body, and no reply holds it. */
export function erase() {
  const form = new Form({ text: "" });
  const hint = "At least 8 characters. Nothing is changed before you have seen where it is.";
  /** @type {(dry_run: boolean) => Promise<Erased>} */
  const run = (dry_run) =>
    send("POST", "/erase", { json: { text: form.value.text.trim(), dry_run } });
  const elsewhere = (/** @type {Erased} */ it) => nameList("It may still be in", it.elsewhere);
  return confirm({
    title: "Erase a leaked text",
    body: form.text("text", "Text to erase", { type: "password", mono: true, hint }),
    verb: "Find it",
    isReady: () => form.value.text.trim() !== "",
    async act() {
      const found = await run(true);
      if (found.files.length + found.copies.length === 0) {
        await inform("No file that can be changed holds that text", elsewhere(found));
        return false;
      }
      return confirm({
        title: `Erase it in ${counted(found.files.length + found.copies.length, "file")}?`,
        body: [
          nameList("It becomes [erased] in", found.files),
          nameList("It is taken out of these copies", found.copies),
          elsewhere(found),
          h("p", {}, "This cannot be undone."),
        ],
        verb: "Erase",
        isDangerous: true,
        async act() {
          const done = await run(false);
          const advice = h("p", {}, "If it is a key, have it revoked too.");
          await inform(`Erased in ${counted(done.replaced, "place")}`, [elsewhere(done), advice]);
        },
      });
    },
  });
}
