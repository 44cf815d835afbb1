// The values that `get` has found in a document, kept for as long as the document stays the same.

import type { StoreChannel } from "./channel";

const MAX_VALUES = 1024;
/** A longer path or string is not kept. */
const MAX_LENGTH = 1024;

/**
 * Every `get` still asks the addon, which looks at the file. A kept value only saves it the search
 * for the path. Objects and arrays are not kept, since each caller needs its own copy.
 */
export class ValueCache {
  readonly #values = new Map<string, unknown>();
  /** Which view of the document the values are from. */
  #serial = 0;
  readonly #prefix: string;

  /** `address` is the request that names the document, and `name` is given if it names no layer. */
  constructor(
    private readonly channel: StoreChannel,
    private readonly address: string,
    private readonly name?: string,
  ) {
    this.#prefix = `${address.slice(0, -1)},"path":`;
  }

  get(path: string): unknown {
    const [values, kept, keptSerial] = [this.#values, this.#values.get(path), this.#serial];
    const isKept = kept !== undefined || values.has(path);
    if (isKept && this.#currentSerial() === keptSerial) return kept;

    const request = `${this.#prefix}${JSON.stringify(path)}}`;
    const [serial, value] = this.channel.peek<[number, unknown?]>("document.lookup", request);
    if (serial !== this.#serial || values.size === MAX_VALUES) values.clear();
    this.#serial = serial;
    const fits = typeof value === "string" ? value.length <= MAX_LENGTH : Object(value) !== value;
    if (fits && path.length <= MAX_LENGTH) values.set(path, value);
    return value;
  }

  #currentSerial(): number {
    const { channel, name } = this;
    const isPlain = name !== undefined && !channel.worker.hasFunctions && !channel.worker.isEngaged;
    return (
      (isPlain && channel.session.serial(name)) || channel.peek("document.serial", this.address)
    );
  }
}
