import type { Channel } from "./channel";
import { type Fields, filePath, known } from "./request";
import type { Backup, Restored, RestoredCredentials } from "./results";

export interface BackupOptions {
  /** After a backup into a folder, only the newest so many of that store stay. */
  keep?: number;
  /** Encrypts to these age public keys (`age1…`). */
  recipients?: readonly string[];
  /** Decrypts with this age secret key (`AGE-SECRET-KEY-…`). */
  identity?: string;
  /** Encrypts or decrypts. */
  passphrase?: string;
}

export interface RestoreOptions {
  /** Without it, restoring over data is `exists`. */
  replace?: boolean;
  /** Gives the restored store an id of its own. */
  newId?: boolean;
  /**
   * Brings back only the documents, logs and files that match this glob, as one transaction. The
   * store may then be open, and `replace` is needed only for one that differs.
   */
  only?: string;
}

/** @internal */
export const RESTORE = ["replace", "newId", "only"] as const;

/** A backup's file, or a folder of them, where `verify` and `restore` take the newest. */
export class Backups {
  readonly #channel: Channel;
  readonly #fields: Fields;

  /** @internal */
  constructor(channel: Channel, location: string | URL, options?: BackupOptions) {
    this.#channel = channel;
    this.#fields = backupFields(location, options);
  }

  /** Newest first. */
  async list(): Promise<Backup[]> {
    return this.#channel.aside("backup.list", this.#fields);
  }

  listSync(): Backup[] {
    return this.#channel.direct("backup.list", this.#fields);
  }

  /** Reads the whole backup. A bad one is `damaged`. */
  async verify(): Promise<Backup> {
    return this.#channel.aside("backup.verify", this.#fields);
  }

  verifySync(): Backup {
    return this.#channel.direct("backup.verify", this.#fields);
  }

  /** Verifies, then restores. Without `only`, no process may have the store open. */
  async restore(options?: RestoreOptions): Promise<Restored> {
    return this.#channel.aside("backup.restore", this.#with(options, ...RESTORE));
  }

  restoreSync(options?: RestoreOptions): Restored {
    return this.#channel.blocking("backup.restore", this.#with(options, ...RESTORE));
  }

  /** Restores the secret files from a backup of credentials. */
  async restoreCredentials(options?: { replace?: boolean }): Promise<RestoredCredentials> {
    return this.#channel.aside("backup.restore_credentials", this.#with(options, "replace"));
  }

  restoreCredentialsSync(options?: { replace?: boolean }): RestoredCredentials {
    return this.#channel.blocking("backup.restore_credentials", this.#with(options, "replace"));
  }

  #with(options: RestoreOptions | undefined, ...keys: (keyof RestoreOptions)[]): Fields {
    return { ...this.#fields, ...known(options, ...keys) };
  }
}

/** @internal */
export function backupFields(location: string | URL, options?: BackupOptions): Fields {
  const keys = known(options, "keep", "recipients", "identity", "passphrase");
  return { location: filePath(location), ...keys };
}
