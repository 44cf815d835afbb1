import type { Code, Issue, Warning } from "./results";

/** @internal */
export interface ErrorFields extends Omit<Warning, "key"> {
  code: Code;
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
export function placed({ message, path, line, column }: Warning): string {
  const parts = path === undefined && line !== undefined ? [`line ${line}`] : [path, line];
  const place = [...parts, column].filter((part) => part !== undefined).join(":");
  return place ? `${place}: ${message}` : message;
}

/** @internal */
export function usage(message: string, hint?: string): StatekeepError {
  return new StatekeepError({ code: "usage", message, ...(hint && { hint }) });
}
