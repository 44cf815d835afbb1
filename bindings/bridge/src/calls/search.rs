//! Searches and scans of many logs, which the host drains a page at a time.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use statekeep_protocol::requests::search::{HitTexts, Scanning, Searching};
use statekeep_protocol::{Argument, Fields, Reply, unknown};

use super::log::PAGE_BYTES;
use crate::lock;
use crate::session::Open;

pub fn call(open: &Open, verb: &str, request: &Fields) -> Reply {
    let hits = match verb {
        "text" => Searching::read(request, "")?.start(&open.store)?,
        "scan" => Scanning::read(request, "")?.start(&open.store)?,
        "next_page" => return Ok(next_page(&mut lock(&*open.searches.get(request)?))),
        "next_runs" => return Ok(next_runs(&mut lock(&*open.searches.get(request)?))),
        _ => return Err(unknown(verb)),
    };
    open.searches.add(Arc::new(Mutex::new(hits)))
}

/// An array of hits, or nothing at the end.
fn next_page(hits: &mut HitTexts) -> Option<String> {
    let mut page = format!("[{}", hits.next()?);
    while page.len() < PAGE_BYTES
        && let Some(hit) = hits.next()
    {
        page.extend([",", &hit]);
    }
    Some(page + "]")
}

/// As `next_page`, in runs of `[LOG, RECORD, ...]`, which the host parses in half the time.
fn next_runs(texts: &mut HitTexts) -> Option<String> {
    let (mut page, mut log) = (String::with_capacity(PAGE_BYTES + 1024), String::new());
    while page.len() < PAGE_BYTES
        && let Some(hit) = texts.hits.next_text()
    {
        if hit.log != log {
            let opening = if page.is_empty() { "[[" } else { "],[" };
            page.extend([opening, &Value::from(hit.log.as_str()).to_string()]);
            log = hit.log;
        }
        page.extend([",", &hit.record]);
    }
    (!page.is_empty()).then(|| page + "]]")
}
