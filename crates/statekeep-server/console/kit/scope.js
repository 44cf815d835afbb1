// Whose roster and pipelines are shown: the app's, or those that one project uses.

import { currentAddress, go, link } from "../address.js";
import { ask, Refusal, route, send } from "../api.js";
import { hasKit, on, tell } from "../live.js";
import { paced } from "../pace.js";
import { h, redraw } from "../ui/dom.js";
import { picker } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/parts.js";
import { accepting, brokenBy, confirmChange } from "./breakage.js";

const CHOICE = "statekeep.scope";
const FLAGS = { agents: "ownRoster", pipelines: "ownPipelines" };

/**
 * A page keeps the scope that it opened with, so that a draft is saved where it was begun.
 * @typedef {{project?: Stored, query: {project?: string}, params: Record<string, string>}} Scope
 */

/** How an address names a scope. @type {(project?: string) => Record<string, string>} */
const paramsOf = (project) => (project ? { project } : { scope: "app" });

/**
 * The scope in the address. A list's address that has none gets the one that was chosen last, and
 * an item's gets the app's, so that a link means the same in every window.
 * @type {(view: View) => Promise<Scope>}
 */
export async function scopeOf(view) {
  const { name, params, signal } = view;
  const isOpen = !name && !params.has("scope") && !params.has("project");
  const id = isOpen ? sessionStorage.getItem(CHOICE) : params.get("project");
  /** @type {Stored[]} */
  const projects = await ask("/projects", { signal });
  const project = projects.find((it) => it.id === id);
  if (id && !project && !isOpen) {
    const hint = "It may have been removed. Choose another scope.";
    throw new Refusal(404, { message: `there is no project with the id ${id}`, hint });
  }
  sessionStorage.setItem(CHOICE, project?.id ?? "");
  view.restate({ ...Object.fromEntries(params), ...paramsOf(project?.id) });
  tell("scope");
  return { project, query: { project: project?.id }, params: paramsOf(project?.id) };
}

export function scopePicker() {
  const slot = h("div");
  const label = h("label", { for: "scope" }, "Scope");
  const draw = paced(async () => {
    if (!hasKit()) return;
    /** @type {Stored[]} */
    const projects = await ask("/projects");
    const chosen = projects.find((it) => it.id === sessionStorage.getItem(CHOICE))?.id ?? "";
    const choices = [["", "The whole app"], ...projects.map((it) => [it.id, it.name])];
    const select = picker(choices, chosen, choose);
    select.id = select.name = "scope";
    redraw(slot, select);
    // After a choice that was taken back, the markup is the same and the value is not.
    /** @type {HTMLSelectElement} */ (slot.firstChild).value = chosen;
  }, 50);

  /** @param {string} project */
  function choose(project) {
    const { page } = currentAddress();
    // These pages take it from the address, so that it changes only if their draft may be left.
    if (page === "roster" || page === "pipelines") go(link(page, "", paramsOf(project)));
    else sessionStorage.setItem(CHOICE, project);
  }
  on("scope reset", draw);
  on("document", ({ name }) => name === "projects.json" && draw());
  draw();
  return h("div", { class: "scope-picker field" }, label, slot);
}

/**
 * Which list is in force: `own` or `app`, as a write names it.
 * @type {(scope: Scope, kind: keyof FLAGS, signal?: AbortSignal) => Promise<{list: string, path: string}>}
 */
export async function listInForce({ query }, kind, signal) {
  const { own, path } = (await ask("/scope", { query, signal }))[kind];
  return { list: own ? "own" : "app", path };
}

/**
 * Says which list is in force, and so whom a change reaches.
 * @type {(scope: Scope, kind: keyof FLAGS, inForce: {list: string, path: string}) => HTMLElement}
 */
export function scopeBar({ project }, kind, { list, path }) {
  const name = h("strong", {}, project?.name);
  const text =
    list === "own"
      ? [name, ` has its own ${kind}. Changes reach this project only.`]
      : project
        ? [name, ` uses the app's ${kind}. Changes reach every project that does.`]
        : [
            h("strong", {}, `The app's ${kind}`),
            ", used by every project without a list of its own.",
          ];

  async function separate() {
    const json = { [FLAGS[kind]]: true };
    const change = { method: "PATCH", path: route`/projects/${project?.id}`, json };
    if ((await brokenBy(change)).length === 0) {
      await send(change.method, change.path, accepting(change, []));
    } else {
      const body = h("p", {}, "It had a list of its own before, and that one comes back.");
      const title = `Give ${project?.name} its own ${kind}?`;
      await confirmChange({ title, body, verb: "Use that list" }, change);
    }
    tell("document", { name: "projects.json" });
  }
  return h(
    "div",
    { class: "scope-bar", role: "note", "aria-label": "Scope in effect", title: path },
    icon("projects"),
    h("span", { class: "grow" }, text),
    project && list !== "own" && button("Give it its own copy", separate),
  );
}
