// Named locks. This thread's claims on one name wait in line, so only the first needs a thread.

import type { StoreChannel } from "./channel";
import { StatekeepError, usage } from "./errors";
import { known } from "./request";
import { LONGEST_TIMER_MS } from "./ticks";

export interface LockOptions {
  /** How long to wait before failing with `lock_timeout`. The default is the app's. */
  timeoutMs?: number;
}

/** A named lock, or the claim to own a store. It also ends with its process. */
export interface Claim {
  release(): void;
  [Symbol.dispose](): void;
}

export function claim(release: () => void): Claim {
  return { release, [Symbol.dispose]: release };
}

/** By store and name, what tells each claim that it has become the first. */
const lines = new Map<string, Set<() => void>>();

class Place {
  readonly isFirst: boolean;
  readonly turn: Promise<void>;
  readonly leave: () => void;

  constructor(
    readonly channel: StoreChannel,
    name: string,
  ) {
    if (typeof name !== "string") throw usage("name must be a string");
    const key = `${channel.directory}\0${name}`;
    const line = lines.get(key) ?? new Set();
    let begin!: () => void;
    this.turn = new Promise((resolve) => (begin = resolve));
    this.isFirst = line.size === 0;
    lines.set(key, line.add(begin));
    this.leave = () => {
      if (!line.delete(begin)) return;
      const [first] = line;
      if (first) first();
      else lines.delete(key);
    };
  }

  claim(id: number): Claim {
    return claim(() => {
      this.leave();
      this.channel.direct("store.unlock", { id });
    });
  }

  /** Leaves the line unless `take` gives a lock. */
  attempt(take: () => number | undefined): Claim | undefined {
    let id;
    try {
      id = take();
    } finally {
      if (id === undefined) this.leave();
    }
    return id === undefined ? id : this.claim(id);
  }
}

export async function lock(channel: StoreChannel, name: string, options?: LockOptions) {
  const timeoutMs = timeoutOf(channel, options);
  const [place, started] = [new Place(channel, name), performance.now()];
  try {
    if (!place.isFirst) await within(timeoutMs, place.turn, name);
    const free = channel.direct<number | undefined>("store.try_lock", { name });
    const left = Math.max(0, Math.round(timeoutMs - (performance.now() - started)));
    return place.claim(free ?? (await channel.aside("store.lock", { name, timeoutMs: left })));
  } catch (error) {
    place.leave();
    throw error;
  }
}

export function lockSync(channel: StoreChannel, name: string, options?: LockOptions): Claim {
  const timeoutMs = timeoutOf(channel, options);
  channel.worker.unblock();
  const place = new Place(channel, name);
  return place.attempt(() => {
    if (place.isFirst) return channel.direct("store.lock", { name, timeoutMs });
    const message = `this thread holds or awaits the lock ${JSON.stringify(name)}`;
    throw usage(message, "a blocking wait could not end, so use the promise form");
  })!;
}

export function tryLock(channel: StoreChannel, name: string): Claim | undefined {
  const place = new Place(channel, name);
  return place.attempt(() =>
    place.isFirst ? channel.direct("store.try_lock", { name }) : undefined,
  );
}

function timeoutOf(channel: StoreChannel, options?: LockOptions): number {
  const { timeoutMs = channel.context.lockTimeoutMs } = known(options, "timeoutMs");
  if (typeof timeoutMs === "number" && timeoutMs >= 0) return Math.min(timeoutMs, Number.MAX_VALUE);
  throw usage("timeoutMs must be a number, 0 or more");
}

function within(timeoutMs: number, turn: Promise<void>, name: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const giveUp = () => {
      const message = `the lock ${JSON.stringify(name)} was not free within ${timeoutMs} ms`;
      const hint = "this thread has an earlier claim on it, and a lock is not reentrant";
      reject(new StatekeepError({ code: "lock_timeout", message, hint }));
    };
    const timer = setTimeout(giveUp, Math.min(timeoutMs, LONGEST_TIMER_MS));
    void turn.then(() => resolve(clearTimeout(timer)));
  });
}
