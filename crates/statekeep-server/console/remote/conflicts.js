// What a sync could not merge: both sides, to pick from.

import { link } from "../address.js";
import { ask, problemOf, send } from "../api.js";
import { side, textDiff } from "../editing/conflict.js";
import { bytes, counted } from "../format.js";
import { live, on, refreshStatus } from "../live.js";
import { paced } from "../pace.js";
import { fill, h, redraw } from "../ui/dom.js";
import { ago, badge, button, card, problem } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

const MOST_SHOWN = 20;
const SIDES = /** @type {const} */ (["mine", "theirs"]);
const TITLES = { mine: "This machine", theirs: "The other machine" };

/** @param {View} view */
export async function conflictsCard({ signal }) {
  const [list, failure] = [h("div", { class: "stack", tabIndex: -1 }), h("div", { role: "alert" })];
  let listedAt = "";
  const standing = () => JSON.stringify([live.status.remote?.point, live.status.remote?.conflicts]);

  async function load() {
    listedAt = standing();
    /** @type {Conflict[]} */
    const all = await ask("/remote/conflicts", { signal });
    const rest = all.length - MOST_SHOWN;
    redraw(
      list,
      await Promise.all(all.slice(0, MOST_SHOWN).map(describe)),
      rest > 0 && h("p", { class: "muted" }, `${counted(rest, "other")} will follow these.`),
      all.length === 0 && problem({ message: "Every change has been merged." }, "ok"),
    );
  }

  /** @param {Conflict} conflict */
  async function describe(conflict) {
    const { id, name, path, kind, kept, at, mine, theirs } = conflict;
    const sides = SIDES.map((which) => {
      const label = h("strong", {}, TITLES[which], " ", kept === which && badge("in use", "ok"));
      const keep = button(`Keep ${which}`, () => resolve(conflict, which));
      return side([label, keep], textOf(conflict, which));
    });
    const areTexts = kind === "file" && typeof mine === "string" && typeof theirs === "string";
    const href = link(/\.(jsonl|ndjson)$/i.test(name) ? "logs" : "files", name);
    return h(
      "div",
      {
        class: "stack tight",
        role: "group",
        "aria-label": `${name} ${path ?? ""}`.trim(),
        "data-id": id,
      },
      h(
        "div",
        { class: "row spread" },
        h("span", { class: "mono" }, h("a", { href }, name), " ", path),
        h("span", { class: "muted small" }, ago(at)),
      ),
      h("div", { class: "sides" }, sides),
      areTexts &&
        h("details", {}, h("summary", {}, "From mine to theirs"), await textDiff(mine, theirs)),
    );
  }

  /** @type {(conflict: Conflict, keep: "mine" | "theirs") => Promise<void>} */
  async function resolve({ id, name }, keep) {
    try {
      await send("POST", "/remote/resolve", { json: { id, keep } });
      fill(failure);
      toast("ok", `Kept ${keep} in ${name}`);
    } catch (error) {
      fill(failure, problem(problemOf(error)));
    }
    // The next conflict's button must not take the place of the one that was just pressed.
    list.focus();
    await Promise.all([load(), refreshStatus()]);
  }

  await load();
  const reload = paced(load, 500, signal);
  on("status", () => standing() !== listedAt && reload(), signal);
  on("reset", reload, signal);
  return card("Conflicts", [failure, list]);
}

/** @type {(conflict: Conflict, which: "mine" | "theirs") => string | null} */
function textOf(conflict, which) {
  const value = /** @type {any} */ (conflict[which]);
  if (conflict.removed === which) return null;
  if (conflict.kind !== "file") return JSON.stringify(value, null, 2);
  return typeof value === "string"
    ? value
    : `${bytes(value?.bytes ?? 0)}, binary or too large to show`;
}
