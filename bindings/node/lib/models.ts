// Documents and records as their Standard Schema shows them. The file keeps what that leaves out.

import { isDeepStrictEqual } from "node:util";

import type { Responder } from "./call";
import { changed } from "./callbacks";
import type { StoreChannel } from "./channel";
import { StatekeepError } from "./errors";
import { parse, stringify } from "./json";
import { data, encode, Encoded, type Fields } from "./request";
import type { Provenance, View } from "./results";
import { type Checker, issuesOf, type Misfit, valueAt } from "./standard-schema";
import type { Change, KeyPath } from "./values";

/** Each one costs another validation. */
const MAX_MISFITS = 32;

/** Makes a call about the document, alone or in a transaction. */
export type Reader = <R>(verb: string, fields?: Fields) => R;

type Container = Record<string, unknown>;

export class DocumentModel {
  #reported?: string;

  constructor(
    private readonly checker: Checker,
    private readonly channel: StoreChannel,
    private readonly address: Fields,
    private readonly path: string,
  ) {}

  get(read: Reader, path?: KeyPath): unknown {
    const stored = this.#stored(read);
    const value = stored === undefined ? this.#defaults() : this.#fit(stored).value;
    if (path === undefined) return value === undefined ? read("get") : value;
    const plain = typeof path === "string" && /^[^./[]+$/.test(path);
    return valueAt(value, plain ? [path] : this.#keys(value, path));
  }

  /** `view`, with the schema's output as its value. */
  shown<T>(view: View<unknown>): View<T> {
    const value = view.value === undefined ? this.#defaults() : this.#fit(view.value).value;
    return (value === undefined ? view : { ...view, value }) as View<T>;
  }

  /** Lets `change` alter the schema's output, and makes the same change to what is stored. */
  update<T>(change: Change<T>): Responder {
    return (json) => {
      const { value } = this.#fit(parse(json), true);
      const before = stringify(value);
      const again = stringify(this.#fit(parse(json), true).value);
      const stored =
        again === before ? json : stringify(pinned(parse(json), parse(before), parse(again)));
      return carry(this.channel, stored, before, changed(before, change, value));
    };
  }

  /** What must run as an update in place of this write, if the plain write would not do. */
  instead(read: Reader, verb: string, { path, value }: Fields): Responder | undefined {
    if (!["put", "set", "increment"].includes(verb)) return undefined;
    const given = (value as Encoded).text;
    try {
      return verb === "put"
        ? this.#put(read, given)
        : this.#set(read, verb, path as KeyPath, given);
    } catch (error) {
      // A plain write can mend a document that is damaged or does not fit.
      const code = error instanceof StatekeepError && error.code;
      if (code !== "invalid" && code !== "damaged") throw error;
    }
  }

  /** A value that came through the schema lacks the keys that it does not know. */
  #put(read: Reader, after: string): Responder | undefined {
    const whole = this.#stored(read);
    if (whole === undefined || this.#peek<View>("view").damage) return undefined;
    const keeping = (current: unknown) => {
      const { stored, value } = this.#fit(current);
      return carry(this.channel, stringify(stored), stringify(value), after, true);
    };
    return keeping(whole) === after ? undefined : (json) => keeping(parse(json));
  }

  /** Only the schema knows its defaults, so one that the write builds on must be stored with it. */
  #set(read: Reader, verb: string, path: KeyPath, given: string): Responder | undefined {
    if (verb === "set" && typeof path === "string" && !/[./[]/.test(path)) return undefined;
    const shownOf = (it: unknown) => parse(stringify(this.#fit(structuredClone(it), true).value));
    const whole = this.#stored(read) ?? {};
    const keys = this.#keys(shownOf(whole), path);
    const [parent, last] = [keys.slice(0, -1), keys.at(-1)!];
    const base = valueAt(shownOf(whole), verb === "set" ? parent : keys);
    const isBase = verb === "set" ? isContainer(base) : typeof base === "number";
    if (!isBase || valueAt(whole, verb === "set" ? parent : keys) !== undefined) return undefined;
    if (verb === "increment" && typeof parse(given) !== "number") return undefined;
    if (Array.isArray(base) && last !== "-" && valueAt(base, [last]) === undefined)
      return undefined;
    return (json) => {
      const stored = parse(json);
      const shown = shownOf(stored);
      let holder = stored as Container;
      parent.forEach((key, depth) => {
        if (!Object.hasOwn(holder, key)) put(holder, key, valueAt(shown, keys.slice(0, depth + 1)));
        holder = holder[key] as Container;
      });
      const value = verb === "set" ? parse(given) : Number(valueAt(shown, keys)) + Number(given);
      put(holder, Array.isArray(holder) && last === "-" ? String(holder.length) : last, value);
      return stringify(stored);
    };
  }

  #stored(read: Reader): unknown {
    return read("get", { path: "" });
  }

  /** What the schema makes of no file, if anything. */
  #defaults(): unknown {
    return this.checker.check(undefined).value ?? this.checker.check({}).value;
  }

  /**
   * Leaves out each key whose value does not fit, so that the next layer's or its default shows.
   * An array never loses an item this way. With `mayBeNew`, `{}` may stand for no file.
   */
  #fit(stored: unknown, mayBeNew = false): { stored: unknown; value: unknown } {
    const fallbacks = new Map<string, unknown[]>();
    let first: Misfit[] | undefined;
    for (let round = 0; round <= MAX_MISFITS; round++) {
      const { value, misfits } = this.checker.check(stored);
      const [misfit] = misfits;
      if (!misfit) {
        this.#report([...fallbacks.keys()]);
        return { stored, value };
      }
      first ??= misfits;
      const parent = valueAt(stored, misfit.keys.slice(0, -1));
      const key = misfit.keys.at(-1);
      if (key === undefined || Array.isArray(parent) || valueAt(parent, [key]) === undefined) break;
      const others = fallbacks.get(misfit.where) ?? this.#shadowed(misfit.keys);
      fallbacks.set(misfit.where, others);
      if (others.length > 0) put(parent as Container, key, others.shift());
      else delete (parent as Container)[key];
    }
    if (mayBeNew && fallbacks.size === 0 && stringify(stored) === "{}") {
      const value = this.#defaults() ?? this.checker.check([]).value;
      if (value !== undefined) return { stored, value };
    }
    throw refusal("the document", first!, this.path, "correct the value, or `put` a whole new one");
  }

  #shadowed(path: string[]): unknown[] {
    const { candidates } = this.#peek<Provenance>("explain", { path });
    return candidates.filter((it) => it.status === "shadowed").map((it) => it.value);
  }

  #report(places: string[]): void {
    const all = places.join(", ");
    if (all && all !== this.#reported) {
      const message = `the value at ${all} does not fit the schema`;
      const hint = "correct the value; until then its default is used";
      this.channel.context.warn({ code: "invalid", message, path: this.path, hint });
    }
    this.#reported = all;
  }

  #keys(shown: unknown, path: KeyPath): string[] {
    // Only the shape counts, and a schema's output may hold what JSON cannot.
    const shape = JSON.stringify(shown ?? {}, (_, it: unknown) =>
      typeof it === "object" ? it : 0,
    );
    return this.channel.direct("model.keys", { value: new Encoded(shape), path });
  }

  #peek<R>(verb: string, fields?: Fields): R {
    return this.channel.peek(`document.${verb}`, encode({ ...this.address, ...fields }));
  }
}

/** Answers the addon's question in an update. */
export function updater<T>(change: Change<T>, model?: DocumentModel): Responder {
  return model?.update(change) ?? ((json) => changed(json, change));
}

export class RecordModel {
  constructor(
    private readonly checker: Checker,
    private readonly channel: StoreChannel,
    private readonly path: string,
  ) {}

  /** The record with its defaults, or a default such as the time would differ at each read. */
  encode(record: unknown): Encoded {
    const given = data(record);
    const { value, misfits } = this.checker.check(parse(given.text));
    if (misfits.length > 0) throw refusal("the record", misfits, this.path, "correct the record");
    try {
      const output = stringify(value);
      const whole = stringify(filled(parse(given.text), parse(output)));
      const isSame = whole === given.text || stringify(this.read(parse(whole))) === output;
      return isSame ? new Encoded(whole) : given;
    } catch {
      // The schema transforms its input, and its output is not for storing.
      return given;
    }
  }

  /** As `encode`, with the keys of `old` that the schema does not know. */
  replacing(old: unknown, record: unknown): Encoded {
    const [after, { value }] = [this.encode(record), this.checker.check(old)];
    if (value === undefined) return after;
    return new Encoded(carry(this.channel, stringify(old), stringify(value), after.text, true));
  }

  read(record: unknown): unknown {
    const { value, misfits } = this.checker.check(record);
    if (misfits.length === 0) return value;
    throw refusal("a stored record", misfits, this.path, "widen the schema, or delete the record");
  }

  /** Leaves out the records that do not fit, with a warning, as readers do damage. */
  page(items: unknown[], hasCursors?: boolean): unknown[] {
    let warned: Misfit[] | undefined;
    const fitting = items.flatMap((item) => {
      const { value, misfits } = this.checker.check(hasCursors ? (item as Container).record : item);
      if (misfits.length > 0) warned ??= misfits;
      return misfits.length > 0
        ? []
        : [hasCursors ? { ...(item as object), record: value } : value];
    });
    if (warned) {
      const message = `skipped ${items.length - fitting.length} of the records for not fitting the schema: ${told(warned)}`;
      const hint = "widen the schema to read them";
      this.channel.context.warn({ code: "invalid", message, path: this.path, hint });
    }
    return fitting;
  }
}

function carry(
  channel: StoreChannel,
  stored: string,
  before: string,
  after: string,
  whole = false,
) {
  const texts = {
    stored: new Encoded(stored),
    before: new Encoded(before),
    after: new Encoded(after),
  };
  return channel.direct<string>("model.carry_change", { ...texts, whole });
}

/** Gives `input` the keys that only `output` has. */
function filled(input: unknown, output: unknown): unknown {
  if (!isContainer(input) || !isContainer(output)) return input;
  for (const [key, value] of Object.entries(output)) {
    if (Object.hasOwn(input, key)) filled(input[key], value);
    else if (!Array.isArray(input)) put(input, key, value);
  }
  return input;
}

/** Gives `stored` each default that differs between two reads, such as a random id. */
function pinned(stored: unknown, read: unknown, again: unknown): unknown {
  if (!isContainer(stored) || !isContainer(read) || !isContainer(again)) return stored;
  for (const [key, value] of Object.entries(read)) {
    if (Object.hasOwn(stored, key)) pinned(stored[key], value, again[key]);
    else if (!Array.isArray(stored) && !isDeepStrictEqual(value, again[key])) {
      put(stored, key, value);
    }
  }
  return stored;
}

function isContainer(value: unknown): value is Container {
  return typeof value === "object" && value !== null;
}

/** An assignment would take the key `__proto__` for the prototype. */
function put(holder: Container, key: string, value: unknown): void {
  Object.defineProperty(holder, key, {
    value,
    enumerable: true,
    writable: true,
    configurable: true,
  });
}

function told([first]: Misfit[]): string {
  return `${first!.where && `${first!.where}: `}${first!.message}`;
}

function refusal(what: string, misfits: Misfit[], path: string, hint: string): StatekeepError {
  const message = `${what} does not fit the schema: ${told(misfits)}`;
  return new StatekeepError({ code: "invalid", message, path, hint, issues: issuesOf(misfits) });
}
