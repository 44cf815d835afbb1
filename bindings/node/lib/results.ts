// What calls give back. The shapes are those of the CLI's --json, and may gain fields.

import type { Issue, Warning } from "./errors";

export interface Written {
  /** The file's revision now, or `null` if there is no file. */
  revision: string | null;
  /** False if the file already said the same, and was left alone. */
  changed: boolean;
}

export interface Appended {
  appended: number;
  /** How many records were exact retries, which the log had already. */
  duplicates: number;
}

export interface Commit<T = undefined> extends Appended {
  /** What the callback returned. */
  value: T;
  /** The revision of each document that was written to. */
  revisions: Record<string, string>;
  /** Every append was an exact retry, so the transaction had been applied before, and not now. */
  replayed: boolean;
}

/** A document at one moment. */
export interface View<T> {
  /** Absent with no file and no defaults. */
  value?: T;
  revision: string | null;
  /** What the schema and the validators find in the value. */
  issues: Issue[];
  /** What is wrong with the file, if the value is the last good revision or the defaults. */
  damage: Warning | null;
}

export interface HistoryEntry {
  revision: string;
  at: string;
  source: string;
  bytes: number;
}

export interface Quarantined {
  path: string;
  at: string;
  bytes: number;
}

export interface Upgraded<T> {
  key: string;
  item: T;
  /** The fields that both sides changed, where the user's value stayed. */
  kept: string[];
}

export interface Positioned<T> {
  /** For `after` and `before`. It is opaque, and survives sealing and restore. */
  cursor: string;
  record: T;
}

export interface Verification {
  records: number;
  problems: Warning[];
}

export interface Pruned {
  removed: string[];
  bytes: number;
}

export interface Repaired {
  damaged_lines: number;
  salvaged: number;
  accepted: number;
  quarantined: string[];
}

export interface DocumentInfo {
  name: string;
  bytes: number;
  modified_at: string;
  secret: boolean;
  problem?: Warning;
}

export interface LogInfo {
  name: string;
  bytes: number;
  modified_at: string;
  segments: number;
}

export type State = "active" | "held" | "archived" | "purged";

export interface Status {
  app: string;
  dir: string;
  id: string | null;
  state: State | null;
  created_at: string | null;
  clock_ms: number | null;
  documents: DocumentInfo[];
  logs: LogInfo[];
}

export interface AuditEntry {
  at: string;
  action: string;
  user: string;
  reason?: string;
  target?: string;
}

export interface Purged {
  removed: string[];
  /** Secret files, and other programs' files. */
  left: string[];
}

export interface Directory {
  path: string;
  source: "option" | "env" | "peek" | "default";
  /** The variable that moves it. */
  variable: string;
}

export interface Paths {
  data: Directory;
  config: Directory;
}

export interface Check {
  id: string;
  level: "ok" | "warning" | "error";
  message: string;
  path?: string;
  line?: number;
  hint?: string;
}

export interface Edited {
  path: string;
  changed: boolean;
}
