//! The routes under `/api`.
//!
//! A name may hold slashes, so it ends its path, and what the CLI calls `doc history NAME` is
//! `/api/doc/history/NAME`.

mod audit;
mod backups;
mod collections;
mod documents;
mod env;
mod files;
mod kit;
mod lifecycle;
mod logs;
mod origins;
mod remote;
mod search;
mod store;
mod streams;
mod texts;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::http::json_text;
use crate::route::openapi;
use crate::service::Service;

pub fn router(service: Arc<Service>) -> Router {
    let groups = [
        ("store", store::routes()),
        ("lifecycle", lifecycle::routes()),
        ("lifecycle", audit::routes()),
        ("documents", documents::routes()),
        ("documents", origins::routes()),
        ("texts", texts::routes()),
        ("collections", collections::routes()),
        ("logs", logs::routes()),
        ("logs", search::routes()),
        ("files", files::routes()),
        ("events", streams::routes()),
        ("env", env::routes()),
        ("backups", backups::routes()),
        ("remote", remote::routes()),
        ("kit", kit::routes()),
    ];
    let routes: Vec<_> = (groups.into_iter())
        .flat_map(|(tag, routes)| routes.into_iter().map(move |route| (tag, Arc::new(route))))
        .collect();
    let router = routes.iter().fold(Router::new(), |router, (_, it)| it.clone().add_to(router));
    let describe = async move || json_text(openapi::describe(&routes));
    router.route("/api/openapi.json", get(describe)).with_state(service)
}
