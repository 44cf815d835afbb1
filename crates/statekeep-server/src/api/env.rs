//! The env, with every value masked. There is no way to ask for one.

use std::collections::BTreeMap;

use axum::extract::Path;
use axum::response::Response;
use serde::Serialize;
use serde_json::json;
use statekeep::{Env, EnvFile, Error, Warning};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Routes, shapes};
use crate::http::json;
use crate::service::Cx;

pub fn routes() -> Routes {
    Routes::default().routes(routes!(list)).routes(routes!(explain)).routes(routes!(overview))
}

#[derive(Serialize, ToSchema)]
struct Listed<'a> {
    /// Asterisks, or empty if the value is.
    value: &'static str,
    layer: &'a str,
}

#[derive(Serialize, ToSchema)]
struct Explained {
    key: String,
    /// Highest first.
    candidates: Vec<Candidate>,
}

#[derive(Serialize, ToSchema)]
struct Candidate {
    layer: String,
    /// `used`, `shadowed`, `blank` or `blocked`.
    #[schema(value_type = String)]
    status: statekeep::CandidateStatus,
    /// Asterisks, or empty if the value is.
    value: &'static str,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Overview<'a> {
    /// Highest first.
    layers: Vec<&'a str>,
    #[schema(value_type = Vec<Value>)]
    files: Vec<EnvFile>,
    /// Every key that a file assigns, blocked ones too.
    keys: Vec<Explained>,
    #[schema(value_type = Vec<shapes::Problem>)]
    warnings: &'a [Warning],
    /// The required keys that have no value.
    #[schema(value_type = Vec<shapes::Problem>)]
    missing: Vec<Error>,
}

fn explained(env: &Env, key: &str) -> Explained {
    let candidates = env.explain(key).candidates.into_iter().map(|it| Candidate {
        value: it.value.masked(),
        path: it.path.map(|path| path.to_string_lossy().into_owned()),
        layer: it.layer,
        status: it.status,
        reason: it.reason,
        line: it.line,
        alias: it.alias,
    });
    Explained { key: key.to_owned(), candidates: candidates.collect() }
}

/// The keys that files define, and the layer that each value comes from.
#[utoipa::path(get, path = "/api/env", responses((status = OK, body = BTreeMap<String, Listed>)))]
async fn list(cx: Cx) -> Response {
    cx.run(|on| {
        let env = on.store.app().env()?;
        let describe =
            |key| Some((key, Listed { value: env.get(key)?.masked(), layer: env.layer_of(key)? }));
        json(&env.keys().into_iter().filter_map(describe).collect::<BTreeMap<_, _>>())
    })
    .await
}

/// Which layer gives a key its value, and why each of the others does not.
#[utoipa::path(get, path = "/api/env/explain/{key}", params(("key" = String, Path)),
    responses((status = OK, body = Explained)))]
async fn explain(cx: Cx, Path(key): Path<String>) -> Response {
    cx.run(move |on| {
        let env = on.store.app().env()?;
        let mut report = json!(explained(&env, &key));
        report["files"] = json!(env.files());
        json(&report)
    })
    .await
}

/// Every key against every layer, with the files that were consulted.
#[utoipa::path(get, path = "/api/env/explain", responses((status = OK, body = Overview)))]
async fn overview(cx: Cx) -> Response {
    cx.run(|on| {
        // The reply has the warnings, so they need not come a second way.
        let env = on.store.app().clone().on_warning(|_| {}).env()?;
        json(&Overview {
            layers: env.layer_names(),
            files: env.files(),
            keys: env.assigned_keys().into_iter().map(|key| explained(&env, key)).collect(),
            warnings: env.warnings(),
            missing: env.unmet_requirements(),
        })
    })
    .await
}
