// Calls that run in order on a thread of the addon, while their callbacks run on this one.

import { addon } from "./addon";
import type { Call } from "./call";

const LONG_WAIT_MS = 60_000;

interface Queued {
  call: Call;
  settle(reply: string): void;
  next?: Queued;
}

export class WorkerThread {
  /** A store's handles share one worker thread, so none waits for a lock that another holds. */
  static readonly #byDirectory = new Map<string, WeakRef<WorkerThread>>();
  static readonly #forget = new FinalizationRegistry<string>((directory) => {
    if (!WorkerThread.#byDirectory.get(directory)?.deref())
      WorkerThread.#byDirectory.delete(directory);
  });
  /** The worker threads whose callbacks are running now, the innermost last. */
  static readonly engaged: WorkerThread[] = [];

  readonly #native = new addon.WorkerThread();
  #first?: Queued;
  #last?: Queued;
  #isListening = false;
  /** Whether a call may hold the store's lock until this thread has run a validator for it. */
  hasFunctions = false;

  static of(directory: string): WorkerThread {
    let worker = WorkerThread.#byDirectory.get(directory)?.deref();
    if (!worker) {
      worker = new WorkerThread();
      WorkerThread.#byDirectory.set(directory, new WeakRef(worker));
      WorkerThread.#forget.register(worker, directory);
    }
    return worker;
  }

  /** Prepares for a blocking call that may need the lock of any store. */
  static unblockAll(): void {
    for (const reference of WorkerThread.#byDirectory.values()) reference.deref()?.unblock();
  }

  get isIdle(): boolean {
    return !this.#first;
  }

  get isEngaged(): boolean {
    return WorkerThread.engaged.length > 0 && WorkerThread.engaged.includes(this);
  }

  /** Finishes the queue, if it could otherwise hold the lock for as long as this thread waits. */
  unblock(): void {
    while (this.hasFunctions && this.#first && !this.isEngaged) this.#handle(this.#wait());
  }

  /** The reply is read after an `await`, so that an error's stack leads back to the app. */
  async promise(call: Call): Promise<unknown> {
    const reply = await new Promise<string>((resolve) => {
      this.#enqueue(call, resolve);
      this.#listen();
    });
    return call.result(reply);
  }

  /** Blocks until the call is done: after those in the queue, or inside the running callback. */
  block(call: Call): unknown {
    let reply: string | undefined;
    if (this.isEngaged) {
      this.#native.callInside(call.session, call.method, call.request);
      while ((reply = this.#wait())[0] === "@") this.#answer(call, reply);
    } else {
      this.#enqueue(call, (text) => (reply = text));
      while (reply === undefined) this.#handle(this.#wait());
    }
    return call.result(reply);
  }

  #enqueue(call: Call, settle: (reply: string) => void): void {
    this.#native.submit(call.session, call.method, call.request);
    const queued = { call, settle };
    if (this.#last) this.#last.next = queued;
    else this.#first = queued;
    this.#last = queued;
  }

  #wait(): string {
    for (;;) {
      const event = this.#native.next(LONG_WAIT_MS);
      if (event !== null) return event;
    }
  }

  #handle(event: string): void {
    const first = this.#first!;
    if (event[0] === "@") return this.#answer(first.call, event);
    this.#first = first.next;
    if (!first.next) this.#last = undefined;
    first.settle(event);
  }

  #answer(call: Call, event: string): void {
    WorkerThread.engaged.push(this);
    const answer = call.answer(event.slice(1));
    WorkerThread.engaged.pop();
    this.#native.answer(answer);
  }

  /** The addon keeps the process alive until it has called back, so only while calls are queued. */
  #listen(): void {
    if (this.#isListening || !this.#first) return;
    this.#isListening = true;
    this.#native.wake(() => {
      this.#isListening = false;
      let event;
      while (this.#first && (event = this.#native.next(0)) !== null) this.#handle(event);
      this.#listen();
    });
  }
}
