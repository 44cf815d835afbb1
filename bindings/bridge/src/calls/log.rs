//! Logs, and readers that the host drains a page at a time.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use statekeep::log::Records;
use statekeep::{Error, Query, Result, Transaction};

use crate::request::{Json, Reply, Request, reply, text_of, unknown, usage};
use crate::session::Open;
use crate::{caller, lock};

const PAGE_BYTES: usize = 128 << 10;

pub fn call(open: &Open, verb: &str, request: &Request) -> Reply {
    let log = open.log(&request.text("name")?)?;
    let record = || request.value("record").map(ToOwned::to_owned);
    match verb {
        "describe" => reply(&json!({"name": log.name(), "path": log.path().to_string_lossy()})),
        "append" => reply(&log.append(&record()?)?),
        "append_buffered" => reply(&log.append_buffered(&record()?)?),
        "append_stream" => {
            let mut lines = HostLines::default();
            let appended = log.append_lines(BufReader::new(&mut lines));
            reply(&lines.failure.map_or(appended, Err)?)
        }
        "get" => Ok(log.get(request.value("id")?)?.map(text_of)),
        "count" => reply(&log.count(&query_of(request)?)?),
        "read" => {
            request.flag("cursors")?;
            open.readers.add(Arc::new(Mutex::new(log.query(&query_of(request)?)?)))
        }
        "next_page" => {
            let (reader, timeout) = (open.readers.get(request)?, request.duration("timeout")?);
            next_page(&mut lock(&reader), request.flag("cursors")?, timeout.unwrap_or_default())
        }
        "verify" => reply(&log.verify()?),
        "prune" => {
            let keep = request.count("keep_segments")?;
            reply(&log.prune(keep.map(|keep| keep.try_into().unwrap_or(usize::MAX)))?)
        }
        "repair" => reply(&log.repair()?),
        "remove" => log.remove().map(|()| None),
        _ => Err(unknown(verb)),
    }
}

pub fn append_in(tx: &mut Transaction, open: &Open, request: &Request) -> Reply {
    reply(&tx.append(&open.log(&request.text("name")?)?, &request.value("record")?.to_owned())?)
}

fn query_of(request: &Request) -> Result<Query> {
    let conditions = request.optional("where", "JSON")?;
    let mut query = conditions.into_iter().try_fold(Query::new(), narrowed)?;
    query = request.parsed("after")?.into_iter().fold(query, Query::after);
    query = request.parsed("before")?.into_iter().fold(query, Query::before);
    query = request.count("tail")?.into_iter().fold(query, Query::tail);
    query = request.count("limit")?.into_iter().fold(query, Query::limit);
    if request.flag("newest_first")? {
        query = query.newest_first();
    }
    Ok(if request.flag("follow")? { query.follow() } else { query })
}

/// `conditions` is paths with the values that they must have, a comparison, or a list of those.
fn narrowed(query: Query, conditions: &RawValue) -> Result<Query> {
    let json = conditions.get();
    if let Ok(values) = Request::parse(json) {
        values.members().try_fold(query, |query, (path, value)| query.equals(path, value))
    } else if let Ok(comparison) = serde_json::from_str::<String>(json) {
        query.matching(&comparison)
    } else if let Ok(all) = serde_json::from_str::<Vec<&RawValue>>(json) {
        all.into_iter().try_fold(query, narrowed)
    } else {
        Err(usage("where must be an object, a comparison such as \"n>=3\", or a list of those"))
    }
}

/// An array of records, which is empty while a followed log is quiet. Nothing, at the end.
fn next_page(records: &mut Records<Json>, with_cursors: bool, timeout: Duration) -> Reply {
    let (mut page, mut has_waited) = (String::from("["), false);
    while page.len() < PAGE_BYTES {
        let is_empty = page.len() == 1;
        let Some(record) = records.next_text()? else {
            if is_empty && !records.is_following() {
                return Ok(None);
            }
            if is_empty && !std::mem::replace(&mut has_waited, true) && records.wait(timeout)? {
                continue;
            }
            break;
        };
        page.push_str(if is_empty { "" } else { "," });
        if with_cursors {
            page.extend(["{\"record\":", record, ",\"cursor\":"]);
            page.extend([&json!(records.cursor().map(|it| it.to_string())).to_string(), "}"]);
        } else {
            page.push_str(record);
        }
    }
    Ok(Some(page + "]"))
}

/// The lines of the host's iterator, so that a batch of any size needs little memory.
#[derive(Default)]
struct HostLines {
    chunk: Cursor<String>,
    failure: Option<Error>,
}

impl Read for HostLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.chunk = Cursor::new(caller::ask("more:", None).map_err(|error| {
                self.failure = Some(error);
                io::Error::other("the records' source failed")
            })?);
        }
        self.chunk.read(buffer)
    }
}
