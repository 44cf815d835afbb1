/**
 * A drop-in for `configstore` 8, on the same files. Each write is locked against other processes
 * that use statekeep, and is durable when it returns.
 */

import "../bundled.mjs";

import { homedir } from "node:os";
import { join, resolve } from "node:path";

import { deleteProperty, getProperty, hasProperty, setProperty } from "dot-prop";

import { SharedFile, textOf } from "./shared-file.mjs";

export interface Options {
  /** Keeps the file at `ID/config.json` in the config directory, not at `configstore/ID.json`. */
  readonly globalConfigPath?: boolean;
  /** The file's path, whatever the id is. */
  readonly configPath?: string;
  /**
   * Unless this is `false`, a file that is no JSON reads as empty. The write that replaces it leaves
   * a copy beside it.
   */
  readonly clearInvalidConfig?: boolean;
}

type Data = Record<string, unknown>;

export default class Configstore {
  readonly path: string;
  readonly #file: SharedFile;
  readonly #clearsInvalid: boolean;

  constructor(id: string, defaults?: Data, options: Options = {}) {
    this.path = options.configPath ?? pathOf(id, options);
    this.#file = new SharedFile(resolve(this.path), { file: 0o600, folder: 0o700 });
    this.#clearsInvalid = options.clearInvalidConfig ?? true;
    if (!defaults) return;
    const stored = this.#file.read() && this.all;
    if (!stored || Object.keys(defaults).some((key) => !Object.hasOwn(stored, key))) {
      this.#update((data) => ({ ...defaults, ...data }));
    }
  }

  /** A copy of all the data. To assign to it replaces all the data. */
  get all(): Data {
    return this.#parse(this.#file.read()) ?? {};
  }

  set all(value: Data) {
    if (typeof value !== "object" || value === null) throw new TypeError("`all` must be an object");
    this.#file.update(() => encode(value));
  }

  get size(): number {
    return Object.keys(this.all).length;
  }

  get<T = unknown>(key: string): T | undefined {
    return getProperty(this.all, key) as T | undefined;
  }

  has(key: string): boolean {
    return hasProperty(this.all, key);
  }

  /** Sets one key, or each key of an object. */
  set(key: string, value: unknown): void;
  set(object: Data): void;
  set(key: string | Data, value?: unknown): void {
    const entries = typeof key === "object" ? Object.entries(key) : [[key, value] as const];
    this.#update((data) => entries.forEach(([name, each]) => setProperty(data, name, each)));
  }

  delete(key: string): void {
    this.#update((data) => void deleteProperty(data, key));
  }

  clear(): void {
    this.all = {};
  }

  /** `undefined` for a file that is to be cleared. */
  #parse(bytes: Buffer | undefined): Data | undefined {
    try {
      return bytes ? (JSON.parse(textOf(bytes)) ?? {}) : {};
    } catch (error) {
      if (!this.#clearsInvalid) throw error;
    }
  }

  #update(change: (data: Data) => Data | void): void {
    this.#file.update((bytes) => {
      const stored = this.#parse(bytes);
      const data = stored ?? {};
      const after = encode(change(data) ?? data);
      if (!stored) this.#file.keepInvalid(bytes!);
      return after;
    });
  }
}

function encode(data: Data): Buffer {
  return Buffer.from(JSON.stringify(data, undefined, "\t"));
}

function pathOf(id: string, { globalConfigPath }: Options): string {
  if (typeof id !== "string" || /^\s*\.{0,2}\s*$|[/\\\0]/.test(id)) {
    throw new Error(`\`id\` must be a safe filename: ${JSON.stringify(id)}`);
  }
  const folder = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  return globalConfigPath
    ? join(folder, id, "config.json")
    : join(folder, "configstore", `${id}.json`);
}
