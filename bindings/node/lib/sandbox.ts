import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { usage } from "./errors";
import { known } from "./request";

export interface SandboxOptions {
  /** The variables that apps in the sandbox see, besides `HOME`. */
  variables?: Record<string, string>;
}

/** Makes a throwaway home for a test. Give it to an app as the option `sandbox`. */
export function sandbox(options?: SandboxOptions): Sandbox {
  return new Sandbox(known(options, "variables").variables);
}

/**
 * A temporary home, working directory and environment. An app in it sees none of the process's.
 *
 * It changes nothing in the process, so tests that each have one may run at the same time.
 */
export class Sandbox {
  /** The home directory, which holds the app's data and config directories. */
  readonly home: string;
  /** The working directory, which is outside the home. */
  readonly cwd: string;
  readonly #root: string;
  readonly #variables: Record<string, string>;
  #isClosed = false;

  /** @internal */
  constructor(variables?: Record<string, string>) {
    this.#root = realpathSync(mkdtempSync(join(tmpdir(), "statekeep-")));
    mkdirSync((this.home = join(this.#root, "home")));
    mkdirSync((this.cwd = join(this.#root, "cwd")));
    this.#variables = { HOME: this.home, ...variables };
  }

  /** @internal The fields that tell the addon about a sandbox. */
  static describe(given: unknown) {
    if (!(given instanceof Sandbox)) throw usage("sandbox must be what sandbox() returns");
    if (given.#isClosed) throw usage("the sandbox is closed", "make a new one");
    return { sandbox: given.cwd, variables: given.#variables };
  }

  /** Removes the sandbox with all that is in it. Close its stores first. */
  close(): void {
    this.#isClosed = true;
    rmSync(this.#root, { recursive: true, force: true });
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
