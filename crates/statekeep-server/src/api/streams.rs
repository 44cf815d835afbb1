//! Server-sent events. A slow reader holds no thread and no queue of its own.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, Stream, StreamExt};
use serde::Deserialize;
use serde_json::json;
use statekeep::log::Records;
use statekeep::{Code, Error, Result};
use tokio::sync::broadcast::error::RecvError;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::logs::{existing_log, next_entry, query};
use super::shapes::Named;
use super::{Json, Routes};
use crate::events::event;
use crate::http::{Answer, Params, Refusal};
use crate::service::{Cx, Service};

const FOLLOW_PAUSE: Duration = Duration::from_millis(50);
const BATCH_BYTES: usize = 256 << 10;

pub fn routes() -> Routes {
    Routes::default().routes(routes!(changes)).routes(routes!(follow))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Following {
    /// Conditions, as in reading.
    #[serde(default, rename = "where")]
    conditions: Vec<String>,
    /// The cursor to start after. The header `Last-Event-ID` outranks it.
    after: Option<String>,
    /// Without a cursor, how many earlier records to start with. The default is none.
    tail: Option<u64>,
}

/// The changes that any process makes.
///
/// Every change after `ready` is told, though several to one file may come as one. `document` and
/// `log` have `{"name", "exists"}`, `state` has `{"state"}`, `clock` has `{"clock_ms"}`, `backup`
/// has that member of the status, and `warning` has a problem. `reset` means that the reader fell
/// behind, and should read everything again.
#[utoipa::path(get, path = "/api/events",
    responses((status = OK, body = String, content_type = "text/event-stream")))]
async fn changes(cx: Cx) -> Response {
    cx.run(|on| {
        let told =
            stream::unfold(on.events.listen(&on.store)?, async |mut receiver| {
                match receiver.recv().await {
                    Ok(event) => Some((event, receiver)),
                    Err(RecvError::Lagged(_)) => {
                        Some((event("reset", &json!({})), receiver.resubscribe()))
                    }
                    Err(RecvError::Closed) => None,
                }
            });
        respond(on, told)
    })
    .await
}

/// A log's records as any process appends them, in order and with none left out.
///
/// After `ready`, each is a `record` event whose id is its cursor. An `error` ends the stream.
#[utoipa::path(get, path = "/api/log/follow/{*name}", params(Named, Following),
    responses((status = OK, body = String, content_type = "text/event-stream")))]
async fn follow(
    cx: Cx,
    Path(name): Path<String>,
    Params(following): Params<Following>,
    headers: HeaderMap,
) -> Response {
    cx.run(move |on| {
        let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok());
        let after = resumed.filter(|id| !id.is_empty()).or(following.after.as_deref());
        let mut query = query(&following.conditions, after)?.follow();
        if after.is_none() {
            query = query.tail(following.tail.unwrap_or(0));
        }
        let records = existing_log(on, &name)?.query(&query)?;
        let batches = stream::unfold(Some(records), async |records| {
            let mut records = records?;
            let read = tokio::task::spawn_blocking(move || (next_batch(&mut records), records));
            match read.await.ok()? {
                (Ok(batch), records) => {
                    if batch.is_empty() {
                        tokio::time::sleep(FOLLOW_PAUSE).await;
                    }
                    Some((batch, Some(records)))
                }
                (Err(error), _) => Some((vec![event("error", &error)], None)),
            }
        });
        respond(on, batches.flat_map(stream::iter))
    })
    .await
}

fn next_batch(records: &mut Records<Json>) -> Result<Vec<Event>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    let mut has_looked_again = false;
    while bytes < BATCH_BYTES {
        match next_entry(records)? {
            Some((cursor, record)) => {
                bytes += record.len();
                // A CR would end the event's line, and in JSON it can only be a blank.
                let record = record.replace('\r', " ");
                batch.push(Event::default().event("record").id(cursor).data(record));
            }
            None if !has_looked_again && records.wait(Duration::ZERO)? => has_looked_again = true,
            None => break,
        }
    }
    Ok(batch)
}

fn respond(on: &Service, events: impl Stream<Item = Event> + Send + 'static) -> Answer {
    let share = on.shares.streams.clone().try_acquire_owned().map_err(|_| {
        let message = format!("{} event streams are open already", on.shares.limits.streams);
        let error = Error::new(Code::InUse, message).with_hint("close one, or try again later");
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error)
    })?;
    let mut stopping = on.stopping.clone();
    let until_stopped = async move {
        let _ = stopping.wait_for(|is_stopping| *is_stopping).await;
        drop(share);
    };
    let events = stream::iter([event("ready", &json!({}))]).chain(events).take_until(until_stopped);
    let sse = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    Ok(([("x-accel-buffering", "no")], sse).into_response())
}
