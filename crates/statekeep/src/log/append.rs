//! Appending, alone and in transactions.

use std::io::{BufRead, Read};

use serde::Serialize;

use super::drafts::Drafts;
use super::pending::Batch;
use super::{Log, RawLog, record};
use crate::error::{Error, Result};
use crate::store::Transaction;
use crate::text::json;
use crate::text::jsonl::MAX_RECORD_BYTES;

/// What an append did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Appended {
    /// How many records were written.
    pub appended: u64,
    /// How many were exact retries, which the log had already.
    pub duplicates: u64,
}

impl<T: Serialize> Log<T> {
    /// Appends one record. When this returns, it is durable and in the file.
    ///
    /// Writers that append at the same time share one sync. In a log with an `id`, an exact retry
    /// counts as a duplicate and is not written, and a record without an id gets a UUIDv7.
    ///
    /// # Errors
    ///
    /// `invalid`, `too_large` or `too_deep` for the record; `id_conflict` if its id is there with
    /// other content; and those of [`Store::transaction`](crate::Store::transaction).
    pub fn append(&self, record: &T) -> Result<Appended> {
        self.append_all([record])
    }

    /// As [`Log::append`], without waiting for a sync.
    ///
    /// The record is in the file and survives a kill. A power cut may drop it until the next
    /// durable append, [`Store::flush`](crate::Store::flush) or idle second.
    pub fn append_buffered(&self, record: &T) -> Result<Appended> {
        let log = self.raw.current()?;
        log.submit(log.batch_of::<T, _>([record])?, true)
    }

    /// As [`Log::append`], for any number of records as one transaction.
    ///
    /// They are spooled to disk before the store's lock is taken, so a slow source delays nobody.
    pub fn append_all<R>(&self, records: impl IntoIterator<Item = R>) -> Result<Appended>
    where
        R: std::borrow::Borrow<T>,
    {
        let log = self.raw.current()?;
        log.submit(log.batch_of::<T, R>(records)?, false)
    }
}

impl<T> Log<T> {
    /// As [`Log::append_all`], for JSON Lines text. Blank lines and CRs are dropped.
    ///
    /// A bad line refuses them all, and the error has its number.
    pub fn append_lines(&self, mut input: impl BufRead) -> Result<Appended> {
        let log = &*self.raw.current()?;
        log.store.check_writable()?;
        let (mut batch, mut blank_lines, mut line) = (Batch::default(), Vec::new(), Vec::new());
        for number in 1.. {
            line.clear();
            let limit = MAX_RECORD_BYTES as u64 + 8;
            let read = input.by_ref().take(limit).read_until(b'\n', &mut line);
            match read.map_err(|cause| Error::io("read the records for", &**log.path, cause))? {
                0 => break,
                len if len as u64 == limit => return Err(record::too_large().with_line(number)),
                _ if line
                    .strip_prefix(b"\xef\xbb\xbf")
                    .unwrap_or(&line)
                    .trim_ascii()
                    .is_empty() =>
                {
                    blank_lines.push(batch.records);
                }
                _ => batch.push(log, &line).map_err(|error| match error.path() {
                    Some(_) => error,
                    None => error.with_line(number),
                })?,
            }
        }
        batch.blank_lines = Some(blank_lines);
        log.submit(batch, false)
    }
}

impl RawLog {
    pub(super) fn batch_of<T: Serialize, R: std::borrow::Borrow<T>>(
        &self,
        records: impl IntoIterator<Item = R>,
    ) -> Result<Batch> {
        // The audit log is exempt, since a backup writes its entry through a handle from `inspect`.
        if !self.name.is_own() {
            self.store.check_writable()?;
        }
        let mut batch = Batch::default();
        for record in records {
            batch.push(self, json::to_string(record.borrow())?.as_bytes())?;
        }
        Ok(batch)
    }
}

impl Transaction<'_> {
    /// Adds a record to the transaction. It fails as [`Log::append`] does, changing nothing.
    ///
    /// If every record of a transaction is an exact retry, the transaction was applied before:
    /// nothing in it is applied again, and its result says `replayed`.
    pub fn append<T: Serialize>(&mut self, log: &Log<T>, record: &T) -> Result<Appended> {
        let log = self.resolve_log(log)?;
        let mut batch = log.batch_of::<T, _>([record])?;
        let (drafts, locked) = self.participant_with_lock::<Drafts>();
        drafts.offer(locked, &log, &mut batch, true)
    }
}
