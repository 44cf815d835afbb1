// What the roster and the pipelines have in common: a list in a scope, and its items' actions.

import { go, link } from "../address.js";
import { ask, exchange, expecting, hasStatus, Refusal, route, send } from "../api.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { confirm } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { badge, button, empty, heading } from "../ui/parts.js";
import { brokenBy, brokenList, confirmChange } from "./breakage.js";
import { listInForce, scopeBar } from "./scope.js";

export const EFFORTS = ["off", "low", "medium", "high", "xhigh", "max"];

/** @type {Record<"agents" | "pipelines", {page: string, title: string, noun: string, key: string}>} */
const KINDS = {
  agents: { page: "roster", title: "Roster", noun: "agent", key: "name" },
  pipelines: { page: "pipelines", title: "Pipelines", noun: "pipeline", key: "id" },
};

/** @param {unknown} color */
export const tint = (color) => (/^#[0-9a-f]{6}$/i.test(String(color)) ? { "--tint": color } : {});

export class Items {
  #bar = h("div");
  #top = h("div");
  /** The list that the bar names, which is the only one that an action may reach. */
  #list = "";
  /** The revision of the open item when it was last read. @type {string | null} */
  #revision = null;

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

  /** @type {(key?: string, params?: Record<string, string>) => string} */
  #link = (key = "", params = {}) =>
    link(this.names.page, key, { ...params, ...this.scope.params });

  /** A query that names the list which is shown. */
  #shown = () => ({ ...this.query, list: this.#list });

  async #followScope() {
    const inForce = await listInForce(this.scope, this.kind, this.view.signal);
    this.#list = inForce.list;
    redraw(this.#bar, scopeBar(this.scope, this.kind, inForce));
  }

  /** @type {(subtitle: string, describe: (item: Stored) => Child) => Promise<Child>} */
  async gallery(subtitle, describe) {
    const { page, title, noun, key } = this.names;
    const cards = h("div", { class: "gallery" });
    const load = async () => {
      await this.#followScope();
      const items = (await this.list()).map((item) =>
        h("a", { class: "card item", href: this.#link(item[key]) }, describe(item)),
      );
      const help = "Make one, or reset the list to the built-ins.";
      redraw(cards, items.length ? items : empty(page, `No ${noun}s in this list`, help));
    };
    await load();
    on("document reset", paced(load, 300, this.view.signal), this.view.signal);
    const add = { class: "button primary", href: this.#link("", { new: "on" }) };
    const actions = [
      button("Reset all…", () => this.#resetAll()),
      h("a", add, icon("add"), `New ${noun}`),
    ];
    return [heading(title, subtitle, actions), this.#bar, cards];
  }

  /**
   * How a draft of the item in the address, or else of `blank`, is loaded, checked and saved.
   * @type {(blank: Stored) => Promise<Omit<import("./draft.js").Subject, "render">>}
   */
  async subject(blank) {
    const { query, view, kind } = this;
    const { name, signal } = view;
    const { noun, key } = this.names;
    /** @type {Stored | undefined} */
    let known = name ? undefined : blank;

    /** @type {() => Promise<import("./draft.js").Loaded>} */
    const load = async () => {
      await this.#followScope();
      const list = this.#list;
      const found = await (
        name
          ? exchange("GET", route`/${kind}/${name}`, { query: this.#shown(), signal })
          : undefined
      )?.catch((error) => {
        if (!known || !hasStatus(error, 404)) throw error;
      });
      return { ...this.#see(found ?? { value: known ?? blank, revision: null }), list };
    };
    const stored = await load();
    known = stored.value;

    const isTaken = async (/** @type {Stored} */ item) =>
      item[key] !== name && (await this.list()).some((other) => other[key] === item[key]);
    /** @type {Issue} */
    const taken = { level: "error", where: key, message: `another ${noun} has this ${key}` };
    return {
      key: this.#link(name),
      stored,
      load,
      validate: async (json) => {
        const { issues } = await ask(`/${noun}/validate`, { query, json, signal });
        return (await isTaken(json)) ? [taken, ...issues] : issues;
      },
      save: async (json, { revision, list }) => {
        const isCopy = json[key] !== name;
        if (isCopy) delete json.builtin;
        const headers = expecting(isCopy ? null : revision);
        // The form already shows the warnings that saving would repeat.
        const saved = await exchange("POST", `/${kind}`, {
          query: { ...query, list },
          json,
          headers,
        }).catch((error) =>
          Promise.reject(isCopy && hasStatus(error, 412) ? new Refusal(422, taken) : error),
        );
        return { ...this.#see(saved), list };
      },
      onSaved: (saved) => void (saved[key] !== name && go(this.#link(saved[key]))),
    };
  }

  /** The heading and the scope above an item's form. */
  get top() {
    return [this.#top, this.#bar];
  }

  /** @param {{value: Stored, revision: string | null}} loaded */
  #see(loaded) {
    const { name } = this.view;
    const { value, revision } = loaded;
    this.#revision = revision;
    const back = h("a", { class: "back", href: this.#link() }, icon("earlier"), this.names.title);
    const actions = revision && [
      button("Duplicate", () => this.#duplicate(name)),
      value.builtin && button("Reset…", () => this.#reset(name)),
      button("Remove…", () => this.#remove(name), { class: "danger" }),
    ];
    const title = [value.name || name, " ", value.builtin && badge("built-in")];
    redraw(this.#top, back, heading(name ? title : `New ${this.names.noun}`, "", actions));
    return loaded;
  }

  #resetAll() {
    const { noun } = this.names;
    const effect = `The list becomes the built-in ${noun}s as they are shipped. Its document's history can undo this.`;
    return confirmChange(
      { title: `Reset all ${noun}s?`, body: h("p", {}, effect), verb: "Reset", isDangerous: true },
      { method: "POST", path: `/${noun}/reset`, query: this.#shown() },
    );
  }

  /** @param {string} name */
  async #duplicate(name) {
    const copy = await send("POST", route`/${this.kind}/${name}/duplicate`, {
      query: this.#shown(),
    });
    go(this.#link(copy[this.names.key]));
  }

  /** @param {string} name */
  async #reset(name) {
    const path = route`/${this.kind}/${name}/reset`;
    const isReset = await confirmChange(
      {
        title: `Reset ${name}?`,
        body: h("p", {}, "It goes back to how it is shipped."),
        verb: "Reset",
      },
      { method: "POST", path, query: this.#shown(), headers: expecting(this.#revision) },
    );
    if (isReset) this.#leave(this.#link(name));
  }

  /** @param {string} name */
  async #remove(name) {
    const form = new Form(this.#shown());
    const [path, headers] = [route`/${this.kind}/${name}`, expecting(this.#revision)];
    const forced = { method: "DELETE", path, query: { ...form.value, force: true } };
    const broken = this.kind === "agents" ? await brokenBy(forced) : [];
    const isRemoved = await confirm({
      title: `Remove ${name}?`,
      body: [
        h("p", {}, "Its document's history can bring it back."),
        brokenList(broken),
        this.kind === "agents" && form.toggle("force", "Even if pipelines use it"),
      ],
      verb: "Remove",
      isDangerous: true,
      act: () => send("DELETE", path, { query: form.value, headers }),
    });
    if (isRemoved) this.#leave(this.#link());
  }

  /** @param {string} address */
  #leave(address) {
    this.view.isDirty = () => false;
    go(address);
  }
}
