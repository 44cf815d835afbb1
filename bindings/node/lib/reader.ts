// Iterators over a reader that the addon holds, a page at a time.

import { setTimeout as sleep } from "node:timers/promises";

import type { StoreChannel } from "./channel";
import { WorkerThread } from "./worker-thread";
import type { Fields } from "./request";
import { Pause } from "./ticks";

const DONE = { done: true, value: undefined } as const;

/** Frees the files of a reader that the app dropped before its end. */
const abandoned = new FinalizationRegistry<() => void>((release) => release());

/** `undefined` at the end, and empty while a followed log is quiet. */
type Page<T> = T[] | undefined;

/** The method that gives a reader's next page, and its arguments but for the reader's id. */
export type Pager = readonly [method: string, fields: Fields, options?: PagerOptions];

interface PagerOptions {
  /** What the app sees of a page. */
  shown?: (page: unknown[]) => unknown[];
  /** The least time between two pages, for a follower whose every page has all that is new. */
  intervalMs?: number;
}

function shown<T>(pager: Pager, page: T[]): T[] {
  return (pager[2]?.shown?.(page) as T[] | undefined) ?? page;
}

export function records<T>(channel: StoreChannel, pager: Pager, id: number): IterableIterator<T> {
  const [method, page] = pager;
  const release = () => channel.release(id);
  const iterator = pages();
  abandoned.register(iterator, release);
  return iterator;

  function* pages() {
    try {
      for (let all; (all = channel.read<Page<T>>(method, { ...page, id }));)
        yield* shown(pager, all);
    } finally {
      release();
    }
  }
}

/** Not a generator, whose `return` would wait for a record that a quiet log may never bring. */
export class AsyncRecords<T> implements AsyncIterableIterator<T> {
  readonly #worker = new WorkerThread();
  #page: T[] = [];
  #taken = 0;
  #loading?: Promise<void>;
  #hasEnded = false;
  #isCaughtUp = false;
  readonly #pause: Pause;
  readonly #release: () => void;

  constructor(
    private readonly channel: StoreChannel,
    private readonly pager: Pager,
    private readonly opened: Promise<number>,
    private readonly signal?: AbortSignal,
  ) {
    this.#pause = new Pause(channel.ticks, channel.stoppers);
    this.#release = releaser(channel, opened, this.#pause);
    // A failure to open is the first `next`'s to report.
    opened.catch(() => {});
    abandoned.register(this, this.#release);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<T, undefined>> {
    try {
      while (!this.#hasEnded) {
        this.signal?.throwIfAborted();
        if (this.#taken < this.#page.length) {
          return { done: false, value: this.#page[this.#taken++] as T };
        }
        await (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
      }
    } catch (error) {
      await this.return();
      throw error;
    }
    return DONE;
  }

  async return(): Promise<IteratorResult<T, undefined>> {
    if (!this.#hasEnded) this.#release();
    this.#hasEnded = true;
    return DONE;
  }

  async #load(): Promise<void> {
    const [method, fields] = [this.pager[0], { ...this.pager[1], id: await this.opened }];
    const intervalMs = this.pager[2]?.intervalMs;
    if (this.#isCaughtUp) {
      if (intervalMs) await sleep(intervalMs);
      if (this.channel.isClosed) return void (await this.return());
      await this.#pause.wait(this.signal);
    }
    let page: Page<T>;
    try {
      page = await this.channel.aside(method, fields, this.#worker);
    } catch (error) {
      // To follow a log has no other end, so closing the store is no failure there.
      const isOver = this.channel.isClosed && this.pager[1].follow === true;
      if (!isOver && !this.#hasEnded) throw error;
    }
    this.#page = shown(this.pager, page ?? []);
    this.#taken = 0;
    if (!page) await this.return();
    else this.#isCaughtUp = page.length === 0 || intervalMs !== undefined;
  }
}

/** Opens a reader after the writes queued so far. Inside a snapshot, it is of that moment. */
export function openInTurn(channel: StoreChannel, method: string, fields: Fields): Promise<number> {
  return channel.worker.isEngaged
    ? Promise.resolve(channel.read<number>(method, fields))
    : channel.write<number>(method, fields);
}

/** Made here, so that it holds no reference to the iterator. */
function releaser(channel: StoreChannel, opened: Promise<number>, pause: Pause): () => void {
  return () => {
    pause.end();
    opened.then((id) => channel.release(id)).catch(() => {});
  };
}
