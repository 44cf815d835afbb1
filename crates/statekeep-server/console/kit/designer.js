// The pipeline designer: the diagram, a form for one phase, the validation rail and the dry run.

import { ask } from "../api.js";
import { h, redraw } from "../ui/dom.js";
import { field, fields, listOf, picker, textOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { button, card, iconButton, problem } from "../ui/parts.js";
import { diagram, phaseOf } from "./diagram.js";
import { Draft } from "./draft.js";
import { DryRun } from "./dry-run.js";
import { newPhase, phaseForm } from "./phase.js";

const ACCEPTANCE = [
  ["all_phases_pass", "Every phase passes"],
  ["last_phase_pass", "The last phase passes"],
  ["envelope_status", "A phase reports success"],
  ["phase_flag", "A phase sets a flag"],
];

/** @type {(view: View, items: import("./items.js").Items, agents: Stored[]) => Promise<Child>} */
export async function designer(view, items, agents) {
  const { envelopes, gates } = await ask("/choices", { signal: view.signal });
  const commands = listOf(items.scope.project?.commands).map((command) => command.name);
  const subject = await items.subject({
    id: "",
    name: "",
    description: "",
    acceptance: { kind: "all_phases_pass" },
    phases: [newPhase("agent", [], agents)],
  });
  let chosen = 0;
  const canvas = h("div", { class: "canvas" });
  const rail = h("div", {
    class: "stack tight",
    role: "group",
    "aria-label": "Validation",
    "aria-live": "polite",
  });
  const dryRun = new DryRun(items.query, view.signal);
  /** @type {Draft} */
  const draft = new Draft(view, { ...subject, render, onChange: drawDiagram, onIssues });
  /** What is not an object cannot be edited as a phase, and the rail says so. */
  const phases = () =>
    listOf(draft.value.phases).map((phase) => (phase instanceof Object ? phase : {}));

  function drawDiagram() {
    const pipeline = { ...draft.value, phases: phases() };
    redraw(canvas, diagram(pipeline, { agents, issues: draft.issues, chosen, onChoose: choose }));
    dryRun.choose(phases()[chosen]?.name);
  }

  /** @param {number} index */
  function choose(index) {
    chosen = index;
    draft.reshape();
    canvas
      .querySelector('[aria-pressed="true"]')
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @type {(label: string, next: Stored[], index: number) => void} */
  function arrange(label, next, index) {
    chosen = Math.max(Math.min(index, next.length - 1), 0);
    draft.restructure(label, () => (draft.value.phases = next));
    choose(chosen);
  }

  function removePhase() {
    arrange("removal", phases().toSpliced(chosen, 1), chosen);
    // The button now stands for the next phase, which a second press would remove.
    /** @type {HTMLElement | null} */ (canvas.querySelector('[aria-pressed="true"]'))?.focus();
  }

  /** @param {Issue} issue */
  function reveal(issue) {
    choose(phaseOf(issue) ?? chosen);
    const controls = /** @type {HTMLElement[]} */ ([...draft.body.querySelectorAll("[name]")]);
    const place = issue.where.replace(/\[(\d+)\].*/, ".$1");
    controls.find((it) => `${it.getAttribute("name")}.`.startsWith(`${place}.`))?.focus();
  }

  /** @param {Issue[]} issues */
  function onIssues(issues) {
    const rows = issues.map((issue) => {
      const phase = phases()[phaseOf(issue) ?? -1];
      const place = phase
        ? issue.where.replace(/^phases(\.\d+|\[\d+\].*)/, () => phase.name || "unnamed")
        : issue.where;
      const label = [
        h("span", { class: issue.level }, icon(issue.level)),
        h("span", {}, h("code", {}, place), " ", issue.message),
      ];
      return button(label, () => reveal(issue), { class: "issue" });
    });
    redraw(rail, rows.length ? rows : problem({ message: "This pipeline is valid." }, "ok"));
    drawDiagram();
    return dryRun.show(issues.some((issue) => issue.level === "error") ? undefined : draft.value);
  }

  function render() {
    const all = phases();
    chosen = Math.max(Math.min(chosen, all.length - 1), 0);
    const move = (/** @type {number} */ to) =>
      arrange("move", all.toSpliced(chosen, 1).toSpliced(to, 0, all[chosen]), to);
    const phaseCard =
      all[chosen] &&
      card(
        `Phase ${chosen + 1} of ${all.length}`,
        phaseForm(draft, chosen, { phases: all, agents, envelopes, gates, commands }),
        iconButton("earlier", "Move earlier", () => move(chosen - 1), chosen === 0),
        iconButton("later", "Move later", () => move(chosen + 1), chosen === all.length - 1),
        iconButton("remove", "Remove the phase", removePhase, all.length === 1),
      );
    const about = card("Pipeline", pipelineForm(draft, view, all, items.scope.project));
    return view.name ? [phaseCard, about] : [about, phaseCard];
  }

  const adders = ["agent", "code", "engineer"].map((kind) => {
    const add = () =>
      arrange(
        "addition",
        phases().toSpliced(chosen + 1, 0, newPhase(kind, phases(), agents)),
        chosen + 1,
      );
    return button([icon("add"), kind], add, { "aria-label": `Add ${kind} phase` });
  });
  const [body, bar] = draft.open();
  return [
    items.top,
    h(
      "section",
      { class: "card" },
      h("header", {}, h("h2", {}, "Phases"), h("div", { class: "row" }, adders)),
      canvas,
    ),
    h(
      "div",
      { class: "columns" },
      body,
      h("div", { class: "stack" }, card("Validation", rail), dryRun.element),
    ),
    bar,
  ];
}

/** @type {(draft: Draft, view: View, phases: Stored[], project?: Stored) => Child} */
function pipelineForm(draft, view, phases, project) {
  const { text, select } = draft;
  const kind = draft.get("acceptance.kind");
  const needsPhase = (/** @type {string} */ kind) =>
    kind === "envelope_status" || kind === "phase_flag";
  const kinds = picker(ACCEPTANCE, kind ?? "", (next) => {
    draft.set("acceptance.kind", next);
    draft.set(
      "acceptance.phase",
      needsPhase(next) ? (draft.get("acceptance.phase") ?? phases.at(-1)?.name) : undefined,
    );
    draft.set("acceptance.flag", next === "phase_flag" ? "passed" : undefined);
    draft.reshape();
  });
  // Without a word of its own, a pipeline follows each project that runs it.
  const inherited = project && (project.isolation === false ? "its repository" : "a worktree");
  const isolation = picker(
    [
      ["", project ? `What ${project.name} says: ${inherited}` : "What each project says"],
      ["true", "A separate worktree"],
      ["false", "The repository itself"],
    ],
    textOf(draft.get("isolation")),
    (it) => draft.set("isolation", it ? it === "true" : undefined),
  );
  return [
    fields(
      text("name", "Name"),
      text("id", "Id", { mono: true, hint: view.name && "Another id saves a copy." }),
      text("description", "Description", { wide: true, rows: 2 }),
      field("acceptance", "Accepted when", kinds),
      needsPhase(kind) &&
        select(
          "acceptance.phase",
          "Deciding phase",
          phases.map((it) => it.name),
        ),
      kind === "phase_flag" && select("acceptance.flag", "Flag", ["passed", "approved"]),
      field("isolation", "Runs in", isolation, { wide: true }),
    ),
  ];
}
