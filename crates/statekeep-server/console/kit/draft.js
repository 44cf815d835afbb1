// An object that is being edited in a form: validated as one types, and saved only on request.

import { ask, parse, Refusal } from "../api.js";
import { Editing } from "../editing/editing.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { fill, h, keepingFocus, redraw } from "../ui/dom.js";
import { Form, placeIssues } from "../ui/form.js";
import { problem } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { faultIn, lineOf, wordsOf } from "../ui/words.js";

/**
 * @typedef {{value: Stored, revision: string | null, list?: string}} Loaded
 *
 * @typedef {object} Subject
 * @property {string} key Names what is edited
 * @property {Loaded} stored A new item is a blank with no revision
 * @property {() => Promise<Loaded>} load
 * @property {(value: Stored, base: Loaded) => Promise<Loaded>} save
 * @property {(value: Stored) => Promise<Issue[]>} validate
 * @property {(draft: Draft) => Child} render
 * @property {() => void} [onChange]
 * @property {(issues: Issue[]) => unknown} [onIssues] Shows them, in place of a plain list
 * @property {(saved: Stored) => void} [onSaved]
 */

const textOf = (/** @type {Stored} */ value) => `${JSON.stringify(value, null, 2)}\n`;
const versionOf = (/** @type {Loaded} */ { value, ...rest }) => ({ ...rest, text: textOf(value) });

export class Draft extends Form {
  /** @type {Issue[]} */
  issues = [];
  body = h("div", { class: "stack" });
  #unplaced = h("div", { class: "stack" });
  #hasTriedSave = false;
  #subject;
  #editing;

  /**
   * @param {View} view
   * @param {Subject} subject
   */
  constructor(view, subject) {
    super(parse(textOf(subject.stored.value)), () => this.#editing.update());
    this.#subject = subject;
    const validateSoon = paced(() => this.#validate(), 120, view.signal);
    this.#editing = new Editing(view, versionOf(subject.stored), {
      key: subject.key,
      merge,
      isForm: true,
      get: () => textOf(this.value),
      set: (text) => {
        this.value = parse(text);
        this.reshape();
      },
      load: async () => versionOf(await subject.load()),
      store: (text, base) => this.#store(text, base),
      onSaved: () => {
        toast("ok", "Saved");
        subject.onSaved?.(parse(this.#editing.base.text));
      },
      onUpdate: () => {
        subject.onChange?.();
        validateSoon();
      },
    });
    on("document", this.#editing.compareSoon, view.signal);
    // What an item refers to may have changed, though the item has not.
    on("document reset", paced(validateSoon, 1000, view.signal), view.signal);
  }

  /** Draws the form for the first time, and gives it with its bar. */
  open() {
    this.reshape();
    const { notice, controls } = this.#editing;
    const bar = h(
      "div",
      { class: "save-bar" },
      notice,
      this.#unplaced,
      h("div", { class: "row end" }, controls),
    );
    return [this.body, bar];
  }

  /** Draws the form again, after a change to which fields it has. */
  reshape = () => {
    keepingFocus(this.body, () => fill(this.body, this.#subject.render(this)));
    this.#place();
    this.#editing.update();
  };

  /**
   * Makes a change that drops or moves what was typed, so that it can be undone.
   * @type {(label: string, change: () => void) => void}
   */
  restructure = (label, change) => {
    this.#editing.remember(label);
    change();
    this.issues = [];
    this.reshape();
  };

  /** A new item's fields are not scolded for being blank until a save is tried. */
  #place() {
    const isPatient = !this.#subject.stored.revision && !this.#hasTriedSave;
    return placeIssues(
      this.body,
      this.issues.filter((it) => !isPatient || this.get(it.where) !== ""),
    );
  }

  async #validate() {
    const asked = textOf(this.value);
    const found = await this.#subject.validate(this.value);
    if (asked !== textOf(this.value)) return;
    const typed = mistypedCommands(this.value);
    this.issues = [
      ...typed,
      ...found.filter((it) => !typed.some(({ where }) => where === it.where)),
    ];
    const unplaced = this.#place();
    if (this.#subject.onIssues) return this.#subject.onIssues(this.issues);
    redraw(
      this.#unplaced,
      unplaced.map((it) => problem({ message: `${it.where} ${it.message}`.trim() }, it.level)),
    );
  }

  /** @type {(text: string, base: import("../editing/editing.js").Version) => Promise<import("../editing/editing.js").Version>} */
  async #store(text, base) {
    this.#hasTriedSave = true;
    this.#place();
    const [value, before] = [parse(text), parse(base.text)];
    const emptyWords = (/** @type {Stored} */ item) =>
      commandsIn(item)
        .flatMap(({ argv }) => argv)
        .filter((word) => word === "").length;
    const [mistyped] = mistypedCommands(value);
    if (mistyped) throw new Refusal(422, mistyped);
    if (emptyWords(value) > emptyWords(before)) {
      const message = "a command has an empty word, which a newer Foundry refuses";
      throw new Refusal(422, { message, hint: "Remove the empty quotes." });
    }
    return versionOf(await this.#subject.save(value, { ...base, value: before }));
  }
}

/**
 * A command merges as its one line. As a list it would keep the words of both sides, and so become
 * a command that nobody wrote.
 * @type {import("../editing/conflict.js").Merge}
 */
async function merge(versions) {
  /** @type {(text: string, convert: (argv: any) => unknown) => string} */
  const converted = (text, convert) =>
    JSON.stringify(parse(text), (key, value) => (key === "argv" ? convert(value) : value));
  const isWords = (/** @type {unknown} */ argv) =>
    Array.isArray(argv) && argv.every((word) => typeof word === "string");
  const [base, mine, theirs] = [versions.base, versions.mine, versions.theirs].map((text) =>
    converted(text, (argv) => (isWords(argv) ? lineOf(argv) : argv)),
  );
  const json = { ...versions, base, mine, theirs };
  const { text, clashes } = await ask("/merge", { query: { json: true }, json });
  return {
    text: converted(text, (argv) => (typeof argv === "string" ? wordsOf(argv) : argv)),
    clashes,
  };
}

/**
 * The top-level members that differ. One that was removed is `undefined`.
 * @type {(before: Stored, after: Stored) => Stored}
 */
export function changes(before, after) {
  const differs = (/** @type {string} */ key) =>
    JSON.stringify(before[key]) !== JSON.stringify(after[key]);
  return Object.fromEntries(
    Object.keys({ ...before, ...after })
      .filter(differs)
      .map((key) => [key, after[key]]),
  );
}

/** @type {(value: unknown, path?: string[]) => {where: string, argv: unknown}[]} */
function commandsIn(value, path = []) {
  if (path.at(-1) === "argv") return [{ where: path.join("."), argv: value }];
  const members = value instanceof Object ? Object.entries(value) : [];
  return members.flatMap(([key, member]) => commandsIn(member, [...path, key]));
}

/** A command's field keeps its text as it was typed, for as long as that has a fault. @type {(value: Stored) => Issue[]} */
const mistypedCommands = (value) =>
  commandsIn(value).flatMap(({ where, argv }) => {
    const message = typeof argv === "string" && faultIn(argv);
    return message ? [{ level: "error", where, message }] : [];
  });
