// Validators that follow Standard Schema, as zod, valibot and arktype do, and the types they give.

import { usage } from "./errors";
import { pointerTo } from "./json";
import type { Issue } from "./results";

/** A zod, valibot or arktype schema, or any other that follows version 1 of Standard Schema. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly version: 1;
    readonly validate: (value: unknown) => unknown;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

/** What a manifest's Standard Schema says of the documents or logs with these names. */
export interface Declared<Kind = string, Name = string, Input = unknown, Output = unknown> {
  kind: Kind;
  name: Name;
  input: Input;
  output: Output;
}

/** The declarations in one section of a manifest, given the schema under each of its keys. */
export type DeclaredIn<Kind, Schemas> = {
  [Key in keyof Schemas & string]: 0 extends 1 & Schemas[Key]
    ? never
    : Schemas[Key] extends StandardSchema<infer Input, infer Output>
      ? Declared<Kind, Spellings<Matching<Key>>, Input, Output>
      : never;
}[keyof Schemas & string];

type Matching<Glob> = Glob extends `${infer Start}*${infer Rest}`
  ? `${Start}${string}${Matching<Rest> & string}`
  : Glob;

type Ending = ".json" | ".jsonl" | ".json5" | ".toml" | ".yaml" | ".yml";
type Spellings<Name> = Name extends `${infer Stem}${Ending}`
  ? Stem | Name
  : Name | `${Name & string}${Ending}`;

/** The names of one kind that have a Standard Schema. */
export type NameIn<All extends Declared, Kind> = 0 extends 1 & All
  ? never
  : Extract<All, { kind: Kind }>["name"];

/** The declaration for a name. As at run time, an exact name wins over a glob. */
export type Lookup<All extends Declared, Kind, Name> = Prefer<
  All extends { kind: Kind } ? (Name extends All["name"] ? All : never) : never
>;

type Prefer<Found extends Declared> = [Exact<Found>] extends [never] ? Found : Exact<Found>;
type Exact<Found extends Declared> = Found extends unknown
  ? Record<never, never> extends Record<Found["name"], 1>
    ? never
    : Found
  : never;

type Step = PropertyKey | { key: PropertyKey };
type Outcome = { value: unknown; issues?: undefined } | { issues: readonly Finding[] };

/** `keys` and `expected` are no part of the standard. */
interface Finding {
  message: string;
  path?: readonly Step[];
  keys?: unknown;
  expected?: unknown;
}

export interface Misfit extends Issue {
  keys: string[];
}

/** One declaration's schema. */
export class Checker {
  constructor(
    private readonly schema: StandardSchema,
    private readonly name: string,
    private readonly rules: { secret?: boolean; versionField?: string },
  ) {}

  /** The schema's output, or else what it finds. */
  check(given: unknown): { value?: unknown; misfits: Misfit[] } {
    const { versionField } = this.rules;
    let input = given;
    if (versionField && Object.hasOwn(Object(given), versionField)) {
      input = { ...(given as object) };
      Reflect.deleteProperty(input as object, versionField);
    }
    const outcome = this.schema["~standard"].validate(input) as Outcome;
    if ("then" in outcome) {
      Promise.resolve(outcome).catch(() => {});
      const hint = "keep the schema synchronous, and await any other check before the call";
      throw usage(`the schema of ${this.name} is asynchronous`, hint);
    }
    if (!outcome.issues) return { value: outcome.value, misfits: [] };
    const misfits = Array.from(outcome.issues).flatMap((finding) => {
      const { path = [], keys: unknown } = finding;
      const keys = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
      // zod names a strict object's unknown keys in one issue of the object.
      const places = Array.isArray(unknown) ? unknown.map((key) => [...keys, key]) : [keys];
      return places.map((place) => this.#misfit(place, messageOf(finding), valueAt(given, place)));
    });
    return { misfits: misfits.length > 0 ? misfits : [this.#misfit([], UNSAID, undefined)] };
  }

  /** A schema's message may quote the value, which an error or a warning must not. */
  #misfit(keys: string[], said: string, value: unknown): Misfit {
    const quotes = typeof value === "string" ? [`"${value}"`, JSON.stringify(value)] : [];
    const unquoted = quotes.reduce((text, quote) => text.replaceAll(quote, "a string"), said);
    const message = this.rules.secret ? UNSAID : unquoted;
    return { level: "error", where: pointerTo(keys), message, keys };
  }
}

const UNSAID = "the value does not fit the schema";

/** The schema sees what is stored, so it would refuse a real `Date` for no visible reason. */
function messageOf({ message, expected }: Finding): string {
  const kind = /^(?:a )?(date|bigint)$/i.exec(String(expected))?.[1]?.toLowerCase();
  if (!kind) return message;
  return `${message}; JSON has no ${kind}, so have the schema convert it, as z.coerce.${kind}() does`;
}

/** @internal */
export function issuesOf(misfits: Misfit[]): Issue[] {
  return misfits.map(({ level, where, message }) => ({ level, where, message }));
}

/** @internal */
export function valueAt(value: unknown, keys: readonly string[]): unknown {
  const member = (parent: unknown, key: string) =>
    typeof parent === "object" && parent && Object.prototype.propertyIsEnumerable.call(parent, key)
      ? (parent as Record<string, unknown>)[key]
      : undefined;
  return keys.reduce(member, value);
}

/** @internal */
export function isStandardSchema(schema: unknown): schema is StandardSchema {
  if (Object(schema) !== schema || !("~standard" in (schema as object))) return false;
  // What z.toJSONSchema gives is a JSON Schema, with that member hidden in it.
  return !isPlain(schema) || Object.keys(schema).includes("~standard");
}

/** @internal */
export function holdsStandardSchema(value: unknown, seen = new Set<unknown>()): boolean {
  if (isStandardSchema(value)) return true;
  if (typeof value !== "object" || value === null || seen.has(value)) return false;
  seen.add(value);
  return Object.values(value).some((each) => holdsStandardSchema(each, seen));
}

/** @internal Refuses what is neither kind of schema, since as JSON it would accept everything. */
export function checkSchemaKind(schema: unknown, name: string): void {
  const refuse = (fault: string, hint: string) => {
    throw usage(`the schema of ${name} ${fault}`, hint);
  };
  if (isStandardSchema(schema)) {
    const { version, validate } = Object(schema["~standard"]);
    if (version === 1 && typeof validate === "function") return;
    refuse("follows no version of Standard Schema that is known here", "use version 1");
  }
  if (Object(schema) === schema && !isPlain(schema) && !Array.isArray(schema)) {
    const hint = "give a JSON Schema or a Standard Schema, such as zod's, or use `validate`";
    refuse("is of an unknown kind", hint);
  }
  if (holdsStandardSchema(schema)) {
    refuse("is a plain object with schemas in it", "wrap it, as with z.object(…)");
  }
}

/** It may come from another realm, as under Jest. */
function isPlain(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
