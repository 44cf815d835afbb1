import { AsyncResource } from "node:async_hooks";
import { inspect } from "node:util";

import type { Responder } from "./call";
import { checkCallback } from "./callbacks";
import type { StoreChannel } from "./channel";
import { type StatekeepError, usage } from "./errors";
import { DocumentModel, type Reader, updater } from "./models";
import { checkFunction, data, encode, type Fields, known } from "./request";
import type { HistoryEntry, Provenance, Quarantined, Remark, View, Written } from "./results";
import type { Checker } from "./standard-schema";
import { keepAlive } from "./ticks";
import { ValueCache } from "./value-cache";
import type { Accepted, Change, Readable, Found, KeyPath, Known, MergePatch } from "./values";
import type { PatchOperation, Untyped, Whole } from "./values";

export interface WriteOptions {
  /** Fails with `conflict` unless the file is at this revision, or for `null` is absent. */
  ifRevision?: string | null;
}

export interface WatchOptions {
  /** `false` lets the process exit while the watch is running. */
  persistent?: boolean;
  /** Stops the watch. */
  signal?: AbortSignal;
}

/**
 * One JSON, JSON5, TOML or YAML file. A {@link KeyPath} names one value in it.
 *
 * Reads are synchronous and cached, see outside edits, and give a fresh copy. A write is durable
 * when it resolves, and leaves the bytes that it does not concern alone. One that fails changes
 * nothing, unless its code is `outcome_unknown`.
 *
 * With a Standard Schema, `T` is its output, and `Input` is what it accepts.
 */
export class Document<T = Untyped, Input = Untyped> {
  /** The name, with its extension. */
  readonly name: string;
  /** Where the file is, or will be. */
  readonly path: string;
  /** Whether it is kept out of transactions, history and data backups. */
  readonly secret: boolean;
  readonly #channel: StoreChannel;
  readonly #address: Fields;
  /** Reads leave it out, or it would run, and warn, each time. */
  readonly #validator?: number;
  readonly #values: ValueCache;
  readonly #model?: DocumentModel;

  /** @internal `own` is a schema that no manifest declares, with the number of its validator. */
  constructor(
    channel: StoreChannel,
    name: string,
    layer?: string,
    own?: { checker: Checker; validator: number },
  ) {
    this.#address = { name, layer };
    this.#validator = own?.validator;
    const request = encode(this.#address);
    const described = channel.peek<Document & { schema: unknown }>("document.describe", request);
    this.name = described.name;
    this.path = described.path;
    this.secret = described.secret;
    this.#channel = channel;
    this.#values = new ValueCache(channel, request, layer === undefined ? name : undefined);
    // One layer is only a part of the value, so the schema does not describe it.
    const declared = layer === undefined && channel.context.checkers.get(described.schema);
    const checker = own?.checker ?? declared;
    if (checker) this.#model = new DocumentModel(checker, channel, this.#address, this.path);
  }

  /** @internal */
  get address() {
    return { channel: this.#channel, fields: this.#address, model: this.#model };
  }

  /** The whole value, over its defaults. With no file and no defaults, it is `not_found`. */
  get(): T;
  /** The value at `path`, if there is one. */
  get<const Path extends KeyPath>(
    path: Path & Known<Readable<T, Input>, Path>,
  ): Found<T, Input, Path>;
  get<const Path extends KeyPath, F>(
    path: Path & Known<Readable<T, Input>, Path>,
    fallback: F,
  ): Exclude<Found<T, Input, Path>, undefined> | F;
  get(path?: KeyPath, fallback?: unknown): unknown {
    const value = this.#model
      ? this.#model.get(this.#read, path)
      : typeof path === "string"
        ? this.#values.get(path)
        : this.#read("get", { path });
    return value === undefined ? fallback : value;
  }

  /** Whether there is a value at `path`, if only a default. */
  has(path: KeyPath): boolean {
    return this.get(path as never) !== undefined;
  }

  /** Whether there is a file, damaged or not. */
  exists(): boolean {
    return this.#read("exists");
  }

  /** The value with its revision and its problems: now, or at a revision of the history. */
  view(revision?: string): View<T> {
    return this.#shown(this.#read("view", { revision }));
  }

  /** What each layer and the defaults have at `path`, highest first, and which is used. */
  explain(path: KeyPath): Provenance {
    return this.#read("explain", { path });
  }

  /**
   * A handle that reads and writes only this one of the manifest's `layers`. It reads all of that
   * file, guarded or not, so use it to edit settings and not to act on them.
   */
  layer(name: string): Document<T> {
    if (typeof name !== "string") throw usage("name must be a string");
    return new Document(this.#channel, this.#address.name as string, name);
  }

  /** The file's text, with its comments, damaged or not. */
  text(): string | undefined {
    return this.#read("text");
  }

  /** What `putText` would find in this text, and where. It refuses the text for an error only. */
  checkText(text: string): Remark[] {
    return this.#read("check_text", { text, validator: this.#validator });
  }

  /** The last 50 revisions, newest first. */
  history(): HistoryEntry[] {
    return this.#read("history");
  }

  /** A unified diff. By default it runs from the previous revision to the file as it is now. */
  diff(from?: string, to?: string): string {
    return this.#read<{ diff: string }>("diff", { from, to }).diff;
  }

  /** The copies of this document's damaged bytes, newest first. */
  quarantined(): Quarantined[] {
    return this.#read("quarantined");
  }

  /**
   * Calls `listener` after each change, whoever made it, until the returned function is called or
   * the store is closed. Quick changes may arrive as one, and the last always arrives. The value
   * is `undefined` once the file is removed, unless there are defaults. What the listener throws
   * becomes a process warning, and the watch goes on.
   */
  watch(listener: (value: T | undefined, view: View<T>) => void, options?: WatchOptions) {
    checkFunction(listener, "the listener");
    const { persistent = true, signal } = known(options, "persistent", "signal");
    const channel = this.#channel;
    const id = this.#read<number>("watch");
    let reported: string | undefined;
    const look = () => {
      try {
        const view = this.#read<View<T> | undefined>("next_change", { id });
        reported = undefined;
        return view && this.#shown(view);
      } catch (error) {
        const { code, message, hint } = error as StatekeepError;
        if (message !== reported) channel.context.warn({ code, message, hint });
        reported = message;
      }
    };
    const tell = async (view: View<T>) => listener(view.value, view);
    const stop = (): void => {
      stopListening();
      letExit?.();
      if (channel.stoppers.delete(stop)) channel.release(id);
      signal?.removeEventListener("abort", stop);
    };
    signal?.addEventListener("abort", stop);
    const poll = () => {
      const view = look();
      if (view) tell(view).catch(reportListener);
    };
    const stopListening = channel.ticks.listen(AsyncResource.bind(poll));
    const letExit = persistent ? keepAlive() : undefined;
    channel.stoppers.add(stop);
    if (signal?.aborted) stop();
    return stop;
  }

  /** Stores `value` at `path`, even if it equals the default, and creates missing parents. */
  async set<const Path extends KeyPath>(
    path: Path & Known<Input, Path>,
    value: Accepted<T, Input, Path>,
    options?: WriteOptions,
  ) {
    return this.#write("set", { path, value: data(value) }, options);
  }

  setSync<const Path extends KeyPath>(
    path: Path & Known<Input, Path>,
    value: Accepted<T, Input, Path>,
    options?: WriteOptions,
  ) {
    return this.#writeSync("set", { path, value: data(value) }, options);
  }

  /** Removes the stored value at `path`, so that its default shows again. */
  async unset<const Path extends KeyPath>(path: Path & Known<Input, Path>, options?: WriteOptions) {
    return this.#write("unset", { path }, options);
  }

  unsetSync<const Path extends KeyPath>(path: Path & Known<Input, Path>, options?: WriteOptions) {
    return this.#writeSync("unset", { path }, options);
  }

  /** Adds to the number at `path`, exactly. A missing one counts as 0. */
  async increment<const Path extends KeyPath>(
    path: Path & Known<Input, Path>,
    by: number | bigint = 1,
    options?: WriteOptions,
  ) {
    return this.#write("increment", { path, value: data(by) }, options);
  }

  incrementSync<const Path extends KeyPath>(
    path: Path & Known<Input, Path>,
    by: number | bigint = 1,
    options?: WriteOptions,
  ) {
    return this.#writeSync("increment", { path, value: data(by) }, options);
  }

  /** Lets `change` alter the value while other writers wait, and stores only the difference. */
  async update(change: Change<T>, options?: WriteOptions) {
    return this.#write("update", {}, options, change);
  }

  updateSync(change: Change<T>, options?: WriteOptions) {
    return this.#writeSync("update", {}, options, change);
  }

  /** Replaces the whole value. This works on a damaged file too, whose bytes go to quarantine. */
  async put(value: Whole<T, Input>, options?: WriteOptions) {
    return this.#write("put", { value: data(value) }, options);
  }

  putSync(value: Whole<T, Input>, options?: WriteOptions) {
    return this.#writeSync("put", { value: data(value) }, options);
  }

  /** Replaces the file with exactly this text, comments and all, once it is found valid. */
  async putText(text: string, options?: WriteOptions) {
    return this.#write("put_text", { text }, options);
  }

  putTextSync(text: string, options?: WriteOptions) {
    return this.#writeSync("put_text", { text }, options);
  }

  /** Applies a JSON Merge Patch. */
  async merge(patch: MergePatch<Whole<T, Input>>, options?: WriteOptions) {
    return this.#write("merge", { value: data(patch) }, options);
  }

  mergeSync(patch: MergePatch<Whole<T, Input>>, options?: WriteOptions) {
    return this.#writeSync("merge", { value: data(patch) }, options);
  }

  /** Applies a JSON Patch, whole or not at all. A failed `test` is `conflict`. */
  async patch(operations: readonly PatchOperation[], options?: WriteOptions) {
    return this.#write("patch", { value: data(operations) }, options);
  }

  patchSync(operations: readonly PatchOperation[], options?: WriteOptions) {
    return this.#writeSync("patch", { value: data(operations) }, options);
  }

  /** Removes the file. Its history stays, so `undo` brings it back. */
  async remove(options?: WriteOptions) {
    return this.#write("remove", {}, options);
  }

  removeSync(options?: WriteOptions) {
    return this.#writeSync("remove", {}, options);
  }

  /** Goes back one revision. Repeating it walks further back, until `not_found`. */
  async undo(options?: WriteOptions) {
    return this.#write("undo", {}, options);
  }

  undoSync(options?: WriteOptions) {
    return this.#writeSync("undo", {}, options);
  }

  /** Writes the bytes of an earlier revision again. */
  async revert(revision: string, options?: WriteOptions) {
    return this.#write("revert", { revision }, options);
  }

  revertSync(revision: string, options?: WriteOptions) {
    return this.#writeSync("revert", { revision }, options);
  }

  /** Gives the document the name `to`, which must be free. This handle keeps the old name. */
  async rename(to: string): Promise<void> {
    await this.#channel.write("document.rename", { ...this.#address, to });
  }

  renameSync(to: string): void {
    this.#channel.writeSync("document.rename", { ...this.#address, to });
  }

  /** Copies the document to `to`, which must be free. */
  async copy(to: string): Promise<void> {
    await this.#channel.write("document.copy", { ...this.#address, to });
  }

  copySync(to: string): void {
    this.#channel.writeSync("document.copy", { ...this.#address, to });
  }

  readonly #read: Reader = (verb, fields) =>
    this.#channel.peek(`document.${verb}`, encode({ ...this.#address, ...fields }));

  #shown(view: View<T>): View<T> {
    return this.#model?.shown(view) ?? view;
  }

  #write(...call: Write<T>): Promise<Written> {
    return this.#channel.write(...this.#prepare(...call));
  }

  #writeSync(...call: Write<T>): Written {
    return this.#channel.writeSync(...this.#prepare(...call));
  }

  #prepare(...[verb, fields, options, change]: Write<T>): [string, Fields, Responder?] {
    if (verb === "update") checkCallback(change);
    const validator = this.#validator;
    const address = { ...this.#address, validator, ...known(options, "ifRevision") };
    const update = change
      ? updater(change, this.#model)
      : this.#model?.instead(this.#read, verb, fields);
    if (update) return ["document.update", address, update];
    return [`document.${verb}`, { ...address, ...fields }];
  }
}

/** A file on its own. It has no history, and joins no transaction. */
export type Standalone<T = Untyped, Input = Untyped> = Omit<
  Document<T, Input>,
  | "layer"
  | "history"
  | "diff"
  | "quarantined"
  | `${"undo" | "revert" | "rename" | "copy"}${"" | "Sync"}`
>;

/** Nobody is there to catch it, and an outside edit must not be able to end the process. */
function reportListener(failure: unknown): void {
  const detail = failure instanceof Error ? failure.stack : inspect(failure);
  process.emitWarning("a watch's listener threw", { type: "StatekeepWarning", detail });
}

type Write<T> = [verb: string, fields: Fields, options?: WriteOptions, change?: Change<T>];
