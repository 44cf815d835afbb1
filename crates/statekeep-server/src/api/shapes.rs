//! The schemas of the replies, which the libraries' own types write. A test holds the two together.

#![expect(dead_code, reason = "only their schemas are used")]

use std::collections::BTreeMap;

use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Named {
    /// The path under the data directory, with or without its extension.
    name: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Conditional {
    /// The `ETag` that the document must still have, or else the status is 412.
    #[param(rename = "If-Match")]
    matches: Option<String>,
    /// `*`, to write only if there is no file.
    #[param(rename = "If-None-Match")]
    none_matches: Option<String>,
}

/// An error or a warning.
#[derive(ToSchema)]
pub struct Problem {
    /// The stable kind, such as `not_found`.
    code: String,
    message: String,
    /// What to do about it.
    hint: Option<String>,
    path: Option<String>,
    line: Option<u64>,
    column: Option<u64>,
    issues: Option<Vec<Issue>>,
}

/// One finding of a validation.
#[derive(ToSchema)]
pub struct Issue {
    /// `error` or `warning`. Only an error blocks a write.
    level: String,
    /// A JSON Pointer, except in the agents kit.
    #[schema(rename = "where")]
    place: String,
    message: String,
    line: Option<u64>,
    column: Option<u64>,
}

#[derive(ToSchema)]
pub struct Issues {
    issues: Vec<Issue>,
}

#[derive(ToSchema)]
pub struct Status {
    app: String,
    dir: String,
    id: Option<String>,
    /// `active`, `held`, `archived` or `purged`.
    state: Option<String>,
    created_at: Option<String>,
    /// Null unless the manifest has a clock.
    clock_ms: Option<u64>,
    documents: Vec<DocumentInfo>,
    logs: Vec<LogInfo>,
    kits: Vec<String>,
    /// Whether this server is the store's owner.
    owner: bool,
    /// Null unless the server makes backups.
    backup: Option<Schedule>,
}

#[derive(ToSchema)]
pub struct Schedule {
    location: String,
    every_ms: u64,
    running: bool,
    next_at: String,
    /// When the newest backup was made.
    last_at: Option<String>,
    /// Null unless the last attempt failed.
    failed_at: Option<String>,
    error: Option<Problem>,
}

#[derive(ToSchema)]
pub struct DocumentInfo {
    name: String,
    bytes: u64,
    modified_at: String,
    /// A secret document is listed, and never served.
    secret: bool,
    problem: Option<Problem>,
}

#[derive(ToSchema)]
pub struct LogInfo {
    name: String,
    bytes: u64,
    modified_at: String,
    segments: u64,
}

#[derive(ToSchema)]
pub struct Checks {
    checks: Vec<Check>,
}

#[derive(ToSchema)]
pub struct Check {
    id: String,
    /// `ok`, `warning` or `error`.
    level: String,
    message: String,
    path: Option<String>,
    line: Option<u64>,
    hint: Option<String>,
}

#[derive(ToSchema)]
pub struct Verification {
    records: u64,
    problems: Vec<Problem>,
}

#[derive(ToSchema)]
pub struct AuditEntry {
    at: String,
    action: String,
    user: String,
    reason: Option<String>,
    target: Option<String>,
}

#[derive(ToSchema)]
pub struct Operation {
    /// `set`, `unset`, `put`, `increment`, `test` or `append`.
    op: String,
    doc: Option<String>,
    /// A JSON Pointer, or dotted.
    path: Option<String>,
    value: Option<Value>,
    by: Option<f64>,
    log: Option<String>,
    record: Option<Value>,
}

#[derive(ToSchema)]
pub struct Commit {
    revisions: BTreeMap<String, String>,
    appended: u64,
    duplicates: u64,
    /// Every append was an exact retry, so nothing was applied again.
    replayed: bool,
}

#[derive(ToSchema)]
pub struct Written {
    /// Null if there is no file now.
    revision: Option<String>,
    changed: bool,
}

#[derive(ToSchema)]
pub struct HistoryEntry {
    revision: String,
    at: String,
    /// `write`, `undo`, `revert`, `seed` or `outside`.
    source: String,
    bytes: u64,
}

#[derive(ToSchema)]
pub struct Quarantined {
    path: String,
    at: String,
    bytes: u64,
}

#[derive(ToSchema)]
pub struct Diff {
    /// In the unified format.
    diff: String,
}

#[derive(ToSchema)]
pub struct Upgraded {
    key: String,
    item: Value,
    /// The fields that both sides changed, where the user's value stayed.
    kept: Vec<String>,
}

#[derive(ToSchema)]
pub struct Appended {
    appended: u64,
    duplicates: u64,
}

#[derive(ToSchema)]
pub struct Page {
    /// Oldest first.
    records: Vec<Entry>,
    /// Whether more lie beyond: older ones with `tail`, and else newer ones.
    more: bool,
}

#[derive(ToSchema)]
pub struct Entry {
    cursor: String,
    record: Value,
}

#[derive(ToSchema)]
pub struct Timeline {
    /// The field that holds the time, or null if none does.
    field: Option<String>,
    /// The width of a bucket. It only grows from slice to slice, by whole multiples.
    step_ms: i64,
    first_ms: Option<i64>,
    last_ms: Option<i64>,
    /// Pairs of a start in milliseconds since 1970, and a count.
    buckets: Vec<Vec<i64>>,
    /// How many records this slice has, with a time or without.
    records: u64,
    cursor: Option<String>,
    /// Whether to ask again, after `cursor`.
    more: bool,
}

#[derive(ToSchema)]
pub struct Backup {
    name: String,
    location: String,
    id: Option<String>,
    created_at: String,
    files: u64,
    bytes: u64,
    encrypted: bool,
}

#[derive(ToSchema)]
pub struct Created {
    location: String,
    files: u64,
    bytes: u64,
    skipped_secrets: Vec<String>,
}

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
pub struct RenderedPhase {
    phase: String,
    agent: String,
    model: String,
    system_prompt: String,
    user_prompt: String,
}
