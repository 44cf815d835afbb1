// An object that is being edited in a form: validated as one types, and saved only on request.

import { hasStatus, parse, problemOf, Refusal } from "../api.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { fill, h, keepingFocus, redraw } from "../ui/dom.js";
import { Form, placeIssues } from "../ui/form.js";
import { button, problem } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/**
 * @typedef {object} Subject
 * @property {Stored} value
 * @property {() => Promise<Stored>} [load] The stored object again. A new one has none.
 * @property {(value: Stored, base: Stored) => Promise<Stored>} save Gives it as it is stored
 * @property {(value: Stored) => Promise<Issue[]>} validate
 * @property {(draft: Draft) => Child} render
 * @property {() => void} [onChange]
 * @property {(issues: Issue[]) => unknown} [onIssues] Shows them, in place of a plain list
 * @property {(saved: Stored) => void} [onSaved]
 */

export class Draft extends Form {
  /** @type {Issue[]} */
  issues = [];
  body = h("div", { class: "stack" });
  #notice = h("div", { class: "stack", role: "alert" });
  #unplaced = h("div", { class: "stack" });
  #state = h("span", { class: "muted grow" });
  #save = button("Save", () => this.#inTurn(() => this.#store()), {
    class: "primary",
    "data-saves": true,
    title: "Ctrl S",
  });
  #discard = button("Discard", () => this.#adopt(this.#base));
  #turn = Promise.resolve();
  #base = "";
  #hasTriedSave = false;
  #subject;

  /**
   * @param {View} view
   * @param {Subject} subject
   */
  constructor(view, subject) {
    super({}, () => this.#changed());
    this.#subject = subject;
    this.validateSoon = paced(() => this.#validate(), 120, view.signal);
    this.bar = h(
      "div",
      { class: "save-bar" },
      this.#notice,
      this.#unplaced,
      h("div", { class: "row" }, this.#state, this.#discard, this.#save),
    );
    view.isDirty = () => this.isDirty;
    const compare = () => this.#inTurn(async () => void (await this.#isCurrent()));
    on("document reset", paced(compare, 1000, view.signal), view.signal);
  }

  /** Draws the form for the first time, and gives it with its bar. */
  open() {
    this.#adopt(JSON.stringify(this.#subject.value));
    return [this.body, this.bar];
  }

  get isDirty() {
    return JSON.stringify(this.value) !== this.#base;
  }

  /** Draws the form again, after a change to which fields it has. */
  reshape = () => {
    keepingFocus(this.body, () => fill(this.body, this.#subject.render(this)));
    this.#place();
    this.#changed();
  };

  /** @param {string} text */
  #adopt(text) {
    [this.#base, this.value] = [text, parse(text)];
    fill(this.#notice);
    this.reshape();
  }

  /** A new item's fields are not scolded for being blank until a save is tried. */
  #place() {
    const isPatient = !this.#subject.load && !this.#hasTriedSave;
    return placeIssues(
      this.body,
      this.issues.filter((it) => !isPatient || this.get(it.where) !== ""),
    );
  }

  #changed() {
    const isNew = !this.#subject.load;
    this.#discard.disabled = !this.isDirty;
    this.#save.disabled = !this.isDirty && !isNew;
    this.#state.textContent = this.isDirty || isNew ? "Not saved" : "No changes";
    this.#subject.onChange?.();
    this.validateSoon();
  }

  async #validate() {
    const asked = JSON.stringify(this.value);
    const issues = await this.#subject.validate(this.value);
    if (asked === JSON.stringify(this.value)) await this.#show(issues);
  }

  /** @param {Issue[]} issues */
  #show(issues) {
    this.issues = issues;
    const unplaced = this.#place();
    if (this.#subject.onIssues) return this.#subject.onIssues(issues);
    redraw(
      this.#unplaced,
      unplaced.map((it) => problem({ message: `${it.where} ${it.message}`.trim() }, it.level)),
    );
  }

  /**
   * A save and a look at the store must not overlap, or the save would pass for someone else's.
   * @param {() => Promise<void>} work
   */
  #inTurn(work) {
    return (this.#turn = this.#turn.then(work, work));
  }

  /** Whether the store still has what the draft began with. If not, it follows or asks. */
  async #isCurrent() {
    if (!this.#subject.load) return true;
    const stored = await this.#subject.load().catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    const theirs = JSON.stringify(stored);
    if (!stored) fill(this.#notice, problem({ message: "This was removed elsewhere." }, "warning"));
    if (!stored || theirs === this.#base) return true;
    if (!this.isDirty) return (this.#adopt(theirs), true);
    const keepMine = () => {
      const [mine, base] = [this.value, parse(this.#base)];
      this.#base = theirs;
      this.value = { ...stored, ...changes(base, mine) };
      fill(this.#notice);
      this.reshape();
    };
    const found = {
      message: `This was changed while you were editing it: ${Object.keys(changes(parse(this.#base), stored)).join(", ")}.`,
      hint: "Keeping yours lays the fields that you changed over theirs.",
    };
    fill(
      this.#notice,
      problem(
        found,
        "warning",
        button("Take theirs", () => this.#adopt(theirs)),
        button("Keep mine", keepMine),
      ),
    );
    return false;
  }

  async #store() {
    this.#hasTriedSave = true;
    this.#place();
    try {
      if (!(await this.#isCurrent())) return;
      const sent = JSON.stringify(this.value);
      if (emptyWordsIn(sent) > emptyWordsIn(this.#base)) {
        const message = "a command has an empty word, which a newer Foundry refuses";
        throw new Refusal(422, { message, hint: "Remove the empty quotes." });
      }
      const saved = await this.#subject.save(parse(sent), parse(this.#base));
      if (sent === JSON.stringify(this.value)) this.#adopt(JSON.stringify(saved));
      else this.#base = JSON.stringify(saved);
      toast("ok", "Saved");
      this.#subject.onSaved?.(saved);
    } catch (error) {
      const { message, hint } = problemOf(error);
      fill(this.#notice, problem({ message: `Not saved: ${message}`, hint }));
    }
  }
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

/** @param {string} json */
function emptyWordsIn(json) {
  let count = 0;
  JSON.parse(json, (key, value) => {
    if (key === "argv" && Array.isArray(value)) count += value.filter((it) => it === "").length;
    return value;
  });
  return count;
}
