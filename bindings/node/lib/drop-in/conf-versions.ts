// Which of conf's migrations are due. A key is a version or a range of versions.

import clean from "semver/functions/clean";
import compare from "semver/functions/compare";
import satisfies from "semver/functions/satisfies";
import minVersion from "semver/ranges/min-version";

/** The version of a file that has never been migrated. */
export const NEVER = "0.0.0";

export function isRange(key: string): boolean {
  return clean(key) === null;
}

/** The keys that lie between the stored version and the app's, in the order given. */
export function due(keys: string[], stored: string, current: string): string[] {
  // conf leaves a range as the version if the migration after it fails.
  const from = isRange(stored) ? (minVersion(stored)?.version ?? stored) : stored;
  return keys.filter((key) =>
    isRange(key)
      ? satisfies(current, key) && (from === NEVER || !satisfies(from, key))
      : compare(key, from) > 0 && compare(key, current) <= 0,
  );
}

export function isSameVersion(stored: string, current: string): boolean {
  return !isRange(stored) && compare(stored, current) === 0;
}
