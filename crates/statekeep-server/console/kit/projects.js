// The repositories that pipelines run in.

import { go, link } from "../address.js";
import { ask, exchange, expecting, hasStatus, Refusal, route, send } from "../api.js";
import { textDiff } from "../editing/conflict.js";
import { counted } from "../format.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { ARGV, fields, Form, LINES, listOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { badge, button, card, empty, heading } from "../ui/parts.js";
import { accepting, brokenBy, brokenList, confirmChange } from "./breakage.js";
import { Draft } from "./draft.js";
import { rows } from "./rows.js";
import { issuesOf } from "./settings.js";

/** @param {View} view */
export async function projects(view) {
  if (view.name) return editor(view);
  const list = h("div");
  async function load() {
    /** @type {Stored[]} */
    const all = await ask("/projects", { signal: view.signal });
    const help =
      "A project is a git repository on the server's machine, with the commands that test it.";
    redraw(
      list,
      all.length
        ? h("div", { class: "gallery" }, all.map(describe))
        : h("div", { class: "card" }, empty("projects", "No projects yet", help)),
    );
  }
  await load();
  on("document reset", paced(load, 1000, view.signal), view.signal);
  const addButton = button([icon("add"), "Add a project…"], add, { class: "primary" });
  return [heading("Projects", "The repositories that pipelines run in.", addButton), list];
}

/** @param {Stored} project */
const describe = ({ id, name, path, baseRef, commands, ownRoster, ownPipelines }) =>
  h(
    "a",
    { class: "card item", href: link("projects", id) },
    h("h2", {}, name),
    h("p", { class: "muted mono small grow" }, path),
    h(
      "div",
      { class: "row" },
      badge(baseRef),
      badge(counted(listOf(commands).length, "command")),
      ownRoster && badge("own roster", "accent"),
      ownPipelines && badge("own pipelines", "accent"),
    ),
  );

function add() {
  const form = new Form({});
  return confirm({
    title: "Add a project",
    verb: "Add",
    body: [
      form.text("path", "Path of the repository", {
        mono: true,
        optional: true,
        hint: "On the server's machine. Nothing in it is changed.",
      }),
      form.toggle("isImport", "Import its settings", "From its .foundry/project.json."),
    ],
    isReady: () => Boolean(form.value.path),
    act: async () => {
      const { isImport, ...json } = form.value;
      const id = isImport
        ? await importProject(json)
        : (await send("POST", "/projects", { json })).id;
      return Boolean(id) && go(link("projects", id));
    },
  });
}

/**
 * Gives the project's id, unless the user would not have its settings overwritten.
 * @type {(json: Stored) => Promise<string | false>}
 */
async function importProject(json) {
  const path = "/project/import";
  const after = await ask(path, { json, query: { dry_run: true } });
  const before = await exchange("GET", route`/projects/${after.id}`).catch((error) => {
    if (!hasStatus(error, 404)) throw error;
  });
  const headers = expecting(before?.revision ?? null);
  if (!before) return (await send("POST", path, { json, headers })).id;
  const [from, to] = [before.value, after].map((it) => JSON.stringify(it, null, 2));
  const question = {
    title: `Overwrite the settings of ${before.value.name}?`,
    body: [
      h("p", {}, "This repository is a project already. The import changes it like this:"),
      await textDiff(from, to),
    ],
    verb: "Overwrite",
    isDangerous: true,
  };
  return (await confirmChange(question, { method: "POST", path, json, headers })) && after.id;
}

/** @type {import("./draft.js").Subject["save"]} */
async function save(json, { revision }) {
  const change = { method: "PUT", path: "/projects", json, headers: expecting(revision) };
  const broken = await brokenBy(change);
  const question = {
    title: `Save ${json.name}?`,
    body: brokenList(broken),
    verb: "Save anyway",
    isDangerous: true,
  };
  if (broken.length > 0 && !(await confirm(question))) {
    throw new Refusal(422, { message: `it would break the pipeline ${broken[0].where}` });
  }
  return exchange(change.method, change.path, accepting(change, broken));
}

/** @param {View} view */
async function editor(view) {
  const path = route`/projects/${view.name}`;
  const top = h("div");
  /** @type {import("./draft.js").Loaded} */
  let seen = await exchange("GET", path, { signal: view.signal });

  async function load() {
    seen = await exchange("GET", path, { signal: view.signal }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
      return { ...seen, revision: null };
    });
    drawTop();
    return seen;
  }

  function remove() {
    const headers = expecting(seen.revision);
    return confirm({
      title: `Remove ${seen.value.name}?`,
      body: h("p", {}, "The repository stays as it is."),
      verb: "Remove",
      isDangerous: true,
      act: async () => {
        await send("DELETE", path, { headers });
        view.isDirty = () => false;
        go(link("projects"));
      },
    });
  }

  function drawTop() {
    const { id, name, path } = seen.value;
    const lists = ["roster", "pipelines"].map((page) =>
      h("a", { class: "button", href: link(page, "", { project: id }) }, `Its ${page}`),
    );
    const back = h("a", { class: "back", href: link("projects") }, icon("earlier"), "Projects");
    const actions = seen.revision && [lists, button("Remove…", remove, { class: "danger" })];
    redraw(top, back, heading(name, h("code", {}, path), actions));
  }

  const draft = new Draft(view, {
    key: path,
    stored: seen,
    load,
    validate: async (project) =>
      (await issuesOf("projects", [project])).map((it) => ({
        ...it,
        message: it.message.replace(/ \(in the item .*\)$/, ""),
      })),
    save: async (value, base) => (seen = await save(value, base)),
    render: form,
  });
  drawTop();
  return [top, draft.open()];
}

/** @param {Draft} draft */
function form(draft) {
  const { text, select, toggle } = draft;
  const copies = "It starts as a copy of the app's, and is kept if you turn this off.";
  return [
    card("Repository", [
      fields(
        text("name", "Name"),
        text("baseRef", "Base branch", { mono: true }),
        select("mergePolicy", "Merge a finished run", [
          ["auto", "Automatically"],
          ["ask", "After asking"],
          ["never", "Never"],
        ]),
      ),
      toggle("isolation", "Run in a separate worktree"),
    ]),
    card("Commands", [
      h(
        "p",
        { class: "muted" },
        "Code phases refer to these by name. The console never runs them.",
      ),
      rows(draft, "commands", "command", { name: "", argv: [] }, (at) => [
        text(`${at}.name`, "Command name", { mono: true, placeholder: "test" }),
        text(`${at}.argv`, "Program and arguments", {
          ...ARGV,
          wide: true,
          placeholder: "cargo test",
        }),
      ]),
    ]),
    card(
      "Limits",
      fields(
        text("protectedPaths", "Protected paths", {
          ...LINES,
          hint: "One to a line. No agent may write these.",
        }),
        text("allowedCommands", "Allowed commands", { ...LINES, hint: "One to a line." }),
      ),
    ),
    card(
      "Scope",
      fields(
        toggle("ownRoster", "Has its own roster", copies),
        toggle("ownPipelines", "Has its own pipelines", copies),
      ),
    ),
  ];
}
