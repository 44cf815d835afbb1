//! Searches and scans of many logs, which the host drains a page at a time.

use std::sync::{Arc, Mutex};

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
