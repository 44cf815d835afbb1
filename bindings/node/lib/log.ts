import type { StoreChannel } from "./channel";
import { usage } from "./errors";
import { RecordModel } from "./models";
import { AsyncRecords, openInTurn, type Pager, records } from "./reader";
import { conditions, data, encode, type Encoded, type Fields, known } from "./request";
import type { Appended, Deleted, Packed, Positioned, Pruned, Repaired } from "./results";
import type { Verification } from "./results";
import type { Untyped, Whole } from "./values";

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
 * Readers skip damage, and report it as warnings. With a Standard Schema, `T` is its output and
 * `Input` is what it accepts, and readers skip a record that does not fit it likewise.
 */
export class Log<T = Untyped, Input = Untyped> {
  /** The name, with its extension. */
  readonly name: string;
  /** The active file. */
  readonly path: string;
  readonly #channel: StoreChannel;
  readonly #model?: RecordModel;

  /** @internal */
  constructor(channel: StoreChannel, name: string) {
    const described = channel.peek<Log & { schema: unknown }>("log.describe", encode({ name }));
    this.name = described.name;
    this.path = described.path;
    this.#channel = channel;
    const checker = channel.context.checkers.get(described.schema);
    if (checker) this.#model = new RecordModel(checker, channel, this.path);
  }

  /** @internal */
  get address() {
    return { channel: this.#channel, fields: { name: this.name } };
  }

  /** @internal The record as it is to be stored, in the place of the one with `id` if that is given. */
  encode(record: unknown, id?: unknown): Encoded {
    if (!this.#model) return data(record);
    return id === undefined
      ? this.#model.encode(record)
      : this.#model.replacing(this.#stored(id), record);
  }

  /**
   * Appends a record, which is durable when this resolves. With `buffered` there is no wait for a
   * sync: the record survives a kill, and a power cut may drop it until the next flush.
   *
   * In a log with an `id`, an exact retry is a duplicate, and other content is `id_conflict`.
   */
  async append(record: Whole<T, Input>, options?: { buffered?: boolean }): Promise<Appended> {
    return this.#channel.write(...this.#one(record, options));
  }

  appendSync(record: Whole<T, Input>, options?: { buffered?: boolean }): Appended {
    return this.#channel.writeSync(...this.#one(record, options));
  }

  #one(record: Whole<T, Input>, options?: { buffered?: boolean }) {
    const { buffered = false } = known(options, "buffered");
    if (typeof buffered !== "boolean") throw usage("buffered must be a boolean");
    const method = buffered ? "log.append_buffered" : "log.append";
    return [method, { name: this.name, record: this.encode(record) }] as const;
  }

  /** Appends all the records or none. An iterator is read in its turn, in constant memory. */
  async appendAll(records: Iterable<Whole<T, Input>>): Promise<Appended> {
    return this.#channel.write(...this.#many(records));
  }

  appendAllSync(records: Iterable<Whole<T, Input>>): Appended {
    return this.#channel.writeSync(...this.#many(records));
  }

  #many(records: Iterable<Whole<T, Input>>): [string, Fields, (() => string)?] {
    if (typeof records !== "object" || typeof records?.[Symbol.iterator] !== "function") {
      throw usage("records must be an array or a synchronous iterable");
    }
    const all = chunks(records, (record) => this.encode(record));
    // An array is copied now, as every other argument is.
    const source = Array.isArray(records) ? [...all].values() : all;
    return ["log.append_stream", { name: this.name }, () => source.next().value ?? ""];
  }

  /** The record with this id, found through the index. The log must declare an `id`. */
  get(id: string | number | bigint): T | undefined {
    const record = this.#stored(id);
    return (record !== undefined && this.#model ? this.#model.read(record) : record) as T;
  }

  #stored(id: unknown): unknown {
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
    return new AsyncRecords(this.#channel, this.#pager(query), opened, signal);
  }

  /** Streams records from the log as it is now. */
  readSync(query: Query & { cursors: true }): IterableIterator<Positioned<T>>;
  readSync(query?: Query): IterableIterator<T>;
  readSync(query?: Query): IterableIterator<unknown> {
    const id = this.#channel.read<number>("log.read", this.#query(known(query, ...QUERY)));
    return records(this.#channel, this.#pager(query), id);
  }

  #pager({ cursors, follow }: ReadOptions = {}): Pager {
    const model = this.#model;
    const shown = model && ((page: unknown[]) => model.page(page, cursors));
    return ["log.next_page", { name: this.name, cursors, follow }, { shown }];
  }

  [Symbol.asyncIterator](): AsyncIterator<T> {
    return this.read();
  }

  [Symbol.iterator](): Iterator<T> {
    return this.readSync();
  }

  #query({ where, ...rest }: Query): Fields {
    return { name: this.name, where: conditions(where), ...rest };
  }

  /** Whether the log has a file, if only an empty one. */
  exists(): boolean {
    return this.paths().length > 0;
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

  /** Compresses the log to `NAME.jsonl.zst`. It is read as before, and any change unpacks it. */
  async pack(): Promise<Packed> {
    return this.#channel.write("log.pack", { name: this.name });
  }

  packSync(): Packed {
    return this.#channel.writeSync("log.pack", { name: this.name });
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
  async replace(id: string | number | bigint, record: Whole<T, Input>): Promise<void> {
    await this.#channel.write("log.replace", {
      name: this.name,
      id,
      record: this.encode(record, id),
    });
  }

  replaceSync(id: string | number | bigint, record: Whole<T, Input>): void {
    this.#channel.writeSync("log.replace", {
      name: this.name,
      id,
      record: this.encode(record, id),
    });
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

/** @internal A record as it is to be stored in a log, which is given by handle or by name. */
export function recordOf(channel: StoreChannel, log: unknown, record: unknown, id?: unknown) {
  if (log instanceof Log) return log.encode(record, id);
  const mayHaveSchema = typeof log === "string" && channel.context.checkers.size > 0;
  return mayHaveSchema ? new Log(channel, log).encode(record, id) : data(record);
}

function* chunks(
  records: Iterable<unknown>,
  encode: (record: unknown) => Encoded,
): Generator<string, undefined> {
  let chunk = "";
  for (const record of records) {
    chunk += `${encode(record).text}\n`;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = "";
  }
  if (chunk) yield chunk;
}
