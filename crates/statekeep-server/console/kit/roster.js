// The agents.

import { ask } from "../api.js";
import { counted } from "../format.js";
import { h } from "../ui/dom.js";
import { field, fields, LINES, listOf, picker } from "../ui/form.js";
import { badge, card } from "../ui/parts.js";
import { Draft } from "./draft.js";
import { EFFORTS, Items, tint } from "./items.js";
import { rows } from "./rows.js";
import { scopeOf } from "./scope.js";

const TOKENS =
  "request run_id worktree handoff_dir handoff_files feedback branch base_ref envelope:PHASE";

/** @param {View} view */
export async function roster(view) {
  const items = new Items("agents", view, await scopeOf(view));
  if (!view.name && !view.params.has("new")) {
    return items.gallery("Who does the work: each agent's model, prompts and limits.", describe);
  }
  const [settings, choices] = await Promise.all([ask("/settings"), ask("/choices")]);
  const subject = await items.subject({
    name: "",
    purpose: "",
    model: settings.defaultModel,
    reasoningEffort: settings.defaultReasoningEffort,
    systemPrompt: "",
    userPrompt: "{{request}}",
    writes: [],
    envelope: "generic",
    color: "#4f8cff",
  });
  const draft = new Draft(view, {
    ...subject,
    render: (draft) => form(draft, view, choices.envelopes),
  });
  return [items.top, draft.open()];
}

/** @param {Stored} agent */
function describe({ name, purpose, model, reasoningEffort, envelope, writes, color }) {
  const count = listOf(writes).length;
  const reach =
    writes === null ? "writes anything" : count ? `writes ${counted(count, "path")}` : "reads only";
  return [
    h(
      "div",
      { class: "row" },
      h("span", { class: "avatar", style: tint(color) }, [...String(name)][0]),
      h(
        "div",
        { class: "grow" },
        h("h2", {}, name),
        h("p", { class: "muted small" }, model, " · ", reasoningEffort),
      ),
    ),
    h("p", { class: "muted grow" }, purpose),
    h("div", { class: "row" }, badge([envelope, " envelope"]), badge(reach)),
  ];
}

/** @type {(draft: Draft, view: View, envelopes: string[]) => Child} */
function form(draft, view, envelopes) {
  const { text, select, toggle } = draft;
  const { writes } = draft.value;
  const reach = picker(
    [
      ["all", "Anything"],
      ["listed", "Only the paths listed"],
    ],
    writes === null ? "all" : "listed",
    (it) => draft.restructure("change", () => draft.set("writes", it === "all" ? null : [])),
  );
  const tokens = [
    "Replaced in both prompts: ",
    TOKENS.split(" ").map((token) => [h("code", {}, `{{${token}}}`), " "]),
  ];
  return [
    card(
      "Identity",
      fields(
        text("name", "Name", {
          mono: true,
          hint: view.name && "Another name saves a copy.",
        }),
        text("model", "Model", { mono: true }),
        select("reasoningEffort", "Reasoning effort", EFFORTS),
        text("color", "Colour", { type: "color" }),
        text("purpose", "Purpose", { wide: true }),
      ),
    ),
    card("Prompts", [
      text("systemPrompt", "System prompt", { rows: 5, mono: true }),
      text("userPrompt", "User prompt", { rows: 5, mono: true, hint: tokens }),
    ]),
    card(
      "Limits",
      fields(
        field("", "May write", reach, { hint: "Protected paths are always denied." }),
        writes !== null &&
          text("writes", "Paths", {
            ...LINES,
            hint: "One to a line, such as docs/**. With none, it only reads.",
          }),
        text("tools", "Tools", { ...LINES, optional: true, hint: "One to a line." }),
        text("disabledTools", "Disabled tools", { ...LINES, optional: true }),
      ),
    ),
    card("Report", [
      fields(select("envelope", "Envelope", envelopes, { hint: "The shape of its reply." })),
      rows(draft, "customFields", "field", { name: "", type: "string", required: false }, (at) => [
        text(`${at}.name`, "Field name", { mono: true }),
        select(`${at}.type`, "Type", ["string", "number", "boolean", "string[]"]),
        text(`${at}.description`, "Description", { optional: true, wide: true }),
        toggle(`${at}.required`, "Required"),
      ]),
    ]),
  ];
}
