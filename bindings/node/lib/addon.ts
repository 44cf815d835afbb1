// The compiled addon. The crate statekeep-bridge describes the text that passes through it.

/* eslint-disable @typescript-eslint/no-require-imports -- only require loads an addon */

export interface NativeSession {
  sibling(): NativeSession;
  call(method: string, request: string): string;
  serial(document: string): number | null;
}

export interface NativeWorkerThread {
  submit(session: NativeSession, method: string, request: string): void;
  callInside(session: NativeSession, method: string, request: string): void;
  answer(answer: string): void;
  next(timeoutMs: number): string | null;
  wake(waker: () => void): void;
}

export interface NativeTicker {
  stop(): void;
}

interface Addon {
  Port: new (answer: (question: string) => string) => { session(): NativeSession };
  WorkerThread: new () => NativeWorkerThread;
  Ticker: new (session: NativeSession, onTick: () => void) => NativeTicker;
}

const platform = `${process.platform}-${process.arch}`;

// A bundler follows only a literal name, and tolerates a missing one only directly inside `try`.
function find(): Addon | string {
  try {
    // An install from git compiles the addon into the package itself.
    return require("./statekeep.node");
  } catch (cause) {
    if (!isMissing(cause)) throw cannotLoad(cause);
  }
  try {
    if (platform === "linux-x64") return require("@statekeep/linux-x64-gnu");
    if (platform === "linux-arm64") return require("@statekeep/linux-arm64-gnu");
    if (platform === "darwin-x64") return require("@statekeep/darwin-x64");
    if (platform === "darwin-arm64") return require("@statekeep/darwin-arm64");
    if (platform === "win32-x64") return require("@statekeep/win32-x64-msvc");
  } catch (cause) {
    throw isMissing(cause) ? notInstalled(cause) : cannotLoad(cause);
  }
  throw new Error(`statekeep has no ready-made addon for ${platform}. ${COMPILE}`);
}

const COMPILE = "To compile one, install statekeep from its git URL.";

function isMissing(error: unknown): boolean {
  const { code, message } = error as { code?: string; message?: string };
  // In Bun's bundles, that error has no code.
  return /MODULE_NOT_FOUND|^Cannot require module/.test(String(code ?? message));
}

function notInstalled(cause: unknown): Error {
  const abi = { linux: "-gnu", win32: "-msvc" }[process.platform as string] ?? "";
  return new Error(
    `statekeep's addon for ${platform} is not installed. Install @statekeep/${platform}${abi} ` +
      "beside it, and do not omit optional dependencies. If node_modules or a bundle came from " +
      `another platform, make it again on this one. Linux without glibc has no such package. ${COMPILE}`,
    { cause },
  );
}

function cannotLoad(cause: unknown): Error {
  return new Error(
    `statekeep's addon does not load on ${platform}: ${(cause as Error).message}\n` +
      `It may be for another platform, and on Linux it needs glibc 2.28. ${COMPILE}`,
    { cause },
  );
}

// esbuild's `file` loader gives the path of its copy, relative to the bundle.
const found = find();
export const addon: Addon = typeof found === "string" ? require(found) : found;
