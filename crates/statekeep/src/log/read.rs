//! Reading records: by id, or as a stream in constant memory.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::index::Index;
use super::parts::{Place, changed_under_read};
use super::scan::{Scan, Scanned};
use super::segment_list::{Loss, LossKind};
use super::state::LogState;
use super::{Cursor, Log, Query, RawLog};
use crate::engine::{Moment, Position};
use crate::error::{Error, Result};
use crate::platform::disk::Signature;
use crate::platform::mutex::Mutex;
use crate::store::Notifier;
use crate::text::{json, jsonl};
use crate::warning::Warning;

const SPARE_ANCHORS: usize = 8;

impl<T> Log<T> {
    /// Every record, oldest first. See [`Log::query`].
    pub fn read(&self) -> Result<Records<T>> {
        self.query(&Query::new())
    }

    /// The records that `query` chooses, from the log as it is now.
    ///
    /// Damage is skipped and reported as warnings, and whole records in it are salvaged. A log
    /// without a file is empty. Fails with `purged`, `io`, or `invalid` for another log's cursor.
    pub fn query(&self, query: &Query) -> Result<Records<T>> {
        let reader = self.raw.read_current(|log| Reader::new(log, query))?;
        if reader.state.parts.active_file.is_none() {
            self.raw.check_is_no_pattern()?;
        }
        reader.warn_of_gaps()?;
        let notifier = reader.follow.then(|| {
            let path = (*self.raw.path).clone();
            self.raw.store.notifier_of(move || vec![path.clone()])
        });
        Ok(Records { reader, notifier, record: PhantomData })
    }

    /// How many records `query` chooses. It fails as [`Log::query`] does.
    pub fn count(&self, query: &Query) -> Result<u64> {
        let (mut reader, mut count) = (self.query(query)?.reader, 0);
        while reader.advance()? {
            count += 1;
        }
        Ok(count)
    }
}

impl<T: DeserializeOwned> Log<T> {
    /// The record with this id, found through the index.
    ///
    /// Fails with `invalid` if the log declares no `id`, or the record does not fit `T`.
    pub fn get<I: Serialize + ?Sized>(&self, id: &I) -> Result<Option<T>> {
        let log = &self.raw;
        let record = log.fetch(json::to_string(id)?.as_bytes())?;
        let json = record.as_deref().map(jsonl::as_json);
        if let Some(Cow::Owned(_)) = json {
            log.store.warn(non_finite().with_path(&**log.path));
        }
        json.map(|json| json::from_slice(&json))
            .transpose()
            .map_err(|error| error.with_path(&**log.path))
    }
}

/// The code of the warning that a record has `NaN` or `Infinity`, which is no damage.
pub(super) const NON_FINITE: &str = "non_finite";

fn non_finite() -> Warning {
    Warning::new(NON_FINITE, "a record has NaN or Infinity, which JSON lacks; each reads as null")
        .with_hint(
            "the file needs no repair; Python's `json.dumps` writes them unless `allow_nan=False`",
        )
}

/// A stream of records, from [`Log::query`].
///
/// A record that does not fit `T` is an `invalid` item, and the stream goes on. Any other error
/// ends it. With [`Query::follow`], the iterator blocks for more; the methods here never do.
pub struct Records<T> {
    reader: Reader,
    notifier: Option<Notifier>,
    record: PhantomData<fn() -> T>,
}

impl<T> Records<T> {
    /// The next record as it is stored, or `None` at the present end. `NaN` and `Infinity`
    /// become `null`.
    pub fn next_text(&mut self) -> Result<Option<&str>> {
        let found = self.reader.advance()?;
        Ok(self
            .reader
            .current()
            .filter(|_| found)
            .and_then(|(bytes, _)| simdutf8::basic::from_utf8(bytes).ok()))
    }

    /// The cursor of the record that came last.
    pub fn cursor(&self) -> Option<Cursor> {
        self.reader.cursor()
    }

    /// Whether more may come after the present end: the query follows, and is within its limit.
    pub fn is_following(&self) -> bool {
        self.reader.is_following()
    }

    /// At the present end, waits up to `timeout` for the log to grow, and says whether it did.
    pub fn wait(&mut self, timeout: Duration) -> Result<bool> {
        let disk = self.reader.log.store.folder().disk.clone();
        let deadline = disk.uptime().saturating_add(timeout);
        while self.is_following() {
            if self.reader.look_again()? {
                return Ok(true);
            }
            match (deadline.saturating_sub(disk.uptime()), &mut self.notifier) {
                (Duration::ZERO, _) | (_, None) => break,
                (left, Some(notifier)) => _ = notifier.wait(left),
            }
        }
        Ok(false)
    }
}

impl<T: DeserializeOwned> Iterator for Records<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            match self
                .reader
                .advance()
                .and_then(|found| Ok((found, found || self.wait(Duration::MAX)?)))
            {
                Ok((true, _)) => return self.reader.typed(),
                Ok((false, true)) => {}
                Ok((false, false)) => return None,
                Err(error) => {
                    self.reader.remaining = 0;
                    return Some(Err(error));
                }
            }
        }
    }
}

impl<T> fmt::Debug for Records<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").field("log", &self.reader.log.path).finish_non_exhaustive()
    }
}

pub(super) struct Reader {
    log: RawLog,
    pub state: LogState,
    /// Present only if the log has exact retries to skip.
    retries: Option<Arc<Mutex<Index>>>,
    pub scan: Scan,
    /// The records to hand out. The scan covers whole lines, so it may start earlier.
    wanted: Range<Place>,
    remaining: u64,
    follow: bool,
    current: Option<Range<usize>>,
    /// The current record as JSON, if it is stored with `NaN` or `Infinity`.
    converted: Option<Vec<u8>>,
    has_reported_non_finite: bool,
    last: Option<Cursor>,
    /// The last line, if it is to be read again once it is finished.
    unfinished: Option<Place>,
    /// For a follower, the log's last record at the last look, whether or not it matched. If this
    /// record moves, the file was rewritten.
    anchor: Option<Cursor>,
    /// Earlier records, the newest first, to go on from if the anchor is deleted or replaced.
    spare_anchors: Vec<Cursor>,
    /// How things stood when a look last found nothing new.
    idle_at: Option<(Option<Signature>, Moment)>,
}

impl Reader {
    pub fn new(log: &RawLog, query: &Query) -> Result<Reader> {
        let state = log.pin_for_index(true)?;
        let mut reader = Reader {
            log: log.clone(),
            retries: log.index(&state)?.filter(|index| index.lock().has_retries()),
            wanted: Place::default()..Place::END,
            scan: Scan::new(Place::END..Place::END, false),
            state,
            remaining: query.limit.unwrap_or(u64::MAX),
            follow: query.follow && !query.newest_first && query.before.is_none(),
            current: None,
            converted: None,
            has_reported_non_finite: false,
            last: query.after,
            unfinished: None,
            anchor: None,
            spare_anchors: Vec::new(),
            idle_at: None,
        };
        if reader.follow {
            reader.spare_anchors = log.last_cursors(&mut reader.state.parts, SPARE_ANCHORS)?;
            reader.anchor = reader.spare_anchors.first().copied();
        }
        if let Some(cursor) = query.after {
            reader.wanted.start = reader.locate(cursor)?.plus(1);
        }
        if let Some(cursor) = query.before {
            reader.wanted.end = reader.locate(cursor)?;
        }
        if let Some(count) = query.tail {
            reader.keep_last(count, query)?;
        }
        reader.scan = Scan::choosing(reader.whole_lines()?, query.newest_first, query);
        if log.is_passing {
            reader.scan.expect_all();
        }
        Ok(reader)
    }

    fn is_following(&self) -> bool {
        self.follow && self.remaining > 0 && !self.scan.is_stopped()
    }

    pub fn current(&self) -> Option<(&[u8], Place)> {
        let (stored, place) = self.scan.record(self.current.as_ref()?);
        Some((self.converted.as_deref().unwrap_or(stored), place))
    }

    pub fn cursor(&self) -> Option<Cursor> {
        let stored = self.current.as_ref().map(|at| self.scan.record(at));
        stored.map(|(bytes, place)| Cursor::of(bytes, place)).or(self.last)
    }

    fn typed<T: DeserializeOwned>(&mut self) -> Option<Result<T>> {
        let (bytes, place) = self.current()?;
        Some(json::from_slice(bytes).map_err(|error| self.blame(error, place)))
    }

    /// Adds the file and the line of the record at `place`.
    pub fn blame(&mut self, error: Error, place: Place) -> Error {
        let error = error.with_path(self.state.parts.path(&self.log, place.segment()));
        match self.scan.line_at(&self.log, &mut self.state.parts, place) {
            Some(line) => error.with_line(line),
            None => error,
        }
    }

    fn advance(&mut self) -> Result<bool> {
        self.advance_reporting(&mut |log, warning| log.store.warn(warning))
    }

    /// Moves to the next record. False at the present end.
    pub fn advance_reporting(&mut self, report: &mut dyn FnMut(&RawLog, Warning)) -> Result<bool> {
        if self.remaining == 0 {
            return Ok(false);
        }
        loop {
            // The next block overwrites the record's bytes.
            if self.scan.is_drained() {
                (self.last, self.current) = (self.cursor(), None);
            }
            let Some(found) = self.scan.next(&self.log, &mut self.state.parts)? else {
                return Ok(false);
            };
            match found {
                Scanned::Record(at) if self.is_wanted(&at)? => {
                    self.converted = self.scan.converted(&at);
                    if self.converted.is_some() && !self.has_reported_non_finite {
                        self.has_reported_non_finite = true;
                        let (place, parts) = (self.scan.record(&at).1, &mut self.state.parts);
                        let warning =
                            non_finite().with_path(parts.path(&self.log, place.segment()));
                        let line = self.scan.line_at(&self.log, parts, place);
                        report(&self.log, Warning { line, ..warning });
                    }
                    (self.current, self.remaining) = (Some(at), self.remaining - 1);
                    return Ok(true);
                }
                Scanned::Record(_) => {}
                Scanned::Damage(line) if line.is_unfinished && self.follow => {
                    self.unfinished = Some(line.place);
                }
                Scanned::Damage(line) => {
                    report(&self.log, self.scan.warning(&self.log, &mut self.state.parts, line))
                }
                Scanned::Gone(segment) => {
                    // A prune keeps the segment numbers, while a rename or a removal restarts them.
                    // So a lower next number means that the whole log went.
                    let was_listed = self.state.list.next_segment > segment;
                    if was_listed && self.log.load_segment_list()?.0.next_segment <= segment {
                        return Err(changed_under_read((*self.log.path).clone()));
                    }
                    report(
                        &self.log,
                        Loss { segment, kind: LossKind::Deleted }
                            .warning(&self.log, self.log.segment_path(segment)),
                    );
                }
            }
        }
    }

    fn is_wanted(&mut self, at: &Range<usize>) -> Result<bool> {
        let (record, place) = self.scan.record(at);
        // A record where the torn last line was must come from a later commit. It is skipped, since
        // the rest of that commit may lie beyond this reader's end.
        let is_later = !self.follow
            && (self.state.fragment_start)
                .is_some_and(|start| place >= Place::new(self.state.parts.active.segment, start));
        Ok(self.wanted.contains(&place)
            && !is_later
            && match &self.retries {
                Some(index) => !index.lock().is_retry(&self.log, &mut self.state, record, place)?,
                None => true,
            })
    }

    /// Narrows `wanted` to its last `count` records.
    fn keep_last(&mut self, count: u64, query: &Query) -> Result<()> {
        self.scan = Scan::choosing(self.whole_lines()?, true, query);
        let mut start = self.wanted.end.min(self.state.parts.end());
        let mut kept = 0;
        while kept < count {
            match self.scan.next(&self.log, &mut self.state.parts)? {
                Some(Scanned::Record(at)) if self.is_wanted(&at)? => {
                    (start, kept) = (self.scan.record(&at).1, kept + 1);
                }
                Some(_) => {}
                None => return Ok(()),
            }
        }
        self.wanted.start = start;
        Ok(())
    }

    /// `wanted`, widened to the lines that it touches.
    fn whole_lines(&mut self) -> Result<Range<Place>> {
        let Range { start, end } = self.wanted;
        let parts = &mut self.state.parts;
        let line_of_end = parts.line_around(&self.log, end)?;
        let end = if line_of_end.start == end { end } else { line_of_end.end };
        Ok(parts.line_around(&self.log, start)?.start..end)
    }

    /// Warns of the sealed segments within `wanted` that were deleted from outside.
    fn warn_of_gaps(&self) -> Result<()> {
        let wanted = self.wanted.start.segment()..=self.wanted.end.segment();
        let is_gap =
            |segment: &u32| wanted.contains(segment) && self.state.parts.get(*segment).is_none();
        let expected = self.state.list.never_pruned();
        let gaps: Vec<_> = expected.filter(is_gap).collect();
        if gaps.is_empty() || self.log.spec.segment_bytes.is_none() {
            return Ok(());
        }
        // The list is loaded again, since a prune may have removed these segments after the
        // state was taken.
        for segment in self.log.load_segment_list()?.0.never_pruned().filter(|it| gaps.contains(it))
        {
            let loss = Loss { segment, kind: LossKind::Deleted };
            self.log.store.warn(loss.warning(&self.log, self.log.segment_path(segment)));
        }
        Ok(())
    }

    /// Where a cursor's record is now.
    fn locate(&mut self, cursor: Cursor) -> Result<Place> {
        self.log.locate(&mut self.state.parts, cursor)?.ok_or_else(|| {
            Error::invalid("the cursor names no record of this log")
                .with_path(&**self.log.path)
                .with_hint(
                    "it is another log's, or its record was removed; read again for a new one",
                )
        })
    }

    /// A value that changes whenever the log's end does. It costs a `stat` of the active file.
    fn glance(&self) -> Result<(Option<Signature>, Moment)> {
        let mut moment = self.log.store.before_reading_log(Some(&self.log.name))?;
        let signature = self.log.signature()?;
        // The store's position changes with every commit, so it is used only if there is no active
        // file. Nothing else would then show new segments.
        if signature.is_some() {
            moment.position = Position::default();
        }
        Ok((signature, moment))
    }

    /// Looks at the log again. True if there is more to read.
    fn look_again(&mut self) -> Result<bool> {
        if !self.scan.is_at_end(&self.state.parts) {
            return Ok(true);
        }
        let (end, inode) = (self.state.parts.end(), self.state.signature.map(|file| file.inode));
        let glance = Some(self.glance()?);
        if self.idle_at == glance {
            return Ok(false);
        }
        let now = self.log.pin(false)?;
        if (now.parts.end(), now.signature) == (end, self.state.signature) {
            self.idle_at = glance;
            return Ok(false);
        }
        (self.last, self.current, self.idle_at) = (self.cursor(), None, None);
        self.state = if now.untouched { now } else { self.log.pin_for_index(true)? };
        self.retries = self.log.index(&self.state)?.filter(|index| index.lock().has_retries());

        let mut from = self.unfinished.take().unwrap_or(end);
        let (log, parts) = (&self.log, &mut self.state.parts);
        let is_replaced = parts.active.segment <= end.segment()
            && (self.state.signature.map(|file| file.inode) != inode || parts.end() < from);
        // The last record that was handed out lies after the anchor only if a writer
        // replaced a torn line.
        let mut anchor = self.anchor.into_iter().chain(self.last).max_by_key(|cursor| cursor.place);
        let mut found = anchor.map(|anchor| log.locate(parts, anchor)).transpose()?.flatten();
        let is_lost = anchor.is_some() && found.is_none();
        let mut spares = self.spare_anchors.iter().filter(|spare| Some(**spare) != self.anchor);
        while let Some(spare) = spares.next().filter(|_| is_lost && found.is_none()) {
            (anchor, found) = (Some(*spare), log.locate(parts, *spare)?);
        }
        self.wanted.start = found.map_or(from, |place| place.plus(1).max(from));
        if is_replaced || is_lost || found != anchor.map(|anchor| anchor.place) {
            if is_lost {
                log.warn_of_move(match found {
                    Some(_) => "the last record that was read is gone, so reading goes on from an earlier one",
                    None => "the log was removed or rewritten, so reading starts over",
                });
            }
            let first = if parts.active.segment < end.segment() { 0 } else { end.segment() };
            self.wanted.start = found.map_or(Place::new(first, 0), |place| place.plus(1));
            self.last = anchor.zip(found).map(|(anchor, place)| Cursor { place, ..anchor });
            from = self.whole_lines()?.start;
        }
        self.anchor = self.log.last_cursors(&mut self.state.parts, 1)?.pop();
        self.spare_anchors.splice(..0, self.anchor);
        self.spare_anchors.truncate(SPARE_ANCHORS);
        self.scan.resume(from..Place::END);
        Ok(true)
    }
}
