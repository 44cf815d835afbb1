// The files of the agents kit. Keys that are not named here are kept, at every depth.

export type ReasoningEffort = "off" | "low" | "medium" | "high" | "xhigh" | "max";

export interface Settings {
  droidPath: string;
  engineerName: string;
  defaultAutonomy: "low" | "medium" | "high";
  defaultModel: string;
  defaultReasoningEffort: ReasoningEffort;
  pollCadenceMs: number;
  turnTimeoutMs: number;
  envelopeRetries: number;
  gateRetries: number;
  notifications: Record<"accepted" | "rejected" | "failed" | "needsInput", boolean>;
  dockBadge: boolean;
  appearance: "system" | "dark";
  retentionDays: number | null;
  onboarded: boolean;
}

export interface ProjectCommand {
  name: string;
  argv: string[];
}

export interface Project {
  id: string;
  name: string;
  path: string;
  baseRef: string;
  isolation: boolean;
  mergePolicy: "auto" | "ask" | "never";
  commands: ProjectCommand[];
  protectedPaths: string[];
  allowedCommands?: string[];
  ownRoster: boolean;
  ownPipelines: boolean;
  addedAt: string;
}

export interface Field {
  name: string;
  type: "string" | "number" | "boolean" | "string[]";
  required: boolean;
  description?: string;
}

export interface Agent {
  name: string;
  purpose: string;
  model: string;
  reasoningEffort: ReasoningEffort;
  envelope: string;
  /** `null` is anything, and `[]` is nothing. */
  writes: string[] | null;
  color: string;
  systemPrompt: string;
  userPrompt: string;
  customFields?: Field[];
  tools?: string[];
  disabledTools?: string[];
  emblem?: string;
  builtin?: boolean;
}

export interface Phase {
  name: string;
  kind: "agent" | "code" | "engineer";
  description: string;
  agent?: string;
  envelope?: string;
  gates?: (string | { gate: string; config?: Record<string, unknown> })[];
  prompt?: { template?: string; inputs: string[] };
  command?: { ref: string } | { builtin: string; messageFrom?: string } | { argv: string[] };
  retries?: number;
  feedbackTo?: string;
  feedbackRetries?: number;
  question?: string;
  timeoutMs?: number;
  optional?: boolean;
}

export interface Pipeline {
  id: string;
  name: string;
  description: string;
  phases: Phase[];
  acceptance: {
    kind: "all_phases_pass" | "last_phase_pass" | "envelope_status" | "phase_flag";
    phase?: string;
    flag?: "passed" | "approved";
  };
  isolation?: boolean;
  builtin?: boolean;
}

export interface Resolved {
  pipeline: Pipeline;
  agents: Agent[];
  commands: ProjectCommand[];
  envelopes: { name: string; description?: string; fields: Field[] }[];
}

/** The shape of an agent's reply. */
export interface Envelope {
  /** For the prompt. */
  example: string;
  schema: object;
  /** Finds the envelope in a reply, and fails with `invalid` if it does not fit. */
  parse(reply: string): Record<string, unknown>;
}
