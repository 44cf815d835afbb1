import type { Options as AjvOptions } from "ajv";
import type { JSONSchema } from "json-schema-typed";

import type Conf from "./conf.mjs";

export interface Options<T extends Record<string, unknown>> {
  /** Written to the file wherever it lacks one of these keys. */
  defaults?: Readonly<T>;
  /** A JSON Schema (2020-12) for each key. */
  schema?: Schema<T>;
  /** The keywords for the whole object, such as `additionalProperties`. */
  rootSchema?: Omit<JSONSchema, "properties">;
  /** `allErrors` and `useDefaults` are on unless these say otherwise. */
  ajvOptions?: AjvOptions;
  /** The file's name without its extension. The default is `config`. */
  configName?: string;
  /** Names the folder, under the user's config directory. It is required unless there is a `cwd`. */
  projectName?: string;
  /** Follows `projectName`, after a dash. The default is `nodejs`. */
  readonly projectSuffix?: string;
  /** The app's version, which `migrations` need. */
  projectVersion?: string;
  /** By version or semver range, in the order in which they run. Each applies whole or not at all. */
  migrations?: Record<string, (store: Conf<T>) => void>;
  beforeEachMigration?: (store: Conf<T>, context: MigrationContext) => void;
  /** The folder of the file, in place of the one that `projectName` gives. */
  cwd?: string;
  /** Obscures the file. It is no protection from whoever can read the app's code. */
  encryptionKey?: string | Uint8Array | NodeJS.TypedArray | DataView;
  /** The default is `aes-256-cbc`. */
  encryptionAlgorithm?: "aes-256-cbc" | "aes-256-gcm" | "aes-256-ctr";
  /** The default is `json`. */
  fileExtension?: string;
  /** Reads an invalid file as empty. The write that replaces it leaves a copy beside it. */
  clearInvalidConfig?: boolean;
  /** The default is JSON, indented with tabs. */
  readonly serialize?: (value: T) => string;
  readonly deserialize?: (text: string) => T;
  /** With `false`, a dot in a key is part of the key. */
  readonly accessPropertiesByDotNotation?: boolean;
  /** Tells the listeners of other processes' changes too. */
  readonly watch?: boolean;
  /** The file's permissions. The default is `0o666`, less the umask. */
  readonly configFileMode?: number;
}

export type Schema<T> = { [Key in keyof T]: JSONSchema };

export interface MigrationContext {
  fromVersion: string;
  toVersion: string;
  finalVersion: string;
  /** All that are due. */
  versions: string[];
}

/** Every key of `T`, and every dotted path through its objects. */
export type Dotted<T> = {
  [Key in keyof T & string]:
    | Key
    | (Required<T>[Key] extends Record<string, unknown>
        ? `${Key}.${Dotted<Required<T>[Key]>}`
        : never);
}[keyof T & string];

/** The type at a dotted path. Below an optional key, it may be `undefined`. */
export type ValueAt<T, Path> = T extends undefined
  ? undefined
  : Path extends keyof T
    ? T[Path]
    : Path extends `${infer Key extends keyof T & string}.${infer Rest}`
      ? ValueAt<T[Key], Rest>
      : never;

export type ItemOf<List> = List extends readonly (infer Item)[] ? Item : unknown;

export type DeepPartial<T> = T extends (infer Item)[]
  ? DeepPartial<Item>[]
  : T extends Record<string, unknown>
    ? { [Key in keyof T]?: DeepPartial<T[Key]> }
    : T;
