// The form for one phase.

import { h } from "../ui/dom.js";
import { ARGV, checkbox, field, fields, listOf, NUMBER, picker, textOf } from "../ui/form.js";

const COUNT = { ...NUMBER, optional: true };
/** The keys that only one kind of phase has a use for. @type {Record<string, string[]>} */
const KEYS = {
  agent: ["agent", "envelope", "prompt", "gates", "retries"],
  code: ["command"],
  engineer: ["question"],
};
/** @type {Record<string, Stored>} */
const COMMANDS = { ref: { ref: "test" }, builtin: { builtin: "git_commit" }, argv: { argv: [] } };

/**
 * @typedef {import("./draft.js").Draft} Draft
 * @typedef {{phases: Stored[], agents: Stored[], envelopes: string[], gates: string[], commands: string[]}} Around
 */

/** @type {(kind: string, phases: Stored[], agents: Stored[]) => Stored} */
export function newPhase(kind, phases, agents) {
  const stem = { agent: "work", code: "check", engineer: "ask" }[kind];
  let name = stem;
  for (let n = 2; phases.some((phase) => phase.name === name); n++) name = `${stem}_${n}`;
  const own = {
    agent: { agent: agents[0]?.name, prompt: { template: "user", inputs: ["request"] } },
    code: { command: { ...COMMANDS.ref } },
  }[kind];
  return { name, kind, description: "", ...own };
}

/** @type {(draft: Draft, index: number, around: Around) => Child} */
export function phaseForm(draft, index, around) {
  const { text, select, toggle } = draft;
  const [at, phase] = [`phases.${index}`, around.phases[index]];
  const earlier = around.phases.slice(0, index);
  const kinds = picker(
    [
      ["agent", "An agent"],
      ["code", "A command"],
      ["engineer", "A question for you"],
    ],
    phase.kind ?? "",
    (kind) =>
      draft.restructure("change", () => {
        for (const key of KEYS[phase.kind] ?? []) delete phase[key];
        const { name, description } = phase;
        draft.set(at, { ...newPhase(kind, [], around.agents), ...phase, name, description, kind });
      }),
  );
  const targets = earlier.filter((it) => it.kind === "agent").map((it) => it.name);
  return [
    fields(
      nameField(draft, index, around.phases),
      field(`${at}.kind`, "Done by", kinds),
      text(`${at}.description`, "What it does", { wide: true, rows: 2 }),
    ),
    phase.kind === "agent" && agentFields(draft, at, earlier, around),
    phase.kind === "code" && commandFields(draft, at, earlier, around),
    phase.kind === "engineer" && text(`${at}.question`, "Question", { rows: 2, optional: true }),
    fields(
      select(`${at}.feedbackTo`, "On failure, go back to", [["", "Nowhere"], ...targets]),
      text(`${at}.feedbackRetries`, "Times to go back", { ...COUNT, placeholder: "0 to 5" }),
      phase.kind === "agent" &&
        text(`${at}.retries`, "Retries", { ...COUNT, placeholder: "0 to 5" }),
      text(`${at}.timeoutMs`, "Timeout (ms)", { ...COUNT, placeholder: "none" }),
    ),
    toggle(`${at}.optional`, "Optional", "The run goes on if this phase fails."),
  ];
}

/** The name by which others still refer to a phase whose own is not usable. @type {WeakMap<Stored, string>} */
const knownAs = new WeakMap();

/**
 * Whatever names the phase follows it to its new name. While that is blank, malformed or another
 * phase's, they have the name from before the typing began, and never one that was passed on the way.
 * @type {(draft: Draft, index: number, phases: Stored[]) => HTMLElement}
 */
function nameField(draft, index, phases) {
  const phase = phases[index];
  const isOthers = (/** @type {string} */ name) =>
    phases.some((other) => other !== phase && (knownAs.get(other) ?? other.name) === name);
  /** @type {{original: string, references: ((name: string) => void)[]} | undefined} */
  let renaming;

  /** @param {string} name */
  function read(name) {
    if (!renaming) {
      const original = knownAs.get(phase) ?? textOf(phase.name);
      renaming = {
        original,
        references: isOthers(original) ? [] : referencesTo(original, draft, phases),
      };
    }
    const isUsable = /^[a-z][a-z0-9_]*$/.test(name) && !isOthers(name);
    const known = isUsable ? name : renaming.original;
    knownAs.set(phase, known);
    for (const rename of renaming.references) rename(known);
    return name;
  }
  const element = draft.text(`phases.${index}.name`, "Phase name", { mono: true, read });
  element.addEventListener("focusout", () => (renaming = undefined));
  return element;
}

/**
 * A function for each place that names a phase, which writes another name there.
 * @type {(name: string, draft: Draft, phases: Stored[]) => ((name: string) => void)[]}
 */
function referencesTo(name, draft, phases) {
  /** @type {(owner: any, key: string | number, prefix?: string) => ((name: string) => void)[]} */
  function at(owner, key, prefix = "") {
    const text = owner?.[key];
    const isReference = typeof text === "string" && `${text}.`.startsWith(`${prefix}${name}.`);
    const field = isReference && text.slice(prefix.length + name.length);
    return isReference ? [(next) => void (owner[key] = `${prefix}${next}${field}`)] : [];
  }
  const options = [...draft.body.querySelectorAll('[name="acceptance.phase"] option')];
  return [
    ...at(draft.value.acceptance, "phase"),
    ...options.flatMap((option) => [...at(option, "value"), ...at(option, "text")]),
    ...phases.flatMap((phase) => [
      ...at(phase, "feedbackTo"),
      ...at(phase.command, "messageFrom", "envelope:"),
      ...listOf(phase.prompt?.inputs).flatMap((_, index) =>
        at(phase.prompt.inputs, index, "envelope:"),
      ),
    ]),
  ];
}

/** @type {(draft: Draft, at: string, earlier: Stored[], around: Around) => Child} */
function agentFields(draft, at, earlier, { agents, envelopes, gates }) {
  const reports = earlier.map((phase) => `envelope:${phase.name}`);
  const commandGate = listOf(draft.get(`${at}.gates`)).findIndex(
    (it) => it?.gate === "command_passes",
  );
  const asGate = (/** @type {string} */ gate) =>
    gate === "command_passes" ? { gate, config: { argv: [] } } : gate;
  return [
    fields(
      draft.select(
        `${at}.agent`,
        "Agent",
        agents.map((agent) => agent.name),
      ),
      draft.select(`${at}.envelope`, "Envelope", [["", "The agent's own"], ...envelopes]),
    ),
    choices(draft, `${at}.prompt.inputs`, "Inputs", [
      "request",
      ...reports,
      "feedback",
      "handoff_files",
    ]),
    choices(draft, `${at}.gates`, "Gates", gates, asGate),
    commandGate >= 0 &&
      draft.text(`${at}.gates.${commandGate}.config.argv`, "Command that must pass", ARGV),
  ];
}

/**
 * Checkboxes for a list. What is stored and not offered is shown too.
 * @type {(draft: Draft, path: string, label: string, offered: string[], make?: (name: string) => unknown) => HTMLElement}
 */
function choices(draft, path, label, offered, make = (/** @type {string} */ name) => name) {
  const list = listOf(draft.get(path));
  const nameOf = (/** @type {any} */ item) => textOf(item?.gate ?? item);
  const boxes = [...new Set([...offered, ...list.map(nameOf)])].map((name) =>
    checkbox(
      h("span", { class: "mono" }, name),
      list.some((item) => nameOf(item) === name),
      (isOn) => {
        const now = listOf(draft.get(path));
        const next = isOn ? [...now, make(name)] : now.filter((item) => nameOf(item) !== name);
        draft.restructure("change", () => draft.set(path, next));
      },
    ),
  );
  return h(
    "fieldset",
    { "data-where": path },
    h("legend", {}, label),
    h("div", { class: "checks" }, boxes),
    h("div", { class: "issues" }),
  );
}

/** @type {(draft: Draft, at: string, earlier: Stored[], around: Around) => Child} */
function commandFields(draft, at, earlier, { commands }) {
  const path = `${at}.command`;
  const form = Object.keys(COMMANDS).find((key) => draft.get(`${path}.${key}`) !== undefined) ?? "";
  const forms = picker(
    [
      ["ref", "A command of the project"],
      ["builtin", "A built-in"],
      ["argv", "A program"],
    ],
    form,
    (next) => draft.restructure("change", () => draft.set(path, structuredClone(COMMANDS[next]))),
  );
  const messages = earlier
    .filter((it) => it.kind === "agent")
    .flatMap(({ name }) => ["commit_message", "summary"].map((it) => `envelope:${name}.${it}`));
  return fields(
    field(path, "Runs", forms),
    form === "ref" &&
      draft.text(`${path}.ref`, "Command name", { mono: true, suggestions: commands }),
    form === "argv" && draft.text(`${path}.argv`, "Program and arguments", ARGV),
    form === "builtin" && [
      draft.select(`${path}.builtin`, "Built-in", ["git_commit", "git_status", "noop"]),
      draft.text(`${path}.messageFrom`, "Commit message from", {
        mono: true,
        wide: true,
        optional: true,
        suggestions: messages,
      }),
    ],
  );
}
