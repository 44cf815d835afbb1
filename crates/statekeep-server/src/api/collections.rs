//! The items of collections.

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use statekeep::{Code, Collection, Error, Result};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Json, Routes, refuse_secret, shapes};
use crate::http::{Params, Payload, json};
use crate::service::Cx;

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(names))
        .routes(routes!(list, save))
        .routes(routes!(get, remove))
        .routes(routes!(duplicate))
        .routes(routes!(reset_item))
        .routes(routes!(upgrade_item))
        .routes(routes!(reset))
        .routes(routes!(outdated))
        .routes(routes!(upgrade))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Named {
    /// The collection's name, with `%2F` for a slash.
    collection: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Keyed {
    /// The item's key.
    key: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Scoped {
    /// A scope, whose list replaces the app's.
    scope: Option<String>,
}

/// The list that a request names.
struct List(Named, Scoped);

impl<S: Send + Sync> FromRequestParts<S> for List {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<List, Response> {
        let named = Path::from_request_parts(parts, state).await;
        let Path(named) = named.map_err(IntoResponse::into_response)?;
        let scoped = Params::from_request_parts(parts, state).await;
        Ok(List(named, scoped.map_err(IntoResponse::into_response)?.0))
    }
}

impl List {
    async fn run<R: Serialize>(
        self,
        cx: Cx,
        work: impl FnOnce(&Collection<Json>) -> Result<R> + Send + 'static,
    ) -> Response {
        let List(Named { collection }, Scoped { scope }) = self;
        cx.run(move |on| {
            let mut list = on.store.collection(&collection)?;
            // A scope reads as the app's list until its first write, so both must be public.
            refuse_secret(list.document().is_secret(), list.name())?;
            if let Some(scope) = scope {
                list = list.scope(&scope)?;
                refuse_secret(list.document().is_secret(), list.name())?;
            }
            json(&work(&list)?)
        })
        .await
    }
}

/// The names of the collections that the manifest declares.
#[utoipa::path(get, path = "/api/collections", responses((status = OK, body = Vec<String>)))]
async fn names(cx: Cx) -> Response {
    cx.run(|on| json(&on.store.collections())).await
}

/// The items, in order.
#[utoipa::path(get, path = "/api/collections/{collection}/items", params(Named, Scoped),
    responses((status = OK, body = Vec<Value>)))]
async fn list(cx: Cx, list: List) -> Response {
    list.run(cx, Collection::list).await
}

/// Replaces the item that has this one's key, or adds it.
#[utoipa::path(post, path = "/api/collections/{collection}/items", params(Named, Scoped),
    request_body = Value, responses((status = OK, body = Value)))]
async fn save(cx: Cx, list: List, body: Payload) -> Response {
    list.run(cx, move |list| list.save(&body.json()?)).await
}

/// One item.
#[utoipa::path(get, path = "/api/collections/{collection}/items/{key}",
    params(Named, Keyed, Scoped), responses((status = OK, body = Value)))]
async fn get(cx: Cx, list: List, Path(Keyed { key }): Path<Keyed>) -> Response {
    list.run(cx, move |list| {
        list.get(&key)?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no item {key:?}"))
                .with_path(list.document().path())
                .with_hint("list the items to see their keys")
        })
    })
    .await
}

/// Removes an item, and gives it back.
#[utoipa::path(delete, path = "/api/collections/{collection}/items/{key}",
    params(Named, Keyed, Scoped), responses((status = OK, body = Value)))]
async fn remove(cx: Cx, list: List, Path(Keyed { key }): Path<Keyed>) -> Response {
    list.run(cx, move |list| list.remove(&key)).await
}

/// Adds a copy whose key ends in `-copy`.
#[utoipa::path(post, path = "/api/collections/{collection}/items/{key}/duplicate",
    params(Named, Keyed, Scoped), responses((status = OK, body = Value)))]
async fn duplicate(cx: Cx, list: List, Path(Keyed { key }): Path<Keyed>) -> Response {
    list.run(cx, move |list| list.duplicate(&key)).await
}

/// Puts one built-in back as it is shipped.
#[utoipa::path(post, path = "/api/collections/{collection}/items/{key}/reset",
    params(Named, Keyed, Scoped), responses((status = OK, body = Value)))]
async fn reset_item(cx: Cx, list: List, Path(Keyed { key }): Path<Keyed>) -> Response {
    list.run(cx, move |list| list.reset_item(&key)).await
}

/// Merges what a new release changed into one built-in, keeping the user's edits.
#[utoipa::path(post, path = "/api/collections/{collection}/items/{key}/upgrade",
    params(Named, Keyed, Scoped), responses((status = OK, body = Vec<shapes::Upgraded>)))]
async fn upgrade_item(cx: Cx, list: List, Path(Keyed { key }): Path<Keyed>) -> Response {
    list.run(cx, move |list| list.upgrade(Some(&key))).await
}

/// Replaces the list with the built-ins. Its document can undo that.
#[utoipa::path(post, path = "/api/collections/{collection}/reset", params(Named, Scoped),
    responses((status = OK, body = Vec<Value>)))]
async fn reset(cx: Cx, list: List) -> Response {
    list.run(cx, Collection::reset).await
}

/// The keys of the built-ins whose shipped form has changed since they were seeded.
#[utoipa::path(get, path = "/api/collections/{collection}/outdated", params(Named, Scoped),
    responses((status = OK, body = Vec<String>)))]
async fn outdated(cx: Cx, list: List) -> Response {
    list.run(cx, Collection::outdated).await
}

/// Upgrades every outdated built-in.
#[utoipa::path(post, path = "/api/collections/{collection}/upgrade", params(Named, Scoped),
    responses((status = OK, body = Vec<shapes::Upgraded>)))]
async fn upgrade(cx: Cx, list: List) -> Response {
    list.run(cx, |list| list.upgrade(None)).await
}
