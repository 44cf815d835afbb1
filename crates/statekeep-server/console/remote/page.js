// The store's remote: how far behind it is, its points, and what a sync could not merge.

import { go } from "../address.js";
import { ask, hasStatus, problemOf, send } from "../api.js";
import { bytes, counted, dated, duration } from "../format.js";
import { commandLine, live, on, refreshStatus } from "../live.js";
import { every, paced } from "../pace.js";
import { fill, h, redraw } from "../ui/dom.js";
import { ago, button, command, empty, heading, problem, tile } from "../ui/parts.js";
import { conflictsCard } from "./conflicts.js";
import { pointsCard } from "./points.js";
import { standingOf } from "./standing.js";

/** @param {View} view */
export async function remote(view) {
  const { signal } = view;
  await refreshStatus();
  const first = live.status.remote;
  on("status", () => live.status.remote?.location !== first?.location && go(), signal);
  if (!first) {
    every(5000, refreshStatus, signal);
    const help = "Add one on the machine itself, and this server keeps it current:";
    const example = command(commandLine("remote add s3://my-bucket/my-app/"));
    return [
      heading("Remote", "An encrypted copy in S3 or on another disk, about a second behind."),
      h("div", { class: "card" }, empty("remote", "This store has no remote", help, example)),
    ];
  }
  const summary = h("div", { class: "stack" });
  const outcome = h("div", { class: "card inset", role: "alert" });
  /** What only the remote itself can say. @type {{bytes?: number | null, keep?: {daily: number} | null} | undefined} */
  let asked;

  function draw() {
    const now = live.status.remote;
    if (!now) return;
    const { failure, last_success_at: sent, point, skipped } = now;
    const { word, note } = standingOf({ ...now, failure: null });
    const failed = failure && {
      message: `Failing since ${dated(failure.at)}: ${failure.message}`,
      hint: failure.hint ?? undefined,
    };
    const notes = [
      failed && problem(failed),
      ...skipped
        .slice(0, 5)
        .map((it) =>
          problem(
            { message: `${it.name} is not synced: ${it.message}`, hint: it.hint ?? undefined },
            "warning",
          ),
        ),
    ].filter(Boolean);
    const size = !asked ? "…" : typeof asked.bytes === "number" ? bytes(asked.bytes) : "Unknown";
    redraw(
      summary,
      notes.length > 0 && h("div", { class: "card inset stack" }, notes),
      h(
        "div",
        { class: "tiles" },
        tile("State", failure ? "Failing" : word, (!failure || now.pending) && note),
        tile(
          "Last success",
          sent ? ago(sent) : "None yet",
          point && `point ${point.split("-")[0]}`,
        ),
        tile("Size", size, asked?.keep && `points stay up to ${duration(asked.keep.daily * 1000)}`),
      ),
    );
  }

  const measure = paced(
    async () => {
      asked = await ask("/remote", { signal }).catch(() => ({}));
      draw();
    },
    1000,
    signal,
  );

  /** @type {(path: string, describe: (reply: any) => string, json?: object) => Promise<void>} */
  async function run(path, describe, json) {
    fill(outcome);
    try {
      fill(outcome, problem({ message: describe(await send("POST", path, { json })) }, "ok"));
    } catch (error) {
      const found = problemOf(error);
      const isMassRemoval = hasStatus(error, 409) && found.hint?.includes("allow-removals");
      const allow = () => run(path, describe, { allow_removals: true });
      const actions = isMassRemoval
        ? [button("Allow the removals", allow, { class: "danger" })]
        : [];
      fill(outcome, problem(found, "error", ...actions));
    }
    await refreshStatus();
    measure();
  }
  const push = () =>
    run("/remote/push", ({ changed }) =>
      changed ? "A point was sent." : "The remote has every change.",
    );
  const sync = () =>
    run(
      "/remote/sync",
      (it) =>
        `Sent ${counted(it.sent, "file")} and received ${it.received}, with ${counted(it.conflicts, "conflict")}.`,
    );
  const verify = () =>
    run("/remote/verify", ({ points }) => `${counted(points, "point")} read back whole.`);

  on("status", draw, signal);
  draw();
  measure();
  return [
    heading(
      "Remote",
      [first.two_way ? "Synced both ways with " : "Replicated to ", h("code", {}, first.location)],
      button("Verify", verify),
      button(first.two_way ? "Sync now" : "Push now", first.two_way ? sync : push, {
        class: "primary",
      }),
    ),
    outcome,
    summary,
    first.two_way && (await conflictsCard(view)),
    pointsCard(view),
  ];
}
