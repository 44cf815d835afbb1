// When watches and followers poll: after the kernel reports a change, or on a timer where it cannot.

import { addon, type NativeSession, type NativeTicker } from "./addon";

export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** One thread of the addon serves all who listen to a session, and runs only while someone does. */
export class Ticks {
  readonly #listeners = new Set<() => void>();
  #ticker?: NativeTicker;

  constructor(private readonly session: NativeSession) {}

  /** Calls `listener` until the returned function is called. It does not keep the process alive. */
  listen(listener: () => void): () => void {
    this.#ticker ??= new addon.Ticker(this.session, () => this.#tick());
    this.#listeners.add(listener);
    return () => {
      if (!this.#listeners.delete(listener) || this.#listeners.size > 0) return;
      this.#ticker?.stop();
      this.#ticker = undefined;
    };
  }

  #tick(): void {
    // One listener may stop or start another.
    for (const listener of [...this.#listeners]) if (this.#listeners.has(listener)) listener();
  }
}

/** Keeps the process alive until the returned function is called. */
export function keepAlive(): () => void {
  const timer = setInterval(() => {}, LONGEST_TIMER_MS);
  return () => clearInterval(timer);
}

/** A follower's wait between two polls. A tick that came since the last wait ends the next one. */
export class Pause {
  /** A tick may have come just before the first wait began to listen. */
  #isDue = true;
  #hasEnded = false;
  #wake?: () => void;
  #stopListening?: () => void;

  constructor(
    private readonly ticks: Ticks,
    private readonly stoppers: Set<() => void>,
  ) {}

  /** Ends at the next tick, when the store closes, or when `signal` aborts. */
  async wait(signal?: AbortSignal): Promise<void> {
    if (this.#hasEnded || signal?.aborted) return;
    this.#stopListening ??= this.ticks.listen(this.#ring);
    this.stoppers.add(this.end);
    if (!this.#isDue) {
      const letExit = keepAlive();
      signal?.addEventListener("abort", this.#ring);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      signal?.removeEventListener("abort", this.#ring);
      // It would keep a reader that the app has dropped from being collected.
      this.#wake = undefined;
      letExit();
    }
    this.#isDue = false;
  }

  /** Ends this wait, and all later ones. */
  readonly end = (): void => {
    this.#hasEnded = true;
    this.#stopListening?.();
    this.stoppers.delete(this.end);
    this.#ring();
  };

  readonly #ring = (): void => {
    this.#isDue = true;
    this.#wake?.();
  };
}
