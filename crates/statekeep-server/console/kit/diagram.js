// A pipeline's phases from left to right, with its feedback edges beneath them.

import { counted } from "../format.js";
import { h } from "../ui/dom.js";
import { ARGV, listOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { tint } from "./items.js";

/** @type {(phase: Stored, agents: Stored[]) => object} */
export function phaseTint(phase, agents) {
  if (phase?.kind === "engineer") return tint("#d98e04");
  return tint(phase?.kind === "agent" && agents.find((it) => it.name === phase.agent)?.color);
}

/**
 * The index of the phase that an issue is about, in either notation.
 * @param {Issue} issue
 */
export function phaseOf({ where }) {
  const index = /^phases[.[](\d+)/.exec(where)?.[1];
  return index === undefined ? undefined : +index;
}

/** @param {Stored} phase */
function doer({ kind, agent, command }) {
  if (kind === "agent") return agent;
  if (kind === "engineer") return "you";
  return command?.ref ?? command?.builtin ?? ARGV.show(command?.argv);
}

/**
 * @param {Stored} pipeline
 * @param {{agents: Stored[], issues: Issue[], chosen: number, onChoose: (index: number) => void}} around
 */
export function diagram(pipeline, { agents, issues, chosen, onChoose }) {
  const phases = listOf(pipeline.phases);
  const { kind, phase: decisive } = pipeline.acceptance ?? {};
  const nodes = phases.map((phase, at) => {
    const level = ["error", "warning"].find((level) =>
      issues.some((it) => it.level === level && phaseOf(it) === at),
    );
    const decides =
      kind === "last_phase_pass"
        ? at === phases.length - 1
        : kind !== "all_phases_pass" && decisive === phase.name;
    const gates = listOf(phase.gates).length;
    const notes = [gates > 0 && counted(gates, "gate"), phase.optional && "optional"].filter(
      Boolean,
    );
    const node = h(
      "button",
      {
        class: "phase",
        style: phaseTint(phase, agents),
        title: phase.description,
        "data-key": at,
        "aria-pressed": String(at === chosen),
        onclick: () => onChoose(at),
      },
      h("span", { class: "unseen" }, `Phase ${at + 1}${level ? ", with a problem" : ""}:`),
      h(
        "span",
        { class: "doer" },
        icon(phase.kind),
        h("span", { class: "clip" }, doer(phase) || phase.kind),
      ),
      h("strong", { class: "clip" }, phase.name || "unnamed"),
      h(
        "span",
        { class: "notes" },
        h("span", { class: "clip grow" }, notes.join(" · ")),
        decides && h("span", { title: "Decides acceptance" }, icon("flag")),
      ),
      level && h("span", { class: `mark ${level}` }, icon(level)),
    );
    return h("div", { class: "slot" }, node);
  });

  const edges = phases
    .map((phase, from) => ({
      phase,
      from,
      to: phases.findIndex((it) => it.name === phase.feedbackTo),
    }))
    .filter(({ from, to }) => to >= 0 && to < from)
    .sort((a, b) => a.from - a.to - (b.from - b.to))
    .map(({ phase, from, to }, depth) => {
      const style = {
        "grid-column": `${to + 1} / ${from + 2}`,
        "--span": from - to + 1,
        "--depth": depth,
      };
      const label = `feedback${phase.feedbackRetries ? ` ×${phase.feedbackRetries}` : ""}`;
      const name = `Feedback from ${phase.name} to ${phase.feedbackTo}`;
      return h(
        "div",
        { class: "edge", role: "img", "aria-label": name, style },
        h("span", {}, label),
      );
    });
  return h("div", { class: "flow", style: { "--phases": phases.length || 1 } }, nodes, edges);
}
