// The doctor's findings.

import { ask, problemOf, send } from "../api.js";
import { counted, totalBytes } from "../format.js";
import { live, on } from "../live.js";
import { paced } from "../pace.js";
import { h, redraw } from "../ui/dom.js";
import { button, card, problem } from "../ui/parts.js";

/** The doctor reads every document, so a busy store must not set it off often. */
const REST_MS = 15_000;
const MOST_SHOWN = 30;
/** A check cannot be called off, so in a larger store it waits to be asked for. */
const [MOST_FILES, MOST_BYTES] = [1000, 100 << 20];

/** @param {View} view */
export function doctorCard({ signal }) {
  const findings = h("div", { class: "stack" }, h("p", { class: "muted" }, "Checking…"));
  const summary = h("summary", { class: "muted" });
  const passed = h("div", { class: "stack" });
  const details = h("details", { hidden: true }, summary, passed);
  const mend = button("Fix what is safe", async () => show(await send("POST", "/doctor/fix")), {
    hidden: true,
  });

  /** @param {{checks: Check[]}} report */
  function show({ checks }) {
    const at = (/** @type {Level} */ level) => checks.filter((check) => check.level === level);
    const bad = [...at("error"), ...at("warning")];
    const rest = bad.length - MOST_SHOWN;
    redraw(
      findings,
      bad.slice(0, MOST_SHOWN).map((check) => problem(check, check.level)),
      rest > 0 && h("p", { class: "muted" }, `The doctor command lists ${counted(rest, "other")}.`),
      bad.length === 0 && problem({ message: "Nothing needs attention." }, "ok"),
    );
    redraw(
      passed,
      at("ok").map((check) => problem(check, "ok")),
    );
    summary.textContent = `${counted(at("ok").length, "check")} passed`;
    details.hidden = at("ok").length === 0;
    mend.hidden = !bad.some((check) => check.hint?.includes("--fix"));
  }

  async function check() {
    try {
      show(await ask("/doctor", { signal }));
    } catch (error) {
      redraw(findings, problem(problemOf(error)));
    }
  }
  const files = [...live.status.documents, ...live.status.logs];
  const isLarge = files.length > MOST_FILES || totalBytes(files) > MOST_BYTES;
  if (isLarge) {
    redraw(
      findings,
      h("p", { class: "muted" }, "A store of this size is checked only on request."),
    );
  } else {
    const checkInTime = paced(check, REST_MS, signal);
    on("document reset", checkInTime, signal);
    on("state backup", paced(check, 300, signal), signal);
    checkInTime();
  }
  return card(
    "Doctor",
    [findings, details],
    mend,
    button(isLarge ? "Check" : "Check again", check),
  );
}
