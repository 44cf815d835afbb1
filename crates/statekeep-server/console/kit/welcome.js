// The first run, shown in place of Now until `onboarded` is set.

import { go } from "../address.js";
import { ask, problemOf, send } from "../api.js";
import { hasKit, live } from "../live.js";
import { fill, h } from "../ui/dom.js";
import { fields, Form, placeIssues } from "../ui/form.js";
import { problem } from "../ui/parts.js";
import { changes } from "./draft.js";
import { AUTONOMY } from "./settings.js";

/** A store that refuses writes could never get past it. */
export const needsWelcome = async () =>
  hasKit() &&
  live.status.state === "active" &&
  (await ask("/settings").catch(() => ({}))).onboarded === false;

/** @param {View} view */
export async function welcome({ signal }) {
  const before = await ask("/settings", { signal });
  const [form, repository] = [new Form({ ...before }), new Form({})];
  const failure = h("div", { role: "alert" });

  /** @param {Event} event */
  async function finish(event) {
    event.preventDefault();
    try {
      if (repository.value.path) await send("POST", "/projects", { json: repository.value });
      await send("PATCH", "/settings", {
        json: { ...changes(before, form.value), onboarded: true },
      });
      go();
    } catch (error) {
      const found = problemOf(error);
      const issues = found.issues ?? [];
      const isShown = placeIssues(element, issues).length < issues.length;
      fill(failure, !isShown && problem(found));
    }
  }

  const element = h(
    "form",
    { class: "card welcome stack", onsubmit: finish },
    h("img", { src: "/console/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", {}, "Welcome to your store"),
    h(
      "p",
      { class: "muted" },
      "It is a folder of plain files, at ",
      h("code", {}, live.status.dir),
      ". A roster of agents and some pipelines are ready in it. All of this can be changed later.",
    ),
    form.text("engineerName", "Your name", {
      hint: "Agents use it when they need to ask you something.",
    }),
    fields(
      form.text("defaultModel", "Default model", { mono: true }),
      form.select("defaultAutonomy", "Autonomy", AUTONOMY),
    ),
    repository.text("path", "First project", {
      mono: true,
      optional: true,
      placeholder: "/path/to/a/git/repository",
      hint: "Optional. Nothing in the repository is changed.",
    }),
    failure,
    h("button", { class: "primary" }, "Open the console"),
  );
  return element;
}
