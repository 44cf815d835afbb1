// Generated from the Rust types: STATEKEEP_REGENERATE=1 cargo test -p statekeep-protocol

/** What an append did. */
export interface Appended {
  /** How many records were written. */
  appended: number;
  /** How many were exact retries, which the log had already. */
  duplicates: number;
}

/** One line of the audit log. */
export interface AuditEntry {
  /** When, as RFC 3339 in UTC. */
  at: string;
  /** The last word of the command, such as `hold` or `prune`. */
  action: string;
  /** The account's name, as its environment gave it. */
  user: string;
  /** Why, if the user said. */
  reason?: string;
  /** The log or the backup concerned. */
  target?: string;
}

/** A backup that was listed, verified or restored. */
export interface Backup {
  /** Its name in its folder. */
  name: string;
  /** Its path or URL. */
  location: string;
  /** The store's id. `null` if the directory had none, or if it takes a key to tell. */
  id: string | null;
  /** The store's app, if that is known. */
  app: string | null;
  /** The moment that it shows, as RFC 3339 in UTC. */
  created_at: string;
  /** How many files it holds, statekeep's own aside. 0 if it takes a key to tell. */
  files: number;
  /** The archive's size. */
  bytes: number;
  /** Whether it takes a key to open. */
  encrypted: boolean;
}

/** One value that a layer has for a key. */
export interface Candidate {
  layer: string;
  status: CandidateStatus;
  /** Asterisks, unless the value is empty or was to be revealed. */
  value: string;
  reason: string;
  alias?: string;
  line?: number;
  path?: string;
}

/** What became of a candidate. */
export type CandidateStatus = "used" | "shadowed" | "blank" | "blocked";

/** One thing that was checked, and how it stands. It never holds a secret value. */
export interface Check {
  /** The stable topic, such as `permissions`. Several checks may share one. */
  id: string;
  /** How serious it is. */
  level: Level;
  /** What was found. */
  message: string;
  /** What to do about it. */
  hint?: string;
  /** The line concerned, counted from 1. */
  line?: number;
  /** The file or folder concerned. */
  path?: string;
}

/** The kind of an error. The names are the same in every language and over HTTP. */
export type Code =
  | "not_found"
  | "usage"
  | "invalid"
  | "too_large"
  | "too_deep"
  | "conflict"
  | "id_conflict"
  | "exists"
  | "identity_mismatch"
  | "held"
  | "archived"
  | "purged"
  | "too_new"
  | "in_use"
  | "lock_timeout"
  | "damaged"
  | "io"
  | "disk_full"
  | "outcome_unknown";

/** What a transaction did. */
export interface Committed {
  /** The revision of each document and plain file that the transaction wrote to. */
  revisions: Record<string, string>;
  /** How many records were written. */
  appended: number;
  /** How many records were exact retries, and were not written again. */
  duplicates: number;
  /**
   * The transaction had been applied before, and nothing in it was applied now. Its key says
   * so, or every append in it was an exact retry.
   */
  replayed: boolean;
  /** How many records were deleted. */
  deleted?: number;
}

/** What a `SyncConflict` is about. */
export type ConflictKind = "value" | "record" | "file";

/** A backup that was just made. */
export interface Created {
  /** Its path or URL. */
  location: string;
  /** The store's id, or `null` for a directory that has none. */
  id: string | null;
  /** The moment that it shows, as RFC 3339 in UTC. */
  created_at: string;
  /** How many files it holds, statekeep's own aside. */
  files: number;
  /** The archive's size. */
  bytes: number;
  /** The secret files that were left out, by their paths under the data directory. */
  skipped_secrets: string[];
  /** The older backups that `Backups.keep` removed. */
  removed: string[];
}

/** What `Log.delete` did. */
export interface Deleted {
  /** How many records were removed. */
  deleted: number;
}

/** What chose a directory, strongest first. */
export type DirSource = "option" | "env" | "peek" | "default";

/** One directory, and what chose it. */
export interface Directory {
  /** Always absolute. */
  path: string;
  /** What chose it. */
  source: DirSource;
  /** The variable that moves it. */
  variable: string;
}

/** A document that has a file. */
export interface DocumentInfo {
  /** The name, with its extension. */
  name: string;
  /** The file's size. */
  bytes: number;
  /** When it last changed, in RFC 3339 and UTC. */
  modified_at: string;
  /** Whether its values must not be shown or copied. */
  secret: boolean;
  /** The gravest thing that is wrong with it. */
  problem?: Warning;
}

/** The outcome of an edit. */
export interface Edited {
  /** The file, or for a change of trust the folder. */
  path: string;
  /** False if all was as asked already, and nothing was written. */
  changed: boolean;
}

/** A file that a layer names. */
export interface EnvFile {
  /** The layer's name. */
  layer: string;
  /** Where the file is, or would be. */
  path: string;
  /** Whether there is a file. A directory does not count. */
  exists: boolean;
  /** Whether it is guarded, and not yet trusted. */
  guarded: boolean;
  /** The lines that gave no value. */
  skipped: Warning[];
}

/** What `Store.erase` did, or would do. None of it holds the text. */
export interface Erased {
  /** How often the text was replaced in `files`. */
  replaced: number;
  /** The documents, logs and text files that held it. */
  files: string[];
  /** The files under `.statekeep` that held it, such as a history. */
  copies: string[];
  /** What may still hold it, each as a place, a colon and the remedy. */
  elsewhere: string[];
  /**
   * The places in `elsewhere` that should have lost the text and did not, such as a read-only
   * file, or that could not be read. Binary files, backups and remotes are never among them.
   */
  failed: string[];
}

/** Which layer gives a key its value, and why each of the others does not. */
export interface Explanation {
  key: string;
  /** Highest layer first. */
  candidates: Candidate[];
  files: EnvFile[];
}

/** One entry of `Store.files`. */
export interface FileInfo {
  /** The path under the data directory. */
  name: string;
  /** The file's size. */
  bytes: number;
  /** When it last changed, in RFC 3339 and UTC. */
  modified_at: string;
  /** Whether its content must not be shown or copied. */
  secret: boolean;
}

/** One revision in the history of a document or a plain file. */
export interface HistoryEntry {
  /** The hash of its bytes. */
  revision: string;
  /** When it was written, in RFC 3339 and UTC. */
  at: string;
  /** `write`, `undo`, `revert`, `seed` for built-ins, or `outside` for another program's edit. */
  source: string;
  /** Its size. */
  bytes: number;
}

/** A record that a search found. */
export interface Hit<T = unknown> {
  /** The log's name, with its extension. */
  log: string;
  /** The record's place, from which that log can be read on. */
  cursor: string;
  /** The record, or what was selected of it. */
  record: T;
}

/** One finding of a validation. */
export interface Issue {
  /** Only an error blocks a write. */
  level: "error" | "warning";
  /** The place in the value, as a JSON Pointer unless a kit has a notation of its own. */
  where: string;
  /** What is wrong, and what to do. */
  message: string;
}

/** The file of one layer of a document. */
export interface LayerFile {
  /** The layer's name. */
  layer: string;
  /** Where the file is, or would be. */
  path: string;
  /** Whether there is a file, damaged or not. */
  exists: boolean;
  /** Whether it is there, guarded, and not yet trusted. */
  guarded: boolean;
}

/** The value that one layer of a document has at some place. */
export interface LayerValue<T = unknown> {
  /** The layer's name, `defaults`, or `file` for a document without layers. */
  layer: string;
  /** Whether readers get this value, and if not, why. */
  status: CandidateStatus;
  /** The value, as JSON. */
  value: T;
  /** The line on which the value starts. */
  line?: number;
  /** The layer's file, unless this is a default. */
  path?: string;
}

/** How serious a finding is. */
export type Level = "ok" | "warning" | "error";

/** One entry of `Store.log_details`. */
export interface LogDetails<T = unknown> {
  /** The path under the data directory, with its extension. */
  name: string;
  /** The size of all its files. */
  bytes: number;
  /** When any of them last changed, as RFC 3339 in UTC. */
  modified_at: string;
  /** How many sealed segments it has. */
  segments: number;
  /** How many records the log has. */
  records: number;
  /** Its first record, unless it has none. */
  first: T;
  /** Its last record, likewise. */
  last: T;
  /** Whether it is packed. Its size is then the archive's, and its segments are not counted. */
  packed?: boolean;
}

/** One entry of `Store.logs`. */
export interface LogInfo {
  /** The path under the data directory, with its extension. */
  name: string;
  /** The size of all its files. */
  bytes: number;
  /** When any of them last changed, as RFC 3339 in UTC. */
  modified_at: string;
  /** How many sealed segments it has. */
  segments: number;
  /** Whether it is packed. Its size is then the archive's, and its segments are not counted. */
  packed?: boolean;
}

/** One step of a transaction. */
export type Operation =
  | { op: "set"; doc: string; path: string; value: unknown }
  | { op: "unset"; doc: string; path: string }
  | { op: "put"; doc: string; value: unknown }
  | { op: "increment"; doc: string; path: string; by: number | bigint }
  | { op: "test"; doc: string; path: string; value: unknown }
  | { op: "append"; log: string; record: object }
  | { op: "delete"; log: string; where: readonly string[] }
  | { op: "replace"; log: string; id: unknown; record: object }
  | { op: "put"; file: string; text: string }
  | { op: "put"; file: string; base64: string }
  | { op: "rename"; doc: string; to: string }
  | { op: "rename"; log: string; to: string }
  | { op: "rename"; file: string; to: string }
  | { op: "copy"; doc: string; to: string }
  | { op: "copy"; log: string; to: string }
  | { op: "copy"; file: string; to: string }
  | { op: "remove"; doc: string }
  | { op: "remove"; log: string }
  | { op: "remove"; file: string };

/** What `Log.pack` did. */
export interface Packed {
  /** The archive's path under the data directory. */
  packed: string;
  /** The archive's size. */
  bytes: number;
  /** How much less space the log takes. It is 0 if the log was packed already. */
  freed_bytes: number;
}

/** An app's two directories. They need not exist yet. */
export interface Paths {
  /** Holds the store. */
  data: Directory;
  /** Holds the secrets. */
  config: Directory;
}

/** One moment of a store that its remote can restore. */
export interface PointInfo {
  /** Its id, such as `17-3fa9c2d1e5b0`. */
  point: string;
  /** The moment that it shows, as RFC 3339 in UTC. */
  at: string;
  /** The name of the machine that sent it. */
  machine: string;
  /** The files that were written or removed since the point before it. */
  changed: string[];
}

/** What `Remote.restore` did. */
export interface PointRestored {
  /** The remote's URL or path. */
  location: string;
  /** The point that was restored. */
  point: string;
  /** The moment that it shows, as RFC 3339 in UTC. */
  at: string;
  /** The name of the machine that sent it. */
  machine: string;
  /**
   * How many files it holds, statekeep's own aside. After a restore of a part, how many
   * matched.
   */
  files: number;
  /** Whether the store may now send the remote's next point. */
  joined: boolean;
  /** The folder that holds the replaced files, if there were any. It opens as a store. */
  previous: string | null;
  /** After a restore of a part: the documents, logs and files that were missing or differed. */
  restored?: string[];
}

/** A record, and its place in its log. */
export interface Positioned<T = unknown> {
  /** For `after` and `before`. It is opaque, and survives sealing and restore. */
  cursor: string;
  record: T;
}

/** An error, or a warning about something that was skipped, repaired or overridden. */
export interface Warning {
  /** The stable kind, such as `not_found`. */
  code: string;
  /** What happened. */
  message: string;
  /** The column concerned, counted from 1. */
  column?: number;
  /** What to do about it. */
  hint?: string;
  /** The findings of the validation that failed. */
  issues?: Issue[];
  /** The variable concerned. */
  key?: string;
  /** The line concerned, counted from 1. */
  line?: number;
  /** The file concerned. */
  path?: string;
}

/** Every value that a document could have at one place, and every file that was consulted. */
export interface Provenance {
  /** The place that the path means, as a JSON Pointer. */
  pointer: string;
  /** Highest layer first. Several are `used` where objects merge or arrays are joined. */
  candidates: LayerValue[];
  /** Highest first, missing ones too. */
  files: LayerFile[];
}

/** What `Log.prune` removed. */
export interface Pruned {
  /** The sealed segments, by their paths under the data directory. */
  removed: string[];
  /** Their total size. */
  bytes: number;
}

/** What `Store.purge` did, by paths under the data directory. */
export interface Purged {
  /** The documents and logs that the store declared, and the files that it wrote. */
  removed: string[];
  /** Secret files, other programs' files, and the targets of symlinks that were removed. */
  left: string[];
}

/** What a push did. */
export interface Pushed {
  /** The point that holds the store as it is. */
  point: string;
  /** False if the remote had it already. */
  changed: boolean;
}

/** A copy of damaged or displaced bytes. */
export interface Quarantined {
  /** Where the copy is. */
  path: string;
  /** When it was made, in RFC 3339 and UTC. */
  at: string;
  /** Its size. */
  bytes: number;
}

/** An issue, and its place in a text. It serializes as the issue, with `line` and `column`. */
export interface Remark {
  /** Only an error blocks a write. */
  level: "error" | "warning";
  /** The place in the value, as a JSON Pointer unless a kit has a notation of its own. */
  where: string;
  /** What is wrong, and what to do. */
  message: string;
  /** The line of the value, or of the nearest one around it that is there, counted from 1. */
  line: number;
  /** The column likewise, in characters. */
  column: number;
}

/** What `Remote.add` did. */
export interface RemoteAdded {
  /** The remote's URL or path. */
  location: string;
  /** False if the remote was there already. */
  created: boolean;
  /** Whether it is encrypted. */
  encrypted: boolean;
  /** Its newest point, if it has any. */
  point: string | null;
}

/** Something that went wrong with a remote, and has not been mended. */
export interface RemoteFailure {
  /** When it first happened, as RFC 3339 in UTC. */
  at: string;
  /** The error's code, such as `conflict`. */
  code: string;
  /** What happened. */
  message: string;
  /** What to do about it. */
  hint: string | null;
}

/** What `Remote.prune` did. */
export interface RemotePruned {
  /** How many points stay. */
  kept: number;
  /** How many objects were deleted. */
  removed: number;
  /** Their size. */
  freed_bytes: number;
  /** The remote's retention from now on. */
  keep: Retention;
}

/** What `Remote.status` gives. */
export interface RemoteStatus {
  /** The remote's URL or path. */
  location: string;
  /** The newest point that this store sent or was restored from. */
  point: string | null;
  /** Whether any file has changed since the last push. */
  pending: boolean;
  /** Whether changes are pending while nothing is pushing, or have been for over a minute. */
  behind: boolean;
  /** Whether a process is pushing continuously. */
  watching: boolean;
  /** While changes are pending, the time since the last success. Otherwise 0. */
  lag_ms: number | null;
  /** The last moment that the remote is known to hold, as RFC 3339 in UTC. */
  last_success_at: string | null;
  /** Why pushes fail, or else what a check found damaged. It is `null` once that is mended. */
  failure: RemoteFailure | null;
  /** Whether it is for two-way sync. */
  two_way: boolean;
  /** How many of this machine's conflicts are not resolved. */
  conflicts: number;
  /** What the last sync left out, and the symlinks that lead out of the data directory. */
  skipped: Skipped[];
  /** The remote's newest point, or `null` if it has none or could not be asked. */
  newest: string | null;
  /** The size of the remote's objects, or `null` if it could not be asked. */
  bytes: number | null;
  /** For how long it keeps its points, or `null` if it could not be asked. */
  keep: Retention | null;
}

/** What `Remote.verify` found whole. */
export interface RemoteVerified {
  /** The remote's URL or path. */
  location: string;
  /** How many points can be restored. */
  points: number;
  /** How many objects they need. */
  objects: number;
}

/** The prompts of one agent phase. */
export interface RenderedPhase {
  /** The phase's name. */
  phase: string;
  /** The agent's name. */
  agent: string;
  /** The agent's model. */
  model: string;
  /** The system prompt, with its tokens replaced. */
  systemPrompt: string;
  /** The user prompt likewise, then the inputs that neither mentions, then `## Report`. */
  userPrompt: string;
}

/** What `Log.repair` did. */
export interface Repaired {
  /** How many damaged lines were taken out. */
  damaged_lines: number;
  /** How many whole records in those lines were kept. */
  salvaged: number;
  /** How many outside deletions and changes `verify` no longer reports. */
  accepted: number;
  /** The files that hold the damaged lines. */
  quarantined: string[];
}

/** How a store stands with its remote, as its status says. */
export interface Replication {
  /** The remote's URL or path. */
  location: string;
  /** The newest point that this store sent or was restored from. */
  point: string | null;
  /** Whether any file has changed since the last push. */
  pending: boolean;
  /** Whether changes are pending while nothing is pushing, or have been for over a minute. */
  behind: boolean;
  /** Whether a process is pushing continuously. */
  watching: boolean;
  /** While changes are pending, the time since the last success. Otherwise 0. */
  lag_ms: number | null;
  /** The last moment that the remote is known to hold, as RFC 3339 in UTC. */
  last_success_at: string | null;
  /** Why pushes fail, or else what a check found damaged. It is `null` once that is mended. */
  failure: RemoteFailure | null;
  /** Whether it is for two-way sync. */
  two_way: boolean;
  /** How many of this machine's conflicts are not resolved. */
  conflicts: number;
  /** What the last sync left out, and the symlinks that lead out of the data directory. */
  skipped: Skipped[];
}

/** What `Backups.restore` did. */
export interface Restored {
  /** The backup that was restored. */
  backup: Backup;
  /** The folder that holds the replaced files, if there were any. It opens as a store. */
  previous: string | null;
  /** After a restore of a part: the documents, logs and files that were missing or differed. */
  restored?: string[];
}

/** What `Backups.restore_credentials` did. */
export interface RestoredCredentials {
  /** The backup that was restored. */
  location: string;
  /** The files that were written. */
  restored: string[];
  /** The files that were as the backup has them already. */
  unchanged: string[];
  /** Copies of the files that were replaced. They are secret files too. */
  previous: string[];
}

/** For how many seconds a remote keeps its points. */
export interface Retention {
  /** Every point. */
  all: number;
  /** The last point of each hour. */
  hourly: number;
  /** The last point of each day, in UTC. */
  daily: number;
}

/** A record, and the log that it is in. */
export interface Scanned<T = unknown> {
  /** The log's name, with its extension. */
  log: string;
  /** The record, or what was selected of it. */
  record: T;
}

/** One of the two versions that a merge joins. */
export type Side = "mine" | "theirs";

/** A file that a sync neither took in nor sent, or a symlink whose content a remote lacks. */
export interface Skipped {
  /** Its path under the data directory. */
  name: string;
  /** The error's code, such as `damaged`. */
  code: string;
  /** Why it was left out. */
  message: string;
  /** What to do about it. */
  hint: string | null;
}

/** Where a store is in its life. */
export type State = "active" | "held" | "archived" | "purged";

/** What `Store.status` gives. */
export interface Status {
  /** The app that the store belongs to, else the one that is looking. */
  app: string;
  /** The data directory. */
  dir: string;
  /** `null` before the first write. */
  id: string | null;
  /** `null` before the first write. */
  state: State | null;
  /** When the store got its id, as RFC 3339 in UTC. */
  created_at: string | null;
  /** See `Store.clock`. */
  clock_ms: number | null;
  /** The documents that have a file. */
  documents: DocumentInfo[];
  /** The logs that have a file. */
  logs: LogInfo[];
  /** How the store stands with its remote, if it has one. */
  remote?: Replication;
}

/** Something that this machine and another both changed. */
export interface SyncConflict<T = unknown> {
  /** What to resolve it by. */
  id: string;
  /** The document, log or file. */
  name: string;
  /** What `mine` and `theirs` are. */
  kind: ConflictKind;
  /** What this machine had. */
  mine: T;
  /** What the other had published. */
  theirs: T;
  /** The side that the merge left in the store. */
  kept: Side;
  /** When that was, as RFC 3339 in UTC. */
  at: string;
  /** For a file, where the bytes of the side that gave way are. */
  copy?: string;
  /** For a value, its JSON Pointer. */
  path?: string;
  /** The side that removed it, which shows as `null`. */
  removed?: Side;
}

/** What a sync did. */
export interface Synced {
  /** The newest point, which this store now agrees with. */
  point: string;
  /** How many documents, logs and files it sent or removed at the remote. */
  sent: number;
  /** How many it changed or removed here. */
  received: number;
  /** How many conflicts it added. */
  conflicts: number;
  /** What it had to leave out. Each sync tries those again. */
  skipped: Skipped[];
}

/** What `Store.tidy` did, or would do. */
export interface Tidied {
  /** The logs that were packed. */
  packed: string[];
  /** The logs and the sealed segments that were removed. */
  removed: string[];
  /** How much less space the logs take. A dry run counts only what it would remove. */
  freed_bytes: number;
}

/** An item after `Collection.upgrade`. */
export interface Upgraded<T = unknown> {
  /** Its key. */
  key: string;
  /** The item as it is now. */
  item: T;
  /** The JSON Pointers of the fields that both sides changed, where the user's value stayed. */
  kept: string[];
}

/** What `Log.verify` or `Store.verify` found. */
export interface Verification {
  /** How many records can be read. */
  records: number;
  /** Damaged lines, records that break the schema, and files changed from outside. */
  problems: Warning[];
}

/** A document at one moment. */
export interface View<T = unknown> {
  revision: string | null;
  /** What the schema and the validators find in the value. */
  issues: Issue[];
  /** What is wrong with the file, if the value is the last good revision or the defaults. */
  damage: Warning | null;
  /** There is none with no file and no defaults. */
  value?: T;
}

/** What a write to one document or plain file did. */
export interface Written {
  /** The file's revision now, or `null` if there is no file. */
  revision: string | null;
  /** False if the file already said the same, and was left alone. */
  changed: boolean;
}
