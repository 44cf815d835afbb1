//! Documents, as values and as the text of their files, and their past.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use statekeep::{Code, Document, Error, Result, Written};
use statekeep_protocol::replies::Issues;
use statekeep_protocol::requests::document::{
    self, Copy, Diff, Explain, History, Quarantine, Rename, Revert, Undo,
};
use statekeep_protocol::requests::store::Documents;
use statekeep_protocol::{Json, arguments};

use crate::http::{Answer, PartlyTagged, Refusal, json, with_revision};
use crate::route::{Call, JSON, Route};

const TEXT: &str = "text/plain";
const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";
/// What clients send when they are not told a type, which says nothing of the kind of patch.
const UNSPECIFIC: [&str; 4] = ["", JSON, TEXT, "application/x-www-form-urlencoded"];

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
        Route::write(
            "PUT /api/documents/{*name}",
            "put",
            "Stores a whole document, or one value in it. The file keeps its comments and layout.",
            |_, document: &Document<Json>, Put { place, value }| match place.path {
                Some(path) => document.set(&path, &value),
                None => document.put(&value),
            },
        ),
        Route::raw(
            "PATCH /api/documents/{*name}",
            "patch",
            "Applies a JSON Merge Patch or a JSON Patch. As plain JSON, an array is the latter.",
            patch,
        )
        .takes::<Json>(JSON)
        .takes::<Json>(MERGE_PATCH)
        .takes::<Json>(JSON_PATCH)
        .gives::<Written>(JSON)
        .conditional(),
        Route::write(
            "DELETE /api/documents/{*name}",
            "remove",
            "Removes the file, or one value in it. The history stays.",
            |_, document: &Document<Json>, Place { path }| match path {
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
        .conditional(),
        Route::write(
            "PUT /api/doc/text/{*name}",
            "put_text",
            "Replaces the file with exactly these bytes, comments and all, once they are found valid.",
            |call, document: &Document<Json>, ()| document.put_text(call.body.bytes()),
        )
        .takes::<String>(TEXT),
        Route::new(
            "POST /api/doc/check/{*name}",
            "check_text",
            "What is wrong with this text as the document's file, and where. Nothing is written.",
            |call, document: Document<Json>, ()| {
                Ok(Issues { issues: document.check_text(call.body.bytes())? })
            },
        )
        .takes::<String>(TEXT),
        Route::of::<Explain>("GET /api/doc/explain/{*name}", "explain"),
        Route::of::<History>("GET /api/doc/history/{*name}", "history"),
        Route::of::<Diff>("GET /api/doc/diff/{*name}", "diff"),
        Route::write_of::<Undo>("POST /api/doc/undo/{*name}", "undo"),
        Route::write_of::<Revert>("POST /api/doc/revert/{*name}", "revert"),
        Route::with_target::<Rename>("POST /api/doc/rename/{*name}", "rename"),
        Route::with_target::<Copy>("POST /api/doc/copy/{*name}", "copy"),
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
}

fn get(call: &Call, document: Document<Json>, Reading { place, revision }: Reading) -> Answer {
    reserve(call, &document)?;
    let view = document::view(&document, revision.as_deref())?;
    let path = place.path.unwrap_or_default();
    let value = view.get_at::<Json>(&path)?.ok_or_else(|| match view.exists() {
        true => document::no_value_at(&document, &path),
        false => document::absent(&document),
    })?;
    let mut response = with_revision(json(&value)?, view.revision());
    if !document.layers().is_empty() {
        response.extensions_mut().insert(PartlyTagged);
    }
    Ok(response)
}

fn patch(call: &Call, document: Document<Json>, (): ()) -> Answer {
    let kind = call.body.media_type();
    if ![MERGE_PATCH, JSON_PATCH].contains(&kind) && !UNSPECIFIC.contains(&kind) {
        let error = Error::new(Code::Usage, format!("{kind:?} is no kind of patch"))
            .with_hint(format!("send {MERGE_PATCH} or {JSON_PATCH}"));
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
    }
    let patch = call.body.json()?;
    call.preconditions().write(&document, |document| match (kind, patch.get().as_bytes()) {
        (MERGE_PATCH, _) => document.merge(&patch),
        (JSON_PATCH, _) | (_, [b'[', ..]) => document.patch(&patch),
        (_, [b'{', ..]) => document.merge(&patch),
        _ => Err(Error::new(Code::Invalid, "a patch must be an object or an array")
            .with_hint("send a merge patch or a JSON Patch, or PUT the whole document")),
    })
}

/// A reply is about as large as the files, so its memory is reserved before they are read.
fn reserve(call: &Call, document: &Document<Json>) -> Result<()> {
    let size = |file: &Document<Json>| file.path().metadata().map_or(0, |about| about.len());
    let layers = document.layers().into_iter().filter_map(|name| document.layer(name).ok());
    call.share.reserve(size(document).max(layers.map(|layer| size(&layer)).sum()))
}

fn get_text(call: &Call, document: Document<Json>, (): ()) -> Answer {
    reserve(call, &document)?;
    let source = document.text()?.ok_or_else(|| document::absent(&document))?;
    let response = ([(header::CONTENT_TYPE, TEXT)], source.bytes).into_response();
    Ok(with_revision(response, Some(source.revision)))
}
