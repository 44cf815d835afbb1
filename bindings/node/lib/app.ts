import { Backups, type BackupOptions } from "./backups";
import { Channel, StoreChannel } from "./channel";
import { Document, type Standalone } from "./document";
import { Env, type EnvOptions } from "./env";
import { placed, usage } from "./errors";
import { checkpointAtExit } from "./exit";
import { isObject, type Manifest, separate, validatorOf } from "./manifest";
import { Remote, type RemoteKey } from "./remote";
import { checkFunction, data, type Fields, filePath, known } from "./request";
import type { Check, Edited, Paths, Warning } from "./results";
import { Sandbox } from "./sandbox";
import { Checker, checkSchemaKind, isStandardSchema } from "./standard-schema";
import type { DeclaredIn, StandardSchema } from "./standard-schema";
import { Store } from "./store";
import type { Untyped } from "./values";

/**
 * A manifest, a preset's name, a manifest's path, or any other name, which gets the defaults.
 * With `null` and a `dir`, the store's own copy of its manifest rules.
 */
export type AppSource<D = Record<string, unknown>, L = Record<string, unknown>> =
  Manifest<D, L> | string | URL | null;

/** The store of a manifest with these schemas. */
type StoreOf<D, L> = Store<OrUntyped<DeclaredIn<"document", D> | DeclaredIn<"log", L>>>;
type OrUntyped<Schemas> = [Schemas] extends [never] ? Untyped : Schemas;
type Any = Record<string, unknown>;

export interface AppOptions {
  /** For tests: the app sees only this home, working directory and environment. */
  sandbox?: Sandbox;
  /** The data directory, whatever the variables say. */
  dir?: string | URL;
  /** The config directory, which holds the secrets. */
  configDir?: string | URL;
  /** Insists that an option or a variable names the config directory. */
  service?: boolean;
  /** How long to wait for a lock before failing with `lock_timeout`. The default is 30,000. */
  lockTimeoutMs?: number;
  /** Hears what was skipped, repaired or overridden, in place of `process.emitWarning`. */
  onWarning?: (warning: Warning) => void;
}

/** Which `.env` file to change. The default is the layer that the manifest marks `edit`. */
export interface EnvTarget {
  layer?: string;
  file?: string;
}

const APP_OPTIONS = [
  "sandbox",
  "dir",
  "configDir",
  "service",
  "lockTimeoutMs",
  "onWarning",
] as const;
const ENV_OPTIONS = ["files", "expand", "override", "project"] as const;

/** Opens an app's store, creating it or adopting the files that are there. */
export function open<D = Any, L = Any>(app: AppSource<D, L>, options?: AppOptions): StoreOf<D, L> {
  return new App(app, options).open();
}

/** Opens a store to read it. This creates nothing, so the directory may be read-only or missing. */
export function inspect<D = Any, L = Any>(
  app: AppSource<D, L>,
  options?: AppOptions,
): StoreOf<D, L> {
  return new App(app, options).inspect();
}

/**
 * The file at exactly `path`, as a document that needs no store. A write is locked against other
 * statekeep writers, atomic and durable, and leaves nothing beside the file.
 */
export function standalone<T = Untyped, Input = Untyped>(
  path: string | URL,
  options?: Pick<AppOptions, "sandbox" | "lockTimeoutMs" | "onWarning"> & {
    /** It checks each write, and types the handle, as in a manifest. */
    schema?: StandardSchema<Input, T>;
  },
): Standalone<T, Input> {
  const { schema, ...rest } = known(options, "sandbox", "lockTimeoutMs", "onWarning", "schema");
  const channel = describe("statekeep", rest);
  const name = filePath(path);
  const opened = channel.direct<{ real_dir: string }>("app.standalone", { path: name });
  let own;
  if (schema !== undefined) {
    checkSchemaKind(schema, name);
    if (!isStandardSchema(schema)) {
      throw usage("a standalone file's schema must be a Standard Schema", "use one such as zod's");
    }
    const checker = new Checker(schema, name, {});
    own = { checker, validator: channel.context.functions.push(validatorOf(checker)) - 1 };
  }
  return new Document<T, Input>(new StoreChannel(channel, opened.real_dir), name, undefined, own);
}

/** Reads an app's variables from the process and its `.env` files. It changes neither. */
export function loadEnv(app: AppSource, options?: AppOptions & EnvOptions): Env {
  const all = known(options, ...APP_OPTIONS, ...ENV_OPTIONS);
  const { files, expand, override, project, ...rest } = all;
  return new App(app, rest).env({ files, expand, override, project });
}

/** The keys and values of one `.env` file's text. */
export function parseEnv(
  text: string,
  options?: Pick<AppOptions & EnvOptions, "expand" | "onWarning">,
): Record<string, string> {
  const { expand, onWarning } = known(options, "expand", "onWarning");
  const channel = describe("env", { onWarning });
  channel.direct("env.parse", { text, expand });
  if (onWarning) channel.direct<Warning[]>("env.warnings").forEach(channel.context.warn);
  return channel.direct("env.values");
}

/** Where an app's state lives, and what is in it. Making one touches no directory. */
export class App<D = Any, L = Any> {
  readonly #channel: Channel;

  constructor(app: AppSource<D, L>, options?: AppOptions) {
    this.#channel = describe(app as AppSource, options);
  }

  /** The data and config directories, and what chose each. They need not exist yet. */
  paths(): Paths {
    return this.#channel.direct("app.paths");
  }

  /** As {@link loadEnv}. */
  env(options?: EnvOptions): Env {
    const channel = this.#channel.sibling();
    channel.direct("env.load", known(options, ...ENV_OPTIONS));
    return new Env(channel);
  }

  /** As {@link open}. Fails with `identity_mismatch` if the directory is another store. */
  open(): StoreOf<D, L> {
    return this.#store("app.open");
  }

  /** As {@link inspect}. */
  inspect(): StoreOf<D, L> {
    return this.#store("app.inspect");
  }

  /** As {@link open}, and gives a new store this id. It also starts again after a purge. */
  init(id?: string): StoreOf<D, L> {
    return this.#store("app.init", { id });
  }

  #store(method: string, fields?: Fields): StoreOf<D, L> {
    const channel = this.#channel.sibling();
    const opened = channel.blocking<{ dir: string; real_dir: string }>(method, fields);
    const store = new StoreChannel(channel, opened.real_dir);
    checkpointAtExit(store);
    return new Store(store, opened.dir);
  }

  /** The backups in a file, a folder or `s3://bucket/key`. To make one, see {@link Store.backup}. */
  backups(location: string | URL, options?: BackupOptions): Backups {
    return new Backups(this.#channel, location, options);
  }

  /** The store's own remote, or the one in a folder or under `s3://bucket/prefix/`. */
  remote(location?: string | URL, key?: RemoteKey): Remote {
    return new Remote(this.#channel, location, key);
  }

  /** Checks the directories, env and store. With `fix`, it mends what it can without any loss. */
  async doctor(options?: { fix?: boolean }): Promise<Check[]> {
    return this.#channel.aside("app.doctor", known(options, "fix"));
  }

  doctorSync(options?: { fix?: boolean }): Check[] {
    return this.#channel.blocking("app.doctor", known(options, "fix"));
  }

  /** Durably sets a key in a `.env` file, and leaves every other byte of it. */
  async setEnv(key: string, value: string, target?: EnvTarget): Promise<Edited> {
    return this.#channel.write("app.set_env", { key, value, ...known(target, "layer", "file") });
  }

  setEnvSync(key: string, value: string, target?: EnvTarget): Edited {
    const fields = { key, value, ...known(target, "layer", "file") };
    return this.#channel.writeSync("app.set_env", fields);
  }

  /** Durably removes a key from a `.env` file. */
  async unsetEnv(key: string, target?: EnvTarget): Promise<Edited> {
    return this.#channel.write("app.unset_env", { key, ...known(target, "layer", "file") });
  }

  unsetEnvSync(key: string, target?: EnvTarget): Edited {
    return this.#channel.writeSync("app.unset_env", { key, ...known(target, "layer", "file") });
  }

  /** Lifts the guard from a project's `.env` and settings, so that they may set anything. */
  async trust(folder = "."): Promise<Edited> {
    return this.#channel.write("app.trust", { folder });
  }

  trustSync(folder = "."): Edited {
    return this.#channel.writeSync("app.trust", { folder });
  }

  /** Guards a project's `.env` again. */
  async untrust(folder = "."): Promise<Edited> {
    return this.#channel.write("app.untrust", { folder });
  }

  untrustSync(folder = "."): Edited {
    return this.#channel.writeSync("app.untrust", { folder });
  }
}

/** @internal */
export function describe(app: AppSource, options?: AppOptions): Channel {
  const all = known(options, ...APP_OPTIONS);
  const { sandbox, dir, configDir, onWarning = emitWarning, ...rest } = all;
  checkFunction(onWarning, "onWarning");
  const {
    plain,
    places,
    functions = [],
    checkers = new Map(),
  } = isObject(app) ? separate(app) : {};
  const warn = (warning: Warning) => {
    try {
      onWarning(warning);
    } catch (error) {
      // The call that warned may have committed, so it must not seem to have failed.
      emitWarning(warning);
      process.emitWarning(`onWarning threw ${String(error)}`, "StatekeepWarning");
    }
  };
  const channel = new Channel({
    functions,
    checkers,
    warn,
    lockTimeoutMs: rest.lockTimeoutMs ?? 30_000,
  });
  const variables = Object.entries(process.env).filter(([, value]) => value !== undefined);
  channel.direct("app.describe", {
    ...rest,
    app: plain ? data(plain) : (filePath(app) ?? null),
    dir: filePath(dir),
    configDir: filePath(configDir),
    functions: places,
    variables: Object.fromEntries(variables.map(([key, value]) => [key, String(value)])),
    ...(sandbox !== undefined && Sandbox.describe(sandbox)),
  });
  return channel;
}

/** @internal */
export function emitWarning(warning: Warning): void {
  // Node prints it, and a file's name or key may hold a terminal's control characters.
  const printable = (text?: string) => text?.replace(/\p{Cc}/gu, "\ufffd");
  const options = { type: "StatekeepWarning", code: warning.code, detail: printable(warning.hint) };
  process.emitWarning(printable(placed(warning)) ?? "", options);
}
