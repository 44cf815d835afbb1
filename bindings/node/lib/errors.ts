/** The kind of an error. The names are the same in the CLI, HTTP, Rust and Python. */
export type Code =
  | "not_found"
  | "usage"
  | "invalid"
  | "too_large"
  | "too_deep"
  | "conflict"
  | "id_conflict"
  | "exists"
  | "identity_mismatch"
  | "held"
  | "archived"
  | "purged"
  | "too_new"
  | "in_use"
  | "lock_timeout"
  | "damaged"
  | "io"
  | "disk_full"
  | "outcome_unknown";

/** One finding of a validation. */
export interface Issue {
  /** Only an error blocks a write. */
  level: "error" | "warning";
  /** A JSON Pointer, except in the agents kit. */
  where: string;
  message: string;
}

/** Something that was skipped, repaired or overridden. It never holds a secret value. */
export interface Warning {
  code: string;
  message: string;
  hint?: string;
  path?: string;
  line?: number;
  /** The variable concerned. */
  key?: string;
}

/** @internal */
export interface ErrorFields extends Omit<Warning, "key"> {
  code: Code;
  column?: number;
  issues?: Issue[];
}

/** What went wrong, where, and what to do about it. Match on `code`, as messages may change. */
export class StatekeepError extends Error {
  declare readonly code: Code;
  /** What to do about it. */
  declare readonly hint?: string;
  /** The file at fault. */
  declare readonly path?: string;
  declare readonly line?: number;
  declare readonly column?: number;
  /** The findings of the validation that failed. */
  declare readonly issues?: Issue[];

  /** @internal */
  constructor({ message, ...fields }: ErrorFields) {
    super(placed({ message, ...fields }));
    Object.assign(this, fields);
  }

  static {
    this.prototype.name = "StatekeepError";
  }
}

/** @internal */
export function placed({ message, path, line, column }: Warning & { column?: number }): string {
  const parts = path === undefined && line !== undefined ? [`line ${line}`] : [path, line];
  const place = [...parts, column].filter((part) => part !== undefined).join(":");
  return place ? `${place}: ${message}` : message;
}

/** @internal */
export function usage(message: string, hint?: string): StatekeepError {
  return new StatekeepError({ code: "usage", message, ...(hint && { hint }) });
}
