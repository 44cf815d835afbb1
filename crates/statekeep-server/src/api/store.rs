//! The store as a whole.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use statekeep::{Result, Store};
use statekeep_agents::Kit;
use statekeep_protocol::replies::Checks;
use statekeep_protocol::requests::store::{Commit, Erase, Tidy, Verify};

use crate::route::Route;
use crate::schedule::{Report, Schedule};
use crate::service::Service;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /healthz",
            "health",
            "Says that the server is up. It needs no token, and tells nothing of the store.",
            |_, _: Store, ()| Ok(json!({"ok": true})),
        )
        .health_check(),
        Route::new(
            "GET /api/status",
            "status",
            "The store's identity, state and content, and how its backups stand.",
            |call, _: Store, ()| Status::of(&call.on),
        ),
        Route::new(
            "GET /api/paths",
            "paths",
            "The data and config directories, and what chose each.",
            |_, store: Store, ()| store.app().paths(),
        ),
        Route::new(
            "GET /api/absent",
            "absent",
            "What was removed and still has a history, and layered documents with no file here.",
            |_, store: Store, ()| store.absent_files(),
        )
        .internal(),
        Route::of::<Commit>("POST /api/commit", "commit").header("Idempotency-Key", "once"),
        Route::new(
            "GET /api/doctor",
            "doctor",
            "Checks the directories, keys, documents, logs and backups.",
            |call, _: Store, ()| Ok(doctor(&call.on, false)),
        ),
        Route::new(
            "POST /api/doctor/fix",
            "fix",
            "As the doctor, and mends what can be mended without losing anything.",
            |call, _: Store, ()| Ok(doctor(&call.on, true)),
        ),
        Route::of::<Tidy>("POST /api/tidy", "tidy"),
        // A query would put the text into the logs of proxies.
        Route::of::<Erase>("POST /api/erase", "erase")
            .members(&["text", "dry_run"])
            .without_query(),
        Route::of::<Verify>("GET /api/verify", "verify"),
        Route::new(
            "GET /api/warnings",
            "warnings",
            "The server's last 100 warnings, newest first, each with its latest `at` and its `count`.",
            |call, _: Store, ()| Ok(call.on.warnings.recent()),
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    #[serde(flatten)]
    store: statekeep::Status,
    kits: &'static [&'static str],
    /// Whether this server is the store's owner.
    owner: bool,
    /// Null unless the server makes backups.
    backup: Option<Report>,
    /// What to put after a `statekeep` command so that it acts on this store, quoted for a shell.
    command_options: String,
}

impl Status {
    pub fn of(on: &Service) -> Result<Status> {
        Ok(Status {
            store: on.store.status()?,
            kits: if Kit::is_in(&on.store) { &["agents"] } else { &[] },
            owner: on.is_owner,
            backup: on.schedule.as_ref().map(Schedule::report),
            command_options: on.store.app().command_options(),
        })
    }
}

fn doctor(on: &Service, fix: bool) -> Checks {
    let mut report = Checks::of(on.store.app(), fix);
    if let Some(failure) = on.schedule.as_ref().and_then(Schedule::check) {
        report.checks.retain(|check| check.id != failure.id);
        report.checks.push(failure);
    }
    report
}
