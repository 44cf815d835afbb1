// Whose roster and pipelines are shown: the app's, or those that one project uses.

import { currentAddress, go, link } from "../address.js";
import { ask, route, send } from "../api.js";
import { hasKit, on, tell } from "../live.js";
import { paced } from "../pace.js";
import { fill, h, keepingFocus } from "../ui/dom.js";
import { field, picker } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/parts.js";

const CHOICE = "statekeep.scope";
const FLAGS = { agents: "ownRoster", pipelines: "ownPipelines" };

/**
 * A page keeps the scope that it opened with, so that a draft is saved where it was begun.
 * @typedef {{project?: Stored, query: {project?: string}}} Scope
 */

/**
 * The project in the address, else the last one that was chosen.
 * @type {(view: View) => Promise<Scope>}
 */
export async function scopeOf({ params, signal }) {
  const id = params.get("project") ?? sessionStorage.getItem(CHOICE);
  /** @type {Stored[]} */
  const projects = await ask("/projects", { signal });
  const project = projects.find((it) => it.id === id);
  sessionStorage.setItem(CHOICE, project?.id ?? "");
  tell("scope");
  return { project, query: { project: project?.id } };
}

export function scopePicker() {
  const element = h("div", { class: "scope-picker" });
  const draw = paced(async () => {
    if (!hasKit()) return;
    /** @type {Stored[]} */
    const projects = await ask("/projects");
    const chosen = projects.find((it) => it.id === sessionStorage.getItem(CHOICE))?.id ?? "";
    const choices = [["", "The whole app"], ...projects.map((it) => [it.id, it.name])];
    keepingFocus(element, () => fill(element, field("", "Scope", picker(choices, chosen, choose))));
  }, 50);

  /** @param {string} project */
  function choose(project) {
    const { page } = currentAddress();
    // These pages take it from the address, so that it changes only if their draft may be left.
    if (page === "roster" || page === "pipelines") go(link(page, "", { project }));
    else sessionStorage.setItem(CHOICE, project);
  }
  on("scope reset", draw);
  on("document", ({ name }) => name === "projects.json" && draw());
  draw();
  return element;
}

/**
 * Says which list is in force, and so whom a change reaches.
 * @type {(scope: Scope, kind: "agents" | "pipelines") => Promise<HTMLElement>}
 */
export async function scopeBar({ project, query }, kind) {
  const { own, path } = (await ask("/scope", { query }))[kind];
  const name = h("strong", {}, project?.name);
  const text = own
    ? [name, ` has its own ${kind}. Changes reach this project only.`]
    : project
      ? [name, ` uses the app's ${kind}. Changes reach every project that does.`]
      : [
          h("strong", {}, `The app's ${kind}`),
          ", used by every project without a list of its own.",
        ];
  const separate = async () => {
    await send("PATCH", route`/projects/${project?.id}`, { json: { [FLAGS[kind]]: true } });
    go();
  };
  return h(
    "div",
    { class: "scope-bar", role: "note", "aria-label": "Scope in effect", title: path },
    icon("projects"),
    h("span", { class: "grow" }, text),
    project && !own && button("Give it its own copy", separate),
  );
}
