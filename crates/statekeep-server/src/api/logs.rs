//! Reading, appending to and looking after logs.

use schemars::JsonSchema;
use statekeep::log::{Appended, Cursor};
use statekeep::{Log, Query, Result};
use statekeep_protocol::replies::Positioned;
use statekeep_protocol::requests::log::{
    Copy, Count, Delete, Find, FindAndReplace, Pack, Paths, Prune, Remove, Rename, Repair,
    Selection, Verify,
};
use statekeep_protocol::requests::store::{Details, Logs};
use statekeep_protocol::{Json, argument_types, arguments, usage};

use crate::http::{Answer, json_text};
use crate::route::{Call, JSON, Route};
use crate::timeline::{Period, Timeline};

const DEFAULT_PAGE_RECORDS: u64 = 100;
const MAX_PAGE_RECORDS: u64 = 10_000;
/// A page ends with the record that takes it past this.
const MAX_PAGE_BYTES: usize = 4 << 20;
const JSON_LINES: &str = "application/jsonl";

pub fn routes() -> Vec<Route> {
    vec![
        Route::of::<Logs>("GET /api/logs", "list"),
        Route::raw(
            "GET /api/logs/{*name}",
            "read",
            "A page of records as they are stored: 100 by default, and at most 10000 or about 4 MiB.",
            read,
        )
        .gives::<Page>(JSON)
        .checking(exists),
        Route::new(
            "POST /api/logs/{*name}",
            "append",
            "Durably appends a record, an array of records, or JSON Lines, as one transaction.",
            append,
        )
        .takes::<Json>(JSON)
        .takes::<String>(JSON_LINES)
        .existing_if(|call| exists(call).is_ok())
        .without_query(),
        Route::of::<Remove>("DELETE /api/logs/{*name}", "remove").existing_if(|call| exists(call).is_ok()).without_query(),
        Route::of::<Find>("GET /api/log/get/{*name}", "get").checking(exists),
        Route::of::<Count>("GET /api/log/count/{*name}", "count").checking(exists),
        Route::new(
            "GET /api/log/timeline/{*name}",
            "timeline",
            "Counts of records over time. A long log takes several calls, whose buckets add up.",
            timeline,
        )
        .checking(exists),
        Route::of::<Delete>("POST /api/log/delete/{*name}", "delete"),
        Route::of::<FindAndReplace>("POST /api/log/replace/{*name}", "replace"),
        Route::with_target::<Rename>("POST /api/log/rename/{*name}", "rename"),
        Route::with_target::<Copy>("POST /api/log/copy/{*name}", "copy"),
        Route::of::<Paths>("GET /api/log/paths/{*name}", "paths").checking(exists),
        Route::of::<Details>("GET /api/log/details", "details"),
        Route::of::<Verify>("GET /api/log/verify/{*name}", "verify"),
        Route::of::<Pack>("POST /api/log/pack/{*name}", "pack"),
        Route::of::<Prune>("POST /api/log/prune/{*name}", "prune"),
        Route::of::<Repair>("POST /api/log/repair/{*name}", "repair"),
    ]
}

arguments! {
    struct Times {
        /// The top-level field that holds the time. By default the last records suggest it.
        field: Option<String>,
        /// Only records from this time on, in milliseconds since 1970, however they spell it.
        from_ms: Moment,
        /// Only records before this time.
        to_ms: Moment,
    }

    struct Reading { chosen: Selection, times: Times }

    struct Slice {
        /// Conditions, as in reading.
        r#where: Query,
        times: Times,
        /// The `cursor` of the slice before.
        after: Option<Cursor>,
        /// The `first_ms` of the slice before.
        first_ms: Moment,
        /// The `last_ms` of the slice before.
        last_ms: Moment,
    }
}

/// Milliseconds since 1970, which may be negative.
struct Moment(Option<i64>);

argument_types! {
    Moment, optional i64, |from, name| {
        let moment = from.optional_text(name)?.map(|text| text.parse()).transpose();
        moment.map(Moment).map_err(|_| usage(format!("{name} must be a whole number")))
    };
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "a page is joined from text, so only its schema is used")]
struct Page {
    /// Oldest first.
    records: Vec<Positioned>,
    /// Whether more lie beyond: older ones with `tail`, and else newer ones.
    more: bool,
}

/// To the library a log with no file is empty. In a URL it is more likely a mistake.
pub fn exists(call: &Call) -> Result<()> {
    call.subject::<Log<Json>>()?.check_exists()
}

fn read(_: &Call, log: Log<Json>, Reading { mut chosen, times }: Reading) -> Answer {
    let Times { field, from_ms: Moment(from), to_ms: Moment(to) } = times;
    let period = from.or(to).map(|_| Period::of(&log, field, from, to)).transpose()?;
    let is_wanted = |record: &str| period.as_ref().is_none_or(|period| period.holds(record));
    let limit = chosen.limit.take();
    let last = chosen.tail.take_if(|_| limit.is_none());
    let size = limit.or(last).unwrap_or(DEFAULT_PAGE_RECORDS).min(MAX_PAGE_RECORDS);
    let query = if last.is_some() { chosen.query().newest_first() } else { chosen.query() };
    let (mut records, mut entries, mut bytes) = (log.query(&query)?, Vec::new(), 0);
    while (entries.len() as u64) < size && bytes < MAX_PAGE_BYTES {
        let Some(entry) = Positioned::next_text_where(&mut records, is_wanted)? else { break };
        bytes += entry.len();
        entries.push(entry);
    }
    if last.is_some() {
        entries.reverse();
    }
    let more = Positioned::next_text_where(&mut records, is_wanted)?.is_some();
    Ok(json_text(format!(r#"{{"records":[{}],"more":{more}}}"#, entries.join(","))))
}

fn append(call: &Call, log: Log<Json>, (): ()) -> Result<Appended> {
    if call.body.is_json_lines() {
        return log.append_lines(call.body.bytes());
    }
    match call.body.json()? {
        all if all.get().starts_with('[') => {
            log.append_all(statekeep::from_json::<Vec<Json>>(&all)?)
        }
        record => log.append(&record),
    }
}

fn timeline(_: &Call, log: Log<Json>, slice: Slice) -> Result<Timeline> {
    let query = slice.after.into_iter().fold(slice.r#where, Query::after);
    let Times { field, from_ms, to_ms } = slice.times;
    let period = Period::of(&log, field, from_ms.0, to_ms.0)?;
    Timeline::count(&log, &query, period, slice.first_ms.0.into_iter().chain(slice.last_ms.0))
}
