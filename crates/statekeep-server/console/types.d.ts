// The API's replies, as docs/openapi.json describes them, and what the console's parts share.

type Level = "ok" | "warning" | "error";
type Child = Node | string | number | false | null | undefined | Child[];
/** A stored object. It may have keys that the console does not know, which must survive. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- the server checks its shape
type Stored = Record<string, any>;

// These are generated from the Rust types.
type AuditEntry = import("../../../bindings/node/lib/results").AuditEntry;
type LayerFile = import("../../../bindings/node/lib/results").LayerFile;
type LayerValue = import("../../../bindings/node/lib/results").LayerValue;
type PointInfo = import("../../../bindings/node/lib/results").PointInfo;
type Replication = import("../../../bindings/node/lib/results").Replication;
type Backup = import("../../../bindings/node/lib/results").Backup;
type Candidate = import("../../../bindings/node/lib/results").Candidate;
type Conflict = import("../../../bindings/node/lib/results").SyncConflict;
type EnvFile = import("../../../bindings/node/lib/results").EnvFile;
type HistoryEntry = import("../../../bindings/node/lib/results").HistoryEntry;
type RenderedPhase = import("../../../bindings/node/lib/results").RenderedPhase;

interface Issue {
  level: Level;
  where: string;
  message: string;
  line?: number;
  column?: number;
}

interface Problem {
  code?: string;
  message: string;
  hint?: string;
  path?: string;
  line?: number;
  issues?: Issue[];
}

interface Check extends Problem {
  id: string;
  level: Level;
}

interface FileInfo {
  name: string;
  bytes: number;
  modified_at: string;
  secret?: boolean;
  problem?: Problem | null;
  segments?: number;
  packed?: boolean;
}

/** A document or a plain file, on the page that shows it. */
interface OpenFile {
  name: string;
  isDocument: boolean;
  bytes: number;
  /** One layer of a document, in the place of the store's own file. */
  layer?: string;
}

interface Schedule {
  location: string;
  every_ms: number;
  running: boolean;
  next_at: string;
  last_at: string | null;
  failed_at: string | null;
  error: Problem | null;
}

interface Status {
  app: string;
  dir: string;
  id: string;
  state: "active" | "held" | "archived" | "purged";
  created_at: string;
  clock_ms: number | null;
  documents: FileInfo[];
  logs: FileInfo[];
  kits: string[];
  owner: boolean;
  backup: Schedule | null;
  remote?: Replication;
  command_options: string;
}

interface Timeline {
  field: string | null;
  step_ms: number;
  first_ms: number | null;
  last_ms: number | null;
  buckets: [number, number][];
  records: number;
  cursor: string | null;
  more: boolean;
}

interface Explained {
  key: string;
  candidates: Candidate[];
}

interface EnvOverview {
  layers: string[];
  files: EnvFile[];
  keys: Explained[];
  warnings: Problem[];
  missing: Problem[];
}

/** A record as the text that is stored. */
interface Entry {
  cursor: string;
  text: string;
}

/** One visit to a page. All that it starts ends with `signal`. */
interface View {
  /** What follows the page in the address, such as a document's name. */
  name: string;
  params: URLSearchParams;
  signal: AbortSignal;
  /** Writes these parameters into the address, without showing the page again. */
  restate: (params: Record<string, string>) => void;
  /** Says whether leaving would lose typing. A page may replace it. */
  isDirty: () => boolean;
}

interface Page {
  /** Its part of the address. */
  key: string;
  title: string;
  icon: string;
  isOfKit: boolean;
  isAvailable: () => boolean;
  show: (view: View) => Promise<Child>;
}

interface JSON {
  rawJSON?: (text: string) => unknown;
}
