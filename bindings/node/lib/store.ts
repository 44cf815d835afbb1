import { Agents } from "./agents";
import { type BackupOptions, backupFields } from "./backups";
import { callNow, checkCallback } from "./callbacks";
import type { StoreChannel } from "./channel";
import { Collection } from "./collection";
import { Document } from "./document";
import { usage } from "./errors";
import { PlainFile } from "./file";
import { stringify } from "./json";
import { type Claim, claim, lock, type LockOptions, lockSync, tryLock } from "./locks";
import { Log, recordOf } from "./log";
import { isObject } from "./manifest";
import { AsyncRecords } from "./reader";
import { Remote, type RemoteKey } from "./remote";
import { checkFunction, data, Encoded, type Fields, known } from "./request";
import type { AuditEntry, Created, DocumentInfo, LogInfo, Operation, Purged } from "./results";
import type { FileInfo, Hit, LogDetails, Scanned, State, Status, Verification } from "./results";
import type { Erased, Tidied } from "./results";
import { DETAILS, hits, hitsSync } from "./search";
import type { Abortable, DetailsOptions, ScanOptions, SearchOptions } from "./search";
import type { Declared, Lookup, NameIn } from "./standard-schema";
import { Scope, Snapshot, Transaction } from "./transaction";
import type { Commit, StoreChange, Untyped } from "./values";

declare global {
  // Node has these, and a project's TypeScript settings may not say so.
  interface SymbolConstructor {
    readonly dispose: unique symbol;
    readonly asyncDispose: unique symbol;
  }
}

/** Each look costs a `stat` for every file. */
const CHANGES_INTERVAL_MS = 200;

export interface CommitOptions {
  /** Applies the transaction once, however often it is sent with this key within a day. */
  once?: string;
}

export interface MaintenanceOptions {
  /** Changes nothing, and only says what would change. */
  dryRun?: boolean;
}

/**
 * An open data directory. Any number of handles, threads and processes may share one.
 *
 * Whatever takes the store's lock gives a promise, and has a blocking twin that ends in `Sync`.
 * Both kinds apply in call order. An open store does not keep the process alive, and a queued
 * write does.
 *
 * `Schemas` is inferred from the manifest's Standard Schemas, and gives handles their types.
 */
export class Store<Schemas extends Declared = Untyped> {
  /** The data directory. */
  readonly dir: string;
  readonly #channel: StoreChannel;

  /** @internal */
  constructor(channel: StoreChannel, dir: string) {
    this.#channel = channel;
    this.dir = dir;
  }

  /** `null` for an inspected directory that was never opened. */
  get id(): string | null {
    return this.#channel.peek("store.id", "{}");
  }

  /** The state now, as any process last set it. */
  get state(): State | null {
    return this.#channel.peek("store.state", "{}");
  }

  /** How long the store has been active under an owner, if the manifest gives it a clock. */
  get clockMs(): number | null {
    return this.#channel.peek("store.clock_ms", "{}");
  }

  get closed(): boolean {
    return this.#channel.isClosed;
  }

  /** A document, which needs no declaration and no file yet. Its ending may be left out. */
  document<Name extends NameIn<Schemas, "document">>(
    name: Name,
  ): Document<
    Lookup<Schemas, "document", Name>["output"],
    Lookup<Schemas, "document", Name>["input"]
  >;
  document<T = Untyped>(name: string): Document<T>;
  document(name: string): unknown {
    return new Document(this.#channel, name);
  }

  /** A log, which needs no declaration and no file yet. Its ending may be left out. */
  log<Name extends NameIn<Schemas, "log">>(
    name: Name,
  ): Log<Lookup<Schemas, "log", Name>["output"], Lookup<Schemas, "log", Name>["input"]>;
  log<T = Untyped>(name: string): Log<T>;
  log(name: string): unknown {
    return new Log(this.#channel, name);
  }

  /** Any other file, text or binary, by its exact path under the data directory. */
  file(name: string): PlainFile {
    return new PlainFile(this.#channel, name);
  }

  /** The app's list of a collection that the manifest declares. */
  collection<T = Untyped>(name: string): Collection<T> {
    return new Collection(this.#channel, name);
  }

  /** The agents kit. It is `invalid` unless the manifest has `"kits": ["agents"]`. */
  agents(): Agents {
    return new Agents(this.#channel);
  }

  /** Every document that has a file, each with the gravest thing that is wrong with it. */
  documents(): DocumentInfo[] {
    return this.#channel.read("store.documents");
  }

  /** The logs that have a file, and match `glob`. No log is opened. */
  logs(glob?: string): LogInfo[] {
    return this.#channel.read("store.logs", { glob });
  }

  /** The logs, newest first, each with its number of records and its first and last one. */
  async logDetails<T = Untyped>(options?: DetailsOptions): Promise<LogDetails<T | null>[]> {
    return this.#channel.afterWrites("store.log_details", known(options, ...DETAILS));
  }

  logDetailsSync<T = Untyped>(options?: DetailsOptions): LogDetails<T | null>[] {
    return this.#channel.read("store.log_details", known(options, ...DETAILS));
  }

  /** Streams the records that have `text` in one of their strings, newest log first. */
  search<T = Untyped>(
    text: string,
    options?: SearchOptions & Abortable,
  ): AsyncIterableIterator<Hit<T>> {
    return hits(this.#channel, "search.text", options, text);
  }

  searchSync<T = Untyped>(text: string, options?: SearchOptions): IterableIterator<Hit<T>> {
    return hitsSync(this.#channel, "search.text", options, text);
  }

  /** Streams the records of many logs, newest log first. */
  scan<T = Untyped>(options?: ScanOptions & Abortable): AsyncIterableIterator<Scanned<T>> {
    return hits(this.#channel, "search.scan", options);
  }

  scanSync<T = Untyped>(options?: ScanOptions): IterableIterator<Scanned<T>> {
    return hitsSync(this.#channel, "search.scan", options);
  }

  /** The files that are no documents or logs, and match `glob`. */
  files(glob?: string): FileInfo[] {
    return this.#channel.read("store.files", { glob });
  }

  /** The names of the declared collections. */
  collections(): string[] {
    return this.#channel.read("store.collections");
  }

  /**
   * Follows the documents, the logs, the state and the clock from now on, whoever changes them, until
   * the loop is left or the store closed. Quick changes to one file may arrive as one.
   */
  changes(options?: Abortable): AsyncIterableIterator<StoreChange> {
    const { signal } = known(options, "signal");
    const opened = Promise.resolve(this.#channel.read<number>("changes.follow"));
    const pager = [
      "changes.next_page",
      { follow: true },
      { intervalMs: CHANGES_INTERVAL_MS },
    ] as const;
    return new AsyncRecords(this.#channel, pager, opened, signal);
  }

  status(): Status {
    return this.#channel.read("store.status");
  }

  /** The changes of state, prunes, repairs and backups, oldest first. */
  audit(): AuditEntry[] {
    return this.#channel.read("store.audit");
  }

  /**
   * Runs `work` once, under the store's lock, then durably commits all that it did. If it throws,
   * nothing is applied. It must be synchronous, and short, as other writers wait.
   */
  async transaction<R>(work: (tx: Transaction) => R): Promise<Commit<R>> {
    const scoped = this.#scoped(Transaction, work);
    const commit = await this.#channel.write<Commit>("store.transaction", {}, scoped.run);
    return { ...commit, value: scoped.value() };
  }

  transactionSync<R>(work: (tx: Transaction) => R): Commit<R> {
    const scoped = this.#scoped(Transaction, work);
    const commit = this.#channel.writeSync<Commit>("store.transaction", {}, scoped.run);
    return { ...commit, value: scoped.value() };
  }

  /** Runs `read`, which must be synchronous, while no commit can happen. */
  async snapshot<R>(read: (snapshot: Snapshot) => R): Promise<R> {
    const scoped = this.#scoped(Snapshot, read);
    await this.#channel.write("store.snapshot", {}, scoped.run);
    return scoped.value();
  }

  snapshotSync<R>(read: (snapshot: Snapshot) => R): R {
    const scoped = this.#scoped(Snapshot, read);
    this.#channel.writeSync("store.snapshot", {}, scoped.run);
    return scoped.value();
  }

  #scoped<S, R>(Kind: new (scope: Scope) => S, work: (within: S) => R) {
    checkCallback(work);
    let value: R;
    const run = () => {
      const scope = new Scope(this.#channel);
      try {
        value = callNow(work, new Kind(scope));
      } finally {
        scope.hasEnded = true;
      }
      return "null";
    };
    return { run, value: () => value };
  }

  /** One transaction from a list of operations, as the CLI's `commit` takes them. */
  async commit(operations: readonly Operation[], options?: CommitOptions): Promise<Commit> {
    return this.#channel.write("store.commit", commitFields(this.#channel, operations, options));
  }

  commitSync(operations: readonly Operation[], options?: CommitOptions): Commit {
    return this.#channel.writeSync(
      "store.commit",
      commitFields(this.#channel, operations, options),
    );
  }

  /**
   * Holds a named lock, against every thread and process, until `work` has settled. It blocks no
   * commit, and is not reentrant.
   */
  async withLock<R>(name: string, work: () => R, options?: LockOptions): Promise<Awaited<R>> {
    checkFunction(work, "work");
    const claim = await this.lock(name, options);
    try {
      return await work();
    } finally {
      claim.release();
    }
  }

  withLockSync<R>(name: string, work: () => R, options?: LockOptions): R {
    checkCallback(work, "work");
    const claim = this.lockSync(name, options);
    try {
      return callNow(() => work(), undefined);
    } finally {
      claim.release();
    }
  }

  /** Takes a named lock, for the caller to release. */
  async lock(name: string, options?: LockOptions): Promise<Claim> {
    return lock(this.#channel, name, options);
  }

  /** It is `usage` if this thread holds or awaits the lock, which it could then never release. */
  lockSync(name: string, options?: LockOptions): Claim {
    return lockSync(this.#channel, name, options);
  }

  /** Takes a named lock if it is free now. */
  tryLock(name: string): Claim | undefined {
    return tryLock(this.#channel, name);
  }

  /** Makes this the one owning process, which runs the clock. A second gets `in_use`. */
  own(): Claim {
    const id = this.#channel.read<number>("store.own");
    return claim(() => this.#channel.read("store.release", { id }));
  }

  /** Refuses writes until `resume`, also through the handles that are open in any process. */
  async hold(reason?: string): Promise<void> {
    return this.#channel.write("store.hold", { reason });
  }

  holdSync(reason?: string): void {
    this.#channel.writeSync("store.hold", { reason });
  }

  async resume(reason?: string): Promise<void> {
    return this.#channel.write("store.resume", { reason });
  }

  resumeSync(reason?: string): void {
    this.#channel.writeSync("store.resume", { reason });
  }

  /** Refuses writes for good. `confirm` must be the store's id. */
  async archive(confirm: string, reason?: string): Promise<void> {
    return this.#channel.write("store.archive", { confirm, reason });
  }

  archiveSync(confirm: string, reason?: string): void {
    this.#channel.writeSync("store.archive", { confirm, reason });
  }

  /** Removes the documents and logs of a held or archived store. `confirm` must be its id. */
  async purge(confirm: string, reason?: string): Promise<Purged> {
    return this.#channel.write("store.purge", { confirm, reason });
  }

  purgeSync(confirm: string, reason?: string): Purged {
    return this.#channel.writeSync("store.purge", { confirm, reason });
  }

  /** Packs and removes old logs, as the manifest's retention says. Later writes go on meanwhile. */
  async tidy(options?: MaintenanceOptions): Promise<Tidied> {
    return this.#channel.afterWrites("store.tidy", known(options, "dryRun"));
  }

  tidySync(options?: MaintenanceOptions): Tidied {
    return this.#channel.writeSync("store.tidy", known(options, "dryRun"));
  }

  /**
   * Replaces a text of at least 8 characters with `[erased]`, in every file that is not secret and
   * in every copy that the store keeps. `elsewhere` lists what may still hold it.
   */
  async erase(text: string, options?: MaintenanceOptions): Promise<Erased> {
    return this.#channel.afterWrites("store.erase", { text, ...known(options, "dryRun") });
  }

  eraseSync(text: string, options?: MaintenanceOptions): Erased {
    return this.#channel.writeSync("store.erase", { text, ...known(options, "dryRun") });
  }

  /** Reads every document and log, and reports what is wrong. It changes nothing. */
  async verify(): Promise<Verification> {
    return this.#channel.afterWrites("store.verify");
  }

  verifySync(): Verification {
    return this.#channel.writeSync("store.verify");
  }

  /** Writes one cut of the data, without secrets, to a file, a folder or S3, while writers go on. */
  async backup(location: string | URL, options?: BackupOptions): Promise<Created> {
    return this.#channel.afterWrites("backup.create", backupFields(location, options));
  }

  backupSync(location: string | URL, options?: BackupOptions): Created {
    return this.#channel.writeSync("backup.create", backupFields(location, options));
  }

  /** As `App.remote`. Its calls come after the writes that were asked for earlier. */
  remote(location?: string | URL, key?: RemoteKey): Remote {
    return new Remote(this.#channel, location, key);
  }

  /** Writes the secret files to a backup of their own, which needs a recipient or a passphrase. */
  async backupCredentials(location: string | URL, options: BackupOptions): Promise<Created> {
    return this.#channel.afterWrites("backup.create_credentials", backupFields(location, options));
  }

  backupCredentialsSync(location: string | URL, options: BackupOptions): Created {
    return this.#channel.writeSync("backup.create_credentials", backupFields(location, options));
  }

  /** Resolves once every write so far, buffered appends included, is durable. */
  async flush(): Promise<void> {
    return this.#channel.write("store.flush");
  }

  flushSync(): void {
    this.#channel.writeSync("store.flush");
  }

  /**
   * Finishes the queued writes, stops the watches and closes the files. Later calls are `usage`.
   * To close without blocking on the queue, await `flush` first, or use `await using`.
   */
  close(): void {
    if (this.#beginClosing()) this.#channel.writeSync("store.close");
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#beginClosing()) await this.#channel.write("store.close");
  }

  #beginClosing(): boolean {
    const channel = this.#channel;
    if (channel.isClosed) return false;
    if (channel.worker.isEngaged) {
      throw usage("a store cannot be closed inside its callback", "close it after the call");
    }
    for (const stop of channel.stoppers) stop();
    return (channel.isClosed = true);
  }
}

function commitFields(
  channel: StoreChannel,
  given: readonly Operation[],
  options?: CommitOptions,
): Fields {
  // Only the app's own data may have `undefined` members. Elsewhere, one would change the meaning.
  const member = (operation: Fields, key: string) => {
    if (key === "record")
      return recordOf(channel, operation.log, operation.record, operation.id).text;
    return stringify(operation[key], key !== "value");
  };
  const textOf = (operation: unknown) => {
    if (!isObject(operation)) return stringify(operation);
    const members = Object.keys(operation).map(
      (key) => `${stringify(key)}:${member(operation as Fields, key)}`,
    );
    return `{${members.join(",")}}`;
  };
  const operations = Array.isArray(given)
    ? new Encoded(`[${Array.from(given, textOf).join(",")}]`)
    : data(given);
  return { operations, ...known(options, "once") };
}
