// One file that several processes read and replace, for the drop-ins. Its format is theirs.

import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";

import { describe, emitWarning } from "../app.js";
import type { Channel } from "../channel.js";
import { StatekeepError } from "../errors.js";
import { Encoded } from "../request.js";
import { Ticks } from "../ticks.js";

/** How often a write starts over because a program that takes no lock got in first. */
const ATTEMPTS = 10;
/** As in conf, the umask narrows this mode and no other. */
const USUAL_MODE = 0o666;
const OWNER_WRITES = 0o200;

let channel: Channel | undefined;

/**
 * The writes that are held back, by path, since a migration may use a second handle on its file.
 * `over` is what the first of them replaced.
 */
const drafts = new Map<string, { bytes?: Buffer; over?: Buffer }>();

function app(): Channel {
  return (channel ??= describe("statekeep"));
}

function call(verb: string, fields: Record<string, unknown>, work: () => void): void {
  app().direct(`standalone.${verb}`, fields, () => (work(), "null"));
}

export interface Modes {
  /** Without it, a new file has `USUAL_MODE`, and an existing one stays as it is. */
  file?: number;
  folder?: number;
}

export class SharedFile {
  /** The same `Buffer` for as long as the content is the same. */
  #bytes?: Buffer;
  /** The file's signature, once any later change is sure to alter it. */
  #settled?: Stats;
  #isLocked = false;
  #conflict?: Error;

  constructor(
    readonly path: string,
    readonly modes: Modes,
  ) {}

  /** The content now, if there is a file. An unchanged file costs one `stat`. */
  read(): Buffer | undefined {
    const drafted = drafts.get(this.path)?.bytes;
    if (drafted) return drafted;
    if (this.#isLocked) return this.#load();
    const stats = statSync(this.path, { throwIfNoEntry: false });
    if (stats && this.#settled && isSame(stats, this.#settled)) return this.#bytes;
    const isSettled = stats && Date.now() - stats.ctimeMs > (stats.ctimeMs % 1000 ? 20 : 2000);
    const bytes = stats && this.#load();
    this.#settled = isSettled ? stats : undefined;
    return bytes;
  }

  #load(): Buffer | undefined {
    this.#settled = undefined;
    let bytes;
    try {
      bytes = readFileSync(this.path);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
    if (!areEqual(bytes, this.#bytes)) this.#bytes = bytes;
    return this.#bytes;
  }

  /** Calls `poll` whenever the file may have changed, until the returned function is called. */
  watch(poll: () => void): () => void {
    const watching = app().sibling();
    watching.direct("standalone.watch", { path: this.path });
    const stopListening = new Ticks(watching.session).listen(poll);
    return () => {
      stopListening();
      watching.direct("store.close");
    };
  }

  makeFolder(): void {
    mkdirSync(dirname(this.path), { recursive: true, mode: this.modes.folder });
  }

  /** Runs `work` while other writers wait. Calls may nest. */
  locked(work: () => void): void {
    if (this.#isLocked) return work();
    // Should the folder vanish later, the addon makes it again.
    if (!this.#bytes) this.makeFolder();
    this.#isLocked = true;
    try {
      call("lock", { path: this.path }, work);
    } finally {
      this.#isLocked = false;
    }
  }

  /** Durably replaces the content with what `change` makes of it. That may run more than once. */
  update(change: (bytes: Buffer | undefined) => Buffer): void {
    this.locked(() => {
      for (let attempt = 1; ; attempt++) {
        const before = this.read();
        const after = change(before);
        const draft = drafts.get(this.path);
        if (draft) {
          drafts.set(this.path, { bytes: after, over: draft.bytes ? draft.over : before });
          return;
        }
        try {
          return this.#replace(before, after);
        } catch (error) {
          if (error !== this.#conflict || attempt === ATTEMPTS) throw error;
        }
      }
    });
  }

  /** Holds back the updates of `work`, which reach the file together when it calls `commit`. */
  drafting(work: (commit: () => void) => void): void {
    if (drafts.has(this.path)) return work(() => {});
    this.locked(() => {
      drafts.set(this.path, {});
      try {
        work(() => {
          const { bytes, over } = drafts.get(this.path)!;
          drafts.set(this.path, {});
          if (bytes) this.#replace(over, bytes);
        });
      } finally {
        drafts.delete(this.path);
      }
    });
  }

  #replace(before: Buffer | undefined, after: Buffer): void {
    const mode = this.modes.file;
    // The new file takes the permissions of the old one, and must never have wider ones.
    if (before && mode !== undefined) setMode(this.path, mode, OWNER_WRITES);
    if (!areEqual(before, after)) {
      const isPrivate = mode !== undefined && (mode & 0o077) === 0;
      write(this.path, after, isPrivate, () => this.#checkUnchanged(before));
      this.#bytes = after;
    }
    const wanted = mode ?? USUAL_MODE;
    if (!before || !(wanted & OWNER_WRITES)) setMode(this.path, wanted);
  }

  #checkUnchanged(before: Buffer | undefined): void {
    if (areEqual(this.#load(), before)) return;
    throw (this.#conflict = new StatekeepError({
      code: "conflict",
      message: "another program changed the file during this write",
      path: this.path,
      hint: "its change was kept; try again",
    }));
  }

  /** Inside `update`, saves content that cannot be read and is about to be replaced. */
  keepInvalid(bytes: Buffer): void {
    if (bytes.every((byte) => byte <= 0x20)) return;
    const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 8);
    const copy = `${this.path}.invalid-${hash}`;
    write(copy, bytes, true, () => {});
    const message = "the file was invalid, and has been started afresh";
    emitWarning({ code: "damaged", message, path: this.path, hint: `its content is in ${copy}` });
  }
}

function write(path: string, bytes: Buffer, isPrivate: boolean, lastCheck: () => void): void {
  const base64 = new Encoded(`"${bytes.toString("base64")}"`);
  call("replace", { path, base64, private: isPrivate }, lastCheck);
}

function setMode(path: string, mode: number, added = 0): void {
  if (process.platform === "win32") return;
  const { uid, mode: found } = statSync(path);
  const wanted = (mode === USUAL_MODE ? mode & ~process.umask() : mode) | added;
  // Only a file's owner may do this, and a group may share the file.
  const mayChange = [0, uid].includes(process.geteuid!());
  if (mayChange && (found & 0o777) !== wanted) chmodSync(path, wanted);
}

function isSame(a: Stats, b: Stats): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;
}

function areEqual(a?: Buffer, b?: Buffer): boolean {
  return a && b ? a.equals(b) : a === b;
}

/** An editor on Windows may have put a byte order mark first. */
export function textOf(bytes: Buffer): string {
  return bytes.toString().replace(/^\uFEFF/, "");
}
