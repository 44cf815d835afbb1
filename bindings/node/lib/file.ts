import { isUint8Array } from "node:util/types";

import type { StoreChannel } from "./channel";
import type { WriteOptions } from "./document";
import { usage } from "./errors";
import { encode, type Fields, known } from "./request";
import type { HistoryEntry, Written } from "./results";

const CHUNK_BYTES = 1 << 20;

/** A file's content. A string is stored as UTF-8. */
export type Content = Uint8Array | string;

/**
 * One file of any content, such as `MEMORY.md` or an attachment. The bytes it gives are `Buffer`s.
 *
 * A write replaces the whole file, and is durable when it resolves. It is `invalid` if the name is
 * that of a document or a log.
 */
export class PlainFile {
  /** The exact path under the data directory. */
  readonly name: string;
  /** Where the file is, or will be. */
  readonly path: string;
  /** Whether it is kept out of transactions, history and data backups. */
  readonly secret: boolean;
  readonly #channel: StoreChannel;

  /** @internal */
  constructor(channel: StoreChannel, name: string) {
    this.#channel = channel;
    ({
      name: this.name,
      path: this.path,
      secret: this.secret,
    } = channel.peek<PlainFile>("file.describe", encode({ name })));
  }

  /** @internal */
  get address() {
    return { channel: this.#channel, fields: { name: this.name } };
  }

  /** All the bytes. With no file, it is `not_found`. */
  get(): Uint8Array {
    return Buffer.concat([...this.chunks()]);
  }

  /** The content, read as UTF-8. */
  text(): string {
    return this.get().toString();
  }

  /** The bytes a chunk at a time, from the file as it is when the first is read. */
  *chunks(): Generator<Uint8Array, void> {
    const id = this.#read<number>("read");
    try {
      for (let chunk; (chunk = this.#read<string>("next_chunk", { id }));) {
        yield Buffer.from(chunk, "base64");
      }
    } finally {
      this.#channel.release(id);
    }
  }

  exists(): boolean {
    return this.#read("exists");
  }

  /** The hash of the bytes, for `ifRevision`. `null` if there is no file. */
  revision(): string | null {
    return this.#read("revision");
  }

  /** The revisions that are kept, newest first. */
  history(): HistoryEntry[] {
    return this.#read("history");
  }

  /** Makes this the file's content. An iterator of chunks is read in its turn, in little memory. */
  async put(content: Content | Iterable<Content>, options?: WriteOptions): Promise<Written> {
    return this.#channel.write("file.put", this.#expecting(options), source(content));
  }

  putSync(content: Content | Iterable<Content>, options?: WriteOptions): Written {
    return this.#channel.writeSync("file.put", this.#expecting(options), source(content));
  }

  /** Removes the file. Its history stays, so `undo` brings it back. */
  async remove(options?: WriteOptions): Promise<Written> {
    return this.#channel.write("file.remove", this.#expecting(options));
  }

  removeSync(options?: WriteOptions): Written {
    return this.#channel.writeSync("file.remove", this.#expecting(options));
  }

  /** Goes back one revision. Repeating it walks further back, until `not_found`. */
  async undo(options?: WriteOptions): Promise<Written> {
    return this.#channel.write("file.undo", this.#expecting(options));
  }

  undoSync(options?: WriteOptions): Written {
    return this.#channel.writeSync("file.undo", this.#expecting(options));
  }

  /** Gives the file the name `to`, which must be free. This handle keeps the old name. */
  async rename(to: string): Promise<void> {
    await this.#channel.write("file.rename", { name: this.name, to });
  }

  renameSync(to: string): void {
    this.#channel.writeSync("file.rename", { name: this.name, to });
  }

  /** Copies the file to `to`, which must be free. */
  async copy(to: string): Promise<void> {
    await this.#channel.write("file.copy", { name: this.name, to });
  }

  copySync(to: string): void {
    this.#channel.writeSync("file.copy", { name: this.name, to });
  }

  #read<R>(verb: string, fields?: Fields): R {
    return this.#channel.read(`file.${verb}`, { name: this.name, ...fields });
  }

  #expecting(options?: WriteOptions): Fields {
    return { name: this.name, ...known(options, "ifRevision") };
  }
}

/** @internal A copy of the content's bytes. */
export function bytesOf(content: unknown): Buffer {
  if (isUint8Array(content)) return Buffer.from(content);
  // UTF-8 would hold U+FFFD in place of half a surrogate pair.
  if (typeof content === "string" && !/\p{Cs}/u.test(content)) return Buffer.from(content);
  throw usage("a file's content must be a Uint8Array, a Buffer or a string of whole characters");
}

/** Answers the addon's requests for more. All but an iterator is copied now, as any argument is. */
function source(content: Content | Iterable<Content>): () => string {
  const isChunks = Symbol.iterator in Object(content) && !ArrayBuffer.isView(content);
  const given =
    isChunks && typeof content === "object" ? (content as Iterable<Content>) : [content];
  const pieces = encoded(Array.isArray(given) ? given.map(bytesOf) : given);
  return () => pieces.next().value ?? "";
}

function* encoded(chunks: Iterable<unknown>): Generator<string, undefined> {
  for (const chunk of chunks) {
    const bytes = Buffer.isBuffer(chunk) ? chunk : bytesOf(chunk);
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      yield bytes.toString("base64", at, at + CHUNK_BYTES);
    }
  }
}
