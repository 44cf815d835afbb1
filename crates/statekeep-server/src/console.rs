//! The console's files, which are part of the binary. They hold no data, so they need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Each by its path under `console/`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (path, media_type) = match name.rsplit('.').next() {
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/console/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/console/{name}"), "image/svg+xml"),
            _ => (format!("/console/{name}"), "text/javascript; charset=utf-8"),
        };
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)))
    })
}
