//! Changes of state, and their audit log.

use std::collections::VecDeque;

use axum::response::Response;
use serde::{Deserialize, Serialize};
use statekeep::{Purged, Result, Store};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::store::Status;
use super::{Routes, shapes};
use crate::http::{Params, Payload, json};
use crate::service::Cx;

const MAX_ENTRIES: usize = 10_000;

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(hold))
        .routes(routes!(resume))
        .routes(routes!(archive))
        .routes(routes!(purge))
        .routes(routes!(audit))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    /// For the audit log.
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FinalStep {
    /// The store's id.
    confirm: String,
    /// For the audit log.
    reason: Option<String>,
}

#[derive(Serialize)]
struct AfterPurge {
    #[serde(flatten)]
    status: Status,
    #[serde(flatten)]
    purged: Purged,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Latest {
    /// How many of the last entries to give. The default and the most is 10000.
    tail: Option<usize>,
}

/// Refuses writes, in every process, until the store is resumed.
#[utoipa::path(post, path = "/api/hold", request_body = Option<Step>,
    responses((status = OK, body = shapes::Status)))]
async fn hold(cx: Cx, body: Payload) -> Response {
    step(cx, move |store| store.hold(body.arguments::<Step>()?.reason.as_deref())).await
}

/// Lifts a hold.
#[utoipa::path(post, path = "/api/resume", request_body = Option<Step>,
    responses((status = OK, body = shapes::Status)))]
async fn resume(cx: Cx, body: Payload) -> Response {
    step(cx, move |store| store.resume(body.arguments::<Step>()?.reason.as_deref())).await
}

/// Refuses writes for good.
#[utoipa::path(post, path = "/api/archive", request_body = FinalStep,
    responses((status = OK, body = shapes::Status)))]
async fn archive(cx: Cx, body: Payload) -> Response {
    step(cx, move |store| {
        let FinalStep { confirm, reason } = body.arguments()?;
        store.archive(&confirm, reason.as_deref())
    })
    .await
}

/// Removes the documents and logs of a held or archived store. `left` lists the files that stay.
#[utoipa::path(post, path = "/api/purge", request_body = FinalStep,
    responses((status = OK, body = shapes::Status)))]
async fn purge(cx: Cx, body: Payload) -> Response {
    cx.run(move |on| {
        let FinalStep { confirm, reason } = body.arguments()?;
        let purged = on.store.purge(&confirm, reason.as_deref())?;
        json(&AfterPurge { status: Status::of(on)?, purged })
    })
    .await
}

async fn step(cx: Cx, take: impl FnOnce(&Store) -> Result<()> + Send + 'static) -> Response {
    cx.run(|on| {
        take(&on.store)?;
        json(&Status::of(on)?)
    })
    .await
}

/// The audit log, oldest first.
#[utoipa::path(get, path = "/api/audit", params(Latest),
    responses((status = OK, body = Vec<shapes::AuditEntry>)))]
async fn audit(cx: Cx, Params(Latest { tail }): Params<Latest>) -> Response {
    cx.run(move |on| {
        let mut entries = VecDeque::new();
        for entry in on.store.audit()? {
            entries.push_back(entry?);
            if entries.len() > tail.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES) {
                entries.pop_front();
            }
        }
        json(&entries)
    })
    .await
}
