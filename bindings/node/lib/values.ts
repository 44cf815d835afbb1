import type { Committed } from "./results";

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
