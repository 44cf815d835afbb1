// What the roster and the pipelines have in common: a list in a scope, and its items' actions.

import { go, link } from "../address.js";
import { ask, Refusal, route, send } from "../api.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { badge, button, empty, heading } from "../ui/parts.js";
import { scopeBar } from "./scope.js";

export const EFFORTS = ["off", "low", "medium", "high", "xhigh", "max"];

/** @type {Record<"agents" | "pipelines", {page: string, title: string, noun: string, key: string}>} */
const KINDS = {
  agents: { page: "roster", title: "Roster", noun: "agent", key: "name" },
  pipelines: { page: "pipelines", title: "Pipelines", noun: "pipeline", key: "id" },
};

/** @param {unknown} color */
export const tint = (color) => (/^#[0-9a-f]{6}$/i.test(String(color)) ? { "--tint": color } : {});

export class Items {
  /**
   * @param {keyof KINDS} kind
   * @param {View} view
   * @param {import("./scope.js").Scope} scope
   */
  constructor(kind, view, scope) {
    this.kind = kind;
    this.view = view;
    this.scope = scope;
    this.names = KINDS[kind];
    this.query = scope.query;
  }

  /** @type {() => Promise<Stored[]>} */
  list = () => ask(`/${this.kind}`, { query: this.query, signal: this.view.signal });

  /** @param {string} [key] */
  #link = (key = "") =>
    link(this.names.page, key, this.query.project ? { project: this.query.project } : {});

  /** @type {(subtitle: string, describe: (item: Stored) => Child) => Promise<Child>} */
  async gallery(subtitle, describe) {
    const { page, title, noun, key } = this.names;
    const cards = h("div", { class: "gallery" });
    const load = async () => {
      const items = (await this.list()).map((item) =>
        h("a", { class: "card item", href: this.#link(item[key]) }, describe(item)),
      );
      redraw(
        cards,
        items.length
          ? items
          : empty(
              page,
              `No ${noun}s in this list`,
              "Make one, or reset the list to the built-ins.",
            ),
      );
    };
    await load();
    on("document reset", paced(load, 1000, this.view.signal), this.view.signal);
    const add = h(
      "a",
      { class: "button primary", href: link(page, "", { new: "" }) },
      icon("add"),
      `New ${noun}`,
    );
    return [
      heading(
        title,
        subtitle,
        button("Reset all…", () => this.#resetAll()),
        add,
      ),
      await scopeBar(this.scope, this.kind),
      cards,
    ];
  }

  /**
   * How a draft of the item in the address, or else of `blank`, is loaded, checked and saved.
   * @type {(blank: Stored) => Promise<Omit<import("./draft.js").Subject, "render">>}
   */
  async subject(blank) {
    const { query, view, kind } = this;
    const { noun, key } = this.names;
    const load = view.name
      ? () => ask(route`/${kind}/${view.name}`, { query, signal: view.signal })
      : undefined;
    const isTaken = async (/** @type {Stored} */ item) =>
      item[key] !== view.name && (await this.list()).some((other) => other[key] === item[key]);
    /** @type {Issue} */
    const taken = { level: "error", where: key, message: `another ${noun} has this ${key}` };
    return {
      value: load ? await load() : blank,
      load,
      validate: async (json) => {
        const { issues } = await ask(`/${noun}/validate`, { query, json, signal: view.signal });
        return (await isTaken(json)) ? [taken, ...issues] : issues;
      },
      save: async (json) => {
        if (await isTaken(json)) throw new Refusal(409, taken);
        if (json[key] !== view.name) delete json.builtin;
        // The form already shows the warnings that saving would repeat.
        return ask(`/${kind}`, { query, json });
      },
      onSaved: (saved) => void (saved[key] !== view.name && go(this.#link(saved[key]))),
    };
  }

  /** @type {(item: Stored, title: Child) => Promise<Child>} */
  async top(item, title) {
    const { name } = this.view;
    const back = h("a", { class: "back", href: this.#link() }, icon("earlier"), this.names.title);
    const actions = name && [
      button("Duplicate", async () => {
        const copy = await send("POST", route`/${this.kind}/${name}/duplicate`, {
          query: this.query,
        });
        go(this.#link(copy[this.names.key]));
      }),
      item.builtin && button("Reset…", () => this.#reset(name)),
      button("Remove…", () => this.#remove(name), { class: "danger" }),
    ];
    const label = name ? [title, " ", item.builtin && badge("built-in")] : `New ${this.names.noun}`;
    return [h("div", {}, back, heading(label, "", actions)), await scopeBar(this.scope, this.kind)];
  }

  #resetAll() {
    const { noun } = this.names;
    return confirm({
      title: `Reset all ${noun}s?`,
      body: h(
        "p",
        {},
        `The list becomes the built-in ${noun}s as they are shipped. Its document's history can undo this.`,
      ),
      verb: "Reset",
      isDangerous: true,
      act: () => send("POST", `/${noun}/reset`, { query: this.query }),
    });
  }

  /** @param {string} name */
  async #reset(name) {
    const isReset = await confirm({
      title: `Reset ${name}?`,
      body: h("p", {}, "It goes back to how it is shipped."),
      verb: "Reset",
      act: () => send("POST", route`/${this.kind}/${name}/reset`, { query: this.query }),
    });
    if (isReset) this.#leave(this.#link(name));
  }

  /** @param {string} name */
  async #remove(name) {
    const form = new Form({ ...this.query });
    const isRemoved = await confirm({
      title: `Remove ${name}?`,
      body: [
        h("p", {}, "Its document's history can bring it back."),
        this.kind === "agents" && form.toggle("force", "Even if pipelines use it"),
      ],
      verb: "Remove",
      isDangerous: true,
      act: () => send("DELETE", route`/${this.kind}/${name}`, { query: form.value }),
    });
    if (isRemoved) this.#leave(this.#link());
  }

  /** @param {string} address */
  #leave(address) {
    this.view.isDirty = () => false;
    go(address);
  }
}
