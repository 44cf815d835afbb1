//! Server-sent events, whose slow reader holds no thread and no queue.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::stream::{self, Stream, StreamExt};
use serde_json::json;
use statekeep::log::Records;
use statekeep::{Code, Error, Log, Query, Result, Store};
use statekeep_protocol::{Json, arguments};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::broadcast::error::RecvError;

use crate::events::event;
use crate::http::{Answer, Refusal};
use crate::route::{Call, Route};
use crate::service::Service;

const BATCH_BYTES: usize = 256 << 10;

const ABOUT_CHANGES: &str = "The changes that any process makes.\n\n\
    Every change after `ready` is told, though several to one file may come as one. `document` and \
    `log` have `name` and `exists`, `state` has `state`, `clock` has `clock_ms`, `backup` has that \
    member of the status, and `warning` has a problem. `reset` means that the reader fell behind, \
    and should read everything again.";
const ABOUT_FOLLOW: &str = "A log's records as any process appends them, with none left out.\n\n\
    After `ready`, each is a `record` event whose id is its cursor. An `error` ends the stream.";

pub fn routes() -> Vec<Route> {
    let routes = [
        Route::raw("GET /api/events", "changes", ABOUT_CHANGES, changes),
        Route::raw("GET /api/log/follow/{*name}", "follow", ABOUT_FOLLOW, follow)
            .checking(super::logs::exists),
    ];
    routes.map(|route| route.gives::<String>("text/event-stream")).into()
}

arguments! {
    struct Following {
        /// Conditions, as in reading.
        r#where: Query,
        /// The cursor to start after. The header `Last-Event-ID` outranks it.
        after: Option<String>,
        /// Without a cursor, how many earlier records to start with. The default is none.
        tail: Option<u64>,
    }
}

fn changes(call: &Call, store: Store, (): ()) -> Answer {
    let told = stream::unfold(call.on.events.listen(&store)?, async |mut receiver| match receiver
        .recv()
        .await
    {
        Ok(event) => Some((event, receiver)),
        Err(RecvError::Lagged(_)) => Some((event("reset", &json!({})), receiver.resubscribe())),
        Err(RecvError::Closed) => None,
    });
    respond(&call.on, told)
}

fn follow(call: &Call, log: Log<Json>, Following { r#where, after, tail }: Following) -> Answer {
    let resumed = call.headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let query = match resumed.filter(|id| !id.is_empty()).or(after.as_deref()) {
        Some(cursor) => r#where.after(cursor.parse()?),
        None => r#where.tail(tail.unwrap_or(0)),
    };
    let ticks = call.on.events.ticks();
    let batches = stream::unfold(Some((log.query(&query.follow())?, ticks)), async |following| {
        let (mut records, mut ticks) = following?;
        let read = tokio::task::spawn_blocking(move || (next_batch(&mut records), records));
        match read.await.ok()? {
            (Ok(batch), records) => {
                if batch.is_empty() {
                    ticks.changed().await.ok()?;
                }
                Some((batch, Some((records, ticks))))
            }
            (Err(error), _) => Some((vec![event("error", &error)], None)),
        }
    });
    let presence = call.presence();
    let events = batches.flat_map(move |batch| {
        let _held_by_the_stream = &presence;
        stream::iter(batch)
    });
    respond(&call.on, events)
}

fn next_batch(records: &mut Records<Json>) -> Result<Vec<Event>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    let mut has_looked_again = false;
    while bytes < BATCH_BYTES {
        // A CR would end the event's line, and in JSON it can only be a blank.
        let record = records.next_text()?.map(|record| record.replace('\r', " "));
        match record.zip(records.cursor()) {
            Some((record, cursor)) => {
                bytes += record.len();
                batch.push(Event::default().event("record").id(cursor.to_string()).data(record));
            }
            None if !has_looked_again && records.wait(Duration::ZERO)? => has_looked_again = true,
            None => break,
        }
    }
    Ok(batch)
}

pub fn share_of(on: &Service) -> Result<OwnedSemaphorePermit, Refusal> {
    on.shares.streams.clone().try_acquire_owned().map_err(|_| {
        let message = format!("{} event streams are open already", on.shares.limits.streams);
        let error = Error::new(Code::InUse, message).with_hint("close one, or try again later");
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error)
    })
}

pub fn respond(on: &Service, events: impl Stream<Item = Event> + Send + 'static) -> Answer {
    let share = share_of(on)?;
    let mut stopping = on.stopping.clone();
    let until_stopped = async move {
        let _ = stopping.wait_for(|is_stopping| *is_stopping).await;
        drop(share);
    };
    let events = stream::iter([event("ready", &json!({}))]).chain(events).take_until(until_stopped);
    let sse = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    Ok(([("x-accel-buffering", "no")], sse).into_response())
}
