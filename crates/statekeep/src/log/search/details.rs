//! Each log's number of records, and its first and last: what a session picker shows.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Search;
use super::workers::{Sink, Workers};
use crate::error::{Code, Error, Result};
use crate::format::segment_list::segment_name;
use crate::log::index::{Bookmark, Summaries, Summary};
use crate::log::listing::Listed;
use crate::log::read::Reader;
use crate::log::{Cursor, LogInfo, Query};
use crate::platform::disk::{Open, nanoseconds};
use crate::store::Store;
use crate::text::json;

/// One entry of [`Store::log_details`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LogDetails<T = serde_json::Value> {
    /// What a listing without details says.
    #[serde(flatten)]
    pub info: LogInfo,
    /// How many records the log has.
    pub records: u64,
    /// Its first record, unless it has none.
    pub first: Option<T>,
    /// Its last record, likewise.
    pub last: Option<T>,
}

struct Found {
    details: LogDetails<String>,
    /// What the cache should learn.
    summary: Option<Summary>,
}

impl Store {
    /// The logs that `search` chooses by its glob, newest first, with their details.
    ///
    /// A log is read only if some program has changed it since the last call. One that
    /// cannot be read, or whose records do not fit `T`, is left out with a warning. Fails as
    /// [`search`](Self::search) does, and with `usage` if `search` has a pattern or a filter.
    pub fn log_details<T: DeserializeOwned>(&self, search: &Search) -> Result<Vec<LogDetails<T>>> {
        if search.query.pattern.is_some() || !search.query.conditions.is_empty() {
            return Err(Error::new(Code::Usage, "a listing takes no pattern or filter")
                .with_hint("search the logs instead"));
        }
        let listed_at_ns = nanoseconds(self.disk().now());
        let logs = self.newest_logs(search.glob.as_deref())?;
        let known = Arc::new(Summaries::load(self));
        // Such a link makes a log secret without changing its file.
        let trusts_cache = !self.has_secret_links();
        let (store, wanted, cache) = (self.clone(), search.clone(), known.clone());
        let describe = move |log: &Listed, sink: &mut Sink<Found>| {
            let cached = cache.get(log).filter(|_| trusts_cache);
            let found = match cached.and_then(|summary| from_summary(&store, log, summary, &wanted))
            {
                None => from_reading(&store, log, &wanted, listed_at_ns, sink)?,
                found => found,
            };
            if let Some(found) = found {
                let records = found.details.first.iter().chain(&found.details.last);
                let bytes = records.map(String::len).sum();
                sink.push(found, bytes);
            }
            Ok(())
        };

        let (mut listing, mut learnt) = (Vec::new(), Vec::new());
        let mut workers = Workers::start(self, logs, describe)?;
        while (listing.len() as u64) < search.limit.unwrap_or(u64::MAX)
            && let Some(Found { details, summary }) = workers.next()
        {
            learnt.extend(summary);
            let path = self.dir().join(&details.info.name);
            match details.typed() {
                Ok(details) => listing.push(details),
                Err(error) => self.warn(error.with_path(path).into()),
            }
        }
        drop(workers);
        known.save_with(self, learnt);
        Ok(listing)
    }
}

impl LogDetails<String> {
    fn typed<T: DeserializeOwned>(self) -> Result<LogDetails<T>> {
        let typed =
            |json: Option<String>| json.map(|it| json::from_slice(it.as_bytes())).transpose();
        let LogDetails { info, records, first, last } = self;
        Ok(LogDetails { info, records, first: typed(first)?, last: typed(last)? })
    }
}

/// `None` if the records are not where the summary says.
fn from_summary(store: &Store, log: &Listed, summary: &Summary, search: &Search) -> Option<Found> {
    let mut opened = None;
    let mut read = |Bookmark { cursor, len }: Bookmark| {
        let segment = cursor.place.segment();
        if opened.as_ref().is_none_or(|(open, _)| *open != segment) {
            let is_active = segment == summary.active_segment;
            let name = if is_active { log.name.clone() } else { segment_name(&log.name, segment) };
            opened =
                Some((segment, store.disk().open(&store.folder().file(&name), Open::Read).ok()?));
        }
        let mut record = vec![0; u64::from(len).min(log.bytes) as usize];
        opened.as_ref()?.1.read_at(&mut record, cursor.place.offset()).ok()?;
        (Cursor::of(&record, cursor.place) == cursor).then(|| search.cut_down(&record))
    };
    let (first, last) = (Some(read(summary.first)?), Some(read(summary.last)?));
    let details = LogDetails { info: log.info(), records: summary.records, first, last };
    Some(Found { details, summary: None })
}

fn from_reading(
    store: &Store,
    listed: &Listed,
    search: &Search,
    listed_at_ns: i64,
    sink: &mut Sink<Found>,
) -> Result<Option<Found>> {
    let Some(log) = store.passing_log(listed)? else { return Ok(None) };
    let mut reader = Reader::new(&log, &Query::new())?;
    reader.scan.stop = Some(sink.stop.clone());
    let (mut records, mut first, mut last, mut is_sound) = (0, None, Vec::new(), true);
    let bookmark = |reader: &Reader, record: &[u8]| {
        Some(Bookmark { cursor: reader.cursor()?, len: record.len().try_into().ok()? })
    };
    while reader.advance_reporting(&mut |_, warning| {
        is_sound = false;
        sink.warn(warning);
    })? {
        let Some((record, _)) = reader.current() else { break };
        first.get_or_insert_with(|| (search.cut_down(record), bookmark(&reader, record)));
        record.clone_into(&mut last);
        records += 1;
    }

    let parts = &reader.state.parts;
    // A summary must be of the very bytes that were listed, and of a log that needs no warning.
    let is_lasting = is_sound
        && !listed.has_archive
        && listed.is_settled_at(listed_at_ns)
        && parts.all().map(|part| part.len).sum::<u64>() == listed.bytes
        && log.name == listed.name
        && !log.file.is_link;
    let (first, first_bookmark) = first.unzip();
    let ends = first_bookmark.flatten().zip(bookmark(&reader, &last)).filter(|_| is_lasting);
    let summary = ends.map(|ends| Summary::new(listed, records, ends, parts.active.segment));
    let last = (records > 0).then(|| search.cut_down(&last));
    Ok(Some(Found { details: LogDetails { info: listed.info(), records, first, last }, summary }))
}
