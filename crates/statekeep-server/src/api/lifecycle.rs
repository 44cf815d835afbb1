//! Changes of state, and their audit log.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::Serialize;
use statekeep::log::AuditEntry;
use statekeep::{Purged, Result, Store};
use statekeep_protocol::arguments;

use super::store::Status;
use crate::route::{Call, Route};

const MAX_ENTRIES: u64 = 10_000;

pub fn routes() -> Vec<Route> {
    let about_hold = "Refuses writes, in every process, until the store is resumed.";
    let about_purge = "Removes the documents and logs of a held or archived store.";
    vec![
        Route::new("POST /api/hold", "hold", about_hold, hold).members(&["reason"]),
        Route::new("POST /api/resume", "resume", "Lifts a hold.", resume).members(&["reason"]),
        Route::new("POST /api/archive", "archive", "Refuses writes for good.", archive)
            .members(&["confirm", "reason"]),
        Route::new("POST /api/purge", "purge", about_purge, purge).members(&["confirm", "reason"]),
        Route::new("GET /api/audit", "audit", "The audit log, oldest first.", audit),
    ]
}

arguments! {
    struct Step {
        /// For the audit log.
        reason: Option<String>,
    }

    struct FinalStep {
        /// The store's id.
        confirm: String,
        /// For the audit log.
        reason: Option<String>,
    }

    struct Latest {
        /// How many of the last entries to give. The default and the most is 10000.
        tail: Option<u64>,
    }
}

#[derive(Serialize, JsonSchema)]
struct AfterPurge {
    #[serde(flatten)]
    status: Status,
    #[serde(flatten)]
    purged: Purged,
}

fn hold(call: &Call, store: Store, step: Step) -> Result<Status> {
    store.hold(step.reason.as_deref()).and_then(|()| Status::of(&call.on))
}

fn resume(call: &Call, store: Store, step: Step) -> Result<Status> {
    store.resume(step.reason.as_deref()).and_then(|()| Status::of(&call.on))
}

fn archive(call: &Call, store: Store, step: FinalStep) -> Result<Status> {
    store.archive(&step.confirm, step.reason.as_deref()).and_then(|()| Status::of(&call.on))
}

fn purge(call: &Call, store: Store, step: FinalStep) -> Result<AfterPurge> {
    let purged = store.purge(&step.confirm, step.reason.as_deref())?;
    Ok(AfterPurge { status: Status::of(&call.on)?, purged })
}

fn audit(_: &Call, store: Store, Latest { tail }: Latest) -> Result<VecDeque<AuditEntry>> {
    let mut entries = VecDeque::new();
    for entry in store.audit()? {
        entries.push_back(entry?);
        if entries.len() as u64 > tail.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES) {
            entries.pop_front();
        }
    }
    Ok(entries)
}
