// The backups in the location that the server was started with.

import { problemOf, request, route, send, warningsOf } from "../api.js";
import { bytes, counted, dated, duration } from "../format.js";
import { commandLine, live, on, refreshStatus } from "../live.js";
import { paced } from "../pace.js";
import { h, redraw } from "../ui/dom.js";
import {
  ago,
  badge,
  button,
  card,
  command,
  empty,
  heading,
  problem,
  prose,
  table,
  tile,
} from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { restoreFiles } from "./restore.js";

const MOST_SHOWN = 200;

/** @param {View} view */
export async function backups({ signal }) {
  await refreshStatus();
  if (!live.status.backup) {
    const example = command(commandLine("serve --backup-to ~/backups --backup-every 6h --keep 28"));
    const help =
      "Start it with a location, on another disk or in S3, and it makes them while your app runs:";
    return [
      heading("Backups", "Whole copies of the store, each from one moment."),
      h("div", { class: "card" }, empty("backups", "This server makes no backups", help, example)),
    ];
  }
  const [summary, list] = [h("div", { class: "stack" }), h("div")];
  const unlisted = h("div", { class: "stack", role: "alert" });
  /** What each verification found: a problem, or null. @type {Map<string, Problem | null>} */
  const verdicts = new Map();
  /** @type {Backup[]} */
  let found = [];

  function draw() {
    const { last_at, next_at, every_ms, running, error } = /** @type {Schedule} */ (
      live.status.backup
    );
    const size = found.reduce((sum, backup) => sum + backup.bytes, 0);
    redraw(
      summary,
      error &&
        h(
          "div",
          { class: "card inset" },
          problem({ ...error, message: `The last backup failed: ${error.message}` }),
        ),
      h(
        "div",
        { class: "tiles" },
        tile("Last backup", last_at ? ago(last_at) : "None yet", last_at && dated(last_at)),
        tile("Next", running ? "Under way…" : ago(next_at), `every ${duration(every_ms)}`),
        tile("Kept", found.length, bytes(size)),
      ),
    );
  }

  /** @param {Backup} backup */
  function row({ name, id, created_at, files, encrypted, ...backup }) {
    const verdict = verdicts.get(name);
    const notes = [
      encrypted && badge("encrypted"),
      verdict === null && badge("verified", "ok"),
      id && id !== live.status.id && badge("another store", "warning"),
    ];
    return [
      [
        h("div", { class: "row" }, h("span", { class: "mono" }, name), notes),
        verdict && problem(verdict),
      ],
      h("span", { class: "whole" }, ago(created_at)),
      h(
        "span",
        { class: "whole" },
        bytes(backup.bytes),
        files > 0 && h("span", { class: "muted" }, ` · ${counted(files, "file")}`),
      ),
      h(
        "div",
        { class: "row end" },
        button("Verify", () => verify(name)),
        live.status.state === "active" &&
          button("Restore a file…", () => restoreFiles(name, route`/backups/${name}/restore`)),
      ),
    ];
  }

  async function load() {
    /** Why archives are missing from the list. @type {Problem[]} */
    let warnings = [];
    try {
      const response = await request("GET", "/backups", { signal });
      [found, warnings] = [await response.json(), warningsOf(response)];
      const rows = found.slice(0, MOST_SHOWN).map(row);
      redraw(
        list,
        rows.length
          ? table(["Name", "Made", "Size", ""], rows)
          : warnings.length === 0 && empty("backups", "No backups here yet"),
      );
    } catch (error) {
      found = [];
      redraw(list, problem(problemOf(error)));
    }
    // A backup that is gone or unreadable has no row, and its failure must show all the same.
    const failures = [...verdicts].flatMap(([name, verdict]) =>
      verdict && !found.some((it) => it.name === name)
        ? [{ ...verdict, message: `${name} failed its check: ${verdict.message}` }]
        : [],
    );
    const others = warnings.filter(({ path }) => !failures.some((it) => it.path === path));
    redraw(
      unlisted,
      [...failures, ...others].map((it) => problem(it)),
    );
    draw();
  }

  /** @param {string} name */
  async function verify(name) {
    verdicts.set(
      name,
      await send("POST", route`/backups/${name}/verify`).then(() => null, problemOf),
    );
    await load();
    if (verdicts.get(name) === null) toast("ok", `${name} is whole`);
  }

  async function create() {
    const made = await send("POST", "/backups");
    const secrets = made.skipped_secrets.length;
    const hint = secrets
      ? `A data backup holds no secrets, so it leaves out ${counted(secrets, "file")}.`
      : undefined;
    toast("ok", { message: `Backed up ${counted(made.files, "file")}`, hint });
  }

  on("status", draw, signal);
  on("backup reset", paced(load, 300, signal), signal);
  await load();
  const canCreate = live.status.state !== "purged";
  return [
    heading(
      "Backups",
      ["In ", h("code", {}, live.status.backup.location)],
      canCreate && button("Back up now", create, { class: "primary" }),
    ),
    summary,
    card("Archives", [
      unlisted,
      list,
      h(
        "p",
        { class: "muted small" },
        prose(
          `To go back to one, stop the server and run \`${commandLine("backup restore LOCATION --replace")}\`.`,
        ),
      ),
    ]),
  ];
}
