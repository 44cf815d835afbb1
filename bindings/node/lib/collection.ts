import { changed, checkCallback } from "./callbacks";
import type { StoreChannel } from "./channel";
import { Document } from "./document";
import { usage } from "./errors";
import { data, encode, type Fields } from "./request";
import type { Upgraded } from "./results";
import type { Change, Untyped } from "./values";

/**
 * One list of keyed items: the app's, or a scope's.
 *
 * Writes are durable when they resolve, and give the item as it is stored. A key that no item has
 * is `not_found`.
 */
export class Collection<T = Untyped> {
  /** The collection's name, with its extension, whichever list this is. */
  readonly name: string;
  /** This list's file, for its history, undo and watch. */
  readonly document: Document<T[]>;
  readonly #channel: StoreChannel;
  readonly #fields: Fields;

  /** @internal */
  constructor(channel: StoreChannel, name: string, scope?: string) {
    this.#channel = channel;
    this.#fields = { name, scope };
    const described = this.#read<{ name: string; file: string }>("describe");
    this.name = described.name;
    this.document = new Document(channel, described.file);
  }

  /** @internal */
  get address() {
    return { channel: this.#channel, fields: this.#fields };
  }

  /** A scope's list. It reads as the app's until its first write, and is never merged with it. */
  scope(scope: string): Collection<T> {
    if (typeof scope !== "string") throw usage("scope must be a string");
    return new Collection(this.#channel, this.name, scope);
  }

  list(): T[] {
    return this.#read("list");
  }

  [Symbol.iterator](): Iterator<T> {
    return this.list().values();
  }

  get(key: string): T | undefined {
    return this.#read("get", { key });
  }

  /** Whether this list has a file. */
  hasOwnList(): boolean {
    return this.#read("has_own_list");
  }

  /** The keys of the items whose shipped form has changed since they were seeded. */
  outdated(): string[] {
    return this.#read("outdated");
  }

  /** Replaces the item that has this one's key, or adds it at the end. */
  async save(item: T): Promise<T> {
    return this.#write("save", { item: data(item) });
  }

  saveSync(item: T): T {
    return this.#writeSync("save", { item: data(item) });
  }

  /** Lets `change` alter one item while other writers wait, and stores only the difference. */
  async update(key: string, change: Change<T>): Promise<T> {
    checkCallback(change);
    return this.#write("update", { key }, (json) => changed(json, change));
  }

  updateSync(key: string, change: Change<T>): T {
    checkCallback(change);
    return this.#writeSync("update", { key }, (json) => changed(json, change));
  }

  /** A built-in returns, unless the manifest says `"missing": "stay_deleted"`. */
  async remove(key: string): Promise<T> {
    return this.#write("remove", { key });
  }

  removeSync(key: string): T {
    return this.#writeSync("remove", { key });
  }

  /** Adds a copy named `KEY-copy`, else `KEY-copy-2` and so on. */
  async duplicate(key: string): Promise<T> {
    return this.#write("duplicate", { key });
  }

  duplicateSync(key: string): T {
    return this.#writeSync("duplicate", { key });
  }

  /** Puts one built-in back as it is shipped. */
  async resetItem(key: string): Promise<T> {
    return this.#write("reset_item", { key });
  }

  resetItemSync(key: string): T {
    return this.#writeSync("reset_item", { key });
  }

  /** Replaces this whole list with the built-ins. Its document can undo that. */
  async reset(...none: []): Promise<T[]> {
    return this.#write(wholeReset(none));
  }

  resetSync(...none: []): T[] {
    return this.#writeSync(wholeReset(none));
  }

  /** Merges what a release changed into one item, or into every outdated one. */
  async upgrade(key?: string): Promise<Upgraded<T>[]> {
    return this.#write("upgrade", { key });
  }

  upgradeSync(key?: string): Upgraded<T>[] {
    return this.#writeSync("upgrade", { key });
  }

  /** Gives a scope its own copy of the app's list. False if it had one, which it keeps. */
  async detach(): Promise<boolean> {
    return this.#write("detach");
  }

  detachSync(): boolean {
    return this.#writeSync("detach");
  }

  #read<R>(verb: string, fields?: Fields): R {
    return this.#channel.peek(`collection.${verb}`, encode({ ...this.#fields, ...fields }));
  }

  #write<R>(verb: string, fields?: Fields, callback?: (json: string) => string): Promise<R> {
    return this.#channel.write(`collection.${verb}`, { ...this.#fields, ...fields }, callback);
  }

  #writeSync<R>(verb: string, fields?: Fields, callback?: (json: string) => string): R {
    return this.#channel.writeSync(`collection.${verb}`, { ...this.#fields, ...fields }, callback);
  }
}

/** @internal JavaScript would ignore the key in `reset(key)`, and every item would go. */
export function wholeReset(given: unknown[]): string {
  if (given.length > 0) throw usage("reset replaces the whole list", "for one, use resetItem(key)");
  return "reset";
}
