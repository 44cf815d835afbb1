// The moments that the remote can restore, and bringing a file back from one.

import { ask, problemOf } from "../api.js";
import { counted, dated, literalGlob } from "../format.js";
import { live, on } from "../live.js";
import { paced } from "../pace.js";
import { restoreFiles } from "../pages/restore.js";
import { fill, h, redraw } from "../ui/dom.js";
import { button, card, empty, problem, table } from "../ui/parts.js";

const PAGE = 25;
const NAMES_SHOWN = 4;

/** @param {View} view */
export function pointsCard({ signal }) {
  const list = h("div", { class: "stack" }, h("p", { class: "muted" }, "Asking the remote…"));
  const failure = h("div", { role: "alert" });
  let limit = PAGE;
  /** The remote's standing when the list was read. */
  let listedAt = "";
  const standing = () =>
    JSON.stringify([live.status.remote?.point, live.status.remote?.failure?.at]);
  const reload = paced(load, 500, signal);
  const search = h("input", {
    type: "search",
    class: "mono",
    placeholder: "A file's name",
    "aria-label": "Points that changed this file",
    oninput: reload,
  });

  async function load() {
    listedAt = standing();
    const name = search.value.trim();
    try {
      /** @type {PointInfo[]} */
      const points = await ask("/remote/log", { query: { name, limit: limit + 1 }, signal });
      const rows = points.slice(0, limit).map(row);
      const more = () => {
        limit *= 4;
        reload();
      };
      fill(failure);
      redraw(
        list,
        rows.length
          ? table(["Point", "When", "From", "Changed", ""], rows)
          : empty("remote", name ? "No point changed a file of that name" : "No points yet"),
        points.length > limit && h("div", {}, button("Older points", more)),
      );
    } catch (error) {
      fill(list);
      redraw(failure, problem(problemOf(error)));
    }
  }

  /** @param {PointInfo} point */
  function row({ point, at, machine, changed }) {
    const number = point.split("-")[0];
    const rest = changed.length - NAMES_SHOWN;
    const restore = () => {
      const only = search.value.trim() || (changed.length === 1 ? changed[0] : "");
      return restoreFiles(`point ${number}`, "/remote/restore", { point, only: literalGlob(only) });
    };
    return [
      h("strong", { title: point }, number),
      h("span", { class: "whole" }, dated(at)),
      machine,
      h(
        "span",
        { class: "mono path" },
        changed.slice(0, NAMES_SHOWN).join(", "),
        changed.length === 0 && h("span", { class: "muted" }, "none of the app's files"),
        rest > 0 && h("span", { class: "muted" }, ` and ${counted(rest, "other")}`),
      ),
      h(
        "div",
        { class: "row end" },
        button("Restore a file…", restore, { "aria-label": `Restore a file from point ${number}` }),
      ),
    ];
  }

  // Each listing is a request to the remote, so an idle store makes none.
  on("status", () => standing() !== listedAt && reload(), signal);
  on("reset", reload, signal);
  reload();
  return card("Points", [failure, list], search);
}
