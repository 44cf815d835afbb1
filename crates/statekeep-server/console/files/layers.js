// Which layer gives each value of a document, and why the others do not.

import { link } from "../address.js";
import { ask, problemOf, route } from "../api.js";
import { counted } from "../format.js";
import { on } from "../live.js";
import { every, paced } from "../pace.js";
import { h, redraw } from "../ui/dom.js";
import { highlight } from "../ui/json.js";
import { badge, empty, problem, table } from "../ui/parts.js";

const TONES = { used: "ok", shadowed: "", blank: "", blocked: "error" };
const MOST_CHARACTERS = 200;

/** @type {(view: View, file: OpenFile) => Promise<Child>} */
export async function layers({ signal }, { name }) {
  const [values, files] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const reload = paced(load, 200, signal);
  const search = h("input", {
    type: "search",
    placeholder: "Find a setting",
    "aria-label": "Find a setting",
    oninput: reload,
  });

  async function load() {
    try {
      const text = search.value.trim().replaceAll(".", "/");
      draw(await ask(route`/doc/origins/${name}`, { query: { text }, signal }));
    } catch (error) {
      redraw(values, problem(problemOf(error)));
    }
  }

  /** @param {{files: LayerFile[], values: {pointer: string, candidates: LayerValue[]}[], others: number}} found */
  function draw(found) {
    const rows = found.values.map(({ pointer, candidates }) => {
      const among = (/** @type {boolean} */ isUsed) => {
        const some = candidates.filter((it) => (it.status === "used") === isUsed);
        return some.length ? some.map(candidate) : h("span", { class: "muted unset" }, "–");
      };
      return [h("strong", { class: "mono" }, pointer || "The whole"), among(true), among(false)];
    });
    redraw(
      values,
      rows.length
        ? table(["Setting", "In force", "Passed over"], rows)
        : empty("search", "No setting matches"),
      found.others > 0 &&
        h("p", { class: "muted" }, `${counted(found.others, "other")}: type to narrow`),
    );
    redraw(
      files,
      found.files.length > 1 &&
        table(["Layer, highest first", "File", ""], found.files.map(layerRow)),
    );
  }

  /** @param {LayerFile} file */
  function layerRow({ layer, path, exists, guarded }) {
    const edit = { href: link("files", name, { layer }), "aria-label": `Edit the ${layer} layer` };
    return [
      h("strong", {}, layer),
      h("span", { class: "mono small path" }, path),
      h(
        "div",
        { class: "row end" },
        !exists && badge("no file"),
        guarded && badge("guarded", "warning"),
        h("a", edit, "Edit"),
      ),
    ];
  }

  on("document reset", (change) => (change.name ?? name) === name && reload(), signal);
  // No event tells of a layer outside the store.
  every(5000, reload, signal);
  await load();
  return h("div", { class: "card-body" }, search, values, files);
}

/** @param {LayerValue} candidate */
function candidate({ layer, status, value, line }) {
  const text = JSON.stringify(value);
  const shown = [highlight(text.slice(0, MOST_CHARACTERS)), text.length > MOST_CHARACTERS && "…"];
  const why = [status !== "used" && status, line && `line ${line}`].filter(Boolean).join(" · ");
  return h(
    "div",
    { class: "candidate" },
    h("div", { class: "mono path" }, shown),
    h("div", { class: "muted small" }, badge(layer, TONES[status]), " ", why),
  );
}
