//! Plain files.

use std::io::{self, Read};

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::stream;
use statekeep::{PlainFile, Written};
use statekeep_protocol::requests::file::{Copy, History, Remove, Rename, Undo};
use statekeep_protocol::requests::store::Files;

use crate::http::{Answer, with_revision};
use crate::route::{Call, Route};

const BYTES: &str = "application/octet-stream";
const CHUNK_BYTES: u64 = 128 << 10;

/// The parameter is `path`, since a `name` may leave out its extension, and this may not.
pub fn routes() -> Vec<Route> {
    vec![
        Route::of::<Files>("GET /api/files", "list"),
        Route::raw("GET /api/files/{*path}", "get", "The file's bytes, as a download.", get)
            .gives::<String>(BYTES)
            .conditional()
            .without_query(),
        Route::write("PUT /api/files/{*path}", "put", "Makes the body the file's content.", put)
            .takes::<String>(BYTES)
            .without_query(),
        Route::write_of::<Remove>("DELETE /api/files/{*path}", "remove").without_query(),
        Route::of::<History>("GET /api/file/history/{*path}", "history"),
        Route::write_of::<Undo>("POST /api/file/undo/{*path}", "undo"),
        Route::with_target::<Rename>("POST /api/file/rename/{*path}", "rename"),
        Route::with_target::<Copy>("POST /api/file/copy/{*path}", "copy"),
    ]
}

/// Whatever the name ends in, a browser must save the bytes, and never show them as our page.
fn get(_: &Call, file: PlainFile, (): ()) -> Answer {
    // Taken first, so that after a write in between, a condition on this revision fails.
    let revision = file.revision()?;
    let reader = file.read()?;
    let headers = [
        (header::CONTENT_TYPE, BYTES.to_owned()),
        (header::CONTENT_DISPOSITION, "attachment".to_owned()),
        (header::CONTENT_LENGTH, reader.size().to_string()),
    ];
    let chunks = stream::try_unfold(reader, async |mut reader| {
        let next = move || -> io::Result<_> {
            let mut chunk = Vec::new();
            let length = reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
            Ok((length > 0).then_some((chunk, reader)))
        };
        tokio::task::spawn_blocking(next).await?
    });
    Ok(with_revision((headers, Body::from_stream(chunks)).into_response(), revision))
}

fn put(call: &Call, file: &PlainFile, (): ()) -> statekeep::Result<Written> {
    file.put(call.body.bytes())
}
