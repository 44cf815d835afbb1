/**
 * An app's local state with the guarantees of a database, in files that people can open.
 *
 * Start at {@link open} or {@link loadEnv}.
 */

export { App, inspect, loadEnv, open, parseEnv, standalone } from "./app";
export { StatekeepError } from "./errors";
export { sandbox } from "./sandbox";

export type * from "./agents";
export type * from "./agents-model";
export type { AppOptions, AppSource, EnvTarget } from "./app";
export type * from "./backups";
export type { Collection } from "./collection";
export type * from "./document";
export type * from "./env";
export type { Content, PlainFile } from "./file";
export type { Claim, LockOptions } from "./locks";
export type { Log, Query, ReadOptions, Where } from "./log";
export type { CollectionRules, DocumentLayer, DocumentRules, LogRules, Manifest } from "./manifest";
export type { Migration, Validator, Verdict } from "./manifest";
export type * from "./remote";
export type * from "./results";
export type { Sandbox, SandboxOptions } from "./sandbox";
export type { Abortable, DetailsOptions, ScanOptions, SearchOptions } from "./search";
export type * from "./store";
export type * from "./transaction";
export type { Declared, StandardSchema } from "./standard-schema";
export type { At, Change, Commit, KeyPath, MergePatch, PatchOperation } from "./values";
export type { StoreChange, Untyped } from "./values";
