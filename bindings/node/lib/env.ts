import type { Channel } from "./channel";
import { known } from "./request";
import type { EnvFile, Explanation, Warning } from "./results";

export interface EnvOptions {
  /** Reads these files, the first one highest, in place of the app's. They must exist. */
  files?: readonly string[];
  /** Expands `${NAME}`, whatever the manifest says. */
  expand?: boolean;
  /** Lets every file outrank the process. */
  override?: boolean;
  /** `false` leaves out the working directory's file. */
  project?: boolean;
}

/** A snapshot of the variables that an app's layers give. Printing it shows no value. */
export class Env {
  readonly #channel: Channel;

  /** @internal */
  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** The value exactly as its layer gives it, even if blank. */
  get(key: string): string | undefined {
    return this.#channel.direct("env.get", { key });
  }

  /** The value of the first of these keys that is not blank, trimmed. */
  pick(...keys: (string | readonly string[])[]): string | undefined {
    return this.#channel.direct("env.pick", { keys: keys.flat() });
  }

  /** The value of the first of these keys that is not blank. Else `not_found` says why. */
  require(...keys: (string | readonly string[])[]): string {
    return this.#channel.direct("env.require", { keys: keys.flat() });
  }

  /** True for `1`, `true`, `yes`, `y` and `on`, and `fallback` if the key is unset or blank. */
  flag(key: string, fallback = false): boolean {
    return this.#channel.direct("env.flag", { key, default: fallback });
  }

  /** Every value that the key could have had, and every file that was consulted. */
  explain(key: string, options?: { reveal?: boolean }): Explanation {
    return this.#channel.direct("env.explain", { key, ...known(options, "reveal") });
  }

  /** The name of the layer whose value is in use. */
  layerOf(key: string): string | undefined {
    return this.#channel.direct("env.layer_of", { key });
  }

  /** The keys that files define, each with the value in use, which may be the process's. */
  values(): Record<string, string> {
    return this.#channel.direct("env.values");
  }

  /** The files that were consulted, highest first, missing ones too. */
  files(): EnvFile[] {
    return this.#channel.direct("env.files");
  }

  /** What was skipped, blocked, or read in a way that the writer may not have meant. */
  warnings(): Warning[] {
    return this.#channel.direct("env.warnings");
  }

  /** Fails with `invalid` if a key that the manifest requires has no value. */
  checkRequired(): this {
    this.#channel.direct("env.check_required");
    return this;
  }

  /** Sets the variables whose values come from files, in `process.env` or in `target`. */
  apply(target: Record<string, string | undefined> = process.env): this {
    Object.assign(target, this.#channel.direct("env.from_files"));
    return this;
  }
}
