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
    (kind) => {
      for (const key of KEYS[phase.kind] ?? []) delete phase[key];
      const { name, description } = phase;
      draft.set(at, { ...newPhase(kind, [], around.agents), ...phase, name, description, kind });
      draft.reshape();
    },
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

/**
 * Whatever names the phase follows it to its new name.
 * @type {(draft: Draft, index: number, phases: Stored[]) => HTMLElement}
 */
function nameField(draft, index, phases) {
  let known = textOf(phases[index].name);
  /** @param {string} name */
  function read(name) {
    const isOthers = (/** @type {string} */ it) =>
      phases.some((other, at) => at !== index && other.name === it);
    // On the way to its new name it may pass through another phase's, whose users must stay.
    if (!name || isOthers(name)) return name;
    if (!isOthers(known)) {
      rename(draft.value, phases, known, name);
      for (const option of draft.body.querySelectorAll('[name="acceptance.phase"] option')) {
        if (option instanceof HTMLOptionElement && option.value === known)
          option.value = option.text = name;
      }
    }
    return (known = name);
  }
  return draft.text(`phases.${index}.name`, "Phase name", { mono: true, read });
}

/** @type {(pipeline: Stored, phases: Stored[], from: string, to: string) => void} */
function rename(pipeline, phases, from, to) {
  const old = `envelope:${from}`;
  const input = (/** @type {unknown} */ it) =>
    typeof it === "string" && `${it}.`.startsWith(`${old}.`)
      ? `envelope:${to}${it.slice(old.length)}`
      : it;
  if (pipeline.acceptance?.phase === from) pipeline.acceptance.phase = to;
  for (const phase of phases) {
    if (phase.feedbackTo === from) phase.feedbackTo = to;
    if (Array.isArray(phase.prompt?.inputs)) phase.prompt.inputs = phase.prompt.inputs.map(input);
    if (phase.command?.messageFrom) phase.command.messageFrom = input(phase.command.messageFrom);
  }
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
        draft.set(path, isOn ? [...now, make(name)] : now.filter((item) => nameOf(item) !== name));
        draft.reshape();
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
    (next) => {
      draft.set(path, structuredClone(COMMANDS[next]));
      draft.reshape();
    },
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
