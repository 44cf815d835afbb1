//! Documents, as values and as the text of their files, and their past.

use axum::http::header;
use axum::response::IntoResponse;
use statekeep::{Code, Document, Error, Result, Written};
use statekeep_protocol::replies::Issues;
use statekeep_protocol::requests::document::{self, Diff, History, Quarantine, Revert, Undo};
use statekeep_protocol::requests::store::Documents;
use statekeep_protocol::{Argument, Json, Request, arguments};

use crate::http::{Answer, json, with_revision};
use crate::route::{Call, JSON, Route};

const TEXT: &str = "text/plain";

pub fn routes() -> Vec<Route> {
    vec![
        Route::of::<Documents>("GET /api/documents", "list"),
        Route::raw(
            "GET /api/documents/{*name}",
            "get",
            "A document over its defaults, as strict JSON in the file's order and number spelling.",
            get,
        )
        .conditional(),
        write(
            "PUT /api/documents/{*name}",
            "put",
            "Stores a whole document, or one value in it. The file keeps its comments and layout.",
            |_, document, Put { place, value }| match place.path {
                Some(path) => document.set(&path, &value),
                None => document.put(&value),
            },
        ),
        write(
            "PATCH /api/documents/{*name}",
            "patch",
            "Applies an object as a JSON Merge Patch, or an array as a JSON Patch.",
            patch,
        )
        .without_query(),
        write(
            "DELETE /api/documents/{*name}",
            "remove",
            "Removes the file, or one value in it. The history stays.",
            |_, document, Place { path }| match path {
                Some(path) => document.unset(&path),
                None => document.remove(),
            },
        ),
        Route::raw(
            "GET /api/doc/text/{*name}",
            "get_text",
            "The file's exact bytes, damaged or not, for an editor.",
            get_text,
        )
        .gives::<String>(TEXT)
        .conditional()
        .without_query(),
        write(
            "PUT /api/doc/text/{*name}",
            "put_text",
            "Replaces the file with exactly these bytes, comments and all, once they are found valid.",
            |call, document, ()| document.put_text(call.body.bytes()),
        )
        .takes::<String>(TEXT)
        .without_query(),
        Route::new(
            "POST /api/doc/check/{*name}",
            "check_text",
            "What is wrong with this text as the document's file, and where. Nothing is written.",
            |call, document: Document<Json>, ()| {
                Ok(Issues { issues: document.check_text(call.body.bytes())? })
            },
        )
        .takes::<String>(TEXT),
        Route::of::<History>("GET /api/doc/history/{*name}", "history"),
        Route::of::<Diff>("GET /api/doc/diff/{*name}", "diff"),
        write("POST /api/doc/undo/{*name}", "undo", Undo::ABOUT, execute::<Undo>),
        write("POST /api/doc/revert/{*name}", "revert", Revert::ABOUT, execute::<Revert>),
        Route::of::<Quarantine>("GET /api/doc/quarantine/{*name}", "quarantine"),
    ]
}

arguments! {
    struct Place {
        /// One value in the document: a JSON Pointer, or dotted.
        path: Option<String>,
    }

    struct Reading {
        place: Place,
        /// A revision from the history.
        revision: Option<String>,
    }

    struct Put { place: Place, value: Json }

    struct Patch { patch: Json }
}

/// A route that writes only if the document is as the client expects.
fn write<A: Argument + 'static>(
    line: &str,
    id: &str,
    about: &'static str,
    change: fn(&Call, &Document<Json>, A) -> Result<Written>,
) -> Route {
    let handler = move |call: &Call, document: Document<Json>, given| {
        call.preconditions().write(&document, |document| change(call, document, given))
    };
    Route::raw(line, id, about, handler).gives::<Written>(JSON).conditional()
}

fn execute<R: Request>(call: &Call, subject: &R::Subject, request: R) -> Result<R::Reply> {
    request.execute(&call.on.store, subject)
}

fn get(_: &Call, document: Document<Json>, Reading { place, revision }: Reading) -> Answer {
    let view = document::view(&document, revision.as_deref())?;
    let path = place.path.unwrap_or_default();
    let value = view.get_at::<Json>(&path)?.ok_or_else(|| match view.exists() {
        true => document::no_value_at(&document, &path),
        false => absent(&document),
    })?;
    Ok(with_revision(json(&value)?, view.revision()))
}

fn patch(_: &Call, document: &Document<Json>, Patch { patch }: Patch) -> Result<Written> {
    match patch.get().as_bytes() {
        [b'{', ..] => document.merge(&patch),
        [b'[', ..] => document.patch(&patch),
        _ => Err(Error::new(Code::Invalid, "a patch must be an object or an array")
            .with_hint("send a merge patch or a JSON Patch, or PUT the whole document")),
    }
}

fn get_text(_: &Call, document: Document<Json>, (): ()) -> Answer {
    let source = document.text()?.ok_or_else(|| absent(&document))?;
    let response = ([(header::CONTENT_TYPE, TEXT)], source.bytes).into_response();
    Ok(with_revision(response, Some(source.revision)))
}

fn absent(document: &Document<Json>) -> Error {
    Error::new(Code::NotFound, "there is no such document")
        .with_path(document.path())
        .with_hint("/api/documents lists the documents")
}
