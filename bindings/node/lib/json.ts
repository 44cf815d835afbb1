// Between JavaScript values and JSON text, without rounding or dropping anything.

import { randomUUID } from "node:crypto";

import { StatekeepError } from "./errors";
import type { Warning } from "./results";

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

/**
 * Leaves out an object's `undefined` members, unless it is to be `exact`. It refuses all else that
 * JSON.stringify would drop or turn into something else.
 */
export function stringify(value: unknown, exact = false): string {
  if (typeof value === "string") return JSON.stringify(value);
  const walk: Walk = { parents: [], keys: [], exact };
  const text = write(value, walk);
  if (walk.buffer !== undefined) bufferPlace = walk.buffer;
  return text;
}

let bufferPlace: string | undefined;

/** A warning, once, if a value that was just made text held a `Buffer`. */
export function takeBufferWarning(): Warning | undefined {
  if (bufferPlace === undefined) return undefined;
  const message = `the Buffer${bufferPlace && ` at ${bufferPlace}`} is stored as a list of numbers`;
  bufferPlace = undefined;
  return { code: "invalid", message: `${message}, and will not read back as one`, hint: FOR_BYTES };
}

const FOR_BYTES = "keep bytes in store.file(name), or convert them to base64";

type Key = string | number;

interface Walk {
  parents: object[];
  keys: Key[];
  exact: boolean;
  /** The place of the first `Buffer`. */
  buffer?: string;
}

function write(value: unknown, walk: Walk, isConverted = false): string {
  const { parents, keys } = walk;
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
    if (Buffer.isBuffer(value)) walk.buffer ??= pointerTo(keys);
    return write(converted, walk, true);
  }
  if (parents.includes(value)) throw refusal("a cycle", keys, "store a key in its place");
  if (parents.push(value) > MAX_DEPTH) {
    const message = `the value is nested more than ${MAX_DEPTH} levels deep`;
    throw new StatekeepError({ code: "too_deep", message, hint: "flatten it" });
  }
  const text = Array.isArray(value) ? items(value, walk) : members(value, walk);
  parents.pop();
  return text;
}

function items(array: unknown[], walk: Walk): string {
  const { keys } = walk;
  let text = "[";
  for (let index = 0; index < array.length; index++) {
    keys.push(index);
    text += (index ? "," : "") + write(array[index], walk);
    keys.pop();
  }
  return text + "]";
}

function members(object: object, walk: Walk): string {
  const { keys } = walk;
  // A Map, a Promise and their like keep their content where JSON cannot see it.
  if (Object.getPrototypeOf(object) !== Object.prototype && kindOf(object) !== "Object") {
    const isBytes = ArrayBuffer.isView(object) || object instanceof ArrayBuffer;
    const hint = isBytes ? FOR_BYTES : "convert it to plain data first";
    throw refusal(`of the type ${kindOf(object)}`, keys, hint);
  }
  let text = "{";
  let separator = "";
  for (const key of Object.keys(object)) {
    const member = (object as Record<string, unknown>)[key];
    if (member === undefined && !walk.exact) continue;
    keys.push(key);
    const value = write(member, walk);
    text += `${separator}${JSON.stringify(key)}:${value}`;
    separator = ",";
    keys.pop();
  }
  return text + "}";
}

function kindOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function pointerTo(keys: readonly Key[]): string {
  return keys.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

function refusal(what: string, keys: Key[], hint: string): StatekeepError {
  const where = pointerTo(keys);
  const message = `the value${where && ` at ${where}`} is ${what}, which JSON cannot hold`;
  return new StatekeepError({
    code: "invalid",
    message,
    hint,
    issues: [{ level: "error", where, message }],
  });
}
