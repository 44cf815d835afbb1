// One edit of something stored, be it a file's text or a form. It is saved only against the
// revision that it began with, another writer's change is merged, and all that replaces it can be
// undone.

import { hasStatus, isUnreachable, problemOf } from "../api.js";
import { on } from "../live.js";
import { paced } from "../pace.js";
import { fill, h } from "../ui/dom.js";
import { button, problem } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { conflictView, textDiff } from "./conflict.js";

/**
 * @typedef {object} Version
 * @property {string} text
 * @property {string | null} revision Null if nothing is stored
 * @property {string} [list] Which list of the kit it is in
 *
 * @typedef {object} Subject
 * @property {string} key Names what is edited, among all that the console can edit
 * @property {import("./conflict.js").Merge} merge
 * @property {() => string} get
 * @property {(text: string) => void} set
 * @property {() => Promise<Version>} load
 * @property {(text: string, base: Version) => Promise<Version>} store
 * @property {() => void} [onSaved]
 * @property {() => void} [onUpdate]
 * @property {boolean} [isForm] A form with nothing stored can be saved as it is
 *
 * @typedef {{label: string, text: string, base: Version}} Step
 */

/** The steps outlive their page, so that leaving it can be undone too. @type {Map<string, Step[]>} */
const pasts = new Map();
const MOST_STEPS = 50;

/** @type {(a: Version, b: Version) => boolean} */
const isSame = (a, b) => a.revision === b.revision && a.list === b.list;

export class Editing {
  notice = h("div", { class: "stack notice", role: "alert" });
  #state = h("span", { class: "muted small grow whole" });
  #save = button("Save", () => this.#inTurn(() => this.#store()), {
    class: "primary",
    "data-saves": true,
    title: "Ctrl S",
  });
  #discard = button("Discard", () => {
    this.#replace("discard", this.base.text, this.base);
    this.#undo.focus();
    this.compareSoon();
  });
  #undo = button("Undo", () => this.#travel(this.#past, this.#future), { class: "quiet" });
  #redo = button("Redo", () => this.#travel(this.#future, this.#past), { class: "quiet" });
  #turn = Promise.resolve();
  /** @type {Step[]} */
  #future = [];
  /** The other writer's version, while the notice is about it. @type {Version | undefined} */
  #offered;
  #past;
  #subject;

  /**
   * @param {View} view
   * @param {Version} base
   * @param {Subject} subject
   */
  constructor(view, base, subject) {
    this.base = base;
    this.#subject = subject;
    this.#past = pasts.get(subject.key) ?? [];
    pasts.set(subject.key, this.#past);
    this.controls = [this.#state, this.#undo, this.#redo, this.#discard, this.#save];
    this.compareSoon = paced(() => this.#inTurn(() => this.#watch()), 300, view.signal);
    on("reset", this.compareSoon, view.signal);
    view.isDirty = () => this.isDirty;
    view.signal.addEventListener("abort", () => this.isDirty && this.remember("discard"));
  }

  get isDirty() {
    return this.#subject.get() !== this.base.text;
  }

  /** Lets what comes next be undone. */
  remember(/** @type {string} */ label) {
    this.#past.push(this.#step(label));
    this.#past.splice(0, this.#past.length - MOST_STEPS);
    this.#future = [];
  }

  /** Follows any change of the text. */
  update() {
    const { isDirty } = this;
    const { revision } = this.base;
    this.#discard.disabled = !isDirty;
    this.#save.disabled = !isDirty && !(this.#subject.isForm && !revision);
    const absent = this.#subject.isForm ? "Not saved" : "There is no file. Saving makes one.";
    this.#state.textContent = isDirty ? "Not saved" : revision ? "No changes" : absent;
    this.#undo.hidden = this.#past.length === 0;
    this.#undo.textContent = `Undo ${this.#past.at(-1)?.label}`;
    this.#redo.hidden = this.#future.length === 0;
    this.#subject.onUpdate?.();
  }

  /** @type {(label: string) => Step} */
  #step = (label) => ({ label, text: this.#subject.get(), base: this.base });

  /** @type {(text: string, base: Version) => void} */
  #show(text, base) {
    this.base = base;
    this.#tell();
    if (text !== this.#subject.get()) this.#subject.set(text);
    this.update();
  }

  /** @type {(label: string, text: string, base: Version) => void} */
  #replace(label, text, base) {
    this.remember(label);
    this.#show(text, base);
  }

  /** @type {(from: Step[], to: Step[]) => void} */
  #travel(from, to) {
    const step = from.pop();
    if (!step) return;
    to.push(this.#step(step.label));
    this.#show(step.text, step.base);
    if (from.length === 0) (to === this.#past ? this.#undo : this.#redo).focus();
    this.compareSoon();
  }

  /** @type {(content?: Child, offered?: Version) => void} */
  #tell(content, offered) {
    this.#offered = offered;
    fill(this.notice, content);
  }

  /**
   * A save and a look at the store must not overlap, or the save would pass for someone else's.
   * @param {() => Promise<void>} work
   */
  #inTurn(work) {
    return (this.#turn = this.#turn.then(work, work));
  }

  async #store() {
    const text = this.#subject.get();
    try {
      const saved = await this.#subject.store(text, this.base);
      // What was typed while the save was under way stays.
      const now = this.#subject.get();
      this.#past.length = this.#future.length = 0;
      this.#show(now === text ? saved.text : now, saved);
      this.#subject.onSaved?.();
    } catch (error) {
      const mayBeOvertaken = hasStatus(error, 412) || hasStatus(error, 409);
      this.#offered = undefined;
      if (mayBeOvertaken && (await this.#compare().catch(() => false))) return;
      const { message, hint } = problemOf(error);
      this.#tell(problem({ message: `Not saved: ${message}`, hint }));
    }
  }

  async #watch() {
    try {
      await this.#compare();
    } catch (error) {
      if (!isUnreachable(error)) this.#tell(problem(problemOf(error), "warning"), this.base);
    }
  }

  /** Follows the store, or asks. Gives whether the user has now heard of a difference. */
  async #compare() {
    const theirs = await this.#subject.load();
    const { base } = this;
    if (isSame(theirs, base)) {
      if (this.#offered) this.#tell();
      return false;
    }
    const isSameEdit = theirs.text === this.#subject.get() && theirs.list === base.list;
    if (!this.isDirty || (isSameEdit && theirs.revision)) {
      this.#show(theirs.text, theirs);
      const removed = { message: "This has been removed." };
      if (base.revision && !theirs.revision) this.#tell(problem(removed, "warning"));
    } else if (!this.#offered || !isSame(theirs, this.#offered)) {
      await this.#offer(theirs);
    }
    return true;
  }

  /** @type {(theirs: Version, isAgain?: boolean) => Promise<void>} */
  async #offer(theirs, isAgain = false) {
    const { base } = this;
    const isRemoved = Boolean(base.revision) && !theirs.revision;
    // Against a removal there is nothing to merge, and what was typed stays whole.
    const texts = () => ({
      base: base.text,
      mine: this.#subject.get(),
      theirs: isRemoved ? base.text : theirs.text,
    });
    const [{ clashes }, changes] = await Promise.all([
      this.#subject.merge(texts()),
      !isRemoved && theirs.text !== base.text && textDiff(base.text, theirs.text),
    ]);

    /** @param {number[]} taken The clashes in which the other side was picked */
    const keep = async (taken) => {
      const [latest, asked] = [await this.#subject.load(), texts()];
      const merged = await this.#subject.merge({ ...asked, take_theirs: taken });
      // The picks were made on what was shown, and either side may have moved on since.
      const isAsShown = isSame(latest, theirs) && asked.mine === this.#subject.get();
      if (!isAsShown || JSON.stringify(merged.clashes) !== JSON.stringify(clashes)) {
        return this.#offer(latest, true);
      }
      this.#replace("merge", merged.text, theirs);
      if (this.isDirty) toast("ok", "Merged, and not yet saved");
      (this.#save.disabled ? this.#undo : this.#save).focus();
    };
    const take = async () => {
      const latest = await this.#subject.load();
      this.#replace("taking theirs", latest.text, latest);
      this.#undo.focus();
    };

    const lists = { own: "a list of its own", app: "the app's list" };
    const message =
      theirs.list !== base.list
        ? `This project has changed to ${theirs.list === "own" ? lists.own : lists.app}, so the list that you were editing is no longer in force.`
        : `This was ${isRemoved ? "removed" : "changed"} while you were editing it.`;
    const hadFocus = this.notice.contains(document.activeElement);
    const view = conflictView({
      message: isAgain ? `${message} It has changed again, so look once more.` : message,
      verb: theirs.list !== base.list ? "Move my changes there" : isRemoved ? "Keep mine" : "Merge",
      clashes,
      changes,
      onKeep: (taken) => this.#inTurn(() => keep(taken)),
      onTake: () => this.#inTurn(take),
    });
    this.#tell(view, theirs);
    if (hadFocus) view.focus();
    else document.querySelector("main :focus")?.scrollIntoView({ block: "nearest" });
  }
}
