/**
 * A drop-in for `conf` 15, on the same files. Each write is locked against other processes that use
 * statekeep, and is durable when it returns.
 */

import "../bundled.mjs";

import { isDeepStrictEqual } from "node:util";

import { deleteProperty, getProperty, hasProperty, setProperty } from "dot-prop";

import { emitWarning } from "../app.js";
import type { Untyped } from "../values.js";
import { bare, ConfFile, type Data, INTERNAL } from "./conf-file.mjs";
import type { DeepPartial, Dotted, ItemOf, Options, ValueAt } from "./conf-types.mjs";
import { due, isRange, isSameVersion, NEVER } from "./conf-versions.js";

export type { Options, Schema } from "./conf-types.mjs";

const VERSION_KEY = `${INTERNAL}.migrations.version`;
const UNSAFE_KEYS = ["__proto__", "constructor", "prototype"];

type Listener<V> = (newValue?: V, oldValue?: V) => void;

export default class Conf<
  T extends Record<string, Untyped> = Record<string, unknown>,
> implements Iterable<[keyof T, T[keyof T]]> {
  readonly path: string;
  /** Fires `change` after each write. */
  readonly events: EventTarget = new EventTarget();
  readonly #file: ConfFile;
  readonly #defaults: Data;
  readonly #isDotted: boolean;
  /** In conf every call goes through `store` and `set`, so a subclass may encode values there. */
  readonly #isWrapped = overrides(this, "store") || overrides(this, "set");
  #watcher?: { stop: () => void; seen?: Buffer };

  constructor(partialOptions: Readonly<Partial<Options<T>>> = {}) {
    const options = { accessPropertiesByDotNotation: true, ...partialOptions } as Options<Data>;
    this.#file = new ConfFile(options);
    this.path = this.#file.shared.path;
    // To conf, `undefined` here means `false`, and so its file has the dots in the keys.
    this.#isDotted = Boolean(options.accessPropertiesByDotNotation);
    const schemas = Object.entries(options.schema ?? {}) as [string, Data | undefined][];
    const described = schemas.map(([key, schema]) => [key, schema?.default]);
    this.#defaults = bare(Object.fromEntries(described), options.defaults);

    if (options.migrations && !options.projectVersion) {
      throw new Error("Please specify the `projectVersion` option.");
    }
    if (!this.#file.shared.read()) this.#file.shared.makeFolder();
    this.#file.isMigrating = Boolean(options.migrations);
    this.#writeDefaults(options.defaults);
    if (options.migrations) {
      // Most starts have nothing to migrate, and need no lock. The file may even be read-only.
      if (!this.#isCurrent(options)) this.#file.shared.drafting((it) => this.#migrate(options, it));
      this.#file.isMigrating = false;
      this.#file.check(this.store);
    }
    if (options.watch) this.#watch();
  }

  get<Key extends keyof T>(key: Key): T[Key];
  get<Key extends keyof T>(key: Key, defaultValue: Required<T>[Key]): Required<T>[Key];
  get<Key extends Dotted<T>>(key: Key): ValueAt<T, Key>;
  get<Key extends Dotted<T>>(
    key: Key,
    defaultValue: NonNullable<ValueAt<T, Key>>,
  ): NonNullable<ValueAt<T, Key>>;
  get<Key extends string, Value = unknown>(
    key: Exclude<Key, Dotted<T>>,
    defaultValue?: Value,
  ): Value;
  get(key: string, defaultValue?: unknown): unknown {
    if (!this.#isPath(key) && defaultValue !== undefined) return defaultValue;
    const found = this.#pick((data) => this.#find(data, key));
    return found === undefined ? defaultValue : found;
  }

  has<Key extends keyof T>(key: Key): boolean;
  has<Key extends Dotted<T>>(key: Key): boolean;
  has(key: string): boolean {
    return this.#pick((data) => (this.#isDotted ? hasProperty(data, key) : key in data));
  }

  /** Sets one key, or each key of an object. */
  set<Key extends keyof T>(key: Key, value?: T[Key]): void;
  set<Key extends Dotted<T>>(key: Key, value?: ValueAt<T, Key>): void;
  set(key: string, value: unknown): void;
  set(object: DeepPartial<T>): void;
  set(key: unknown, value?: unknown): void {
    checkKey(key);
    if (typeof key === "string" && value === undefined) {
      throw new TypeError("Use `delete()` to clear values");
    }
    checkNotReserved(key);
    const entries = typeof key === "string" ? [[key, value] as const] : Object.entries(key!);
    this.#update((data) => entries.forEach(([name, each]) => this.#store(data, name, each)));
  }

  /** Adds to an array, which it creates if need be. No other process's item is lost. */
  appendToArray<Key extends keyof T>(key: Key, value: ItemOf<T[Key]>): void;
  appendToArray<Key extends Dotted<T>>(key: Key, value: ItemOf<ValueAt<T, Key>>): void;
  appendToArray(key: string, value: unknown): void {
    checkValue(key, value);
    const longer = (data: Data) => {
      const found = this.#isPath(key) ? this.#find(data, key) : undefined;
      if (found !== undefined && !Array.isArray(found)) {
        throw new TypeError(`The key \`${key}\` is already set to a non-array value`);
      }
      checkKey(key);
      checkNotReserved(key);
      return [...(found ?? []), value];
    };
    if (this.#isWrapped) this.#file.shared.locked(() => this.set(key, longer(this.store)));
    else this.#update((data) => this.#store(data, key, longer(data)));
  }

  /** Gives each of these keys its default, if it has one. */
  reset<Key extends keyof T>(...keys: Key[]): void {
    for (const key of keys as string[]) {
      if (this.#defaults[key] !== undefined) this.set(key, this.#defaults[key]);
    }
  }

  delete<Key extends keyof T>(key: Key): void;
  delete<Key extends Dotted<T>>(key: Key): void;
  delete(key: string): void {
    this.#update((data) => void (this.#isDotted ? deleteProperty(data, key) : delete data[key]));
  }

  /** Leaves only the defaults. */
  clear(): void {
    const data = bare();
    for (const [key, value] of Object.entries(this.#defaults)) {
      if (value !== undefined) this.#store(data, key, value);
    }
    this.store = data as T;
  }

  /** Calls `callback` when the key's value changes, until the returned function is called. */
  onDidChange<Key extends keyof T>(key: Key, callback: Listener<T[Key]>): () => void;
  onDidChange<Key extends Dotted<T>>(key: Key, callback: Listener<ValueAt<T, Key>>): () => void;
  onDidChange(key: string, callback: Listener<Untyped>): () => void {
    if (typeof key !== "string") throw expected("key", "`string`", key);
    return this.#listen(() => this.get(key), callback);
  }

  onDidAnyChange(callback: (newValue: Readonly<T>, oldValue?: Readonly<T>) => void): () => void {
    return this.#listen(() => this.store, callback);
  }

  get size(): number {
    return this.#pick((data) => Object.keys(data).filter((key) => !isReserved(key)).length);
  }

  /** A copy of all the data. To assign to it replaces all the data. */
  get store(): T {
    return this.#file.read() as T;
  }

  set store(value: T) {
    if (typeof value !== "object" || value === null) throw expected("store", "`object`", value);
    this.#file.replace(value);
    this.#announce();
  }

  *[Symbol.iterator](): IterableIterator<[keyof T, T[keyof T]]> {
    yield* Object.entries(this.store).filter(([key]) => !isReserved(key));
  }

  /** Ends what the option `watch` began. */
  _closeWatcher(): void {
    this.#watcher?.stop();
    this.#watcher = undefined;
  }

  /** Anything else finds all the data. */
  #isPath(key: unknown): boolean {
    return typeof key === "string" || Array.isArray(key) || !this.#isDotted;
  }

  #find(data: Data, key: string): unknown {
    return this.#isDotted ? getProperty(data, key) : data[key];
  }

  #store(data: Data, key: string, value: unknown): void {
    checkValue(key, value);
    if (this.#isDotted) setProperty(data, key, value);
    else if (!UNSAFE_KEYS.includes(key)) data[key] = value;
    if (this.#find(data, key) === undefined) {
      const message = `the key ${JSON.stringify(key)} was not set, as conf would not set it`;
      const hint = `no part of a key may be one of: ${UNSAFE_KEYS.join(", ")}`;
      emitWarning({ code: "invalid", message, path: this.path, hint });
    }
  }

  #pick<R>(find: (data: Data) => R): R {
    return this.#isWrapped ? find(this.store) : this.#file.pick(find);
  }

  #update(change: (data: Data) => Data | void): void {
    if (this.#isWrapped) {
      return this.#file.shared.locked(() => {
        const data = this.store;
        this.store = (change(data) ?? data) as T;
      });
    }
    this.#file.update(change);
    this.#announce();
  }

  #announce(): void {
    if (this.#watcher) this.#look(this.#watcher);
    this.events.dispatchEvent(new Event("change"));
  }

  #listen<V>(read: () => V, callback: (newValue: V, oldValue: V) => void): () => void {
    if (typeof callback !== "function") throw expected("callback", "`function`", callback);
    let current = read();
    const compare = () => {
      const [before, after] = [current, read()];
      if (isDeepStrictEqual(before, after)) return;
      current = after;
      callback.call(this, after, before);
    };
    this.events.addEventListener("change", compare);
    return () => this.events.removeEventListener("change", compare);
  }

  #writeDefaults(defaults: unknown): void {
    const stored = bare(this.store);
    const whole = bare(defaults, stored);
    this.#file.check(whole);
    if (!isDeepStrictEqual(stored, whole)) this.#update((data) => bare(defaults, data));
  }

  #storedVersion(): string {
    return getProperty(this.store as Data, VERSION_KEY, NEVER) as string;
  }

  #isCurrent({ migrations, projectVersion }: Options<Data>): boolean {
    const stored = this.#storedVersion();
    const versions = due(Object.keys(migrations!), stored, projectVersion!);
    return versions.length === 0 && isSameVersion(stored, projectVersion!);
  }

  #migrate(options: Options<Data>, commit: () => void): void {
    const [store, finalVersion] = [this as unknown as Conf, options.projectVersion!];
    const mark = (version: string) => this.#update((it) => setProperty(it, VERSION_KEY, version));
    let fromVersion = this.#storedVersion();
    const versions = due(Object.keys(options.migrations!), fromVersion, finalVersion);
    for (const toVersion of versions) {
      try {
        options.beforeEachMigration?.(store, { fromVersion, toVersion, finalVersion, versions });
        options.migrations![toVersion]?.(store);
      } catch (cause) {
        const message =
          "Something went wrong during the migration! Changes applied to the store until this " +
          `failed migration will be restored. ${cause instanceof Error ? cause.message : cause}`;
        throw new Error(message, { cause });
      }
      mark((fromVersion = toVersion));
      // A range does not say where to resume, so its changes wait for the next version.
      if (!isRange(toVersion)) commit();
    }
    if (!isSameVersion(fromVersion, finalVersion)) mark(finalVersion);
    commit();
  }

  #watch(): void {
    if (!this.#file.shared.read()) this.#file.update(() => {});
    const stop = this.#file.shared.watch(() => {
      if (this.#look(this.#watcher!)) this.events.dispatchEvent(new Event("change"));
    });
    this.#watcher = { stop, seen: this.#file.shared.read() };
  }

  /** Whether the file has changed, and can be read. Half of an editor's save must not throw. */
  #look(watcher: { seen?: Buffer }): boolean {
    try {
      const [before, now] = [watcher.seen, this.#file.shared.read()];
      watcher.seen = now;
      return now !== before && Boolean(this.#file.decode(now));
    } catch {
      return false;
    }
  }
}

function overrides(object: object, member: string): boolean {
  if (object === Conf.prototype) return false;
  return Object.hasOwn(object, member) || overrides(Object.getPrototypeOf(object), member);
}

function expected(name: string, types: string, given: unknown): TypeError {
  return new TypeError(`Expected \`${name}\` to be of type ${types}, got ${typeof given}`);
}

function checkKey(key: unknown): void {
  if (!["string", "object"].includes(typeof key))
    throw expected("key", "`string` or `object`", key);
}

function checkValue(key: string, value: unknown): void {
  if (["undefined", "function", "symbol"].includes(typeof value)) {
    throw new TypeError(
      `Setting a value of type \`${typeof value}\` for key \`${key}\` is not allowed as it's not supported by JSON`,
    );
  }
}

function isReserved(key: string): boolean {
  return key === INTERNAL || key.startsWith(`${INTERNAL}.`);
}

function checkNotReserved(keys: unknown): void {
  const holdsOne = (it: unknown): boolean =>
    typeof it === "object" &&
    Object.entries(it ?? {}).some(([key, value]) => isReserved(key) || holdsOne(value));
  if (typeof keys === "string" ? isReserved(keys) : holdsOne(keys)) {
    throw new TypeError(
      `Please don't use the ${INTERNAL} key, as it's used to manage this module internal operations.`,
    );
  }
}
