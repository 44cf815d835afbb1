//! Logs, and readers that the host drains a page at a time.

use std::borrow::Cow;
use std::io::BufReader;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use statekeep::Transaction;
use statekeep::log::Records;
use statekeep_protocol::replies::Positioned;
use statekeep_protocol::requests::log;
use statekeep_protocol::{Argument, Arguments, Fields, Json, Reply, reply};

use super::text_of;
use crate::chunks::{self, Chunks};
use crate::lock;
use crate::session::Open;

pub const PAGE_BYTES: usize = 128 << 10;

pub fn call(open: &Open, verb: &str, request: &Fields) -> Reply {
    let log = open.log(&request.text("name")?)?;
    match verb {
        "describe" => reply(&json!({
            "name": log.name(),
            "path": log.path().to_string_lossy(),
            "schema": log.declared_schema(),
        })),
        "append_buffered" => reply(&log.append_buffered(&request.json("record")?)?),
        "append_stream" => {
            let append = |lines: &mut Chunks| log.append_lines(BufReader::new(lines));
            reply(&chunks::from_host(|text| Ok(text.into_bytes()), append)?)
        }
        "get" => Ok(log.get(request.value("id")?)?.map(text_of)),
        "read" => {
            request.flag("cursors")?;
            let query = log::Selection::read(request, "")?.query();
            let query = if request.flag("newest_first")? { query.newest_first() } else { query };
            let query = if request.flag("follow")? { query.follow() } else { query };
            open.readers.add(Arc::new(Mutex::new(log.query(&query)?)))
        }
        "next_page" => {
            let (reader, timeout) = (open.readers.get(request)?, request.duration("timeout")?);
            next_page(&mut lock(&reader), request.flag("cursors")?, timeout.unwrap_or_default())
        }
        _ => log::execute(verb, request, &open.store, &log),
    }
}

pub fn call_in(tx: &mut Transaction, open: &Open, verb: &str, request: &Fields) -> Reply {
    log::stage(verb, request, &open.store, &open.log(&request.text("name")?)?, tx)
}

/// An array of records, which is empty while a followed log is quiet. Nothing, at the end.
fn next_page(records: &mut Records<Json>, with_cursors: bool, timeout: Duration) -> Reply {
    let (mut page, mut has_waited) = (String::from("["), false);
    while page.len() < PAGE_BYTES {
        let is_empty = page.len() == 1;
        let next = match with_cursors {
            true => Positioned::next_text(records)?.map(Cow::Owned),
            false => records.next_text()?.map(Cow::Borrowed),
        };
        let Some(record) = next else {
            if is_empty && !records.is_following() {
                return Ok(None);
            }
            if is_empty && !std::mem::replace(&mut has_waited, true) && records.wait(timeout)? {
                continue;
            }
            break;
        };
        page.extend([if is_empty { "" } else { "," }, &record]);
    }
    Ok(Some(page + "]"))
}
