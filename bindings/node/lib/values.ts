import type { Committed } from "./results";

/** The type of a document, item or record for which the app names none. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as JSON.parse gives
export type Untyped = any;

/** The type at a dotted path or a JSON Pointer in `T`, or `unknown` where `T` does not say. */
export type At<T, Path extends string> = 0 extends 1 & T
  ? Untyped
  : Path extends ""
    ? T
    : Path extends `/${infer Rest}`
      ? Descend<T, Rest, "/">
      : Descend<T, Path, ".">;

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
