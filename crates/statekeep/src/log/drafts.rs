//! The logs of one commit: what is appended to each, and what each is made of.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use super::edits::{Edits, Fate, meets_all};
use super::filter::Condition;
use super::pending::{Batch, PendingAppend};
use super::record::id_of;
use super::restructure::{Base, Restructuring};
use super::{Appended, RawLog};
use crate::error::{Code, Error, Result};
use crate::store::{Locked, Participant, Plan, Report};
use crate::text::json;

/// Each draft holds files open, so drafts beyond this many close theirs between steps.
const MAX_OPEN_DRAFTS: usize = 8;

/// By each file's key. Boxed, since a node of the map has room for eleven, and most commits have one.
pub(super) type Logs = BTreeMap<PathBuf, Box<PendingAppend>>;

/// Each change is whole: one that fails leaves the drafts as they were.
#[derive(Default)]
pub(super) struct Drafts {
    logs: Logs,
    /// The counts for the app's logs. Entries in the audit log and transaction keys are left out.
    pub total: Appended,
    /// The transaction's key is known, so it was applied before.
    pub has_known_key: bool,
    /// The transaction has a key, so only the key decides whether it is a replay, and
    /// duplicates do not.
    pub has_key: bool,
    pub restructuring: Restructuring,
}

impl Drafts {
    fn of(&mut self, log: &RawLog) -> &mut PendingAppend {
        let is_crowded = self.logs.len() >= MAX_OPEN_DRAFTS;
        match self.logs.entry(log.file.key.clone()) {
            Entry::Occupied(found) => found.into_mut(),
            Entry::Vacant(slot) => slot.insert(PendingAppend::new(log, is_crowded).into()),
        }
    }

    /// Accepts a batch's new records, or on an error none. With `consume` it may empty the batch.
    pub fn offer(
        &mut self,
        locked: &mut Locked,
        log: &RawLog,
        batch: &mut Batch,
        consume: bool,
    ) -> Result<Appended> {
        let counts = self.of(log).offer(locked, batch, consume)?;
        if !log.name.is_own() {
            self.total.appended += counts.appended;
            self.total.duplicates += counts.duplicates;
        }
        Ok(counts)
    }

    /// The record with this id, as the transaction has it so far.
    pub fn get(&mut self, locked: &mut Locked, log: &RawLog, id: &[u8]) -> Result<Option<Vec<u8>>> {
        let draft = self.of(log);
        if let Some(pending) = draft.pending_with_id(id)? {
            return Ok(Some(pending));
        }
        Ok(draft.stored_with_id(locked, id)?.and_then(|stored| draft.edited(stored)))
    }

    /// Whether the log has a file, or will have one.
    pub fn exists(&mut self, log: &RawLog) -> Result<bool> {
        let draft = self.of(log);
        match &draft.base {
            _ if draft.has_lines() => Ok(true),
            Some(base) if base.needs_file => Ok(true),
            Some(base) => base.origin.as_ref().map_or(Ok(false), RawLog::has_files),
            None => log.has_files(),
        }
    }

    pub fn is_restructured(&mut self, log: &RawLog) -> bool {
        self.of(log).base.is_some()
    }

    pub fn delete(&mut self, log: &RawLog, conditions: &[Condition]) -> Result<()> {
        let draft = self.of(log);
        let (before, kept) = draft.lines_as(log, |line| !meets_all(conditions, line))?;
        let deleted = before - kept.records;
        let base = draft.refill(kept)?;
        base.edits.delete(conditions);
        base.needs_file |= before > 0;
        self.restructuring.deleted += deleted;
        Ok(())
    }

    pub fn replace(
        &mut self,
        locked: &mut Locked,
        log: &RawLog,
        id: &[u8],
        line: &[u8],
    ) -> Result<()> {
        let (draft, pointer) = (self.of(log), log.id_pointer()?);
        let stored = match draft.pending_with_id(id)? {
            Some(_) => None,
            None => {
                let stored = draft.stored_with_id(locked, id)?;
                let is_left = |stored: &Vec<u8>| {
                    draft.base.as_ref().is_none_or(|it| it.edits.fate(stored) != Fate::Deleted)
                };
                Some(stored.filter(is_left).ok_or_else(|| log.no_such_record(id))?)
            }
        };
        if let (Some(stored), Some(base)) = (&stored, &mut draft.base) {
            base.edits.replace(stored, pointer, line.to_vec());
            return Ok(());
        }
        let is_meant = |other: &[u8]| id_of(other, pointer).is_some_and(|it| json::equal(it, id));
        let mut lines = Batch::default();
        draft.each_line(|other| lines.push(log, if is_meant(other) { line } else { other }))?;
        let base = draft.refill(lines)?;
        stored.inspect(|stored| base.edits.replace(stored, pointer, line.to_vec()));
        Ok(())
    }

    /// For a commit that does nothing else to the log.
    pub fn rewrite(&mut self, log: &RawLog, edits: Edits) -> Result<()> {
        self.of(log).refill(Batch::default()).map(|base| base.edits = edits)
    }

    pub fn copy(&mut self, from: &RawLog, to: &RawLog) -> Result<()> {
        self.derive(from, to, true)
    }

    pub fn rename(&mut self, locked: &Locked, from: &RawLog, to: &RawLog) -> Result<()> {
        self.derive(from, to, false).and_then(|()| self.remove(locked, from))
    }

    /// Makes `to` start from what `from` holds so far.
    fn derive(&mut self, from: &RawLog, to: &RawLog, is_copy: bool) -> Result<()> {
        if !self.exists(from)? {
            return Err(from.not_found());
        }
        to.file.check_absent(&to.store, self.exists(to)?)?;
        if !self.is_restructured(to) {
            self.restructuring.free_names.insert(to.file.key.clone());
            // A file that appears there from now on is another program's, and no leftover.
            self.restructuring.keep(to, [to.name.clone()]);
        }
        let source = self.of(from);
        let (_, lines) = source.lines_as(to, |_| true)?;
        let base = source
            .base
            .clone()
            .unwrap_or_else(|| Base { origin: Some(from.clone()), ..Base::default() });
        let mut copy = PendingAppend::new(to, self.logs.len() >= MAX_OPEN_DRAFTS);
        *copy.refill(lines)? = Base { is_copy: is_copy || base.is_copy, ..base };
        self.logs.insert(to.file.key.clone(), copy.into());
        Ok(())
    }

    /// Makes the log start from nothing. Of a symlink, only the link goes.
    pub fn remove(&mut self, locked: &Locked, log: &RawLog) -> Result<()> {
        let mut log = log.clone();
        if log.file.is_link {
            if locked.names().unlink(&log.store, &log.file)? {
                self.logs.remove(&log.file.key);
            }
            log = log.in_transaction(locked)?;
        }
        self.restructuring.free_names.remove(&log.file.key);
        let mut empty = PendingAppend::new(&log, self.logs.len() >= MAX_OPEN_DRAFTS);
        empty.base = Some(Base::default());
        self.logs.insert(log.file.key.clone(), empty.into());
        Ok(())
    }
}

impl Participant for Drafts {
    fn join(_: &Locked) -> Drafts {
        Drafts::default()
    }

    fn is_replay(&self, report: &mut Report) -> bool {
        // If the transaction also edits or moves logs, it may have made the duplicate itself, so
        // duplicates prove nothing.
        let are_all_retries = !self.has_key
            && self.total.duplicates > 0
            && self.total.appended == 0
            && self.logs.values().all(|draft| draft.base.is_none());
        if are_all_retries {
            report.duplicates = self.total.duplicates;
        }
        are_all_retries || self.has_known_key
    }

    fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan, report: &mut Report) -> Result<()> {
        // Plain appends are prepared first, since one may seal a log that another draft copies.
        let mut appended_to = self.logs.values_mut().filter(|draft| draft.base.is_none());
        appended_to.try_for_each(|draft| draft.prepare(locked, plan))?;
        self.restructuring.plan(locked, &mut self.logs, plan)?;
        (report.appended, report.duplicates) = (self.total.appended, self.total.duplicates);
        report.deleted = self.restructuring.deleted;
        Ok(())
    }

    fn committed(&mut self, locked: &mut Locked) {
        self.logs.values_mut().for_each(|draft| draft.committed(locked));
        self.restructuring.committed(locked);
    }
}

impl RawLog {
    fn no_such_record(&self, id: &[u8]) -> Error {
        let id: String = String::from_utf8_lossy(id).chars().take(80).collect();
        Error::new(Code::NotFound, format!("{} has no record with the id {id}", self.name))
            .with_path(&**self.path)
            .with_hint("check the id and its JSON type, or append the record")
    }
}
