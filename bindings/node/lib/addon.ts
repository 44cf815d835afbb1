// The compiled addon. The crate statekeep-bridge describes the text that passes through it.

import { existsSync } from "node:fs";
import { join } from "node:path";

export interface NativeSession {
  sibling(): NativeSession;
  call(method: string, request: string): string;
}

export interface NativeWorkerThread {
  submit(session: NativeSession, method: string, request: string): void;
  callInside(session: NativeSession, method: string, request: string): void;
  answer(answer: string): void;
  next(timeoutMs: number): string | null;
  wake(waker: () => void): void;
}

interface Addon {
  Port: new (answer: (question: string) => string) => { session(): NativeSession };
  WorkerThread: new () => NativeWorkerThread;
}

function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, `statekeep.${platform}.node`);
  if (!existsSync(file)) {
    throw new Error(
      `statekeep has no addon for ${platform} in ${__dirname}. ` +
        "Install it from its git URL to compile one, and keep it external if you use a bundler.",
    );
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only require loads an addon
  return require(file) as Addon;
}

export const addon = load();
