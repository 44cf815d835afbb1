// Between JavaScript values and JSON text, without rounding or dropping anything.

import { randomUUID } from "node:crypto";

import { StatekeepError } from "./errors";

const MAX_DEPTH = 128;

/** Integers beyond 2^53 become BigInt. */
export function parse(text: string): unknown {
  const integers = text.length > 15 && /\d{16}/.test(text) ? unsafeIntegers(text) : [];
  if (integers.length === 0) return JSON.parse(text);
  // JSON.parse shows a reviver no digits, so they travel as strings with a mark that no data has.
  const mark = randomUUID();
  let marked = "";
  let copied = 0;
  for (const [start, end] of integers) {
    marked += `${text.slice(copied, start)}"${mark}${text.slice(start, end)}"`;
    copied = end;
  }
  return JSON.parse(marked + text.slice(copied), (_, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

function unsafeIntegers(text: string): [number, number][] {
  const found: [number, number][] = [];
  const token = /"|-?\d+([.eE][\d.eE+-]*)?/g;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    if (match[0] === '"') {
      token.lastIndex = endOfString(text, token.lastIndex);
    } else if (!match[1] && match[0].length > 15 && !Number.isSafeInteger(Number(match[0]))) {
      found.push([match.index, token.lastIndex]);
    }
  }
  return found;
}

function endOfString(text: string, from: number): number {
  for (let end = text.indexOf('"', from); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end + 1;
  }
  return text.length;
}

/** Refuses what JSON.stringify would drop or turn into something else. */
export function stringify(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value) : write(value, [], []);
}

type Key = string | number;

function write(value: unknown, parents: object[], keys: Key[], isConverted = false): string {
  switch (typeof value) {
    case "string":
      return JSON.stringify(value);
    case "boolean":
    case "bigint":
      return String(value);
    case "number":
      if (Number.isFinite(value)) return String(value);
      throw refusal(String(value), keys, "JSON has only finite numbers");
    case "undefined":
      throw refusal("undefined", keys, "use null, or leave the key out");
    case "object":
      break;
    default:
      throw refusal(`a ${typeof value}`, keys, "store only data");
  }
  if (value === null) return "null";
  if (!isConverted && "toJSON" in value && typeof value.toJSON === "function") {
    const converted: unknown = value.toJSON(String(keys.at(-1) ?? ""));
    if (converted === null && kindOf(value) === "Date") {
      throw refusal("an invalid Date", keys, "check how it was made");
    }
    return write(converted, parents, keys, true);
  }
  if (parents.includes(value)) throw refusal("a cycle", keys, "store a key in its place");
  if (parents.push(value) > MAX_DEPTH) {
    const message = `the value is nested more than ${MAX_DEPTH} levels deep`;
    throw new StatekeepError({ code: "too_deep", message, hint: "flatten it" });
  }
  const text = Array.isArray(value) ? items(value, parents, keys) : members(value, parents, keys);
  parents.pop();
  return text;
}

function items(array: unknown[], parents: object[], keys: Key[]): string {
  let text = "[";
  for (let index = 0; index < array.length; index++) {
    keys.push(index);
    text += (index ? "," : "") + write(array[index], parents, keys);
    keys.pop();
  }
  return text + "]";
}

function members(object: object, parents: object[], keys: Key[]): string {
  // A Map, a Promise and their like keep their content where JSON cannot see it.
  if (Object.getPrototypeOf(object) !== Object.prototype && kindOf(object) !== "Object") {
    throw refusal(`of the type ${kindOf(object)}`, keys, "convert it to plain data first");
  }
  let text = "{";
  let separator = "";
  for (const key of Object.keys(object)) {
    keys.push(key);
    const value = write((object as Record<string, unknown>)[key], parents, keys);
    text += `${separator}${JSON.stringify(key)}:${value}`;
    separator = ",";
    keys.pop();
  }
  return text + "}";
}

function kindOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function refusal(what: string, keys: Key[], hint: string): StatekeepError {
  const escape = (key: Key) => String(key).replaceAll("~", "~0").replaceAll("/", "~1");
  const where = keys.map((key) => `/${escape(key)}`).join("");
  const message = `the value${where && ` at ${where}`} is ${what}, which JSON cannot hold`;
  return new StatekeepError({
    code: "invalid",
    message,
    hint,
    issues: [{ level: "error", where, message }],
  });
}
