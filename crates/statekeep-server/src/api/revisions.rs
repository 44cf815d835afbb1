//! A document's past.

use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::documents::{document, revision};
use super::shapes::{self, Conditional, Named};
use crate::http::{Params, Preconditions, json};
use crate::service::Cx;

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(history))
        .routes(routes!(diff))
        .routes(routes!(undo))
        .routes(routes!(revert))
        .routes(routes!(quarantine))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Between {
    /// By default, the revision before `to`.
    from: Option<String>,
    /// By default, the file as it is now.
    to: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Earlier {
    /// A revision from the history.
    revision: String,
}

/// The revisions that are kept, newest first.
#[utoipa::path(get, path = "/api/doc/history/{*name}", params(Named),
    responses((status = OK, body = Vec<shapes::HistoryEntry>)))]
async fn history(cx: Cx, Path(name): Path<String>) -> Response {
    cx.run(move |on| json(&document(on, &name)?.history()?)).await
}

/// The lines that changed between two revisions.
#[utoipa::path(get, path = "/api/doc/diff/{*name}", params(Named, Between),
    responses((status = OK, body = shapes::Diff)))]
async fn diff(cx: Cx, Path(name): Path<String>, Params(between): Params<Between>) -> Response {
    cx.run(move |on| {
        let [from, to] = [between.from, between.to].map(|it| it.as_deref().map(revision));
        json(&json!({ "diff": document(on, &name)?.diff(from.transpose()?, to.transpose()?)? }))
    })
    .await
}

/// Goes back one revision. Repeating it walks further back.
#[utoipa::path(post, path = "/api/doc/undo/{*name}", params(Named, Conditional),
    responses((status = OK, body = shapes::Written)))]
async fn undo(cx: Cx, Path(name): Path<String>, expected: Preconditions) -> Response {
    cx.run(move |on| expected.write(&document(on, &name)?, |it| it.undo())).await
}

/// Writes the bytes of an earlier revision again, as a new one.
#[utoipa::path(post, path = "/api/doc/revert/{*name}", params(Named, Earlier, Conditional),
    responses((status = OK, body = shapes::Written)))]
async fn revert(
    cx: Cx,
    Path(name): Path<String>,
    Params(earlier): Params<Earlier>,
    expected: Preconditions,
) -> Response {
    cx.run(move |on| {
        expected.write(&document(on, &name)?, |it| it.revert(revision(&earlier.revision)?))
    })
    .await
}

/// The copies that were kept of the document's damaged bytes, newest first.
#[utoipa::path(get, path = "/api/doc/quarantine/{*name}", params(Named),
    responses((status = OK, body = Vec<shapes::Quarantined>)))]
async fn quarantine(cx: Cx, Path(name): Path<String>) -> Response {
    cx.run(move |on| json(&document(on, &name)?.quarantined()?)).await
}
