import type { Responder } from "./call";
import { checkCallback } from "./callbacks";
import type { StoreChannel } from "./channel";
import { Collection, wholeReset } from "./collection";
import { Document } from "./document";
import { usage } from "./errors";
import { bytesOf, type Content, PlainFile } from "./file";
import { Log, type Query, recordOf, type Where } from "./log";
import { type DocumentModel, type Reader, updater } from "./models";
import { data, Encoded, type Fields } from "./request";
import type { Appended, Upgraded } from "./results";
import type { Accepted, Change, Found, KeyPath, Known, MergePatch } from "./values";
import type { PatchOperation, Readable, Untyped, Whole } from "./values";

/** What can be removed, renamed or copied. A name is a log's if it ends in `.jsonl`. */
export type Entry = Document | Log | PlainFile | string;

function isHandle(target: unknown): target is Exclude<Entry, string> | Collection {
  return [Document, Log, PlainFile, Collection].some((Kind) => target instanceof Kind);
}

function subjectOf(entry: unknown): string {
  if (entry instanceof Log) return "log";
  if (entry instanceof PlainFile) return "file";
  return isHandle(entry) ? "document" : "named";
}

/** @internal The time during which a callback holds the store's lock. */
export class Scope {
  hasEnded = false;

  constructor(readonly channel: StoreChannel) {}

  call<R>(method: string, target: unknown, fields?: Fields): R {
    return this.channel.writeSync(method, { ...this.address(target), ...fields });
  }

  /** In two calls, so that `change` may use the transaction too. */
  update<T>(subject: string, target: unknown, fields: Fields, change: Responder): T {
    const before = this.call<string>(`tx.${subject}.begin_update`, target, fields);
    const after = new Encoded(change(before));
    return this.call(`tx.${subject}.end_update`, target, { ...fields, before, after });
  }

  /** `prefix` is that of a transaction's methods, or none for a snapshot. */
  get(prefix: string, document: unknown, path?: KeyPath): unknown {
    const read: Reader = (verb, fields) => this.call(`${prefix}document.${verb}`, document, fields);
    const model = this.modelOf(document);
    return model ? model.get(read, path) : read("get", { path });
  }

  write(verb: string, document: unknown, fields: Fields): void {
    const read: Reader = (verb, fields) => this.call(`tx.document.${verb}`, document, fields);
    const change = this.modelOf(document)?.instead(read, verb, fields);
    if (change) this.update("document", document, {}, change);
    else read(verb, fields);
  }

  modelOf(document: unknown): DocumentModel | undefined {
    if (document instanceof Document) return document.address.model;
    if (typeof document !== "string" || this.channel.context.checkers.size === 0) return undefined;
    return new Document(this.channel, document).address.model;
  }

  address(target: unknown): Fields {
    if (this.hasEnded) {
      throw usage("the transaction or snapshot has ended", "use it only inside its callback");
    }
    if (!isHandle(target)) return { name: target };
    if (target.address.channel.worker !== this.channel.worker) {
      throw usage(`${target.name} belongs to another store`, "a transaction covers one store");
    }
    return target.address.fields;
  }
}

/**
 * Changes to any documents, logs and files of one store, applied together or not at all.
 *
 * Each method acts as the one of the same name on the document, log, file or collection, which is
 * given by handle or by name. Reads see the transaction's own changes. A call that throws leaves
 * the transaction as it was, and validation comes at the end.
 */
export class Transaction {
  readonly #scope: Scope;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
  }

  get<T = Untyped, Input = Untyped>(document: Document<T, Input> | string): T;
  get<T = Untyped, const Path extends KeyPath = string, Input = Untyped>(
    document: Document<T, Input> | string,
    path: Path & Known<Readable<T, Input>, Path>,
  ): Found<T, Input, Path>;
  get(document: Document | string, path?: KeyPath): unknown {
    return this.#scope.get("tx.", document, path);
  }

  exists(document: Document | string): boolean {
    return this.#scope.call("tx.document.exists", document);
  }

  set<T = Untyped, const Path extends KeyPath = string, Input = Untyped>(
    document: Document<T, Input> | string,
    path: Path & Known<Input, Path>,
    value: Accepted<T, Input, Path>,
  ): void {
    this.#scope.write("set", document, { path, value: data(value) });
  }

  unset(document: Document | string, path: KeyPath): void {
    this.#scope.call("tx.document.unset", document, { path });
  }

  increment(document: Document | string, path: KeyPath, by: number | bigint = 1): void {
    this.#scope.write("increment", document, { path, value: data(by) });
  }

  update<T = Untyped, Input = Untyped>(
    document: Document<T, Input> | string,
    change: Change<T>,
  ): void {
    checkCallback(change);
    this.#scope.update("document", document, {}, updater(change, this.#scope.modelOf(document)));
  }

  put<T = Untyped, Input = Untyped>(
    document: Document<T, Input> | string,
    value: Whole<T, Input>,
  ): void {
    this.#scope.write("put", document, { value: data(value) });
  }

  merge<T = Untyped, Input = Untyped>(
    document: Document<T, Input> | string,
    patch: MergePatch<Whole<T, Input>>,
  ): void {
    this.#scope.call("tx.document.merge", document, { value: data(patch) });
  }

  patch(document: Document | string, operations: readonly PatchOperation[]): void {
    this.#scope.call("tx.document.patch", document, { value: data(operations) });
  }

  /** Changes nothing, and fails with `conflict` unless the value at `path` equals `value`. */
  test(document: Document | string, path: KeyPath, value: unknown): void {
    this.#scope.call("tx.document.test", document, { path, value: data(value) });
  }

  remove(entry: Entry): void {
    this.#scope.call(`tx.${subjectOf(entry)}.remove`, entry);
  }

  rename(entry: Entry, to: string): void {
    this.#scope.call(`tx.${subjectOf(entry)}.rename`, entry, { to });
  }

  copy(entry: Entry, to: string): void {
    this.#scope.call(`tx.${subjectOf(entry)}.copy`, entry, { to });
  }

  /** The file's bytes, if there is one. */
  getFile(file: PlainFile | string): Uint8Array | undefined {
    const base64 = this.#scope.call<string | undefined>("tx.file.get", file);
    return base64 === undefined ? undefined : Buffer.from(base64, "base64");
  }

  putFile(file: PlainFile | string, content: Content): void {
    this.#scope.call("tx.file.put", file, { base64: bytesOf(content).toString("base64") });
  }

  deleteRecords(log: Log | string, where: Where): void {
    this.#scope.call("tx.log.delete", log, { where });
  }

  replaceRecord<T = Untyped, Input = Untyped>(
    log: Log<T, Input> | string,
    id: string | number | bigint,
    record: Whole<T, Input>,
  ): void {
    this.#scope.call("tx.log.replace", log, {
      id,
      record: recordOf(this.#scope.channel, log, record, id),
    });
  }

  /**
   * Applies the transaction once for `key`. If it gives `true`, the key was committed before, and
   * nothing is applied now. The same key with another `request` is `id_conflict`.
   */
  once(key: string, request: unknown = null): boolean {
    return this.#scope.call("tx.store.once", undefined, { key, request: data(request) });
  }

  /** If all of a transaction's records are exact retries, nothing in it is applied again. */
  append<T = Untyped, Input = Untyped>(
    log: Log<T, Input> | string,
    record: Whole<T, Input>,
  ): Appended {
    return this.#scope.call("tx.log.append", log, {
      record: recordOf(this.#scope.channel, log, record),
    });
  }

  items<T = Untyped>(collection: Collection<T> | string): Items<T> {
    return new Items(this.#scope, collection);
  }
}

/** A collection's list inside a transaction. */
export class Items<T = Untyped> {
  readonly #scope: Scope;
  readonly #collection: unknown;

  /** @internal */
  constructor(scope: Scope, collection: unknown) {
    this.#scope = scope;
    this.#collection = collection;
  }

  list(): T[] {
    return this.#call("list");
  }

  get(key: string): T | undefined {
    return this.#call("get", { key });
  }

  hasOwnList(): boolean {
    return this.#call("has_own_list");
  }

  outdated(): string[] {
    return this.#call("outdated");
  }

  save(item: T): T {
    return this.#call("save", { item: data(item) });
  }

  update(key: string, change: Change<T>): T {
    checkCallback(change);
    return this.#scope.update("collection", this.#collection, { key }, updater(change));
  }

  remove(key: string): T {
    return this.#call("remove", { key });
  }

  duplicate(key: string): T {
    return this.#call("duplicate", { key });
  }

  resetItem(key: string): T {
    return this.#call("reset_item", { key });
  }

  reset(...none: []): T[] {
    return this.#call(wholeReset(none));
  }

  upgrade(key?: string): Upgraded<T>[] {
    return this.#call("upgrade", { key });
  }

  detach(): boolean {
    return this.#call("detach");
  }

  #call<R>(verb: string, fields?: Fields): R {
    return this.#scope.call(`tx.collection.${verb}`, this.#collection, fields);
  }
}

/** One moment of a store. While it lasts, plain reads through any handle see that moment too. */
export class Snapshot {
  readonly #scope: Scope;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
  }

  get<T = Untyped, Input = Untyped>(document: Document<T, Input> | string): T;
  get<T = Untyped, const Path extends KeyPath = string, Input = Untyped>(
    document: Document<T, Input> | string,
    path: Path & Known<Readable<T, Input>, Path>,
  ): Found<T, Input, Path>;
  get(document: Document | string, path?: KeyPath): unknown {
    return this.#scope.get("", document, path);
  }

  exists(document: Document | string): boolean {
    return this.#scope.call("document.exists", document);
  }

  list<T = Untyped>(collection: Collection<T> | string): T[] {
    return this.#scope.call("collection.list", collection);
  }

  /** The reader ends where the log does now, so it can be returned and read later. */
  read<T = Untyped, Input = Untyped>(
    log: Log<T, Input> | string,
    query?: Omit<Query, "cursors">,
  ): IterableIterator<T> {
    const { name } = this.#scope.address(log);
    return new Log<T>(this.#scope.channel, name as string).readSync(query);
  }
}
