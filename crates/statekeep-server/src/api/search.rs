//! Searches of many logs. Hits are sent as they are found, and a client that goes ends the work.

use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use axum::response::sse::Event;
use futures_util::stream::{self, StreamExt};
use serde_json::json;
use statekeep::Store;
use statekeep::log::Hit;
use statekeep_protocol::Json;
use statekeep_protocol::replies::Scanned;
use statekeep_protocol::requests::search::{HitTexts, Scanning, Searching, excerpt};

use super::streams::{respond, share_of};
use crate::events::event;
use crate::http::Answer;
use crate::route::{Call, Route};
use crate::warnings;

const JSON_LINES: &str = "application/jsonl";
const BATCH_BYTES: usize = 256 << 10;
/// For so long a hit may wait for others, and a search may outlast its client.
const BATCH_TIME: Duration = Duration::from_millis(50);
/// The warnings of the first batch of lines fit in the header, so that batch may take longer.
const FIRST_BATCH_TIME: Duration = Duration::from_secs(1);

const ABOUT_SEARCH: &str =
    "A line for each record that has a text in one of its strings, newest log first.";
const ABOUT_SCAN: &str = "A line for each record of many logs, newest log first.";
const ABOUT_EXCERPTS: &str = "As the search, with an excerpt in the place of each record.\n\n\
    After `ready`, each `hit` event has `log`, `cursor`, and the texts `before`, `match` and \
    `after`. A `warning` has a problem, such as a log that cannot be read. `done` comes last.";

pub fn routes() -> Vec<Route> {
    vec![
        Route::raw("GET /api/log/search", "search", ABOUT_SEARCH, |call, store, it: Searching| {
            lines(call, it.start(&store)?)
        })
        .gives::<Hit<Json>>(JSON_LINES),
        Route::raw("GET /api/log/scan", "scan", ABOUT_SCAN, |call, store, it: Scanning| {
            lines(call, it.start(&store)?)
        })
        .gives::<Scanned>(JSON_LINES),
        Route::raw("GET /api/log/excerpts", "excerpts", ABOUT_EXCERPTS, excerpts)
            .gives::<String>("text/event-stream")
            .internal(),
    ]
}

fn lines(call: &Call, hits: HitTexts) -> Answer {
    let next_lines = |mut hits: HitTexts, patience| {
        let mut lines = String::new();
        let has_more = take_batch(&mut hits, patience, |hits| {
            hits.next().map(|hit| lines.extend([&hit, "\n"])).map(|()| lines.len())
        });
        (lines, has_more.then_some(hits))
    };
    let share = share_of(&call.on)?;
    let (first, hits) = next_lines(hits, FIRST_BATCH_TIME);
    let rest = stream::unfold((hits, share), move |(hits, share)| async move {
        let hits = hits?;
        Some(match tokio::task::spawn_blocking(move || next_lines(hits, BATCH_TIME)).await {
            Ok((lines, hits)) => (Ok(lines), (hits, share)),
            Err(cause) => (Err(cause), (None, share)),
        })
    });
    let body = Body::from_stream(stream::iter([Ok(first)]).chain(rest));
    Ok(([(header::CONTENT_TYPE, JSON_LINES)], body).into_response())
}

fn excerpts(call: &Call, store: Store, searching: Searching) -> Answer {
    let start = (searching.pattern()?, searching.start(&store)?);
    let batches = stream::unfold(Some(start), async |search| {
        let (pattern, mut hits) = search?;
        let next = move || {
            let mut events = Vec::new();
            let (has_more, caused) = warnings::during(|| {
                take_batch(&mut hits, BATCH_TIME, |found| {
                    let Hit { log, cursor, record, .. } = found.hits.next_text()?;
                    let [before, matched, after] = excerpt(&pattern, &record);
                    let hit = json!({
                        "log": log, "cursor": cursor, "before": before, "match": matched, "after": after,
                    });
                    events.push(event("hit", &hit));
                    // An excerpt is at most about this long.
                    Some(events.len() << 10)
                })
            });
            let warnings = caused.into_texts().into_iter();
            events.extend(warnings.map(|json| Event::default().event("warning").data(json)));
            events.extend((!has_more).then(|| event("done", &json!({}))));
            (events, has_more.then_some((pattern, hits)))
        };
        tokio::task::spawn_blocking(next).await.ok()
    });
    respond(&call.on, batches.flat_map(stream::iter))
}

/// Has `take` take hits until the batch is full or `patience` is over, and says whether more may
/// come. `take` gives the batch's size in bytes, or `None` at the end.
fn take_batch(
    hits: &mut HitTexts,
    patience: Duration,
    mut take: impl FnMut(&mut HitTexts) -> Option<usize>,
) -> bool {
    let deadline = Instant::now() + patience;
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        if hits.hits.wait(left) {
            match take(hits) {
                None => return false,
                Some(BATCH_BYTES..) => break,
                Some(_) => {}
            }
        }
    }
    true
}
