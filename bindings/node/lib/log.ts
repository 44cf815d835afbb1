import type { StoreChannel } from "./channel";
import { usage } from "./errors";
import { stringify } from "./json";
import { AsyncRecords, openInTurn, records } from "./reader";
import { data, encode, type Fields, known } from "./request";
import type { Appended, Deleted, Positioned, Pruned, Repaired, Verification } from "./results";
import type { Untyped } from "./values";

const CHUNK_LENGTH = 256 << 10;

/** Paths with the values that they must have, a comparison such as `"n>=3"`, or all of a list. */
export type Where = Record<string, unknown> | string | readonly Where[];

/** The cursors bound the range, `where` picks in it, `tail` keeps the last, and `limit` ends. */
export interface Query {
  where?: Where;
  after?: string;
  before?: string;
  tail?: number;
  limit?: number;
  newestFirst?: boolean;
  /** Gives each record with its cursor. */
  cursors?: boolean;
}

export interface ReadOptions extends Query {
  /** Waits for more at the end, from any process, until the loop is left or the store closed. */
  follow?: boolean;
  /** Ends the reading with the signal's reason. */
  signal?: AbortSignal;
}

const QUERY = ["where", "after", "before", "tail", "limit", "newestFirst", "cursors"] as const;

/**
 * One append-only JSON Lines file, plus its sealed segments. Without a file it reads as empty.
 *
 * Readers skip damage, and report it as warnings.
 */
export class Log<T = Untyped> {
  /** The name, with its extension. */
  readonly name: string;
  /** The active file. */
  readonly path: string;
  readonly #channel: StoreChannel;

  /** @internal */
  constructor(channel: StoreChannel, name: string) {
    const described = channel.peek<Log>("log.describe", encode({ name }));
    this.name = described.name;
    this.path = described.path;
    this.#channel = channel;
  }

  /** @internal */
  get address() {
    return { channel: this.#channel, fields: { name: this.name } };
  }

  /**
   * Appends a record, which is durable when this resolves. With `buffered` there is no wait for a
   * sync: the record survives a kill, and a power cut may drop it until the next flush.
   *
   * In a log with an `id`, an exact retry is a duplicate, and other content is `id_conflict`.
   */
  async append(record: T, options?: { buffered?: boolean }): Promise<Appended> {
    return this.#channel.write(...this.#one(record, options));
  }

  appendSync(record: T, options?: { buffered?: boolean }): Appended {
    return this.#channel.writeSync(...this.#one(record, options));
  }

  #one(record: T, options?: { buffered?: boolean }) {
    const { buffered = false } = known(options, "buffered");
    if (typeof buffered !== "boolean") throw usage("buffered must be a boolean");
    const method = buffered ? "log.append_buffered" : "log.append";
    return [method, { name: this.name, record: data(record) }] as const;
  }

  /** Appends all the records or none. An iterator is read in its turn, in constant memory. */
  async appendAll(records: Iterable<T>): Promise<Appended> {
    return this.#channel.write(...this.#many(records));
  }

  appendAllSync(records: Iterable<T>): Appended {
    return this.#channel.writeSync(...this.#many(records));
  }

  #many(records: Iterable<T>): [string, Fields, (() => string)?] {
    if (typeof records !== "object" || typeof records?.[Symbol.iterator] !== "function") {
      throw usage("records must be an array or a synchronous iterable");
    }
    const all = chunks(records);
    // An array is copied now, as every other argument is.
    const source = Array.isArray(records) ? [...all].values() : all;
    return ["log.append_stream", { name: this.name }, () => source.next().value ?? ""];
  }

  /** The record with this id, found through the index. The log must declare an `id`. */
  get(id: string | number | bigint): T | undefined {
    return this.#channel.read("log.get", { name: this.name, id: data(id) });
  }

  count(query?: Query): number {
    const fields = this.#query(known(query, ...QUERY));
    return this.#channel.read<{ count: number }>("log.count", fields).count;
  }

  /** Streams records off the event loop, from the log as it is after the writes queued so far. */
  read(options: ReadOptions & { cursors: true }): AsyncIterableIterator<Positioned<T>>;
  read(options?: ReadOptions): AsyncIterableIterator<T>;
  read(options?: ReadOptions): AsyncIterableIterator<unknown> {
    const { signal, ...query } = known(options, ...QUERY, "follow", "signal");
    const opened = openInTurn(this.#channel, "log.read", this.#query(query));
    const page = { name: this.name, cursors: query.cursors, follow: query.follow };
    return new AsyncRecords(this.#channel, ["log.next_page", page], opened, signal);
  }

  /** Streams records from the log as it is now. */
  readSync(query: Query & { cursors: true }): IterableIterator<Positioned<T>>;
  readSync(query?: Query): IterableIterator<T>;
  readSync(query?: Query): IterableIterator<unknown> {
    const id = this.#channel.read<number>("log.read", this.#query(known(query, ...QUERY)));
    const page = { name: this.name, cursors: query?.cursors };
    return records(this.#channel, ["log.next_page", page], id);
  }

  [Symbol.asyncIterator](): AsyncIterator<T> {
    return this.read();
  }

  [Symbol.iterator](): Iterator<T> {
    return this.readSync();
  }

  #query({ where, ...rest }: Query): Fields {
    const conditions = where === undefined ? where : data(where);
    return { name: this.name, where: conditions, ...rest };
  }

  /** The log's files as they are now, oldest first, for a tool such as DuckDB. */
  paths(): string[] {
    return this.#channel.read("log.paths", { name: this.name });
  }

  /** Checks every line, and compares the files with what statekeep wrote. It changes nothing. */
  async verify(): Promise<Verification> {
    return this.#channel.afterWrites("log.verify", { name: this.name });
  }

  verifySync(): Verification {
    return this.#channel.writeSync("log.verify", { name: this.name });
  }

  /** Removes sealed segments: those past `retain_days`, and all but `keepSegments` of them. */
  async prune(options?: { keepSegments?: number }): Promise<Pruned> {
    return this.#channel.write("log.prune", { name: this.name, ...known(options, "keepSegments") });
  }

  pruneSync(options?: { keepSegments?: number }): Pruned {
    const fields = { name: this.name, ...known(options, "keepSegments") };
    return this.#channel.writeSync("log.prune", fields);
  }

  /** Rewrites the log without its damaged lines, which go to quarantine. */
  async repair(): Promise<Repaired> {
    return this.#channel.write("log.repair", { name: this.name });
  }

  repairSync(): Repaired {
    return this.#channel.writeSync("log.repair", { name: this.name });
  }

  /** Removes the records that meet `where`, for good. Other processes append meanwhile. */
  async delete(where: Where): Promise<Deleted> {
    return this.#channel.write("log.delete", this.#query({ where }));
  }

  deleteSync(where: Where): Deleted {
    return this.#channel.writeSync("log.delete", this.#query({ where }));
  }

  /** Puts `record` in the place of the one that has this id, or else is `not_found`. */
  async replace(id: string | number | bigint, record: T): Promise<void> {
    await this.#channel.write("log.replace", { name: this.name, id, record: data(record) });
  }

  replaceSync(id: string | number | bigint, record: T): void {
    this.#channel.writeSync("log.replace", { name: this.name, id, record: data(record) });
  }

  /** Gives the log the name `to`, which must be free. This handle keeps the old name. */
  async rename(to: string): Promise<void> {
    await this.#channel.write("log.rename", { name: this.name, to });
  }

  renameSync(to: string): void {
    this.#channel.writeSync("log.rename", { name: this.name, to });
  }

  /** Copies the log to `to`, which must be free. */
  async copy(to: string): Promise<void> {
    await this.#channel.write("log.copy", { name: this.name, to });
  }

  copySync(to: string): void {
    this.#channel.writeSync("log.copy", { name: this.name, to });
  }

  /** Removes the log, with all its segments. */
  async remove(): Promise<void> {
    await this.#channel.write("log.remove", { name: this.name });
  }

  removeSync(): void {
    this.#channel.writeSync("log.remove", { name: this.name });
  }
}

function* chunks(records: Iterable<unknown>): Generator<string, undefined> {
  let chunk = "";
  for (const record of records) {
    chunk += `${stringify(record)}\n`;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = "";
  }
  if (chunk) yield chunk;
}
