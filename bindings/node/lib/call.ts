// One call to the addon: answering its questions, and reading its reply.

import type { NativeSession } from "./addon";
import { type ErrorFields, StatekeepError } from "./errors";
import { parse, takeBufferWarning } from "./json";
import type { Warning } from "./results";
import type { Checker } from "./standard-schema";

/** Answers a question, given the JSON that came with it. */
export type Responder = (json: string) => string;

/** What all the calls of one app share. */
export interface Context {
  /** The manifest's validators and migrations, by number. */
  functions: Responder[];
  /** The manifest's Standard Schemas, by the JSON Schema that stands for each. */
  checkers: Map<unknown, Checker>;
  lockTimeoutMs: number;
  warn(warning: Warning): void;
}

let failures = 0;

export class Call {
  /** What the app's functions threw, by the label that the addon repeats in its error. */
  #thrown?: Map<string, unknown>;

  constructor(
    readonly context: Context,
    readonly session: NativeSession,
    readonly method: string,
    readonly request: string,
    readonly callback?: Responder,
  ) {
    this.#warnOfBuffer();
  }

  #warnOfBuffer(): void {
    const warning = takeBufferWarning();
    if (warning) this.context.warn(warning);
  }

  answer(question: string): string {
    try {
      const colon = question.indexOf(":");
      const respond = this.context.functions[Number(question.slice(0, colon))] ?? this.callback;
      const answer = respond!(question.slice(colon + 1));
      this.#warnOfBuffer();
      return answer;
    } catch (error) {
      // Its message may quote a secret, and a label can end up in a warning.
      const label = `${error instanceof Error ? error.name : "an exception"} (failure ${++failures})`;
      (this.#thrown ??= new Map()).set(label, error);
      return `!${label}`;
    }
  }

  result(reply: string): unknown {
    if (reply[0] === "?") {
      const end = reply.indexOf("\n");
      for (const warning of JSON.parse(reply.slice(1, end))) this.context.warn(warning);
      reply = reply.slice(end + 1);
    }
    if (reply[0] !== "!") return reply ? parse(reply) : undefined;
    for (const [label, error] of this.#thrown ?? []) {
      if (reply.includes(label)) throw error;
    }
    throw new StatekeepError(JSON.parse(reply.slice(1)) as ErrorFields);
  }
}
