// A store's remote: continuous replication, restoring to any moment, and two-way sync.

import { RESTORE, type RestoreOptions } from "./backups";
import { type Channel, StoreChannel } from "./channel";
import { usage } from "./errors";
import { type Fields, filePath, known } from "./request";
import type {
  PointInfo,
  PointRestored,
  Pushed,
  RemoteAdded,
  RemotePruned,
  RemoteStatus,
  RemoteVerified,
  Side,
  SyncConflict,
  Synced,
} from "./results";

/** A machine needs one of these the first time. */
export interface RemoteKey {
  passphrase?: string;
  /** An age secret key (`AGE-SECRET-KEY-…`). */
  identity?: string;
  /** Whoever can read the remote can then read the store. */
  noEncryption?: boolean;
}

export interface PointOptions extends RestoreOptions {
  /** A point's id, from {@link Remote.log}. */
  point?: string;
  /** The newest point at or before this time. Text is like `2026-03-01T10:00Z` or `2h ago`. */
  at?: Date | string;
}

export interface PruneOptions {
  /** Sends the whole store as a new point, and leaves no byte of any earlier one. */
  allButNewest?: boolean;
  /** From now on, for how long every point is kept. At first that is a day. */
  keepAllMs?: number;
  /** The same for one point an hour. At first that is a week. */
  keepHourlyMs?: number;
  /** The same for one point a day. At first that is 90 days. */
  keepDailyMs?: number;
}

/** Pushing or syncing that goes on in the background. It does not keep the process alive. */
export interface Watcher {
  /** Sends a last point. It gives `null` if it had stopped, or the store has no remote by now. */
  stop(): Promise<Pushed | null>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** What sends a last point for each {@link Watcher} that is still going as the process exits. */
const finishers = new Set<() => void>();

function finishAll(): void {
  for (const finish of finishers) finish();
}

/** The store's own remote, or the one at a location. Each call runs on a thread of its own. */
export class Remote {
  readonly #channel: Channel;
  readonly #fields: Fields;

  /** @internal */
  constructor(channel: Channel, location?: string | URL, key?: RemoteKey) {
    this.#channel = channel;
    const keys = known(key, "passphrase", "identity", "noEncryption");
    this.#fields = { location: filePath(location), ...keys };
  }

  /**
   * Makes this the store's remote, creating it if there is none. It sends no point.
   * With `twoWay`, several machines write, and each calls {@link Remote.sync}.
   */
  async add(options?: { twoWay?: boolean }): Promise<RemoteAdded> {
    return this.#call("add", known(options, "twoWay"));
  }

  /** Forgets the store's remote. Nothing is deleted there. */
  async remove(): Promise<void> {
    return this.#call("remove");
  }

  /** Sends a point, if anything has changed. If another machine has sent one since: `conflict`. */
  async push(): Promise<Pushed> {
    return this.#call("push");
  }

  /**
   * Merges with a two-way remote, in both directions. Without `allowRemovals`, a sync that would
   * remove most of the files is a `conflict`.
   */
  async sync(options?: { allowRemovals?: boolean }): Promise<Synced> {
    return this.#call("sync", known(options, "allowRemovals"));
  }

  /** What has given way on this machine in a sync and is not resolved, oldest first. */
  async conflicts(): Promise<SyncConflict[]> {
    return this.#call("conflicts");
  }

  /** Settles a conflict for one side. The next sync sends any change. */
  async resolve(id: string, keep: Side): Promise<SyncConflict> {
    return this.#call("resolve", { id, keep });
  }

  /**
   * Pushes about once a second, or syncs a two-way remote every 30, through any outage, until it
   * is stopped or the process exits.
   * A failure is a warning, and shows in the store's status while it lasts.
   */
  watch(options?: { everyMs?: number }): Watcher {
    const fields = { ...this.#fields, ...known(options, "everyMs") };
    const id = this.#channel.blocking<number>("remote.watch", fields);
    const finish = () => {
      try {
        this.#channel.blocking("remote.stop", { id });
      } catch (error) {
        process.stderr.write(`statekeep: the remote lacks changes: ${(error as Error).message}\n`);
      }
    };
    if (finishers.size === 0) process.on("exit", finishAll);
    finishers.add(finish);
    const stop = async () => {
      if (finishers.delete(finish) && finishers.size === 0) process.off("exit", finishAll);
      return this.#call<Pushed | null>("stop", { id });
    };
    return { stop, [Symbol.asyncDispose]: async () => void (await stop()) };
  }

  /** Restores a point. Without `only`, no process may have the store open. */
  async restore(options?: PointOptions): Promise<PointRestored> {
    const { at, ...rest } = known(options, "point", "at", ...RESTORE);
    if (at instanceof Date && Number.isNaN(at.getTime())) throw usage("at is not a valid date");
    return this.#call("restore", { ...rest, at: at instanceof Date ? at.toISOString() : at });
  }

  /** Makes this store's content the newest point, whoever sent the last. Earlier points stay. */
  async takeover(): Promise<Pushed> {
    return this.#call("takeover");
  }

  /** The points, newest first: at most 1,000 by default, and with a name those that changed it. */
  async log(options?: { name?: string; limit?: number }): Promise<PointInfo[]> {
    return this.#call("log", known(options, "name", "limit"));
  }

  /** The lag, the last success and failure, and the remote's size. */
  async status(): Promise<RemoteStatus> {
    return this.#call("status");
  }

  /** Reads back all that the kept points need. Damage is `damaged`. */
  async verify(): Promise<RemoteVerified> {
    return this.#call("verify");
  }

  /** Drops the points that retention does not keep. Pushes do so by themselves. */
  async prune(options?: PruneOptions): Promise<RemotePruned> {
    const fields = known(options, "allButNewest", "keepAllMs", "keepHourlyMs", "keepDailyMs");
    return this.#call("prune", fields);
  }

  /** On a store, it comes after the writes that were asked for earlier. */
  #call<R>(verb: string, more: Fields = {}): Promise<R> {
    const [channel, fields] = [this.#channel, { ...this.#fields, ...more }];
    return channel instanceof StoreChannel && !channel.isClosed
      ? channel.afterWrites(`remote.${verb}`, fields)
      : channel.aside(`remote.${verb}`, fields);
  }
}
