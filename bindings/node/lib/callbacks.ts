// Running the app's own functions, which must finish before they return.

import { usage } from "./errors";
import { parse, stringify } from "./json";
import { checkFunction } from "./request";

const SYNCHRONOUS = "await before the call or after it; to hold a lock over an await, use withLock";

/** Refuses an async function before any of it has run. */
export function checkCallback(callback: unknown, name = "the callback"): void {
  checkFunction(callback, name);
  if (Object.prototype.toString.call(callback) !== "[object Function]") {
    throw usage(`${name} must be synchronous, and not return a promise`, SYNCHRONOUS);
  }
}

export function callNow<A, R>(callback: (argument: A) => R, argument: A): R {
  const result = callback(argument);
  if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
    // The caller hears of the mistake once. Its later failure must not end the process.
    Promise.resolve(result).catch(() => {});
    throw usage("the callback must be synchronous, and not return a promise", SYNCHRONOUS);
  }
  return result;
}

/**
 * The JSON after `change` has altered it in place, or has returned a replacement.
 *
 * An arrow function often returns something by accident, such as the result of `push` or `find`.
 * So a replacement must be of the same kind as the value, and no part of it.
 */
export function changed<T>(
  json: string,
  change: (value: T) => unknown,
  value = parse(json),
): string {
  const removed = Array.isArray(value) ? watchSplice(value) : undefined;
  const result = callNow(change, value as T);
  if (removed?.has(result) || !isReplacement(result, value)) return stringify(value);
  if (isContainer(value) && stringify(parse(stringify(value))) !== stringify(parse(json))) {
    throw usage(
      "the callback both changed the value and returned another",
      "put braces around the arrow function's body, or leave its argument alone",
    );
  }
  return stringify(result);
}

/** `list => list.splice(100)` on a short list changes nothing and returns `[]`, by accident. */
function watchSplice(list: unknown[]): Set<unknown> {
  const removed = new Set<unknown>();
  const splice = (...given: [number, number]) => {
    const items = Array.prototype.splice.apply(list, given);
    removed.add(items);
    return items;
  };
  Object.defineProperty(list, "splice", { value: splice });
  return removed;
}

/** As {@link changed}, except that a migration may alter the value and then return a copy. */
export function migrated(json: string, migrate: (value: unknown) => unknown): string {
  const value = parse(json);
  const result = callNow(migrate, value);
  return stringify(isReplacement(result, value) ? result : value);
}

function isReplacement(result: unknown, value: unknown): boolean {
  if (!isContainer(value)) return result !== undefined;
  if (!isContainer(result) || contains(value, result, new Set())) return false;
  // With no file the value starts as {}, whatever it is going to be.
  const isBlank = !Array.isArray(value) && Object.keys(value).length === 0;
  return isBlank || Array.isArray(result) === Array.isArray(value);
}

function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function contains(value: unknown, part: object, seen: Set<object>): boolean {
  if (!isContainer(value) || seen.has(value)) return false;
  seen.add(value);
  return value === part || Object.values(value).some((each) => contains(each, part, seen));
}
