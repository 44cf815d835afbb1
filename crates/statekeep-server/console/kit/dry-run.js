// The prompts that a draft would send. Nothing is run.

import { ask, problemOf } from "../api.js";
import { paced } from "../pace.js";
import { fill, h, redraw } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { card, problem } from "../ui/parts.js";

export class DryRun {
  #output = h("div", { class: "stack", role: "group", "aria-label": "Dry run" });
  #form = new Form({ request: "Add a dark theme" }, () => this.#renderSoon());
  /** @type {Stored | undefined} */
  #pipeline;
  /** @type {RenderedPhase[] | undefined} */
  #rendered;
  /** @type {string | undefined} */
  #phase;
  #renderSoon;

  /**
   * @param {{project?: string}} query
   * @param {AbortSignal} signal
   */
  constructor(query, signal) {
    this.#renderSoon = paced(() => this.#render(query, signal), 120, signal);
    this.element = card("Dry run", [this.#form.text("request", "Request"), this.#output]);
  }

  /** @param {Stored} [pipeline] None while it has an error */
  show(pipeline) {
    this.#pipeline = pipeline;
    this.#renderSoon();
  }

  /** @param {string} [phase] */
  choose(phase) {
    this.#phase = phase;
    if (this.#rendered) this.#draw(this.#rendered);
  }

  /** @type {(query: {project?: string}, signal: AbortSignal) => Promise<void>} */
  async #render(query, signal) {
    const json = { pipeline: this.#pipeline, request: this.#form.value.request };
    try {
      this.#rendered = json.pipeline && (await ask("/pipeline/dry-run", { query, json, signal }));
      if (this.#rendered) this.#draw(this.#rendered);
      else
        fill(
          this.#output,
          h("p", { class: "muted" }, "The prompts appear once there is no error."),
        );
    } catch (error) {
      this.#rendered = undefined;
      fill(this.#output, problem(problemOf(error)));
    }
  }

  /** @param {RenderedPhase[]} rendered */
  #draw(rendered) {
    const found = rendered.find((it) => it.phase === this.#phase);
    if (!found) {
      return redraw(
        this.#output,
        h("p", { class: "muted" }, "Only an agent phase has prompts. Choose one in the diagram."),
      );
    }
    /** @type {(label: string, text: string) => Child} */
    const prompt = (label, text) =>
      h(
        "div",
        { class: "field" },
        h("span", { class: "label" }, label),
        h("pre", { class: "prompt mono", tabIndex: 0 }, text),
      );
    redraw(
      this.#output,
      h(
        "p",
        { class: "muted" },
        h("code", {}, found.phase),
        " sends this to ",
        h("strong", {}, found.agent),
        ` on ${found.model}:`,
      ),
      prompt("User prompt", found.userPrompt),
      prompt("System prompt", found.systemPrompt),
    );
  }
}
