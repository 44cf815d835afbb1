//! Changes of state.

use schemars::JsonSchema;
use serde::Serialize;
use statekeep::{Purged, Result, Store};
use statekeep_protocol::arguments;

use super::store::Status;
use crate::route::{Call, Route};

pub fn routes() -> Vec<Route> {
    let about_hold = "Refuses writes, in every process, until the store is resumed.";
    let about_purge = "Removes the documents and logs of a held or archived store.";
    vec![
        Route::new("POST /api/hold", "hold", about_hold, hold).members(&["reason"]),
        Route::new("POST /api/resume", "resume", "Lifts a hold.", resume).members(&["reason"]),
        Route::new("POST /api/archive", "archive", "Refuses writes for good.", archive)
            .members(&["confirm", "reason"]),
        Route::new("POST /api/purge", "purge", about_purge, purge).members(&["confirm", "reason"]),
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
