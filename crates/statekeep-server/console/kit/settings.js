// The kit's settings.

import { ask, exchange, expecting } from "../api.js";
import { fields, NUMBER } from "../ui/form.js";
import { card, heading } from "../ui/parts.js";
import { changes, Draft } from "./draft.js";
import { EFFORTS } from "./items.js";

export const AUTONOMY = ["low", "medium", "high"];

/**
 * What a save of `value` as the document `name` would find.
 * @type {(name: string, value: unknown) => Promise<Issue[]>}
 */
export const issuesOf = async (name, value) =>
  (await ask(`/doc/check/${name}`, { json: value })).issues;

/** @param {View} view */
export async function settings(view) {
  const load = () => exchange("GET", "/settings", { signal: view.signal });
  const draft = new Draft(view, {
    key: "settings",
    stored: await load(),
    load,
    validate: (value) => issuesOf("settings", value),
    save: (value, base) =>
      exchange("PATCH", "/settings", {
        json: changes(base.value, value),
        headers: expecting(base.revision),
      }),
    render: form,
  });
  return [heading("Settings", "They hold for the whole app, whatever the scope."), draft.open()];
}

/** @param {Draft} draft */
function form({ text, select, toggle }) {
  return [
    card(
      "General",
      fields(
        text("engineerName", "Your name"),
        text("droidPath", "Path of droid", { mono: true }),
        select("appearance", "Appearance", [
          ["system", "As the system"],
          ["dark", "Dark"],
        ]),
        text("retentionDays", "Keep runs for (days)", { ...NUMBER, placeholder: "for ever" }),
      ),
    ),
    card(
      "Defaults for agents",
      fields(
        text("defaultModel", "Model", { mono: true }),
        select("defaultReasoningEffort", "Reasoning effort", EFFORTS),
        select("defaultAutonomy", "Autonomy", AUTONOMY),
      ),
    ),
    card(
      "Runs",
      fields(
        text("turnTimeoutMs", "Turn timeout (ms)", {
          ...NUMBER,
          hint: "From 5 minutes to an hour.",
        }),
        text("pollCadenceMs", "Poll every (ms)", { ...NUMBER, hint: "250 to 2000." }),
        text("envelopeRetries", "Envelope retries", {
          ...NUMBER,
          hint: "When a reply has the wrong shape.",
        }),
        text("gateRetries", "Gate retries", { ...NUMBER, hint: "When a gate fails." }),
      ),
    ),
    card(
      "Notifications",
      fields(
        toggle("notifications.accepted", "A run is accepted"),
        toggle("notifications.rejected", "A run is rejected"),
        toggle("notifications.failed", "A run fails"),
        toggle("notifications.needsInput", "A run needs input"),
        toggle("dockBadge", "Show a badge in the dock"),
      ),
    ),
  ];
}
