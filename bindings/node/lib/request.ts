// A call's arguments. The addon checks their types; here they only become text.

import { fileURLToPath } from "node:url";

import { usage } from "./errors";
import { stringify } from "./json";

/** JSON text that goes into a request as it is. */
export class Encoded {
  constructor(readonly text: string) {}
}

/** The app's own data, where even `undefined` is an error and not an absent argument. */
export function data(value: unknown): Encoded {
  return new Encoded(stringify(value));
}

/** As {@link data}, for a filter: without an `undefined` member it would match more records. */
export function conditions(where: unknown): Encoded | undefined {
  return where === undefined ? where : new Encoded(stringify(where, true));
}

export type Fields = Record<string, unknown>;

export function encode(fields: Fields): string {
  let text = "";
  for (const key of Object.keys(fields)) {
    const value = fields[key];
    if (value !== undefined) text += `${text && ","}"${key}":${argument(key, value)}`;
  }
  return `{${text}}`;
}

function argument(key: string, value: unknown): string {
  if (value instanceof Encoded) return value.text;
  try {
    return stringify(value, true);
  } catch (cause) {
    throw usage(`${key} cannot be used: ${(cause as Error).message}`);
  }
}

/** Refuses a misspelt option, which would otherwise do nothing in silence. */
export function known<T extends object>(options: T | undefined, ...keys: (keyof T)[]): Partial<T> {
  if (options === undefined) return {};
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw usage("the options must be an object");
  }
  for (const key of Object.keys(options)) {
    if (!keys.includes(key as keyof T)) {
      throw usage(`there is no option ${JSON.stringify(key)}`, `there are: ${keys.join(", ")}`);
    }
  }
  return options;
}

export function filePath<T>(path: T | URL): T | string {
  if (!(path instanceof URL)) return path;
  return path.protocol === "s3:" ? decodeURIComponent(path.href) : fileURLToPath(path);
}

export function checkFunction(value: unknown, name: string): void {
  if (typeof value !== "function") throw usage(`${name} must be a function`);
}
