//! Reading, appending to and looking after logs.

use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use statekeep::log::Records;
use statekeep::{Code, Error, Log, Query, Result};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::shapes::{self, Named};
use super::{Json, Routes, refuse_secret};
use crate::http::{Params, Payload, json, json_text};
use crate::service::{Cx, Service};
use crate::timeline::Timeline;

const DEFAULT_PAGE_RECORDS: u64 = 100;
const MAX_PAGE_RECORDS: u64 = 10_000;
/// A page ends with the record that takes it past this.
const MAX_PAGE_BYTES: usize = 4 << 20;

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list))
        .routes(routes!(read, append, remove))
        .routes(routes!(get))
        .routes(routes!(count))
        .routes(routes!(timeline))
        .routes(routes!(verify))
        .routes(routes!(prune))
        .routes(routes!(repair))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Listing {
    /// A pattern such as `chats/*`.
    glob: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Selection {
    /// Conditions such as `kind=start` or `usage.tokens>=100`, which must all hold.
    #[serde(default, rename = "where")]
    conditions: Vec<String>,
    /// The cursor to start after.
    after: Option<String>,
    /// The cursor to end before.
    before: Option<String>,
    /// Only the last so many records.
    tail: Option<u64>,
    /// Only the first so many records.
    limit: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Slice {
    /// Conditions, as in reading.
    #[serde(default, rename = "where")]
    conditions: Vec<String>,
    /// The top-level field that holds the time. By default the last records suggest it.
    field: Option<String>,
    /// The `cursor` of the slice before.
    after: Option<String>,
    /// The `first_ms` of the slice before.
    first_ms: Option<i64>,
    /// The `last_ms` of the slice before.
    last_ms: Option<i64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Identified {
    /// The id as text, or else as the JSON that it spells.
    id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Retention {
    /// How many sealed segments to keep, besides what `retain_days` removes.
    keep_segments: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Whole {}

/// The only way to a log, so that no route can reach a secret one.
fn log(on: &Service, name: &str) -> Result<Log<Json>> {
    let log = on.store.log(name)?;
    refuse_secret(log.is_secret(), log.name()).map(|()| log)
}

pub fn existing_log(on: &Service, name: &str) -> Result<Log<Json>> {
    let log = log(on, name)?;
    log.check_exists().map(|()| log)
}

pub fn query(conditions: &[String], after: Option<&str>) -> Result<Query> {
    let query = conditions.iter().try_fold(Query::new(), |query, it| query.matching(it))?;
    Ok(match after {
        Some(cursor) => query.after(cursor.parse()?),
        None => query,
    })
}

/// The next record as stored, with its cursor.
pub fn next_entry(records: &mut Records<Json>) -> Result<Option<(String, String)>> {
    let Some(record) = records.next_text()?.map(str::to_owned) else { return Ok(None) };
    Ok(records.cursor().map(|cursor| (cursor.to_string(), record)))
}

impl Selection {
    /// All but `tail` and `limit`.
    fn range(&self) -> Result<Query> {
        let query = query(&self.conditions, self.after.as_deref())?;
        Ok(match &self.before {
            Some(cursor) => query.before(cursor.parse()?),
            None => query,
        })
    }

    fn page(&self, log: &Log<Json>) -> Result<String> {
        let (query, size, is_backwards) = match (self.tail, self.limit) {
            (Some(tail), None) => (self.range()?.newest_first(), tail, true),
            (Some(tail), Some(limit)) => (self.range()?.tail(tail), limit, false),
            (None, limit) => (self.range()?, limit.unwrap_or(DEFAULT_PAGE_RECORDS), false),
        };
        let (mut records, mut entries, mut bytes) = (log.query(&query)?, Vec::new(), 0);
        while (entries.len() as u64) < size.min(MAX_PAGE_RECORDS) && bytes < MAX_PAGE_BYTES {
            let Some((cursor, record)) = next_entry(&mut records)? else { break };
            bytes += record.len();
            entries.push(format!(r#"{{"cursor":"{cursor}","record":{record}}}"#));
        }
        if is_backwards {
            entries.reverse();
        }
        let more = records.next_text()?.is_some();
        Ok(format!(r#"{{"records":[{}],"more":{more}}}"#, entries.join(",")))
    }
}

/// The logs that have a file. None is opened.
#[utoipa::path(get, path = "/api/logs", params(Listing),
    responses((status = OK, body = Vec<shapes::LogInfo>)))]
async fn list(cx: Cx, Params(Listing { glob }): Params<Listing>) -> Response {
    cx.run(move |on| json(&on.store.logs(glob.as_deref())?)).await
}

/// A page of records as they are stored: 100 by default, and at most 10000 or about 4 MiB.
#[utoipa::path(get, path = "/api/logs/{*name}", params(Named, Selection),
    responses((status = OK, body = shapes::Page)))]
async fn read(cx: Cx, Path(name): Path<String>, Params(chosen): Params<Selection>) -> Response {
    cx.run(move |on| Ok(json_text(chosen.page(&existing_log(on, &name)?)?))).await
}

/// Durably appends a record, an array of records, or JSON Lines, as one transaction.
#[utoipa::path(post, path = "/api/logs/{*name}", params(Named),
    request_body(content((Value = "application/json"), (String = "application/jsonl"))),
    responses((status = OK, body = shapes::Appended)))]
async fn append(cx: Cx, Path(name): Path<String>, _: Params<Whole>, body: Payload) -> Response {
    cx.run(move |on| {
        let log = log(on, &name)?;
        if body.is_json_lines() {
            return json(&log.append_lines(body.bytes())?);
        }
        let value = body.json()?;
        json(&match value.get().starts_with('[') {
            true => log.append_all(statekeep::from_json::<Vec<Json>>(&value)?)?,
            false => log.append(&value)?,
        })
    })
    .await
}

/// Removes a whole log. This is audited, and cannot be undone.
#[utoipa::path(delete, path = "/api/logs/{*name}", params(Named),
    responses((status = OK, body = Value)))]
async fn remove(cx: Cx, Path(name): Path<String>, _: Params<Whole>) -> Response {
    cx.run(move |on| {
        let log = log(on, &name)?;
        log.remove()?;
        json(&json!({ "removed": log.name() }))
    })
    .await
}

/// The record that has an id, in a log that declares one.
#[utoipa::path(get, path = "/api/log/get/{*name}", params(Named, Identified),
    responses((status = OK, body = Value)))]
async fn get(cx: Cx, Path(name): Path<String>, Params(wanted): Params<Identified>) -> Response {
    cx.run(move |on| {
        let (log, id) = (existing_log(on, &name)?, wanted.id);
        let found = match (log.get(&id)?, statekeep::parse_json(id.as_bytes())) {
            (None, Ok(spelt)) => log.get(&spelt)?,
            (found, _) => found,
        };
        json(&found.ok_or_else(|| {
            Error::new(Code::NotFound, format!("no record has the id {id:?}"))
                .with_path(log.path())
                .with_hint("check the id; a pruned record is forgotten")
        })?)
    })
    .await
}

/// How many records a reading would choose, as `{"count"}`.
#[utoipa::path(get, path = "/api/log/count/{*name}", params(Named, Selection),
    responses((status = OK, body = Value)))]
async fn count(cx: Cx, Path(name): Path<String>, Params(chosen): Params<Selection>) -> Response {
    cx.run(move |on| {
        let query = chosen.tail.into_iter().fold(chosen.range()?, Query::tail);
        let query = chosen.limit.into_iter().fold(query, Query::limit);
        json(&json!({ "count": existing_log(on, &name)?.count(&query)? }))
    })
    .await
}

/// Counts of records over time. A long log takes several calls, whose buckets add up.
#[utoipa::path(get, path = "/api/log/timeline/{*name}", params(Named, Slice),
    responses((status = OK, body = shapes::Timeline)))]
async fn timeline(cx: Cx, Path(name): Path<String>, Params(slice): Params<Slice>) -> Response {
    cx.run(move |on| {
        let query = query(&slice.conditions, slice.after.as_deref())?;
        let span = slice.first_ms.into_iter().chain(slice.last_ms);
        json(&Timeline::count(&existing_log(on, &name)?, &query, slice.field, span)?)
    })
    .await
}

/// Checks every line, and compares the files with what statekeep wrote.
#[utoipa::path(get, path = "/api/log/verify/{*name}", params(Named),
    responses((status = OK, body = shapes::Verification)))]
async fn verify(cx: Cx, Path(name): Path<String>) -> Response {
    cx.run(move |on| json(&log(on, &name)?.verify()?)).await
}

/// Removes old sealed segments. This is audited.
#[utoipa::path(post, path = "/api/log/prune/{*name}", params(Named, Retention),
    responses((status = OK, body = Value)))]
async fn prune(cx: Cx, Path(name): Path<String>, Params(kept): Params<Retention>) -> Response {
    cx.run(move |on| json(&log(on, &name)?.prune(kept.keep_segments)?)).await
}

/// Rewrites a log without its damage, which goes to quarantine. This is audited.
#[utoipa::path(post, path = "/api/log/repair/{*name}", params(Named),
    responses((status = OK, body = Value)))]
async fn repair(cx: Cx, Path(name): Path<String>) -> Response {
    cx.run(move |on| json(&log(on, &name)?.repair()?)).await
}
