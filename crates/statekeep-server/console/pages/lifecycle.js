// Hold, resume, archive and purge.

import { send } from "../api.js";
import { counted } from "../format.js";
import { live, refreshStatus } from "../live.js";
import { confirm, inform } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { button, nameList } from "../ui/parts.js";

const STEPS = {
  Hold: "Every write is refused, in every process, until you resume. Reading goes on.",
  Archive: "The store becomes read-only for good. There is no way back, not even by a restore.",
  Purge:
    "Its documents and logs are removed, with their history. Secret files, other programs' files, " +
    "backups and the remote stay. This cannot be undone.",
};

export async function resume() {
  await send("POST", "/resume");
  await refreshStatus();
}

/** @param {keyof STEPS} verb */
function take(verb) {
  const { id } = live.status;
  const isFinal = verb !== "Hold";
  const form = new Form({});
  const hint = h("code", { class: "selects" }, id);
  return confirm({
    title: `${verb} this store?`,
    verb,
    isDangerous: isFinal,
    body: [
      h("p", {}, STEPS[verb]),
      isFinal &&
        form.text("confirm", "Type the store's id", { mono: true, hint, read: (it) => it.trim() }),
      form.text("reason", "Reason", {
        optional: true,
        hint: "Optional. It goes in the audit log.",
      }),
    ],
    isReady: () => !isFinal || form.value.confirm === id,
    act: async () => {
      const { left = [] } = await send("POST", `/${verb.toLowerCase()}`, { json: form.value });
      await refreshStatus();
      if (left.length) {
        const title = `The purge left ${counted(left.length, "file")}`;
        await inform(title, nameList("They are secret, or statekeep did not write them", left));
      }
    },
  });
}

/** The steps that the store's state allows. */
export function lifecycleButtons() {
  /** @type {Record<Status["state"], (keyof STEPS)[]>} */
  const allowed = {
    active: ["Hold", "Archive"],
    held: ["Archive", "Purge"],
    archived: ["Purge"],
    purged: [],
  };
  return allowed[live.status.state].map((verb) =>
    button(`${verb}…`, () => take(verb), { class: verb !== "Hold" && "danger" }),
  );
}
