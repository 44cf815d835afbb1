import type { Committed, State } from "./results";

/** The type of a document, item or record for which the app names none. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as JSON.parse gives
export type Untyped = any;

/**
 * A place in a document. Text is dotted (`ui.theme`, `steps[0].run`) and is read against the data,
 * or is a JSON Pointer if it starts with `/`. A list of keys and indexes is exact.
 */
export type KeyPath = string | readonly (string | number)[];

/** The type at a path in `T`, or `unknown` where `T` does not say. */
export type At<T, Path extends KeyPath> = 0 extends 1 & T
  ? Untyped
  : Path extends ""
    ? T
    : Path extends `/${infer Rest}`
      ? Descend<T, Rest, "/">
      : Path extends string
        ? Descend<T, Path, ".">
        : Follow<T, Path>;

type Follow<T, Keys> = Keys extends readonly [infer Key, ...infer Rest]
  ? Follow<Member<NonNullable<T>, Key>, Rest>
  : Keys extends readonly []
    ? T
    : unknown;

type Descend<T, Path, Mark extends string> = Path extends `${infer Key}${Mark}${infer Rest}`
  ? Descend<Member<NonNullable<T>, Key>, Rest, Mark>
  : Member<NonNullable<T>, Path>;

type Member<T, Key> = T extends readonly (infer Item)[]
  ? Item
  : Key extends keyof T
    ? T[Key]
    : unknown;

/** Refuses a path that `Input` lacks. A document without a Standard Schema has `Untyped` there. */
export type Known<Input, Path> = 0 extends 1 & Input
  ? unknown
  : string extends Path
    ? unknown
    : unknown extends Exactly<Input, Steps<Path>>
      ? unknown
      : [Exactly<Input, Steps<Path>>] extends [Missing]
        ? never
        : unknown;

/** What may be stored at a path. */
export type Accepted<T, Input, Path extends KeyPath> = 0 extends 1 & Input
  ? At<T, Path>
  : string extends Path
    ? unknown
    : Exclude<Exactly<Input, Steps<Path>>, Missing | undefined>;

/** What a read gives at a path. Only a Standard Schema can promise that there is a value. */
export type Found<T, Input, Path extends KeyPath> = 0 extends 1 & Input
  ? At<T, Path> | undefined
  : string extends Path
    ? unknown
    : OrUndefined<Exactly<T, Steps<Path>>>;

/** What may be stored as the whole value. */
export type Whole<T, Input> = 0 extends 1 & Input ? T : Input;

/** What a read may name: `T`, if there is a Standard Schema. */
export type Readable<T, Input> = 0 extends 1 & Input ? Untyped : T;

interface Missing {
  readonly "~missing": true;
}

type OrUndefined<T> = T extends Missing ? undefined : T;

type Steps<Path> = Path extends ""
  ? []
  : Path extends `/${infer Rest}`
    ? Split<Rest, "/">
    : Path extends `${infer Start}[${infer Index}]${infer Rest}`
      ? Steps<`${Start extends "" ? "" : `${Start}.`}${Unquoted<Index>}${Rest}`>
      : Path extends string
        ? Split<Path, ".">
        : Path;

type Unquoted<Key> = Key extends `"${infer Name}"` | `'${infer Name}'` ? Name : Key;

type Split<Path, Mark extends string> = Path extends `${infer Key}${Mark}${infer Rest}`
  ? [Key, ...Split<Rest, Mark>]
  : [Path];

/** Each variant of `T` gives its type there, or `Missing`. */
type Exactly<T, Keys> = unknown extends T
  ? T
  : Keys extends readonly [infer Key extends string | number, ...infer Rest]
    ? string extends Key
      ? T extends object
        ? Exactly<T[keyof T], Rest> | Missing
        : Missing
      : T extends readonly (infer Item)[]
        ? `${Key}` extends `${number}` | "-"
          ? Exactly<Item, Rest> | Missing
          : Missing
        : T extends object
          ? Key extends keyof T
            ? Exactly<T[Key], Rest> | (string extends keyof T ? Missing : never)
            : Rest extends [infer Next extends string, ...infer Others]
              ? Exactly<T, [`${Key}.${Next}`, ...Others]>
              : Missing
          : Missing
    : Keys extends readonly []
      ? T
      : unknown;

/** A JSON Merge Patch (RFC 7386) of `T`: objects merge, and `null` removes a key. */
export type MergePatch<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: MergePatch<T[Key]> | null }
    : T;

/** One step of a JSON Patch (RFC 6902). */
export type PatchOperation =
  | { op: "add" | "replace" | "test"; path: string; value: unknown }
  | { op: "remove"; path: string }
  | { op: "move" | "copy"; from: string; path: string };

/** One thing that has changed in a store. `exists` is false after a removal. */
export type StoreChange =
  | { kind: "document" | "log"; name: string; exists: boolean }
  | { kind: "state"; state: State }
  | { kind: "clock"; clock_ms: number };

/** What a transaction did. */
export interface Commit<T = undefined> extends Committed {
  /** What the callback returned. */
  value: T;
}

/**
 * Alters a value in place, or leaves it alone and returns a replacement. It runs once, while other
 * writers wait, and must be synchronous. If it throws, nothing is written.
 */
export type Change<T> = (value: T) => unknown;
