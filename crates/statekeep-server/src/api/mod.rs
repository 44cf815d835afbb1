//! The routes under `/api`. Each one's comment and attribute are its entry in the OpenAPI text.
//!
//! A name may hold slashes, so it ends its path, and what the CLI calls `doc history NAME` is
//! `/api/doc/history/NAME`.

mod backups;
mod collections;
mod documents;
mod env;
mod kit;
mod lifecycle;
mod logs;
mod openapi;
mod revisions;
mod shapes;
mod store;
mod streams;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use serde_json::value::RawValue;
use statekeep::{Code, Error};
use utoipa_axum::router::OpenApiRouter;

use crate::http::json_text;
use crate::service::Service;

type Routes = OpenApiRouter<Arc<Service>>;
/// JSON that keeps its key order and number spelling.
type Json = Box<RawValue>;

pub fn router(service: Arc<Service>) -> Router {
    let groups = [
        ("store", store::routes()),
        ("lifecycle", lifecycle::routes()),
        ("documents", documents::routes().merge(revisions::routes())),
        ("collections", collections::routes()),
        ("logs", logs::routes()),
        ("events", streams::routes()),
        ("env", env::routes()),
        ("backups", backups::routes()),
        ("kit", kit::routes()),
    ];
    let tagged = groups.into_iter().map(|(tag, routes)| openapi::tagged(routes, tag));
    let (router, description) = tagged.fold(Routes::default(), Routes::merge).split_for_parts();
    let description = openapi::complete(description);
    router.route("/api/openapi.json", get(async move || json_text(description))).with_state(service)
}

/// Writes are refused too, since a patch's `test` or a revision would tell of the value.
fn refuse_secret(is_secret: bool, name: &str) -> statekeep::Result<()> {
    if !is_secret {
        return Ok(());
    }
    Err(Error::new(Code::Invalid, format!("{name} is secret, and the service never opens it"))
        .with_hint("use the command line on the machine itself"))
}
