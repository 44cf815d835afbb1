// The pipelines, each with a sketch of its phases.

import { ask } from "../api.js";
import { h } from "../ui/dom.js";
import { listOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { badge } from "../ui/parts.js";
import { designer } from "./designer.js";
import { phaseTint } from "./diagram.js";
import { Items } from "./items.js";
import { scopeOf } from "./scope.js";

/** @param {View} view */
export async function pipelines(view) {
  const scope = await scopeOf(view);
  const items = new Items("pipelines", view, scope);
  /** @type {Stored[]} */
  const agents = await ask("/agents", { query: scope.query, signal: view.signal });
  if (view.name || view.params.has("new")) return designer(view, items, agents);

  /** @param {Stored} phase */
  const chip = (phase) =>
    h("span", { class: "chip", style: phaseTint(phase, agents) }, icon(phase?.kind), phase?.name);
  return items.gallery("How a request becomes a change, phase by phase.", (pipeline) => [
    h("div", { class: "row spread" }, h("h2", {}, pipeline.name), badge(pipeline.id)),
    h("p", { class: "muted grow" }, pipeline.description),
    h("div", { class: "row chips" }, listOf(pipeline.phases).map(chip)),
  ]);
}
