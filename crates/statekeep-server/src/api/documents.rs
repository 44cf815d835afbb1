//! Documents, as values and as the text of their files.

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;
use statekeep::{Code, Document, Error, Result, Revision};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::shapes::{self, Conditional, Named};
use super::{Json, Routes, refuse_secret};
use crate::http::{Params, Payload, Preconditions, json, with_revision};
use crate::service::{Cx, Service};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list))
        .routes(routes!(get, put, patch, remove))
        .routes(routes!(get_text, put_text))
        .routes(routes!(check_text))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Reading {
    /// One value in the document: a JSON Pointer, or dotted.
    path: Option<String>,
    /// A revision from the history.
    revision: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Place {
    /// One value in the document: a JSON Pointer, or dotted.
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Whole {}

/// The only way to a document, so that no route can reach a secret one.
pub fn document(on: &Service, name: &str) -> Result<Document<Json>> {
    let document = on.store.document(name)?;
    refuse_secret(document.is_secret(), document.name()).map(|()| document)
}

pub fn revision(text: &str) -> Result<Revision> {
    text.parse().map_err(|_| {
        Error::new(Code::NotFound, format!("the history has no revision {text:?}"))
            .with_hint("the history lists the revisions that are kept")
    })
}

/// The documents that have a file, each with its gravest problem.
#[utoipa::path(get, path = "/api/documents",
    responses((status = OK, body = Vec<shapes::DocumentInfo>)))]
async fn list(cx: Cx) -> Response {
    cx.run(|on| json(&on.store.documents()?)).await
}

/// A document over its defaults, as strict JSON in the file's order and number spelling.
#[utoipa::path(get, path = "/api/documents/{*name}", params(Named, Reading),
    responses((status = OK, body = Value,
        headers(("ETag" = String, description = "The revision, if there is a file.")))))]
async fn get(cx: Cx, Path(name): Path<String>, Params(reading): Params<Reading>) -> Response {
    cx.run(move |on| {
        let document = document(on, &name)?;
        let view = match &reading.revision {
            Some(text) => document.view_of(revision(text)?)?,
            None => document.view()?,
        };
        let path = reading.path.unwrap_or_default();
        let value = view.get_at::<Json>(&path)?.ok_or_else(|| match view.exists() {
            true => Error::new(Code::NotFound, format!("there is no value at {path:?}"))
                .with_path(document.path())
                .with_hint("leave the path out to see the whole document"),
            false => absent(&document),
        })?;
        Ok(with_revision(json(&value)?, view.revision()))
    })
    .await
}

/// Stores a whole document, or one value in it. The file keeps its comments and layout.
#[utoipa::path(put, path = "/api/documents/{*name}", params(Named, Place, Conditional),
    request_body = Value, responses((status = OK, body = shapes::Written)))]
async fn put(
    cx: Cx,
    Path(name): Path<String>,
    Params(Place { path }): Params<Place>,
    expected: Preconditions,
    body: Payload,
) -> Response {
    cx.run(move |on| {
        let (document, value) = (document(on, &name)?, body.json()?);
        expected.write(&document, |it| match &path {
            Some(path) => it.set(path, &value),
            None => it.put(&value),
        })
    })
    .await
}

/// Applies an object as a JSON Merge Patch, or an array as a JSON Patch.
#[utoipa::path(patch, path = "/api/documents/{*name}", params(Named, Conditional),
    request_body = Value, responses((status = OK, body = shapes::Written)))]
async fn patch(
    cx: Cx,
    Path(name): Path<String>,
    _: Params<Whole>,
    expected: Preconditions,
    body: Payload,
) -> Response {
    cx.run(move |on| {
        let (document, patch) = (document(on, &name)?, body.json()?);
        expected.write(&document, |it| match patch.get().as_bytes() {
            [b'{', ..] => it.merge(&patch),
            [b'[', ..] => it.patch(&patch),
            _ => Err(Error::new(Code::Invalid, "a patch must be an object or an array")
                .with_hint("send a merge patch or a JSON Patch, or PUT the whole document")),
        })
    })
    .await
}

/// Removes the file, or one value in it. The history stays.
#[utoipa::path(delete, path = "/api/documents/{*name}", params(Named, Place, Conditional),
    responses((status = OK, body = shapes::Written)))]
async fn remove(
    cx: Cx,
    Path(name): Path<String>,
    Params(Place { path }): Params<Place>,
    expected: Preconditions,
) -> Response {
    cx.run(move |on| {
        expected.write(&document(on, &name)?, |it| match &path {
            Some(path) => it.unset(path),
            None => it.remove(),
        })
    })
    .await
}

/// The file's exact bytes, damaged or not, for an editor.
#[utoipa::path(get, path = "/api/doc/text/{*name}", params(Named),
    responses((status = OK, body = String, content_type = "text/plain",
        headers(("ETag" = String, description = "The revision.")))))]
async fn get_text(cx: Cx, Path(name): Path<String>, _: Params<Whole>) -> Response {
    cx.run(move |on| {
        let document = document(on, &name)?;
        let source = document.text()?.ok_or_else(|| absent(&document))?;
        let response = ([(header::CONTENT_TYPE, "text/plain")], source.bytes).into_response();
        Ok(with_revision(response, Some(source.revision)))
    })
    .await
}

/// Replaces the file with exactly these bytes, comments and all, once they are found valid.
#[utoipa::path(put, path = "/api/doc/text/{*name}", params(Named, Conditional),
    request_body = String, responses((status = OK, body = shapes::Written)))]
async fn put_text(
    cx: Cx,
    Path(name): Path<String>,
    _: Params<Whole>,
    expected: Preconditions,
    body: Payload,
) -> Response {
    cx.run(move |on| expected.write(&document(on, &name)?, |it| it.put_text(body.bytes()))).await
}

/// What is wrong with this text as the document's file, and where. Nothing is written.
#[utoipa::path(post, path = "/api/doc/check/{*name}", params(Named), request_body = String,
    responses((status = OK, body = shapes::Issues)))]
async fn check_text(cx: Cx, Path(name): Path<String>, body: Payload) -> Response {
    cx.run(move |on| json(&json!({ "issues": document(on, &name)?.check_text(body.bytes())? })))
        .await
}

fn absent(document: &Document<Json>) -> Error {
    Error::new(Code::NotFound, "there is no such document")
        .with_path(document.path())
        .with_hint("/api/documents lists the documents")
}
