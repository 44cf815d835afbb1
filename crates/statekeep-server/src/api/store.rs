//! The store as a whole.

use axum::response::Response;
use serde::Serialize;
use serde_json::json;
use statekeep::{Check, Operations, Result};
use statekeep_agents::Kit;
use utoipa_axum::routes;

use super::{Routes, shapes};
use crate::http::{Answer, Payload, json};
use crate::schedule::{Report, Schedule};
use crate::service::{Cx, Service};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(health))
        .routes(routes!(status))
        .routes(routes!(paths))
        .routes(routes!(commit))
        .routes(routes!(doctor))
        .routes(routes!(fix))
        .routes(routes!(verify))
        .routes(routes!(warnings))
}

#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    store: statekeep::Status,
    kits: &'static [&'static str],
    owner: bool,
    backup: Option<Report>,
}

impl Status {
    pub fn of(on: &Service) -> Result<Status> {
        Ok(Status {
            store: on.store.status()?,
            kits: if Kit::is_in(&on.store) { &["agents"] } else { &[] },
            owner: on.is_owner,
            backup: on.schedule.as_ref().map(Schedule::report),
        })
    }
}

/// Says that the server is up. It needs no token, and tells nothing of the store.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = Value)))]
async fn health() -> Answer {
    json(&json!({ "ok": true }))
}

/// The store's identity, state and content, and how its backups stand.
#[utoipa::path(get, path = "/api/status", responses((status = OK, body = shapes::Status)))]
async fn status(cx: Cx) -> Response {
    cx.run(|on| json(&Status::of(on)?)).await
}

/// The data and config directories, and what chose each.
#[utoipa::path(get, path = "/api/paths", responses((status = OK, body = Value)))]
async fn paths(cx: Cx) -> Response {
    cx.run(|on| json(&on.store.app().paths()?)).await
}

/// Applies operations to any documents and logs as one durable transaction.
#[utoipa::path(post, path = "/api/commit", request_body = Vec<shapes::Operation>,
    responses((status = OK, body = shapes::Commit)))]
async fn commit(cx: Cx, body: Payload) -> Response {
    cx.run(move |on| json(&on.store.apply(&Operations::parse(body.bytes())?)?)).await
}

/// Checks the directories, keys, documents, logs and backups.
#[utoipa::path(get, path = "/api/doctor", responses((status = OK, body = shapes::Checks)))]
async fn doctor(cx: Cx) -> Response {
    cx.run(|on| report(on, on.store.app().doctor())).await
}

/// As the doctor, and mends what can be mended without losing anything.
#[utoipa::path(post, path = "/api/doctor/fix", responses((status = OK, body = shapes::Checks)))]
async fn fix(cx: Cx) -> Response {
    cx.run(|on| report(on, on.store.app().doctor_and_fix())).await
}

fn report(on: &Service, mut checks: Vec<Check>) -> Answer {
    if let Ok(kit) = Kit::new(&on.store) {
        checks.extend(kit.doctor());
    }
    if let Some(failure) = on.schedule.as_ref().and_then(Schedule::check) {
        checks.retain(|check| check.id != failure.id);
        checks.push(failure);
    }
    json(&json!({ "checks": checks }))
}

/// Reads the identity, every document and every log, and reports what is wrong with them.
#[utoipa::path(get, path = "/api/verify", responses((status = OK, body = shapes::Verification)))]
async fn verify(cx: Cx) -> Response {
    cx.run(|on| json(&on.store.verify()?)).await
}

/// The server's last 100 warnings, newest first, each with its latest `at` and its `count`.
#[utoipa::path(get, path = "/api/warnings", responses((status = OK, body = Vec<shapes::Problem>)))]
async fn warnings(cx: Cx) -> Answer {
    json(&cx.0.warnings.recent())
}
