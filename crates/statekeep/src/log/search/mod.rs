//! Reading many logs at once: their details, and the records that match.
//!
//! There is no text index. A search reads the files on every core, and opens as a log only those
//! whose bytes may hold a match.

mod details;
mod pattern;
mod workers;

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use details::LogDetails;
pub use pattern::Pattern;
use workers::{Sink, Workers};

use super::listing::Listed;
use super::prefilter::Prefilter;
use super::read::Reader;
use super::{Cursor, Query, RawLog};
use crate::error::{Code, Error, Result};
use crate::platform::disk::Open;
use crate::store::Store;
use crate::text::json::{self, KeyPath};
use crate::text::jsonl;

/// A log up to this size is ruled out with one read.
const MAX_PREFILTERED_BYTES: u64 = 1 << 20;

/// Chooses logs and records for [`Store::search`] and [`Store::log_details`].
///
/// A new one chooses every record of every log. Secret logs are never chosen.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Search {
    glob: Option<String>,
    /// What is read of each log.
    query: Query,
    selected: Vec<KeyPath>,
    limit: Option<u64>,
}

impl Search {
    /// Every record of every log.
    pub fn new() -> Search {
        Search::default()
    }

    /// Keeps the logs whose name matches, as in [`Store::logs`].
    pub fn glob(self, glob: &str) -> Search {
        Search { glob: Some(glob.to_owned()), ..self }
    }

    /// Keeps the records that have a match in one of their strings.
    pub fn containing(mut self, pattern: Pattern) -> Search {
        self.query.pattern = Some(pattern.into());
        self
    }

    /// Keeps the records that meet the conditions of `filter`. Its `tail`, `limit` and order apply
    /// within each log. A cursor or `follow` is `usage`, since those belong to one log.
    pub fn filter(self, filter: Query) -> Result<Search> {
        if filter.after.or(filter.before).is_some() || filter.follow {
            return Err(Error::new(
                Code::Usage,
                "a search of many logs takes no cursor, and cannot follow",
            )
            .with_hint("read the one log instead"));
        }
        Ok(Search { query: Query { pattern: self.query.pattern, ..filter }, ..self })
    }

    /// Cuts each record down to the selected paths, nested as they were. In an array, `null` stands
    /// for the items before a selected one. A malformed path is `invalid`.
    pub fn select(mut self, path: &str) -> Result<Search> {
        self.selected.push(KeyPath::parse(path)?);
        Ok(self)
    }

    /// Stops after `count` records, or for details, after `count` logs.
    pub fn limit(self, count: u64) -> Search {
        Search { limit: Some(count), ..self }
    }

    fn cut_down(&self, record: &[u8]) -> String {
        let record = match self.selected.is_empty() {
            true => record.to_vec(),
            false => json::select(record, &self.selected),
        };
        // Every record was checked when it was read.
        String::from_utf8(record).unwrap_or_default()
    }
}

/// A record that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit<T = serde_json::Value> {
    /// The log's name, with its extension.
    pub log: String,
    /// The record's place, from which that log can be read on.
    pub cursor: Cursor,
    /// The record, or what was selected of it.
    pub record: T,
}

/// A stream of hits, from [`Store::search`]. Dropping it stops the search.
///
/// A record that does not fit `T` is an `invalid` item, and the stream goes on.
pub struct Hits<T = serde_json::Value> {
    /// `None` once the limit is reached.
    workers: Option<Workers<Hit<String>>>,
    remaining: u64,
    store: Store,
    record: PhantomData<fn() -> T>,
}

impl Store {
    /// The records that `search` chooses: the newest log first, and each log in its own order.
    ///
    /// Logs are read on every core, in bounded memory, each as it is when its turn comes. One that
    /// cannot be read costs only itself, with a warning. Fails with `invalid` for a malformed glob,
    /// `purged` or `io`.
    pub fn search<T>(&self, search: &Search) -> Result<Hits<T>> {
        let logs = self.newest_logs(search.glob.as_deref())?;
        let logs = self.without_second_names(logs);
        let prefilter = Prefilter::for_all(&search.query.conditions);
        let mut searcher =
            Searcher { store: self.clone(), search: search.clone(), prefilter, buffer: Vec::new() };
        let workers = Workers::start(self, logs, move |log, sink| searcher.search(log, sink))?;
        let remaining = search.limit.unwrap_or(u64::MAX);
        let workers = (remaining > 0).then_some(workers);
        Ok(Hits { workers, remaining, store: self.clone(), record: PhantomData })
    }

    fn newest_logs(&self, glob: Option<&str>) -> Result<Vec<Listed>> {
        let mut logs = self.listed_logs(glob)?;
        logs.retain(|log| !self.is_secret(log.name.as_str()));
        logs.sort_by_key(|log| std::cmp::Reverse(log.modified_ns));
        Ok(logs)
    }

    /// A log that a symlink also leads to, such as `latest.jsonl`, must not count twice.
    fn without_second_names(&self, mut logs: Vec<Listed>) -> Vec<Listed> {
        let mut names_by_file = HashMap::<_, Vec<_>>::new();
        for log in &logs {
            names_by_file.entry(log.file_id).or_default().push(log.name.clone());
        }
        logs.retain(|log| match &names_by_file[&log.file_id][..] {
            [_] => true,
            names => (self.resolve(&log.name).ok())
                .is_none_or(|file| file.name == log.name || !names.contains(&file.name)),
        });
        logs
    }

    /// A handle for one pass over a log. `None` if its name leads to a secret.
    pub(super) fn passing_log(&self, listed: &Listed) -> Result<Option<RawLog>> {
        let log = RawLog::reaching(self, listed.name.clone(), self.resolve(&listed.name)?);
        Ok((!log.file.is_secret).then_some(RawLog { is_passing: true, ..log }))
    }
}

#[derive(Clone)]
struct Searcher {
    store: Store,
    search: Search,
    prefilter: Option<Prefilter>,
    buffer: Vec<u8>,
}

impl Searcher {
    fn search(&mut self, listed: &Listed, sink: &mut Sink<Hit<String>>) -> Result<()> {
        if self.rules_out(listed) {
            return Ok(());
        }
        let Some(log) = self.store.passing_log(listed)? else { return Ok(()) };
        let mut reader = Reader::new(&log, &self.search.query)?;
        reader.scan.stop = Some(sink.stop.clone());
        // The first hit in a long log must not wait for the end of that log.
        let mut is_urgent = listed.bytes > MAX_PREFILTERED_BYTES;
        while reader.advance_reporting(&mut |_, warning| sink.warn(warning))? {
            let Some(((record, _), cursor)) = reader.current().zip(reader.cursor()) else { break };
            let (log, record) = (listed.name.to_string(), self.search.cut_down(record));
            let bytes = log.len() + record.len();
            sink.push(Hit { log, cursor, record }, bytes);
            if std::mem::take(&mut is_urgent) {
                sink.flush();
            }
        }
        Ok(())
    }

    /// Whether the file's bytes show that it has no match. Anything odd is left to a reader.
    fn rules_out(&mut self, log: &Listed) -> bool {
        let Searcher { store, search, prefilter, buffer } = self;
        let pattern = &search.query.pattern;
        let has_test = pattern.is_some() || prefilter.is_some();
        if !has_test || log.segments > 0 || log.has_archive || log.bytes > MAX_PREFILTERED_BYTES {
            return false;
        }
        // One byte more shows if the file has grown since it was listed.
        let room = log.bytes as usize + 1;
        buffer.resize(buffer.len().max(room), 0);
        let file = store.disk().open(&store.folder().file(&log.name), Open::Read);
        let Ok(len) = file.and_then(|file| file.read_at(&mut buffer[..room], 0)) else {
            return false;
        };
        let bytes = &buffer[..len];
        let may_match = pattern.as_ref().is_none_or(|pattern| pattern.may_be_in(bytes))
            && prefilter.as_ref().is_none_or(|prefilter| prefilter.is_in(bytes));
        len < room && !may_match && jsonl::looks_sound(bytes)
    }
}

impl<T> Hits<T> {
    /// Waits up to `timeout`, and says whether the next hit or the end can now be had at once.
    #[doc(hidden)]
    pub fn wait(&mut self, timeout: Duration) -> bool {
        self.workers.as_mut().is_none_or(|workers| workers.wait(timeout))
    }

    /// The next hit, with its record as JSON text.
    pub fn next_text(&mut self) -> Option<Hit<String>> {
        let hit = self.workers.as_mut()?.next()?;
        self.remaining -= 1;
        self.workers.take_if(|_| self.remaining == 0);
        Some(hit)
    }
}

impl<T: DeserializeOwned> Iterator for Hits<T> {
    type Item = Result<Hit<T>>;

    fn next(&mut self) -> Option<Result<Hit<T>>> {
        let Hit { log, cursor, record } = self.next_text()?;
        Some(match json::from_slice(record.as_bytes()) {
            Ok(record) => Ok(Hit { log, cursor, record }),
            Err(error) => Err(error.with_path(self.store.dir().join(log))),
        })
    }
}

impl<T> fmt::Debug for Hits<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hits").field("store", &self.store).finish_non_exhaustive()
    }
}
