// Each key against each layer: which value won, and why the others did not.

import { go } from "../address.js";
import { ask, route } from "../api.js";
import { counted } from "../format.js";
import { commandLine } from "../live.js";
import { paced } from "../pace.js";
import { fill, h } from "../ui/dom.js";
import {
  badge,
  button,
  card,
  command,
  empty,
  heading,
  problem,
  prose,
  table,
} from "../ui/parts.js";

const TONES = { used: "ok", shadowed: "", blank: "", blocked: "error" };
const MOST_SHOWN = 300;

/** @param {View} view */
export async function environment({ signal }) {
  /** @type {EnvOverview} */
  const { layers, files, keys, warnings, missing } = await ask("/env/explain", { signal });
  const matrix = h("div");
  const search = h("input", {
    type: "search",
    placeholder: "Find a key",
    "aria-label": "Find a key",
    oninput: paced(draw, 100, signal),
  });

  async function draw() {
    const wanted = search.value.trim();
    const shown = keys.filter(({ key }) => key.toLowerCase().includes(wanted.toLowerCase()));
    // A key that only the process has is in no list, and can be asked for by its whole name.
    if (/^\w+$/.test(wanted) && !shown.some(({ key }) => key === wanted)) {
      const other = await ask(route`/env/explain/${wanted}`, { signal });
      if (other.candidates.length) shown.unshift(other);
    }
    const rows = shown
      .slice(0, MOST_SHOWN)
      .map(({ key, candidates }) => [
        h("strong", { class: "mono" }, key),
        ...layers.map((layer) => cell(candidates.filter((it) => it.layer === layer))),
      ]);
    const rest = shown.length - rows.length;
    const none = wanted
      ? empty("search", "No key has that name")
      : empty(
          "environment",
          "No file sets a key yet",
          "This asks for the value, and keeps it in the app's own file:",
          command(commandLine("env set API_TOKEN")),
        );
    fill(
      matrix,
      rows.length ? table(["Key", ...layers], rows) : none,
      rest > 0 && h("p", { class: "muted" }, `${counted(rest, "other key")}: type to narrow`),
    );
  }
  await draw();

  const layerRows = layers.map((layer, rank) => {
    const file = files.find((it) => it.layer === layer);
    const source = file
      ? h("span", { class: "mono small" }, file.path)
      : "The server's own variables";
    const notes = [
      file && !file.exists && badge("no file"),
      file?.exists && file.guarded && badge("guarded", "warning"),
    ];
    return [
      h("strong", { class: "whole" }, `${rank + 1}. ${layer}`),
      source,
      h("div", { class: "row end" }, notes),
    ];
  });
  const problems = [
    ...missing.map((it) => problem(it)),
    ...warnings.map((it) => problem(it, "warning")),
  ];
  const subtitle = prose("The highest layer with a value wins. Values never leave the server.");
  return [
    heading(
      "Environment",
      subtitle,
      button("Read again", () => go()),
    ),
    problems.length > 0 && card("Needs attention", problems.slice(0, 30)),
    card("Keys", matrix, search),
    card("Layers, highest first", table(["Layer", "Source", ""], layerRows)),
  ];
}

/** @param {Candidate[]} candidates */
function cell(candidates) {
  if (candidates.length === 0)
    return h("span", { class: "muted unset", title: "Not set here" }, "–");
  return candidates.map(({ status, value, reason, line, alias }) => {
    const why = [line && `line ${line}`, alias && `as ${alias}`, reason]
      .filter(Boolean)
      .join(" · ");
    return h(
      "div",
      { class: "candidate" },
      h(
        "span",
        { class: "whole" },
        badge(status, TONES[status]),
        " ",
        h("span", { class: "muted" }, value ? "••••••" : "empty"),
      ),
      h("div", { class: "muted small" }, why),
    );
  });
}
