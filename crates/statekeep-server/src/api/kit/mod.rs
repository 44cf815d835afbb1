//! The agents kit: its settings here, and its projects and lists beside.

mod items;
mod projects;

use axum::response::Response;
use serde::Serialize;
use serde_json::json;
use statekeep::Result;
use statekeep_agents::{GATES, Kit};
use utoipa_axum::routes;

use super::{Json, Routes, refuse_secret};
use crate::http::{Payload, json};
use crate::service::Cx;

const FILES: [&str; 5] = ["settings", "projects", "roster", "pipelines", "envelopes"];

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(settings, patch_settings))
        .routes(routes!(choices))
        .merge(projects::routes())
        .merge(items::routes())
}

async fn run<R: Serialize>(
    cx: Cx,
    work: impl FnOnce(&Kit) -> Result<R> + Send + 'static,
) -> Response {
    cx.run(|on| {
        let kit = Kit::new(&on.store)?;
        // An app's manifest may have made one of the kit's files secret.
        for name in FILES {
            refuse_secret(on.store.document::<Json>(name)?.is_secret(), name)?;
        }
        json(&work(&kit)?)
    })
    .await
}

/// The settings, over their defaults.
#[utoipa::path(get, path = "/api/settings", responses((status = OK, body = Value)))]
async fn settings(cx: Cx) -> Response {
    run(cx, Kit::settings::<Json>).await
}

/// Merges objects into the settings, and sets every other value, null included.
#[utoipa::path(patch, path = "/api/settings", request_body = Value,
    responses((status = OK, body = Value)))]
async fn patch_settings(cx: Cx, body: Payload) -> Response {
    run(cx, move |kit| kit.patch_settings::<Json>(&body.json()?)).await
}

/// The names that a phase can choose from, as `{"envelopes", "gates"}`.
#[utoipa::path(get, path = "/api/choices", responses((status = OK, body = Value)))]
async fn choices(cx: Cx) -> Response {
    run(cx, |kit| Ok(json!({ "envelopes": kit.envelope_kinds()?, "gates": GATES }))).await
}
