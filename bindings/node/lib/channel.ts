// The ways to call a session, and the choice among them that keeps this thread from deadlocking.

import { AsyncResource } from "node:async_hooks";

import { addon, type NativeSession } from "./addon";
import { Call, type Context, type Responder } from "./call";
import { WorkerThread } from "./worker-thread";
import { encode, type Fields } from "./request";
import { Ticks } from "./ticks";

/** The direct call that is running now. */
let running: Call | undefined;
const port = new addon.Port((question) => running!.answer(question));

/** Orders the writes that belong to no store, which are those to `.env` files. */
const commonWorker = new WorkerThread();

export class Channel {
  readonly worker: WorkerThread = commonWorker;

  constructor(
    readonly context: Context,
    readonly session: NativeSession = port.session(),
  ) {}

  sibling(): Channel {
    return new Channel(this.context, this.session.sibling());
  }

  protected call(method: string, fields: Fields, callback?: Responder): Call {
    return new Call(this.context, this.session, method, encode(fields), callback);
  }

  /** For a call that takes no lock. */
  direct<R>(method: string, fields: Fields = {}, callback?: Responder): R {
    return runHere(this.call(method, fields, callback)) as R;
  }

  /** For a call that may take a lock, and has no place in a queue. */
  blocking<R>(method: string, fields: Fields = {}): R {
    const call = this.call(method, fields);
    WorkerThread.unblockAll();
    return (WorkerThread.engaged.at(-1) ?? { block: runHere }).block(call) as R;
  }

  /** Writes now, after all the writes that were asked for earlier. */
  writeSync<R>(method: string, fields: Fields = {}, callback?: Responder): R {
    const call = this.call(method, fields, callback);
    return (this.worker.isIdle && !callback ? runHere(call) : this.worker.block(call)) as R;
  }

  /** Queues a write. Its arguments are copied at once. */
  write<R>(method: string, fields: Fields = {}, callback?: Responder): Promise<R> {
    const call = this.call(method, fields, callback && AsyncResource.bind(callback));
    return this.worker.promise(call) as Promise<R>;
  }

  /** Runs a slow call on a thread of its own. */
  aside<R>(method: string, fields: Fields = {}, worker = new WorkerThread()): Promise<R> {
    return worker.promise(this.call(method, fields)) as Promise<R>;
  }
}

function runHere(call: Call): unknown {
  const outer = running;
  let reply;
  running = call;
  try {
    reply = call.session.call(call.method, call.request);
  } finally {
    running = outer;
  }
  return call.result(reply);
}

/** A session with an open store. */
export class StoreChannel extends Channel {
  override readonly worker: WorkerThread;
  /** What must stop when the store closes. */
  readonly stoppers = new Set<() => void>();
  readonly ticks = new Ticks(this.session);
  isClosed = false;

  constructor(
    opened: Channel,
    readonly directory: string,
  ) {
    super(opened.context, opened.session);
    this.worker = WorkerThread.of(directory);
    this.worker.hasFunctions ||= this.context.functions.length > 0;
  }

  /** Reads a document, which takes no lock. The request is text, since this is the hot path. */
  peek<R>(method: string, request: string): R {
    const call = new Call(this.context, this.session, method, request);
    return (this.worker.isEngaged ? this.worker.block(call) : runHere(call)) as R;
  }

  /** For a read that may need the lock for a moment. */
  read<R>(method: string, fields: Fields = {}): R {
    this.worker.unblock();
    return this.peek(method, encode(fields));
  }

  /** Runs a slow call after the queued writes, without holding up later ones. */
  async afterWrites<R>(method: string, fields: Fields = {}): Promise<R> {
    if (!this.worker.isIdle) await this.write("store.release");
    return this.aside(method, fields);
  }

  /** Frees a reader, a watch or a claim to own. */
  release(id: number): void {
    this.peek("store.release", encode({ id }));
  }
}
