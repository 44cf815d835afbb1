// conf's file: where it is, and how its bytes stand for an object.

import { resolve } from "node:path";

import envPaths from "env-paths";

import { ALGORITHMS, decrypt, encrypt, UNDECRYPTABLE } from "./conf-cipher.mjs";
import { compile, VIOLATION } from "./conf-schema.js";
import type { Options } from "./conf-types.mjs";
import { SharedFile, textOf } from "./shared-file.mjs";

export type Data = Record<string, unknown>;

export const INTERNAL = "__internal__";

/** A stored key may be `toString`, so nothing is inherited. */
export function bare(...sources: unknown[]): Data {
  return Object.assign(Object.create(null), ...sources);
}

export class ConfFile {
  readonly shared: SharedFile;
  /** Migrations see data that the schema does not describe yet. */
  isMigrating = false;
  readonly #options: Options<Data>;
  readonly #check?: (value: unknown) => void;
  /** What is known of the bytes that were last read or written. */
  #known?: { bytes: Buffer; text: string; value?: Data };

  constructor(options: Options<Data>) {
    const { schema, rootSchema, ajvOptions, encryptionAlgorithm = ALGORITHMS[0] } = options;
    if (!ALGORITHMS.includes(encryptionAlgorithm)) {
      const all = ALGORITHMS.join(", ");
      throw new TypeError(`The \`encryptionAlgorithm\` option must be one of: ${all}`);
    }
    this.#options = { ...options, encryptionAlgorithm };
    this.shared = new SharedFile(pathOf(options), { file: options.configFileMode });
    if (schema ?? rootSchema ?? ajvOptions) this.#check = compile(schema, rootSchema, ajvOptions);
  }

  /** Fills the schema's defaults in, and throws if the value does not fit. */
  check(value: unknown): void {
    if (!this.isMigrating) this.#check?.(value);
  }

  /** A fresh copy of the data. */
  read(): Data {
    return this.#orCleared(this.shared.read());
  }

  /** What `find` picks from the data. It is a copy, though the data is parsed only after a change. */
  pick<R>(find: (data: Data) => R): R {
    // What the app's own parser gives may be impossible to copy.
    if (this.isMigrating || this.#options.deserialize) return find(this.read());
    const bytes = this.shared.read();
    let value = this.#known?.bytes === bytes ? this.#known?.value : undefined;
    if (!value) {
      value = this.#orCleared(bytes);
      if (bytes && this.#known?.bytes === bytes) this.#known.value = value;
    }
    const found = find(value);
    if (found === value) return this.read() as R;
    return typeof found === "object" && found !== null ? structuredClone(found) : found;
  }

  /** Lets `change` alter the data, or give other data, while other writers wait. */
  update(change: (data: Data) => Data | void): void {
    this.shared.update((bytes) => {
      const data = this.#orCleared(bytes);
      return this.#encode(change(data) ?? data, bytes);
    });
  }

  /** Replaces the data, readable or not. */
  replace(data: Data): void {
    this.shared.update((bytes) => this.#encode(data, bytes));
  }

  /** Throws if the file is invalid, whatever `clearInvalidConfig` says. */
  decode(bytes: Buffer | undefined): Data {
    if (!bytes) return bare();
    const data = this.#parse(bytes);
    this.check(data);
    return bare(data);
  }

  #orCleared(bytes: Buffer | undefined): Data {
    try {
      return this.decode(bytes);
    } catch (error) {
      if (this.#options.clearInvalidConfig && isInvalid(error)) return bare();
      throw error;
    }
  }

  #parse(bytes: Buffer): Data {
    const { encryptionKey: key, encryptionAlgorithm, deserialize = JSON.parse } = this.#options;
    if (this.#known?.bytes !== bytes) {
      const text = key ? decrypt(bytes, encryptionAlgorithm!, key) : textOf(bytes);
      this.#known = { bytes, text };
    }
    return deserialize(this.#known.text);
  }

  #encode(given: Data, before: Buffer | undefined): Buffer {
    const { encryptionKey: key, encryptionAlgorithm, serialize = withTabs } = this.#options;
    let data = given;
    if (before && !Object.hasOwn(data, INTERNAL)) {
      // Without the version, every migration would run again.
      const mayHold = key || this.#options.deserialize || before.includes(INTERNAL);
      const internal = mayHold ? attempt(() => this.#parse(before)[INTERNAL]) : undefined;
      if (internal !== undefined) data = { ...data, [INTERNAL]: internal };
    }
    this.check(data);
    const text = serialize(data);
    if (typeof text !== "string") throw new TypeError("`serialize` must return a string.");
    // A `Date` passes for an object, and would then fail every read as a string.
    if (this.#check && !this.isMigrating)
      this.#check((this.#options.deserialize ?? JSON.parse)(text));
    if (before && this.#options.clearInvalidConfig && !attempt(() => this.decode(before))) {
      this.shared.keepInvalid(before);
    }
    const bytes = key ? encrypt(text, encryptionAlgorithm!, key) : Buffer.from(text);
    this.#known = { bytes, text };
    return bytes;
  }
}

function pathOf(options: Options<Data>): string {
  const { projectName, projectSuffix: suffix = "nodejs" } = options;
  if (!options.cwd && !projectName) throw new Error("Please specify the `projectName` option.");
  const folder = options.cwd || envPaths(projectName!, { suffix }).config;
  // To conf, an extension that is given as `undefined` is none.
  const extension = { fileExtension: "json", ...options }.fileExtension?.replace(/^\.+/, "");
  return resolve(folder, `${options.configName ?? "config"}${extension ? `.${extension}` : ""}`);
}

function withTabs(data: Data): string {
  return JSON.stringify(data, undefined, "\t");
}

function isInvalid(error: unknown): boolean {
  const { name, message } = Object(error) as Partial<Error>;
  return name === "SyntaxError" || message === UNDECRYPTABLE || !!message?.startsWith(VIOLATION);
}

function attempt<R>(work: () => R): R | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
