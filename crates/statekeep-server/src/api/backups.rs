//! Backups, only ever in the location that the server was started with.

use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use statekeep::{Code, Error, Result};
use utoipa_axum::routes;

use super::{Routes, shapes};
use crate::http::{Params, Payload, json};
use crate::schedule::Schedule;
use crate::service::{Cx, Service};

pub fn routes() -> Routes {
    Routes::default().routes(routes!(list, create)).routes(routes!(verify))
}

/// A caller that names a location must hear that it was not used.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

fn schedule(on: &Service) -> Result<&Schedule> {
    on.schedule.as_ref().ok_or_else(|| {
        Error::new(Code::NotFound, "this server has no location for backups")
            .with_hint("start it with --backup-to LOCATION --backup-every DURATION")
    })
}

/// The backups, newest first.
#[utoipa::path(get, path = "/api/backups", responses((status = OK, body = Vec<shapes::Backup>)))]
async fn list(cx: Cx, _: Params<Nothing>) -> Response {
    cx.run(|on| json(&schedule(on)?.backups.list()?)).await
}

/// Makes a backup now. The next scheduled one is then a whole period away.
#[utoipa::path(post, path = "/api/backups", responses((status = OK, body = shapes::Created)))]
async fn create(cx: Cx, _: Params<Nothing>, body: Payload) -> Response {
    cx.run(move |on| {
        body.arguments::<Nothing>()?;
        json(&schedule(on)?.run(&on.store, &on.events)?)
    })
    .await
}

/// Reads a whole backup, and checks every hash. A bad one is `damaged`.
#[utoipa::path(post, path = "/api/backups/{name}/verify",
    params(("name" = String, Path, description = "A name from the list.")),
    responses((status = OK, body = shapes::Backup)))]
async fn verify(cx: Cx, Path(name): Path<String>) -> Response {
    cx.run(move |on| json(&schedule(on)?.backups.entry(&name)?.verify()?)).await
}
