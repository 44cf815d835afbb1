import type { Responder } from "./call";
import { callNow, checkCallback, migrated } from "./callbacks";
import { parse, stringify } from "./json";
import type { Issue } from "./results";
import { Checker, checkSchemaKind, isStandardSchema, issuesOf } from "./standard-schema";
import type { PatchOperation, Untyped } from "./values";

/**
 * Where an app's state lives and what is in it: the JSON manifest, with room for functions and
 * Standard Schemas. `D` and `L` are inferred: the schema of each document, and of each log.
 */
export interface Manifest<D = Record<string, unknown>, L = Record<string, unknown>> {
  $schema?: string;
  name: string;
  dirs?: Partial<Record<"data" | "config", DirectoryRules>>;
  id_env?: string;
  env?: EnvRules;
  /** By name, or by a glob such as `chats/*`. */
  documents?: { [Name in keyof D]: DocumentRules & { schema?: D[Name] } };
  collections?: Record<string, CollectionRules>;
  logs?: { [Name in keyof L]: LogRules & { schema?: L[Name] } };
  /** Globs of names that are plain files whatever they end in, such as `attachments/**`. */
  files?: readonly string[];
  secrets?: readonly string[];
  ignore?: readonly string[];
  /** Files that a two-way sync keeps on their machine. */
  local?: readonly string[];
  config_ignore?: readonly string[];
  strict_json?: boolean;
  check_formats?: boolean;
  clock?: boolean;
  kits?: readonly string[];
}

interface DirectoryRules {
  env?: string;
  default?: string;
  peek?: string;
  relative_to?: string;
}

interface EnvRules {
  layers?: readonly {
    name: string;
    file?: string;
    edit?: boolean;
    guarded?: boolean;
    allow?: readonly string[];
    aliases?: "override" | "fallback" | "off";
    optional?: boolean;
  }[];
  aliases?: Record<string, string>;
  blank?: "skip" | "keep";
  duplicates?: "last" | "first";
  grammar?: "standard" | "simple";
  also_read_by?: "bun";
  expand?: boolean;
  required?: readonly string[];
}

export interface DocumentRules {
  /** They lie under the stored value, and are not written. */
  defaults?: unknown;
  /** JSON Schema 2020-12, or a Standard Schema, such as one of zod. */
  schema?: object | boolean;
  validate?: Validator;
  migrations?: readonly (readonly PatchOperation[] | Migration)[];
  version_field?: string;
  on_damage?: "protect" | "recover" | "refuse";
  strict_json?: boolean;
  check_formats?: boolean;
  /** For a file whose ending does not tell it. The name is then the file's whole name. */
  format?: "json" | "json5" | "toml" | "yaml";
  /** How many revisions the history keeps, from 0 to the default of 50. */
  history?: number;
  hot?: boolean;
  /** The JSON Pointers of the values that a two-way sync keeps on their machine. */
  local?: readonly string[];
  secret?: boolean;
  /** Highest first. The one without a `file` is the store's own document. */
  layers?: readonly DocumentLayer[];
  /** JSON Pointers at and below which the layers' arrays are joined. */
  concat?: readonly string[];
}

export interface DocumentLayer {
  name: string;
  /** Absolute, or starting with a placeholder such as `{project}`. */
  file?: string;
  /** Until its folder is trusted, the layer supplies only what `allow` lists. */
  guarded?: boolean;
  /** JSON Pointers. */
  allow?: readonly string[];
}

/** Here `schema`, `validate` and `migrations` are of one item. */
export interface CollectionRules extends Omit<DocumentRules, "defaults" | "layers" | "concat"> {
  key: string;
  builtins?: readonly object[];
  missing?: "restore" | "stay_deleted";
  scoped?: string;
}

export interface LogRules {
  /** The path of a record's id, which switches deduplication on. */
  id?: string;
  /** JSON Schema 2020-12, or a Standard Schema, such as one of zod. */
  schema?: object | boolean;
  segment_mb?: number;
  retain_days?: number;
  /** How long after its last change `tidy` packs the log. */
  pack_after_days?: number;
  /** How long after its last change `tidy` removes the log. */
  remove_after_days?: number;
  rewritten?: boolean;
  check_formats?: boolean;
}

/** Alters the stored value in place, or returns a new one. It may run more than once. */
export type Migration = (value: Untyped) => unknown;

/** Checks a value, with its defaults. It may run more than once for a write. */
export type Validator = (value: Untyped) => Verdict | void;

/** `false`, a message or an issue refuses the value. Nothing, `true` or `[]` accepts it. */
export type Verdict =
  undefined | null | boolean | string | (Partial<Issue> & { message: string }) | readonly Verdict[];

/** @internal The manifest as JSON can hold it, and the functions that were taken out of it. */
export function separate(manifest: object) {
  const places: { name: string; step?: number }[] = [];
  const functions: Responder[] = [];
  const checkers = new Map<unknown, Checker>();

  function separateSchema(section: string, name: string, rules: DocumentRules): DocumentRules {
    const { schema, secret, migrations, version_field: field = "$version" } = rules;
    checkSchemaKind(schema, name);
    if (!isStandardSchema(schema)) return rules;
    const checker = new Checker(schema, name, { secret, versionField: migrations && field });
    if (section !== "logs") {
      places.push({ name });
      functions.push(validatorOf(checker));
    }
    // The store's copy of the manifest shows this, and a handle finds its checker by it.
    const mark = { $comment: `The app checks ${section} ${JSON.stringify(name)} in its own code.` };
    checkers.set(stringify(mark), checker);
    return { ...rules, schema: mark };
  }

  function separateRules(section: string, name: string, given: unknown): unknown {
    if (!isObject(given)) return given;
    const rules = separateSchema(section, name, given);
    if (section === "logs") return rules;
    const { validate, ...plain } = rules;
    if (validate !== undefined) {
      checkCallback(validate, `the validator of ${name}`);
      places.push({ name });
      functions.push((json) => stringify(callNow(validate, parse(json)) ?? null));
    }
    if (!Array.isArray(plain.migrations)) return plain;
    const migrations = plain.migrations.map((migration: unknown, step) => {
      if (typeof migration !== "function") return migration;
      checkCallback(migration, `a migration of ${name}`);
      places.push({ name, step });
      functions.push((json) => migrated(json, migration as Migration));
      return "function";
    });
    return { ...plain, migrations };
  }

  const plain: Record<string, unknown> = { ...manifest };
  for (const section of ["documents", "collections", "logs"]) {
    const declared = plain[section];
    if (!isObject(declared)) continue;
    plain[section] = Object.fromEntries(
      Object.entries(declared).map(([name, rules]) => [name, separateRules(section, name, rules)]),
    );
  }
  return { plain, places, functions, checkers };
}

/** @internal */
export function validatorOf(checker: Checker): Responder {
  return (json) => stringify(issuesOf(checker.check(parse(json)).misfits));
}

/** @internal */
export function isObject(value: unknown): value is object {
  return Object.prototype.toString.call(value) === "[object Object]";
}
