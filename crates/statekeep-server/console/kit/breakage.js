// Changes that reach pipelines from afar. Each first names the pipelines that it would break.

import { hasStatus, problemOf, request, send } from "../api.js";
import { counted } from "../format.js";
import { confirm } from "../ui/dialog.js";
import { nameList } from "../ui/parts.js";

/** @typedef {{method: string, path: string} & import("../api.js").Options} Change */

/**
 * The pipelines that a change would break, were it made now.
 * @type {(change: Change) => Promise<Issue[]>}
 */
export async function brokenBy({ method, path, query, ...options }) {
  try {
    await request(method, path, {
      ...options,
      query: { ...query, dry_run: true, keep_pipelines: true },
    });
    return [];
  } catch (error) {
    const { issues = [] } = problemOf(error);
    if (hasStatus(error, 409) && issues.length) return issues;
    throw error;
  }
}

/**
 * Where the user has accepted no breakage, the server refuses any that has come up since.
 * @type {(change: Change, accepted: Issue[]) => Change}
 */
export const accepting = (change, accepted) => ({
  ...change,
  query: { ...change.query, keep_pipelines: accepted.length === 0 },
});

/** @param {Issue[]} broken */
export const brokenList = (broken) =>
  nameList(
    `This breaks ${counted(new Set(broken.map((it) => it.where)).size, "pipeline")}`,
    broken.map((it) => `${it.where}: ${it.message}`),
  );

/** @type {(question: Omit<import("../ui/dialog.js").Question, "act">, change: Change) => Promise<boolean>} */
export async function confirmChange({ body, ...question }, change) {
  const broken = await brokenBy(change);
  const { method, path, ...options } = accepting(change, broken);
  return confirm({
    ...question,
    body: [body, brokenList(broken)],
    isDangerous: question.isDangerous || broken.length > 0,
    act: () => send(method, path, options),
  });
}
