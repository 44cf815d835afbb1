// How the store stands with its remote, in words. Now shows it too.

import { counted, duration } from "../format.js";
import { h } from "../ui/dom.js";
import { ago } from "../ui/parts.js";

/** @type {(remote: Replication) => {word: string, note: Child}} */
export function standingOf({
  failure,
  behind,
  pending,
  lag_ms,
  last_success_at,
  conflicts,
  point,
  skipped,
}) {
  const lag = pending && lag_ms !== null && `${duration(lag_ms)} of changes not sent`;
  if (failure) {
    const why = h("span", { class: "error" }, failure.message);
    return { word: "Failing", note: [why, lag && ` · ${lag}`] };
  }
  if (behind) return { word: "Behind", note: lag || "nothing has been sent yet" };
  if (conflicts) return { word: counted(conflicts, "conflict"), note: "to pick a side in" };
  if (pending || !point) return { word: "Sending", note: lag || "the first point" };
  if (skipped.length > 0) {
    return { word: "Incomplete", note: `${counted(skipped.length, "file")} left out` };
  }
  return { word: "Current", note: last_success_at && ["as of ", ago(last_success_at)] };
}
