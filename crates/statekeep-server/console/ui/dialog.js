// Questions that need an answer before anything else.

import { problemOf } from "../api.js";
import { fill, h } from "./dom.js";
import { problem } from "./parts.js";

/** @type {(attributes: import("./dom.js").Attributes, ...children: Child[]) => HTMLDialogElement} */
export function modal(attributes, ...children) {
  const dialog = h("dialog", { ...attributes, onclose: () => dialog.remove() }, children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} body
 * @property {string} verb The label of the button that agrees
 * @property {boolean} [isDangerous]
 * @property {() => boolean} [isReady] Whether the fields allow agreeing yet
 * @property {() => unknown} [act] If it fails, the question stays open and says why. It also stays
 * open if this gives `false`, as a further question does that was answered with no.
 */

/**
 * Gives whether the answer was yes, and its action succeeded.
 * @type {(question: Question) => Promise<boolean>}
 */
export function confirm({ title, body, verb, isDangerous, isReady = () => true, act }) {
  const failure = h("div", { role: "alert" });
  const agree = h("button", { class: isDangerous ? "danger filled" : "primary" }, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const update = () => void (agree.disabled = !isReady());

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    if (agree.ariaBusy) return;
    agree.ariaBusy = "true";
    try {
      fill(failure);
      if ((await act?.()) !== false) dialog.close("yes");
    } catch (error) {
      fill(failure, problem(problemOf(error)));
    }
    agree.ariaBusy = null;
  }

  const buttons = h("div", { class: "row end" }, cancel, agree);
  const form = h("form", { class: "stack", oninput: update, onsubmit: submit });
  const dialog = modal(
    { "aria-label": title },
    fill(form, h("h2", {}, title), body, failure, buttons),
  );
  update();
  // A list that scrolls would take the focus first.
  (form.querySelector("input") ?? cancel).focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

/**
 * Shows something that must not pass unseen.
 * @type {(title: string, body: Child) => Promise<void>}
 */
export function inform(title, body) {
  const close = h("button", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const content = [h("h2", {}, title), body, h("div", { class: "row end" }, close)];
  const dialog = modal({ "aria-label": title }, h("div", { class: "stack" }, content));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve()));
}

export const confirmDiscard = () =>
  confirm({
    title: "Discard your changes?",
    body: h(
      "p",
      {},
      "What you typed here is not saved. Until this tab is closed or reloaded, coming back and pressing Undo restores it.",
    ),
    verb: "Discard",
    isDangerous: true,
  });
